import numpy as np
from gensim.matutils import Sparse2Corpus
from scipy import sparse

from commtopic.lda.inference import infer_mixtures
from commtopic.lda.training import new_gensim_model

N_TOPICS, N_WORDS = 3, 30


def test_the_compiled_e_step_gives_what_gensim_gives():
    rng = np.random.default_rng(1)
    documents = sparse.csr_array(rng.poisson(0.7, size=(40, N_WORDS)).astype(float))
    lda = new_gensim_model(N_TOPICS, dict.fromkeys(range(N_WORDS), ""), 0.4, seed=0)
    lda.state.sstats[:] = rng.gamma(0.3, 50, size=(N_TOPICS, N_WORDS))
    lda.sync_state()
    gamma, counts = lda.inference(list(Sparse2Corpus(documents.T.tocsc())), collect_sstats=True)

    mixtures = infer_mixtures(documents, lda.state.get_lambda(), 0.4)
    np.testing.assert_allclose(
        mixtures.shares, gamma / gamma.sum(axis=1, keepdims=True), atol=0.005
    )
    np.testing.assert_allclose(mixtures.word_counts, counts, atol=0.05)


def test_a_document_counts_as_often_as_it_occurs_and_an_empty_one_has_no_topic():
    documents = sparse.csr_array([[2.0, 0.0], [0.0, 0.0], [0.0, 1.0]])
    mixtures = infer_mixtures(documents, np.array([[9.0, 1], [1, 9]]), 0.5, np.array([3, 7, 1]))
    np.testing.assert_allclose(mixtures.word_counts.sum(axis=0), [6, 1])
    np.testing.assert_allclose(mixtures.shares.sum(axis=1), [1, 0, 1], rtol=1e-6)
