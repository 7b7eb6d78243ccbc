import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from commtopic import CommtopicError, PooledLDA
from commtopic.datasets import make_tweets
from commtopic.pooling.schemes import SCHEMES


@pytest.fixture(scope="module")
def tweets():
    return make_tweets(1000, n_topics=5)


@pytest.fixture(scope="module")
def model(tweets):
    return PooledLDA(nr_topics=5, calculate_probabilities=True).fit(tweets)


@pytest.mark.parametrize("pooling", SCHEMES)
def test_planted_topics_are_found_whatever_the_row_order(tweets, pooling):
    model = PooledLDA(pooling=pooling, nr_topics=5)
    topics = np.array(model.fit(tweets).topics_)
    assert normalized_mutual_info_score(tweets["label"], topics) > 0.9
    shuffled, words = tweets.sample(frac=1, random_state=1), model.topic_words_
    assert model.fit(shuffled).topics_ == topics[shuffled.index].tolist()
    np.testing.assert_array_equal(model.topic_words_, words)


def test_pooling_links_words_that_never_share_a_post():
    pairs = {"cook": ("flour", "oven"), "fan": ("goal", "striker")}
    posts = pd.DataFrame(
        {"author": f"{kind}{user}", "text": f"{word} {number}"}
        for kind, words in pairs.items()
        for user in range(6)
        for word in words
        for number in range(user + 3)
    )
    model = PooledLDA(pooling="author", nr_topics=2, top_n_words=2).fit(posts)
    found = {frozenset(word for word, _ in model.get_topic(topic)) for topic in (0, 1)}
    assert found == set(map(frozenset, pairs.values()))


def test_transform_repeats_fit_and_does_not_depend_on_the_batch(model, tweets):
    topics, shares = model.transform(tweets)
    assert topics == model.topics_
    np.testing.assert_array_equal(shares, model.probabilities_)
    new = make_tweets(40, seed=9, n_topics=5)
    np.testing.assert_array_equal(model.transform(new[7:8])[1][0], model.transform(new)[1][7])


def test_a_cut_retweet_shares_its_originals_vector_unless_the_text_alone_is_read(model, tweets):
    cut = tweets[tweets["text"].str.endswith("…")]
    originals = tweets.set_index("id").loc[cut["retweet_of_id"]].reset_index()
    whole = model.get_topic_vectors(originals)
    np.testing.assert_array_equal(model.get_topic_vectors(cut), whole)
    assert not np.allclose(model.get_topic_vectors(cut, text_only=True), whole)


def test_posts_with_no_known_word_have_no_topic(model):
    topics, shares = model.transform(["", None, "https://t.co/x", "🙂", "zyzzyva", "sourdough"])
    assert topics[:5] == [-1] * 5
    assert topics[5] >= 0
    np.testing.assert_allclose(shares.sum(axis=1), [0, 0, 0, 0, 0, 1], rtol=1e-6)


def test_topics_are_numbered_by_size_and_quote_their_own_distinct_posts(model):
    assert model.get_topic_info()["Count"].is_monotonic_decreasing
    quotes = model.get_representative_tweets(n=10)
    assert quotes["Text"].nunique() == 50
    assert [model.topics_[row] for row in quotes["Row"]] == quotes["Topic"].tolist()


def test_the_gensim_model_has_the_same_topics(model):
    lda = model.to_gensim()
    scores = [score for _, score in model.get_topic(2)]
    np.testing.assert_allclose([score for _, score in lda.show_topic(2)], scores)
    bag = [(model.vocabulary_.index(word), 1) for word in ("telescope", "comet", "oven")]
    theirs = [share for _, share in lda.get_document_topics(bag, minimum_probability=0)]
    np.testing.assert_allclose(model.transform(["telescope comet oven"])[1][0], theirs, atol=0.005)


@pytest.mark.parametrize("n_documents", [1, 50])
def test_gensims_update_adds_to_the_topics(model, n_documents):
    lda = model.to_gensim()
    before, word = lda.get_topics(), model.vocabulary_.index("telescope")
    lda.update([[(word, 1)]] * n_documents)
    after, topic = lda.get_topics(), before[:, word].argmax()
    assert np.abs(after - before).sum(axis=1).max() < 0.1
    assert after[topic, word] > before[topic, word]


def test_scikit_learns_labels_are_ignored(tweets):
    texts, labels = tweets["text"][:200].tolist(), tweets["label"][:200]
    lda = PooledLDA(pooling="unpooled", nr_topics=5, language="en")
    topics = lda.fit(texts).topics_
    assert lda.fit(texts, y=labels).topics_ == topics
    assert make_pipeline(lda).fit(texts, labels)[-1].topics_ == topics
    assert make_pipeline(lda).fit_transform(texts, labels)[0] == topics

    def agreement(model, texts, labels):
        return normalized_mutual_info_score(labels, model.transform(texts)[0])

    search = GridSearchCV(lda, {"nr_topics": [1, 5]}, scoring=agreement, cv=2, error_score="raise")
    assert search.fit(texts, labels).best_estimator_.topics_ == topics


def test_a_topic_that_wins_no_post_is_dropped(tweets):
    model = PooledLDA(pooling="unpooled", nr_topics=50).fit(tweets[:25])
    assert (model.get_topic_info()["Count"] > 0).all()
    assert model.transform(tweets[:25])[0] == model.topics_


def test_useless_pools_are_pointed_out(tweets, caplog):
    PooledLDA(pooling="author").fit(tweets[:100].assign(author="one"))
    assert "too few to tell 10 topics apart" in caplog.text
    PooledLDA(pooling="conversation").fit(tweets["text"][:100].tolist())
    assert "pooled nothing" in caplog.text


def test_posts_of_stop_words_alone_are_refused():
    with pytest.raises(CommtopicError, match="nothing to count"):
        PooledLDA().fit([f"this is {number}" for number in range(20)])


@pytest.mark.parametrize(
    "settings", [{"pooling": "user"}, {"nr_topics": None}, {"passes": 0}, {"start": "best"}]
)
def test_bad_settings_are_named(tweets, settings):
    with pytest.raises(CommtopicError, match=f"{next(iter(settings))} is"):
        PooledLDA(**settings).fit(tweets)


def test_an_unfitted_model_says_so():
    with pytest.raises(CommtopicError, match="call fit first"):
        PooledLDA().transform(["anything"])
