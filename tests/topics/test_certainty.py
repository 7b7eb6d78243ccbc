import numpy as np
import pytest

from commtopic.cluster.assignment import topic_probabilities
from commtopic.topics.certainty import peak_probabilities
from commtopic.vectors import LowRankMatrix


@pytest.mark.parametrize("rank", [None, 5])
def test_a_peak_is_the_largest_of_a_texts_probabilities(rank):
    rng = np.random.default_rng(0)
    axes = rank and np.linalg.qr(rng.normal(size=(12, rank)))[0].astype(np.float32)
    vectors = LowRankMatrix(rng.normal(0, 0.2, (2500, rank or 12)).astype(np.float16), axes)
    centroids, priors = rng.normal(size=(7, 12)), rng.normal(0, 0.1, (9, 7))
    subclusters = rng.integers(9, size=2500)
    whole = topic_probabilities(vectors[np.arange(2500)], centroids, prior=priors[subclusters])
    peaks = peak_probabilities(vectors, centroids, priors, subclusters)
    np.testing.assert_allclose(peaks, whole.max(axis=1), atol=1e-5)
