"""A float16 matrix, projected on its main axes past 250,000 rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from commtopic.arrays import Floats, Ints

# Past this many rows, each keeps fewer dimensions, so that together they take no more memory.
MAX_FULL_RANK_ROWS = 250_000
MIN_RANK = 48


@dataclass(frozen=True)
class LowRankMatrix:
    coordinates: Floats
    axes: Floats | None = None
    """Dimensions × rank; None where the rows are not projected."""

    @classmethod
    def zeros(cls, n_rows: int, examples: Floats) -> Self:
        """Room for `n_rows` vectors, on the main axes of these examples."""
        dimensions = examples.shape[1]
        rank = min(max(dimensions * MAX_FULL_RANK_ROWS // n_rows, MIN_RANK), dimensions)
        axes = main_axes(examples, rank) if rank < dimensions else None
        return cls(np.zeros((n_rows, rank), dtype=np.float16), axes)

    def __getitem__(self, rows: Ints) -> Floats:
        coordinates = self.coordinates[rows].astype(np.float32)
        return coordinates if self.axes is None else coordinates @ self.axes.T

    def project(self, vectors: Floats) -> Floats:
        """The coordinates that these vectors would be stored as."""
        return (vectors if self.axes is None else vectors @ self.axes).astype(np.float16)

    def appended(self, vectors: Floats) -> Self:
        return replace(self, coordinates=np.vstack([self.coordinates, self.project(vectors)]))

    def with_axes_for(self, directions: Floats) -> Self:
        """With more axes, if need be, so that vectors along these directions are not lost."""
        if self.axes is None or not len(directions):
            return self
        added = np.linalg.qr(np.hstack([self.axes, directions.T]))[0][:, self.axes.shape[1] :]
        coordinates = np.pad(self.coordinates, [(0, 0), (0, added.shape[1])])
        return type(self)(coordinates, np.hstack([self.axes, added]))


def main_axes(vectors: Floats, n: int, max_rows: int = 10_000) -> Floats:
    """Dimensions × `n`: the top right singular vectors of an even sample of the rows."""
    vectors = vectors[:: len(vectors) // max_rows + 1]
    return np.linalg.eigh(vectors.T @ vectors)[1][:, : -n - 1 : -1].copy()
