"""Each fitted text's probability for its own topic, without those for the others."""

import numpy as np

from commtopic.arrays import Floats, Ints, slices, unit_rows
from commtopic.cluster.assignment import TEMPERATURE
from commtopic.vectors import LowRankMatrix

# So many texts' scores stay in the processor's cache.
_BATCH = 1000


def peak_probabilities(
    vectors: LowRankMatrix, centroids: Floats, priors: Floats, subclusters: Ints
) -> Floats:
    """The largest of each text's `topic_probabilities`. `priors` has a row for each subcluster."""
    centres = unit_rows(centroids).astype(np.float32)
    # The few centres are projected, so that the many texts need not be restored.
    centres = centres if vectors.axes is None else centres @ vectors.axes.astype(np.float32)
    priors, peaks = priors.astype(np.float32), np.empty(len(subclusters), dtype=np.float32)
    for batch in slices(len(peaks), _BATCH):
        scores = vectors.coordinates[batch].astype(np.float32) @ centres.T
        scores += priors[subclusters[batch]]
        scores /= TEMPERATURE
        scores -= scores.max(axis=1, keepdims=True)
        peaks[batch] = 1 / np.exp(scores, out=scores).sum(axis=1)
    return np.nextafter(peaks, 1)
