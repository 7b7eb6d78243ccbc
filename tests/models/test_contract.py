"""A model that we did not write gets all that the contract gives."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from commtopic import CommtopicError, CommunityTopic, PooledLDA
from commtopic.arrays import rows_at
from commtopic.models.base import TopicModel
from commtopic.text.corpus import as_corpus
from commtopic.text.words import count_known_words
from commtopic.topics.ctfidf import describe
from commtopic.topics.fitted import Fit
from commtopic.topics.table import Topics


class WordKMeans(TopicModel):
    def fit(self, tweets):
        corpus = as_corpus(tweets)
        self.words = corpus.word_counts({"en": 1})
        self.k_means = KMeans(4, random_state=0).fit(self.words.counts)
        topics, distances = self.k_means.labels_, self.k_means.transform(self.words.counts)
        words = describe(self.words.summed(topics, 4), 10)
        self.fitted_ = Fit(
            topics=Topics.of(corpus, topics, words, -distances.min(1)), corpus=corpus
        )
        return self

    def transform(self, tweets):
        vectors = self.get_topic_vectors(tweets)
        return vectors.argmax(axis=1).tolist(), vectors.max(axis=1)

    def get_topic_vectors(self, tweets, *, text_only=False):
        counts = count_known_words(as_corpus(tweets).cleaned["clean"], self.words.keys)
        return rows_at(np.eye(4), self.k_means.predict(counts))


def test_a_third_model_gets_a_report_and_figures(synthetic_tweets, tmp_path):
    model = WordKMeans().fit(synthetic_tweets)
    page = model.report(tmp_path / "report.html").read_text()
    brief = model.brief(tmp_path / "brief.md", synthetic_tweets).read_text()
    assert "WordKMeans" in page
    for topic in range(4):
        assert model.get_topic(topic)[0][0] in page
        assert model.get_topic(topic)[0][0] in brief
    assert model.visualize_hierarchy().data
    assert np.shape(model.visualize_heatmap().data[0].z) == (4, 4)
    with pytest.raises(CommtopicError, match="cannot be saved"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize("kind", [CommunityTopic, PooledLDA])
def test_what_was_fitted_is_one_frozen_object_that_a_failed_fit_leaves(kind, synthetic_tweets):
    model = kind()
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    fit = model.fit(synthetic_tweets[:300]).fitted_
    assert vars(model).keys() - model.get_params().keys() == {"fitted_"}
    with pytest.raises(AttributeError):
        fit.topics = None
    with pytest.raises(CommtopicError):
        model.fit(["too few"])
    assert model.fitted_ is fit
    model.set_topic_labels({0: "First"})
    assert model.fitted_ is not fit
    assert not fit.topics.labels
