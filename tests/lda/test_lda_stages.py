import numpy as np
import pytest
from gensim.matutils import Sparse2Corpus
from scipy import sparse

from commtopic.lda.inference import infer_mixtures
from commtopic.lda.training import new_gensim_model, train_lda

N_TOPICS, N_WORDS = 3, 30


@pytest.fixture(scope="module")
def planted():
    """A few large documents, drawn from topics that each have ten words of their own."""
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(N_TOPICS), np.full(10, 0.1))
    mixtures = rng.dirichlet([0.3] * N_TOPICS, size=25)
    return sparse.csr_array(rng.multinomial(2000, mixtures @ topics).astype(np.float32))


def test_the_compiled_e_step_gives_what_gensim_gives():
    rng = np.random.default_rng(1)
    documents = sparse.csr_array(rng.poisson(0.7, size=(40, N_WORDS)).astype(float))
    lda = new_gensim_model(N_TOPICS, dict.fromkeys(range(N_WORDS), ""), 0.4, seed=0)
    lda.state.sstats[:] = rng.gamma(0.3, 50, size=(N_TOPICS, N_WORDS))
    lda.sync_state()
    gamma, counts = lda.inference(list(Sparse2Corpus(documents.T.tocsc())), collect_sstats=True)

    ours = infer_mixtures(documents, lda.state.get_lambda(), 0.4)
    np.testing.assert_allclose(ours.shares, gamma / gamma.sum(axis=1, keepdims=True), atol=0.005)
    np.testing.assert_allclose(ours.word_counts, counts, atol=0.05)


def test_a_document_counts_as_often_as_it_occurs_and_an_empty_one_has_no_topic():
    documents = sparse.csr_array([[2.0, 0.0], [0.0, 0.0], [0.0, 1.0]])
    mixtures = infer_mixtures(documents, np.array([[9.0, 1], [1, 9]]), 0.5, np.array([3, 7, 1]))
    np.testing.assert_allclose(mixtures.word_counts.sum(axis=0), [6, 1])
    np.testing.assert_allclose(mixtures.shares.sum(axis=1), [1, 0, 1], rtol=1e-6)


@pytest.mark.parametrize("start", ["clusters", "random"])
def test_a_few_large_documents_are_trained_until_the_planted_topics_emerge(planted, start):
    trained = train_lda(planted, N_TOPICS, start=start, passes=None, seed=0)
    blocks = trained.topic_words.reshape(N_TOPICS, N_TOPICS, 10).sum(axis=2)
    assert sorted(blocks.argmax(axis=1)) == [0, 1, 2]
    assert (blocks.max(axis=1) / blocks.sum(axis=1)).min() > 0.95


def test_a_number_of_passes_is_kept_to(planted):
    assert train_lda(planted, N_TOPICS, start="random", passes=2, seed=0).passes == 2
