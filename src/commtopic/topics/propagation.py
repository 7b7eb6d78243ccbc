"""Label propagation: a text's scores are mixed with those of the texts near it.

Texts are linked through the nearest subclusters, as in an anchor graph (Liu, He and Chang, 2010).
That needs no search for neighbours, and works a batch at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, averaging, group_sums, slices, unit_rows
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.features import smooth_over_words
from commtopic.context.prior import softmax

Rows = Ints | slice
"""Some texts. A slice of their vectors is no copy."""
Scores = Callable[[Rows], Floats]
"""A function from texts to a row for each, as there may be too many to hold at once."""

N_ANCHORS = 4
TEMPERATURE = 0.06
NEIGHBOURS_WEIGHT = 0.7
MAX_SAMPLE_SIZE = 50_000
_BATCH = 2000


@dataclass(frozen=True)
class AnchorGraph:
    vectors: Floats
    """Each text's unit vector, smoothed over its words, in the clustering's coordinates."""
    memberships: sparse.csr_array
    """Texts × anchors. A row sums to 1."""

    @classmethod
    def of(cls, clustering: Clustering, counts: sparse.csr_array) -> Self:
        vectors = smooth_over_words(clustering.vectors.coordinates.astype(np.float32), counts)
        anchors = unit_rows(group_sums(clustering.of_text, vectors))
        batches = [_memberships(vectors[b] @ anchors.T) for b in slices(len(vectors), _BATCH)]
        return cls(vectors, sparse.vstack(batches, format="csr"))

    @property
    def sample(self) -> slice:
        return slice(0, len(self.vectors), len(self.vectors) // MAX_SAMPLE_SIZE + 1)

    def batches(self) -> list[slice]:
        return slices(len(self.vectors), _BATCH)

    @cached_property
    def _averaging(self) -> tuple[sparse.csr_array, Floats]:
        """From the sample's scores to their mean at each anchor, and from those to the settled."""
        memberships = self.memberships[self.sample]
        to_anchors = averaging(memberships.T.tocsr())
        links = (to_anchors @ memberships).toarray()
        step = np.eye(len(links)) - NEIGHBOURS_WEIGHT * links
        return to_anchors, NEIGHBOURS_WEIGHT * np.linalg.inv(step)

    def propagated(self, scores: Scores) -> Scores:
        """The fixed point of mixing each text's own scores with the mean of its anchors' texts."""
        (to_anchors, settle), weight = self._averaging, NEIGHBOURS_WEIGHT
        settled = (settle @ (to_anchors @ scores(self.sample))).astype(np.float32)
        return lambda texts: (1 - weight) * (scores(texts) + self.memberships[texts] @ settled)


def _memberships(cosines: Floats) -> sparse.csr_array:
    rows, nearest, best = np.arange(len(cosines)), [], []
    for _ in range(min(N_ANCHORS, cosines.shape[1])):  # Quicker than a partition, for so few.
        nearest.append(cosines.argmax(axis=1))
        best.append(cosines[rows, nearest[-1]])
        cosines[rows, nearest[-1]] = -np.inf
    weights = softmax(np.column_stack(best) / TEMPERATURE)
    places = rows.repeat(len(nearest)), np.column_stack(nearest).ravel()
    return sparse.csr_array((weights.ravel(), places), shape=cosines.shape)
