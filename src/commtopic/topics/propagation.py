"""Label propagation: a text's scores are mixed with those of the texts near it.

Texts are linked through the nearest subclusters, as in an anchor graph (Liu, He and Chang, 2010).
That needs no search for neighbours, and works a batch at a time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from commtopic.arrays import Floats, Ints, averaging, group_sums, unit_rows, vector_batches
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.features import smooth_over_words

Scores = Callable[[Ints], Floats]
"""A function from texts to a row for each, as there may be too many to hold at once."""

N_ANCHORS = 4
TEMPERATURE = 0.06
NEIGHBOURS_WEIGHT = 0.7
MAX_SAMPLE_SIZE = 50_000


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
        batches = [
            _memberships(vectors[batch] @ anchors.T) for batch in vector_batches(len(vectors))
        ]
        return cls(vectors, sparse.vstack(batches, format="csr"))

    @property
    def sample(self) -> Ints:
        return np.arange(0, len(self.vectors), len(self.vectors) // MAX_SAMPLE_SIZE + 1)

    def batches(self) -> Iterator[Ints]:
        return iter(vector_batches(len(self.vectors)))

    def propagated(self, scores: Scores) -> Scores:
        """The fixed point of mixing each text's own scores with the mean of its anchors' texts."""
        sample, weight = self.sample, NEIGHBOURS_WEIGHT
        memberships = self.memberships[sample]
        to_anchors = averaging(memberships.T.tocsr())
        means = to_anchors @ scores(sample)
        step = np.eye(len(means)) - weight * (to_anchors @ memberships).toarray()
        settled = (weight * np.linalg.solve(step, means)).astype(np.float32)
        return lambda texts: (1 - weight) * (scores(texts) + self.memberships[texts] @ settled)


def _memberships(cosines: Floats) -> sparse.csr_array:
    rows, nearest, best = np.arange(len(cosines)), [], []
    for _ in range(min(N_ANCHORS, cosines.shape[1])):  # Quicker than a partition, for so few.
        nearest.append(cosines.argmax(axis=1))
        best.append(cosines[rows, nearest[-1]])
        cosines[rows, nearest[-1]] = -np.inf
    weights = softmax(np.column_stack(best) / TEMPERATURE, axis=1)
    places = rows.repeat(len(nearest)), np.column_stack(nearest).ravel()
    return sparse.csr_array((weights.ravel(), places), shape=cosines.shape)
