"""Giving a text to the nearest cluster, and saying how sure that is."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from commtopic.arrays import Floats, Ints, grouping, row_dots, unit_rows
from commtopic.batches.slicing import vector_batches

# A text whose cosine to every centre is below this is about something else.
_NEAR = 0.2
# How near is near depends on the encoder, so the bar never shuts out more of the posts than this.
_MOST_LEFT_OUT = 0.03
_PLAINLY_NEARER = 0.25
_TEMPERATURE = 0.1


@dataclass(frozen=True)
class Centres:
    """Where the clusters are."""

    vectors: Floats
    floor: float
    """The least cosine to a centre at which a text belongs to it."""

    def assign(self, vectors: Floats, centred: Floats, sums: Floats, subjects: Floats) -> Ints:
        """Each pooled vector's nearest cluster, or -1 where none is near.

        A subject that every community posts on has no context to draw its texts: the sum of their
        own embeddings is longer than that of their pooled vectors. Such a cluster takes any text
        whose own `centred` embedding is plainly nearer to it.
        """
        nearest, cosines = nearest_centres(vectors, self.vectors)
        clusters = np.where(cosines >= self.floor, nearest, -1)
        held_by_words = row_dots(subjects, subjects) > row_dots(sums, sums)
        if held_by_words.any():
            own = unit_rows(centred).astype(np.float64) @ unit_rows(subjects).T
            by_words, lead = own.argmax(axis=1), own.max(axis=1) - own[np.arange(len(own)), nearest]
            return np.where(held_by_words[by_words] & (lead > _PLAINLY_NEARER), by_words, clusters)
        return clusters


def find_centres(vectors: Floats, clusters: Ints, copies: Ints) -> Centres:
    """The clusters' centres, and how near to one a text must be."""
    centres = unit_rows(grouping(clusters, clusters.max() + 1) @ vectors)
    cosines = np.where(clusters >= 0, 1, nearest_centres(vectors, centres)[1])
    floor = np.quantile(cosines, _MOST_LEFT_OUT, weights=copies, method="inverted_cdf")
    return Centres(centres, min(_NEAR, float(floor) - 1e-6))


def nearest_centres(vectors: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each unit vector's nearest centre, and the cosine to it."""
    nearest, cosines = np.zeros(len(vectors), dtype=np.int64), np.zeros(len(vectors))
    for block in vector_batches(len(vectors)):
        # Single precision rounds differently by the size of the batch, which could flip a tie.
        similarities = vectors[block].astype(np.float64) @ centres.T
        nearest[block], cosines[block] = similarities.argmax(axis=1), similarities.max(axis=1)
    return nearest, cosines


def topic_probabilities(vectors: Floats, centroids: Floats, topics: Ints | None = None) -> Floats:
    """Texts × topics: a softmax of unit vectors' cosines to the topics' centroids.

    Given each text's topic, a row peaks at it, and is all zeros for a text in none.
    """
    shares = softmax(vectors @ unit_rows(centroids).T / _TEMPERATURE, axis=1)
    if topics is not None:
        # Density, not distance, made the clusters, so another centroid may be a little nearer.
        rows, peaks = np.arange(len(shares)), shares.argmax(axis=1)
        highest = np.nextafter(shares[rows, peaks], 1)
        shares[rows, peaks] = shares[rows, topics]
        shares[rows, topics] = highest
        shares[topics < 0] = 0
    return shares
