"""Many vectors in little room."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints
from commtopic.batches.slicing import slices

# Past this many vectors, each keeps fewer dimensions, so that together they take no more room.
MOST_KEPT_WHOLE = 250_000
_FEWEST_DIMENSIONS = 48
_NUMBERS_AT_ONCE = 2_000_000
_FEWEST_COLUMNS_AT_ONCE = 8


@dataclass(frozen=True)
class Compact:
    """Vectors in half precision and, if there are very many, along their main axes alone."""

    coordinates: Floats
    axes: Floats | None = None
    """Dimensions × coordinates; None where the vectors are whole."""

    @classmethod
    def zeros(cls, n: int, examples: Floats) -> Self:
        """Room for `n` vectors that are like these."""
        whole = examples.shape[1]
        kept = min(max(whole * MOST_KEPT_WHOLE // n, _FEWEST_DIMENSIONS), whole)
        axes = main_axes(examples, kept) if kept < whole else None
        return cls(np.zeros((n, kept), dtype=np.float16), axes)

    def __getitem__(self, rows: Ints) -> Floats:
        return self.widened(self.narrow(rows))

    def __setitem__(self, rows: Ints, vectors: Floats) -> None:
        self.coordinates[rows] = self.narrowed(vectors)

    def narrow(self, rows: Ints) -> Floats:
        """These rows' coordinates, in single precision."""
        return self.coordinates[rows].astype(np.float32)

    def narrowed(self, vectors: Floats) -> Floats:
        return vectors if self.axes is None else vectors @ self.axes

    def widened(self, coordinates: Floats) -> Floats:
        return coordinates if self.axes is None else coordinates @ self.axes.T

    def joined(self, vectors: Floats) -> Self:
        added = self.narrowed(vectors).astype(np.float16)
        return replace(self, coordinates=np.vstack([self.coordinates, added]))

    def with_room_for(self, directions: Floats) -> Self:
        """With more axes, if need be, so that vectors along these directions can join."""
        if self.axes is None or not len(directions):
            return self
        more = np.linalg.qr(np.hstack([self.axes, directions.T]))[0][:, self.axes.shape[1] :]
        coordinates = np.pad(self.coordinates, [(0, 0), (0, more.shape[1])])
        return type(self)(coordinates, np.hstack([self.axes, more]))

    def mixed(self, weights: sparse.csr_array) -> Self:
        """A vector for each row of weights: the weighted sum of these."""
        mixed = np.zeros((weights.shape[0], self.coordinates.shape[1]), dtype=np.float16)
        for block in self.blocks():
            mixed[:, block] = weights @ self.columns(block)
        return replace(self, coordinates=mixed)

    def mix_in_place(self, mix: Callable[[Floats], Floats]) -> None:
        """Replace the vectors by sums of each other, which `mix` works out from any columns."""
        for block in self.blocks():
            self.coordinates[:, block] = mix(self.columns(block))

    def blocks(self) -> list[slice]:
        """Sums of vectors can be made a few columns at a time, which bounds their memory."""
        n, width = self.coordinates.shape
        return slices(width, max(_NUMBERS_AT_ONCE // n, _FEWEST_COLUMNS_AT_ONCE))

    def columns(self, block: slice) -> Floats:
        return self.coordinates[:, block].astype(np.float32)


def main_axes(vectors: Floats, n: int) -> Floats:
    """Dimensions × `n`: the directions along which the vectors reach furthest."""
    return np.linalg.eigh(vectors.T @ vectors)[1][:, : -n - 1 : -1].copy()
