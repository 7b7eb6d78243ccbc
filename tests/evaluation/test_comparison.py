import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import HashingVectorizer

from commtopic import CommtopicError, CommunityTopic, Comparison, PooledLDA, compare
from commtopic.datasets import make_tweets
from commtopic.embedding import embedder
from commtopic.embedding.encoders import load_encoder
from commtopic.evaluation import runs
from commtopic.evaluation.runs import METRICS
from commtopic.io.schema import SCHEMA
from commtopic.pooling import communities
from commtopic.pooling.schemes import SCHEMES
from commtopic.text import corpus

N_TOPICS = 4


class WordHasher:
    """An encoder that needs no download."""

    def encode(self, texts):
        return HashingVectorizer(n_features=256, stop_words="english").transform(texts).toarray()


class KeywordModel:
    """The least that can be compared: topic 0 is about the sky, and topic 1 is the rest."""

    def fit(self, tweets):
        self.topics_ = self.transform(tweets)[0]

    def transform(self, tweets):
        return [0 if "sky" in text else 1 for text in tweets["text"]], None

    def get_topic(self, topic):
        return [[("sky", 1.0), ("star", 0.5)], [("oven", 1.0), ("star", 0.5)]][topic]

    def get_representative_tweets(self, topic, n):
        return pd.DataFrame({"Text": ["a quote"]})


class KMeansModel:
    """A third model that meets the contract, embeddings included, and inherits from nothing."""

    uses_embeddings = True

    def __init__(self, embedding_model, nr_topics=2, random_state=0):
        self.embedding_model = embedding_model
        self.nr_topics = nr_topics
        self.random_state = random_state

    def get_params(self, deep=True):
        names = ("embedding_model", "nr_topics", "random_state")
        return {name: getattr(self, name) for name in names}

    def check_settings(self):
        if self.embedding_model is None:
            raise CommtopicError("KMeansModel needs an encoder")

    def fit(self, corpus, embeddings):
        self.kmeans_ = KMeans(self.nr_topics, random_state=self.random_state).fit(embeddings)
        self.texts_ = corpus.posts["text"].to_numpy()

    def transform(self, corpus, embeddings):
        return self.kmeans_.predict(embeddings), None

    def get_topic_vectors(self, corpus, embeddings, *, text_only=False):
        return np.exp(-self.kmeans_.transform(embeddings))

    def get_topic(self, topic):
        return [(f"cluster{topic}", 1.0)]

    def get_representative_tweets(self, topic, n):
        return pd.DataFrame({"Text": self.texts_[self.kmeans_.labels_ == topic][:n]})


@pytest.fixture(scope="module")
def tweets():
    return make_tweets(500, n_topics=N_TOPICS)


@pytest.fixture(scope="module", autouse=True)
def warm():
    """The warm-up fits posts of its own, which the spies below must not see."""
    runs.warm_up_lda()
    runs.warm_up_clustering()


def berts(*poolings):
    encoder = WordHasher()
    return [CommunityTopic(pooling=pooling, embedding_model=encoder) for pooling in poolings]


def spy_on(monkeypatch, owner, name):
    """The arguments of each call, as a list that grows."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


def test_the_default_table_has_six_ldas_and_two_embedding_models(tweets, monkeypatch):
    monkeypatch.setattr(
        embedder, "load_encoder", lambda *a, **k: load_encoder(WordHasher(), "cpu", **k)
    )
    table = compare(tweets, labels="label", nr_topics=N_TOPICS)
    assert table["model"].tolist() == ["PooledLDA"] * 6 + ["CommunityTopic"] * 2
    assert table["pooling"].tolist() == [*SCHEMES, "unpooled", "community"]
    assert (table["topics"] == N_TOPICS).all()
    assert table[["purity", "classification", "retrieval", "retrieval_unseen"]].min().min() > 0.7
    assert table["documents"][0] == 400
    assert table["majority_share"][0] == tweets["label"].value_counts(normalize=True).max()


def test_no_test_row_and_no_label_reaches_a_graph_a_pool_a_vocabulary_or_a_fit(tweets, monkeypatch):
    marked = tweets.assign(label="classified" + tweets["label"])
    late = marked.index >= 400
    marked.loc[late, "text"] = "latecomer " + marked["text"][late]
    marked.loc[late, "author"] = "latecomer"
    graphs = spy_on(monkeypatch, communities, "retweet_graph")
    counted = spy_on(monkeypatch, corpus, "count_words")
    fits = [spy_on(monkeypatch, kind, "fit") for kind in (PooledLDA, CommunityTopic, KeywordModel)]
    models = [*(PooledLDA(pooling=p) for p in SCHEMES), *berts("community"), KeywordModel()]
    compare(marked, labels="label", models=models, nr_topics=N_TOPICS, split="time")

    assert [len(calls) for calls in (counted, *fits)] == [1, 6, 1, 1]
    assert graphs
    # A model makes its pools from the posts that `fit` is given.
    given = [getattr(call[1], "posts", call[1]) for calls in fits for call in calls]
    for posts in map(pl.DataFrame, [*given, *(call[0] for call in graphs)]):
        assert posts.columns == SCHEMA.names()
        assert posts["id"].to_list() == marked["id"][:400].tolist()
    assert not any("latecomer" in text or "classified" in text for text in counted[0][0])
    assert all("latecomer" not in model.vocabulary_ for model, _ in fits[0])
    assert len(fits[1][0][2]) == 400


def test_other_labels_and_other_test_posts_leave_the_fitted_models_as_they_were(
    tweets, monkeypatch
):
    other = pd.concat([tweets[:400], make_tweets(100, seed=5)], ignore_index=True)
    other = other.assign(created_at=tweets["created_at"], label=np.arange(500) % 3)
    fits = [spy_on(monkeypatch, kind, "fit") for kind in (PooledLDA, CommunityTopic)]
    for posts in (tweets, other):
        compare(posts, "label", models=[PooledLDA(), *berts("community")], split="time")
    for calls, learned in zip(fits, ("topic_words_", "topic_embeddings_"), strict=True):
        np.testing.assert_array_equal(*(getattr(call[0], learned) for call in calls))


def test_shared_work_is_done_once_and_charged_to_every_model_that_needs_it(tweets, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(runs, "perf_counter", lambda: now[0])

    def costing(owner, name, seconds):
        real = getattr(owner, name)

        def slow(*arguments):
            now[0] += seconds
            return real(*arguments)

        monkeypatch.setattr(owner, name, slow)

    models = [PooledLDA(), PooledLDA(pooling="author"), *berts("unpooled", "community")]
    costing(corpus, "count_words", 7)
    costing(WordHasher, "encode", 100)
    table = compare(tweets, "label", models=models, seeds=2)
    assert now[0] == 107
    assert table["seconds"].tolist() == [7, 7, 107, 107]
    assert table["seconds_embedding"].tolist() == [0, 0, 100, 100]


def test_cached_embeddings_are_not_free(tweets, monkeypatch):
    encoder = load_encoder(WordHasher(), "cpu")
    encoder.cache_key = "word hasher"
    monkeypatch.setattr(embedder, "load_encoder", lambda *a, **k: encoder)
    calls = spy_on(monkeypatch, encoder, "encode")
    monkeypatch.setattr(runs, "perf_counter", lambda: sum(len(call[0]) for call in calls))
    cold, warm = (compare(tweets, "label", models=berts("unpooled")).iloc[0] for _ in range(2))
    assert warm["seconds_embedding"] == cold["seconds_embedding"] > 300
    assert (cold["note"], "estimated from a sample" in warm["note"]) == ("", True)


def test_a_scheme_whose_fields_are_missing_is_marked(tweets):
    models = [PooledLDA(pooling=p) for p in ("conversation", "community", "hashtag")]
    originals = tweets[tweets["retweet_of_id"].isna()][["author", "text", "label"]]
    assert compare(originals, "label", models=models)["note"].tolist() == [
        "pooled nothing",
        "linked no users, so it pooled by author",
        "",
    ]


def test_seeds_give_a_mean_and_a_spread_and_leave_the_users_model_alone(tweets):
    model = PooledLDA(start="random", passes=2, nr_topics=99)
    one, two = (compare(tweets, "label", models=[model], seeds=n).iloc[0] for n in (1, 2))
    assert two["nmi_sd"] == pytest.approx(abs(two["nmi"] - one["nmi"]) * 2**0.5)
    assert two["nmi_sd"] > 0
    assert model.nr_topics == 99
    assert not hasattr(model, "topics_")


def test_row_order_does_not_change_the_scores(tweets):
    models, shuffled = [PooledLDA(start="random", passes=2)], tweets.sample(frac=1, random_state=0)
    one, other = (compare(t, "label", models=models)[list(METRICS)] for t in (tweets, shuffled))
    pd.testing.assert_frame_equal(one, other)


def test_without_labels_models_are_judged_by_words_and_agreement(tweets):
    models = {"good": PooledLDA(), "same": PooledLDA(pooling="author"), "rule": KeywordModel()}
    comparison = Comparison(tweets, models=models, nr_topics=N_TOPICS)
    table = comparison.table().set_index("model")
    assert "nmi" not in table
    assert table["documents"]["same"] == tweets["author"].nunique()
    assert table["agreement_self"]["rule"] == 1
    assert table["agreement_others"]["rule"] < 0.3
    assert comparison.agreement().loc["good", "same"] > 0.9
    assert table["diversity"]["rule"] == 0.75
    assert table["coherence"]["good"] > table["coherence"]["rule"]


def test_a_duck_typed_model_is_scored(tweets):
    labels = tweets["text"].str.contains("sky")
    row = compare(tweets, labels, models=[KeywordModel()]).iloc[0]
    assert row[list(METRICS)].tolist() == [1, 1, 1, 1]
    assert np.isnan(row["nmi_text_only"])
    assert "no topic vectors" in row["note"]


def test_a_third_model_shares_the_embeddings_and_gets_the_report(tweets, tmp_path, monkeypatch):
    calls = spy_on(monkeypatch, WordHasher, "encode")
    [bert] = berts("unpooled")
    models = [PooledLDA(), bert, KMeansModel(bert.embedding_model), KeywordModel()]
    comparison = Comparison(tweets, "label", models=models, nr_topics=N_TOPICS)
    page = comparison.report(tmp_path / "report.html").read_text("utf-8")

    table = comparison.table().set_index("model")
    third = table.loc["KMeansModel"]
    assert len(calls) == 1
    assert third["seconds_embedding"] == table["seconds_embedding"]["CommunityTopic"] > 0
    assert third["topics"] == N_TOPICS
    assert third["purity_text_only"] == third["purity"] > third["majority_share"]
    assert comparison.rivals == ("KMeansModel", "PooledLDA (community)")
    assert all(word in page for word in ("KMeansModel", "cluster3", "KeywordModel"))


def test_both_kinds_of_model_find_the_planted_topics(tweets):
    models = [PooledLDA(), *berts("unpooled")]
    matches = Comparison(tweets, models=models, nr_topics=N_TOPICS).topic_matches()
    assert matches["model"].unique().tolist() == [
        "CommunityTopic (unpooled)",
        "PooledLDA (community)",
    ]
    assert set(matches["verdict"]) == {"both find it"}
    assert set(matches["tweet"]) | set(matches["other_tweet"]) <= set(tweets["text"])


@pytest.mark.slow
def test_stock_bertopic_is_held_to_the_same_number_of_topics(tweets):
    from sklearn.decomposition import PCA

    bertopic = pytest.importorskip("bertopic")

    class Backend(WordHasher, bertopic.backend.BaseEmbedder):
        def embed(self, documents, verbose=False):
            return self.encode(documents)

    stock = bertopic.BERTopic(embedding_model=Backend(), umap_model=PCA(8), min_topic_size=4)
    row = compare(tweets, "label", models=[stock], nr_topics=N_TOPICS).iloc[0]
    assert (row["model"], row["topics"], row["no_topic"]) == ("BERTopic", N_TOPICS, 0)
    assert row["purity"] > row["majority_share"] + 0.2
    assert stock.topics_ is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": []}, "one or more models"),
        ({"models": PooledLDA()}, "pass a list"),
        ({"models": [PooledLDA]}, "pass a PooledLDA"),
        ({"models": [PooledLDA(), CommunityTopic(pooling="user")]}, "pooling is 'user'"),
        ({"models": [KMeansModel(None)]}, "needs an encoder"),
        ({"seeds": 0}, "seeds is 0"),
        ({"nr_topics": 1}, "nr_topics is 1"),
        ({"split": "half"}, "split is 'half'"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(tweets, options, message):
    with pytest.raises(CommtopicError, match=message):
        Comparison(tweets, "label", **options)
