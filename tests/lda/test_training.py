import numpy as np
import pytest
from scipy import sparse

from commtopic.lda.training import train_lda

N_TOPICS, N_WORDS = 3, 30


@pytest.fixture(scope="module")
def planted():
    """A few large documents, drawn from topics that each have ten words of their own."""
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(N_TOPICS), np.full(10, 0.1))
    mixtures = rng.dirichlet([0.3] * N_TOPICS, size=25)
    return sparse.csr_array(rng.multinomial(2000, mixtures @ topics).astype(np.float32))


@pytest.mark.parametrize("start", ["clusters", "random"])
def test_a_few_large_documents_are_trained_until_the_planted_topics_emerge(planted, start):
    trained = train_lda(planted, N_TOPICS, start=start, passes=None, seed=0)
    blocks = trained.topic_words.reshape(N_TOPICS, N_TOPICS, 10).sum(axis=2)
    assert sorted(blocks.argmax(axis=1)) == [0, 1, 2]
    assert (blocks.max(axis=1) / blocks.sum(axis=1)).min() > 0.95


def test_a_number_of_passes_is_kept_to(planted):
    assert train_lda(planted, N_TOPICS, start="random", passes=2, seed=0).passes == 2
