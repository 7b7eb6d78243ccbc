import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from commtopic import CommtopicError, CommunityTopic, read_posts
from commtopic.datasets import make_tweets
from commtopic.io.table import as_posts
from commtopic.pooling.schemes import SCHEMES
from commtopic.text.corpus import Corpus


def planted_vectors(labels, noise, seed=0):
    rng, codes = np.random.default_rng(seed), pd.factorize(labels, sort=True)[0]
    return rng.normal(size=(20, 32))[codes] + noise * rng.normal(size=(len(codes), 32))


def nmi(tweets, model):
    return normalized_mutual_info_score(tweets["label"], model.topics_)


@pytest.mark.parametrize("pooling", SCHEMES)
def test_planted_topics_are_found_with_every_pooling(pooling, synthetic_tweets):
    model = CommunityTopic(pooling=pooling, nr_topics=10).fit(synthetic_tweets)
    assert nmi(synthetic_tweets, model) > 0.85
    later = make_tweets(300, seed=1)
    assert normalized_mutual_info_score(later["label"], model.transform(later)[0]) > 0.8


def made_vague(posts):
    """New texts and their vectors. Most words are common to all subjects, and the rest is noise."""
    rng, text = np.random.default_rng(0), posts["retweet_of_id"].fillna(posts["id"])
    texts, first = np.unique(text, return_index=True)
    labels = posts["label"].to_numpy()[first]
    words = [
        [f"{label if rng.random() < 0.2 else 'word'}x{rng.integers(20)}" for _ in range(6)]
        for label in labels
    ]
    of_post = texts.searchsorted(text)
    vague = posts.assign(text=[" ".join(words[text]) for text in of_post])
    return vague, planted_vectors(labels, noise=2.5)[of_post]


def test_communities_supply_what_a_vague_text_lacks(synthetic_tweets):
    posts, vectors = made_vague(synthetic_tweets)
    alone, pooled = (
        nmi(posts, CommunityTopic(pooling=p, nr_topics=10).fit(posts, vectors))
        for p in ("unpooled", "community")
    )
    assert pooled > alone + 0.1


def test_the_same_people_in_another_week_can_be_on_another_subject():
    """Two meetings of one crowd, whose texts alone are too vague to tell them apart."""
    meetings = [make_tweets(1200, seed=week, n_topics=2) for week in range(2)]
    for week, posts in enumerate(meetings):
        posts["created_at"] = pd.Timestamp("2024-03-05", tz="UTC") + pd.Timedelta(weeks=week)
        posts["label"] += str(week)
        posts[["id", "reply_to_id", "retweet_of_id"]] += str(week)
    posts, vectors = made_vague(pd.concat(meetings, ignore_index=True))
    dated, undated = (
        nmi(posts, CommunityTopic(nr_topics=4).fit(table, vectors))
        for table in (posts, posts.drop(columns="created_at"))
    )
    assert dated > undated + 0.05


def test_a_subjects_jargon_places_a_strangers_post(synthetic_tweets):
    posts, vectors = made_vague(synthetic_tweets)
    model = CommunityTopic(nr_topics=10).fit(posts, vectors)
    usual = pd.Series(model.topics_).groupby(posts["label"]).agg(lambda topics: topics.mode()[0])
    jargon = [" ".join(f"{label}x{n}" for n in range(20)) for label in usual.index]
    blank = np.tile(vectors.mean(axis=0), (10, 1))
    assert (model.transform(jargon, blank)[0] == usual).mean() >= 0.9


def test_shuffled_authors_get_no_weight(synthetic_tweets, fitted_model):
    shuffled = synthetic_tweets.assign(
        author=synthetic_tweets["author"].sample(frac=1, random_state=0).array
    )
    assert fitted_model.context_weight_ == 1
    assert CommunityTopic().fit(shuffled).context_weight_ == 0


def test_the_subject_wins_over_the_author(synthetic_tweets, fitted_model):
    written = synthetic_tweets[synthetic_tweets["retweet_of_author"].isna()]
    topics = pd.Series(fitted_model.topics_)
    subject_of_topic = synthetic_tweets["label"].groupby(topics).agg(lambda s: s.mode()[0])
    favourite = written.groupby("community")["label"].transform(lambda s: s.mode()[0])
    off_subject = written[written["label"] != favourite]
    assert (topics[off_subject.index].map(subject_of_topic) == off_subject["label"]).mean() >= 0.9


def test_two_communities_on_one_subject_share_a_topic():
    one, other = make_tweets(900, n_topics=3), make_tweets(1500, seed=1, n_topics=6)
    for column in ("author", "retweet_of_author", "reply_to_author", "id", "reply_to_id"):
        other[column] = "other_" + other[column]
    both = pd.concat([one.assign(side=0), other.assign(side=1)], ignore_index=True)
    both["topic"] = CommunityTopic().fit(both).topics_
    for _, posts in both[both["label"].isin(one["label"])].groupby("label"):
        shares = pd.crosstab(posts["topic"], posts["side"], normalize="columns")
        assert shares.min(axis=1).sum() > 0.75


def test_one_event_gets_subjects_and_keeps_threads_together(shared):
    event = read_posts(shared / "corpora" / "sciconf.parquet", where={"label": "bioc2020"})
    for seed in range(5):
        posts = event.assign(topic=CommunityTopic(random_state=seed).fit(event).topics_)
        assert 8 <= posts["topic"].max() + 1 <= 30
        assert posts.drop_duplicates("text")["topic"].value_counts(normalize=True).max() <= 0.25
        own = posts.merge(posts, left_on=["reply_to_id", "author"], right_on=["id", "author"])
        assert (own["topic_x"] == own["topic_y"]).mean() >= 0.8


@pytest.mark.parametrize(
    ("columns", "message"), [(["text"], "no authors"), (["text", "author"], "no retweets")]
)
def test_posts_with_no_graph_are_fitted_on_the_text_and_it_is_said(
    columns, message, synthetic_tweets, caplog
):
    posts = synthetic_tweets[synthetic_tweets["retweet_of_author"].isna()][columns]
    assert (
        CommunityTopic().fit(posts).topics_ == CommunityTopic(pooling="unpooled").fit(posts).topics_
    )
    assert message in caplog.text


def test_the_users_own_communities_work_without_retweets(synthetic_tweets):
    posts = synthetic_tweets[synthetic_tweets["retweet_of_author"].isna()]
    model = CommunityTopic(communities=dict(zip(posts["author"], posts["community"], strict=True)))
    assert model.fit(posts).context_weight_ == 1
    assert model.pool_embeddings_.shape == (10, 384)


@pytest.mark.parametrize("pooling", ["community", "author", "hashtag", "conversation"])
def test_a_pools_embedding_is_the_mean_of_the_texts_that_its_id_names(pooling, synthetic_tweets):
    posts = as_posts(synthetic_tweets).to_pandas()
    of_text = Corpus(posts).texts.of_post
    vectors = normalize(np.random.default_rng(0).normal(size=(2000, 8)))[of_text]
    model = CommunityTopic(pooling=pooling).fit(posts, vectors)
    communities = posts["author"].map(dict(model.get_retweet_graph().nodes(data="community")))
    ids = {
        "community": communities,
        "author": posts["author"],
        "hashtag": posts["hashtags"].explode(),
        "conversation": posts["conversation_id"],
    }[pooling]
    assert len(model.pool_embeddings_) >= 5
    for pool, mean in model.pool_embeddings_.head().iterrows():
        rows = ids.index[ids == pool]
        distinct = rows[np.unique(of_text[rows], return_index=True)[1]]
        assert np.allclose(mean, vectors[distinct].mean(axis=0), atol=1e-3)


def test_a_list_of_strings_has_no_pools(synthetic_tweets):
    assert CommunityTopic().fit(synthetic_tweets["text"][:300].tolist()).pool_embeddings_.empty


def test_the_threshold_acts_alone_and_can_go_back_up(fitted_model, synthetic_tweets):
    at_first, counts = fitted_model.topics_, []
    for threshold in (None, 0.5, 0.02, 0.5):
        fitted_model.merge_similar_topics(threshold)
        counts.append(max(fitted_model.topics_) + 1)
        if threshold is None:
            clusters, cosines = (
                np.array(fitted_model.topics_),
                cosine_similarity(fitted_model.c_tf_idf_),
            )
        for _, parts in pd.Series(clusters)[clusters >= 0].groupby(pd.Series(fitted_model.topics_)):
            assert cosines[np.ix_(parts.unique(), parts.unique())].min() > (threshold or 0.99)
        assert fitted_model.transform(synthetic_tweets)[0] == fitted_model.topics_
    assert counts[0] > counts[1] > counts[2]
    assert fitted_model.topics_ == at_first


def test_reducing_equals_fitting_with_that_number(fitted_model, synthetic_tweets):
    direct = CommunityTopic(nr_topics=4).fit(synthetic_tweets)
    assert (
        fitted_model.reduce_topics(nr_topics=2).reduce_topics(nr_topics=4).topics_ == direct.topics_
    )
    counts = direct.get_topic_info().query("Topic >= 0")["Count"].tolist()
    assert len(counts) == 4
    assert counts == sorted(counts, reverse=True)


def test_a_merged_topic_has_the_exemplars_of_its_parts(fitted_model):
    fitted_model.merge_similar_topics(None)
    n_clusters = max(fitted_model.topics_) + 1
    parts = [set(fitted_model.get_most_relevant_documents(t)) for t in range(n_clusters)]
    assert sorted(map(len, parts)) == sorted(map(len, fitted_model.hdbscan_model_.exemplars_))
    topics = fitted_model.reduce_topics(nr_topics=3).topics_
    for topic in range(3):
        own = [row for part in parts for row in part if topics[row] == topic]
        assert sorted(fitted_model.get_most_relevant_documents(topic)) == sorted(own)


def test_a_retweet_is_credited_to_its_writer(synthetic_tweets):
    retweets = synthetic_tweets.dropna(subset="retweet_of_author").reset_index(drop=True)
    quotes = CommunityTopic().fit(retweets).get_representative_tweets()
    quoted = retweets.loc[quotes["Row"]]
    assert quotes["Author"].tolist() == quoted["retweet_of_author"].tolist()
    assert quotes["Id"].tolist() == quoted["retweet_of_id"].tolist()
    copies = retweets["retweet_of_id"].value_counts()[quotes["Id"]]
    assert quotes["Copies"].tolist() == copies.tolist()


def test_document_info_has_a_row_for_each_post(fitted_model, synthetic_tweets):
    info = fitted_model.get_document_info()
    assert info["Document"].tolist() == synthetic_tweets["text"].tolist()
    assert info["Topic"].tolist() == fitted_model.topics_
    assert info["Probability"].between(0, 1).all()
    assert info["Representative_document"].sum() == 3 * (max(fitted_model.topics_) + 1)


def test_themes_group_every_topic_once(fitted_model):
    topics, themes = fitted_model.topics_, fitted_model.get_theme_info()
    assert sorted(themes["Topics"].explode()) == list(range(max(topics) + 1))
    assert len(themes) < max(topics)
    assert themes["Count"].tolist() == [np.isin(topics, t).sum() for t in themes["Topics"]]


def test_a_model_fitted_on_embeddings_needs_the_same_kind_again(synthetic_tweets):
    model = CommunityTopic().fit(synthetic_tweets, planted_vectors(synthetic_tweets["label"], 0.3))
    with pytest.raises(CommtopicError, match="pass embeddings"):
        model.transform(["A new tweet"])
    with pytest.raises(CommtopicError, match="5 dimensions but the model was fitted on 32"):
        model.transform(["A new tweet"], np.ones((1, 5)))


@pytest.mark.parametrize(
    ("embeddings", "message"),
    [
        (np.ones((900, 8)), "900 rows but there are 2,000 posts"),
        (np.full((2000, 8), np.nan), "NaN"),
        (np.linspace(0, 1, 2000), "shape"),
        (np.ones((2000, 8)), "same embedding"),
        ("vectors.npy", "array of numbers"),
    ],
)
def test_bad_embeddings_are_refused(embeddings, message, synthetic_tweets):
    with pytest.raises(CommtopicError, match=message):
        CommunityTopic().fit(synthetic_tweets, embeddings)


@pytest.mark.parametrize(
    "setting",
    [
        {"similarity_threshold_merging": 50},
        {"similarity_threshold_merging": float("nan")},
        {"nr_topics": 0},
        {"nr_topics": "auto"},
        {"pooling": "thread"},
        {"min_topic_size": 1},
        {"sample_size": 5},
        {"ray_address": 6379},
        {"device": "cpu", "ray_address": "local"},
        {"n_gram_range": (2, 1)},
        {"top_n_words": 2.5},
        {"language": "elvish"},
        {"umap_model": "umap"},
        {"embedding_model": 3},
        {"random_state": None},
    ],
)
def test_a_bad_setting_is_named(setting, synthetic_tweets):
    with pytest.raises(CommtopicError, match=next(iter(setting))):
        CommunityTopic(**setting).fit(synthetic_tweets)


def test_a_bad_request_is_named_and_changes_nothing(fitted_model):
    with pytest.raises(CommtopicError, match="call fit first"):
        CommunityTopic().get_topic_info()
    with pytest.raises(CommtopicError, match="no topic 99"):
        fitted_model.get_representative_tweets(topic=99)
    with pytest.raises(CommtopicError, match="cosine from 0 to 1"):
        fitted_model.merge_similar_topics(-1)
    assert fitted_model.similarity_threshold_merging == 0.5


def test_it_is_a_scikit_learn_estimator(fitted_model, synthetic_tweets, capsys):
    copy = clone(fitted_model)
    assert copy.get_params() == fitted_model.get_params()
    assert not hasattr(copy, "topics_")
    assert adjusted_rand_score(copy.fit(synthetic_tweets).topics_, fitted_model.topics_) == 1
    new = make_tweets(50, seed=3)
    assert pickle.loads(pickle.dumps(fitted_model)).transform(new)[0] == copy.transform(new)[0]
    assert capsys.readouterr().out == ""


@pytest.mark.slow
def test_the_number_of_blas_threads_changes_nothing():
    tweets = make_tweets(4500)  # Enough for an estimator.
    models = []
    for n_threads in (1, 4):
        with threadpool_limits(n_threads, "blas"):
            models.append(CommunityTopic().fit(tweets))
    assert models[0].topics_ == models[1].topics_
    assert np.array_equal(*(model.fitted_.clustering.subclusters.smoothed for model in models))
