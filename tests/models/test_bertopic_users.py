import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hdbscan import HDBSCAN
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer

from commtopic import CommtopicError, CommunityTopic
from commtopic.datasets import make_tweets


def topic_with(model, word):
    return next(t for t, words in model.get_topics().items() if word in dict(words))


@pytest.mark.slow
def test_the_articles_example_runs_and_its_threshold_merges(synthetic_tweets):
    from sentence_transformers import SentenceTransformer
    from umap import UMAP

    docs = synthetic_tweets["text"].tolist()[:700]
    embeddings = SentenceTransformer("all-MiniLM-L6-v2").encode(docs)
    hdbscan_model = HDBSCAN(10, 1, cluster_selection_method="eom", prediction_data=True)
    model = CommunityTopic(
        top_n_words=20,
        n_gram_range=(1, 2),
        calculate_probabilities=True,
        similarity_threshold_merging=0.5,
        umap_model=UMAP(15, 10, "cosine", min_dist=0, compatibility_layout=False),
        hdbscan_model=hdbscan_model,
    )
    topics, probabilities = model.fit_transform(docs, embeddings)
    assert probabilities.shape == (700, max(topics) + 1)
    assert {topics[row] for row in model.get_most_relevant_documents(0)} == {0}
    assert len(model.get_topic(0)) == 20
    assert any(" " in word for word, _ in model.get_topic(0))
    assert model.umap_model_.embedding_.shape[1] == 10
    assert not hasattr(hdbscan_model, "labels_")
    assert max(model.merge_similar_topics(0.05).topics_) < max(topics)


def test_k_means_has_representatives_nearest_the_centre(synthetic_tweets):
    model = CommunityTopic(umap_model=PCA(9), hdbscan_model=KMeans(6)).fit(synthetic_tweets)
    quotes = model.get_representative_tweets(0, n=10)
    assert max(model.topics_) == 5
    assert not quotes["Exemplar"].any()
    assert model.get_most_relevant_documents(0).tolist() == quotes["Row"].tolist()


def test_an_unsupported_argument_is_refused_by_name(fitted_model):
    with pytest.raises(TypeError, match="low_memory"):
        CommunityTopic(low_memory=True)
    with pytest.raises(CommtopicError, match="ctfidf_model"):
        fitted_model.update_topics(ctfidf_model=object())


def test_the_daily_getters_agree(fitted_model):
    info = fitted_model.get_topic_info().set_index("Topic")
    assert list(fitted_model.get_topics()) == info.index.tolist()
    assert fitted_model.get_topic_freq().set_index("Topic")["Count"].to_dict() == dict(
        info["Count"]
    )
    assert fitted_model.get_topic_freq(1) == fitted_model.topics_.count(1)
    assert fitted_model.get_representative_docs() == dict(info["Representative_Docs"])
    assert len(fitted_model.get_representative_docs(1)) == 3


def test_topics_are_found_by_meaning(fitted_model):
    topics, cosines = fitted_model.find_topics("hurricane", top_n=3)
    assert topics[0] == topic_with(fitted_model, "storm")
    assert cosines == sorted(cosines, reverse=True)


def test_merging_by_hand_survives_a_reduction(fitted_model, synthetic_tweets):
    before = np.array(fitted_model.topics_)
    fitted_model.merge_topics(synthetic_tweets["text"].tolist(), [[0, 5], [5, 7]])
    assert max(fitted_model.topics_) == before.max() - 2
    for _ in range(2):
        assert len(set(np.array(fitted_model.topics_)[np.isin(before, [0, 5, 7])])) == 1
        fitted_model.reduce_topics(nr_topics=6)
    with pytest.raises(CommtopicError, match="from 0 up"):
        fitted_model.merge_topics(None, [-1, 1])


def test_words_change_and_topics_do_not(fitted_model):
    topics = fitted_model.topics_
    fitted_model.update_topics(vectorizer_model=CountVectorizer(ngram_range=(2, 2)), top_n_words=4)
    assert [len(word.split()) for word, _ in fitted_model.get_topic(0)] == [2] * 4
    assert fitted_model.topics_ == topics


def test_a_label_lasts_as_long_as_its_topic(fitted_model):
    fitted_model.set_topic_labels({1: "Sport"})
    info = fitted_model.get_topic_info().set_index("Topic")
    assert info["CustomName"][[0, 1]].tolist() == [info["Name"][0], "Sport"]
    with pytest.raises(CommtopicError, match="one row for each topic"):
        fitted_model.set_topic_labels(["too", "few"])
    row = fitted_model.topics_.index(1)
    labels = fitted_model.merge_topics(topics_to_merge=[8, 9]).get_topic_info().set_index("Topic")
    assert labels["CustomName"][fitted_model.topics_[row]] == "Sport"
    assert fitted_model.reduce_topics(np.int64(1)).custom_labels_ is None


def test_posts_passed_again_must_be_the_same_in_the_same_order(fitted_model, synthetic_tweets):
    with pytest.raises(CommtopicError, match="same order"):
        fitted_model.get_document_info(synthetic_tweets[::-1])
    from_texts = fitted_model.get_community_info(synthetic_tweets["text"].tolist())
    assert from_texts.equals(fitted_model.get_community_info())


@pytest.mark.parametrize("settings", [{"hdbscan_model": KMeans(500)}, {"umap_model": PCA(300)}])
def test_a_users_model_that_cannot_fit_is_named(settings, synthetic_tweets):
    with pytest.raises(CommtopicError, match=f"{next(iter(settings))} failed on the .* distinct"):
        CommunityTopic(**settings).fit(synthetic_tweets[:100])


def test_topics_over_time_and_per_class_count_every_post(fitted_model, synthetic_tweets):
    docs, days = synthetic_tweets["text"].tolist(), synthetic_tweets["created_at"].dt.floor("D")
    daily = fitted_model.topics_over_time(docs, days.tolist())
    assert daily.columns.tolist() == ["Topic", "Words", "Frequency", "Timestamp"]
    expected = pd.crosstab(days, np.array(fitted_model.topics_)).stack()
    assert daily["Frequency"].tolist() == expected[expected > 0].tolist()
    assert fitted_model.topics_over_time(nr_bins=6)["Timestamp"].nunique() == 6

    per_class = fitted_model.topics_per_class(docs, synthetic_tweets["label"].tolist())
    assert per_class["Frequency"].sum() == 2000
    largest = per_class.loc[per_class["Frequency"].idxmax()]
    assert largest["Words"].split(", ")[0] in dict(fitted_model.get_topic(largest["Topic"]))


def test_communities_and_voices(fitted_model, synthetic_tweets, tmp_path):
    info, table = fitted_model.get_community_info(), fitted_model.topics_per_community()
    assert table.sum(axis=1).to_dict() == pd.Series(fitted_model.topics_).value_counts().to_dict()
    assert (info["Count"][0], info["Main_topics"][0][0]) == (table[0].sum(), table[0].idxmax())

    fitted_model.write_gexf(tmp_path / "graph.gexf")
    graph = nx.read_gexf(tmp_path / "graph.gexf")
    retweets = synthetic_tweets.dropna(subset="retweet_of_author")
    assert graph.size("weight") == (retweets["author"] != retweets["retweet_of_author"]).sum()
    members = [user for user, community in graph.nodes("community") if community == 0]
    assert len(members) == info["Size"][0]
    degree = graph.degree(weight="weight")
    assert degree[info["Central_accounts"][0][0]] == max(degree[user] for user in members)


def test_one_voice_is_told_from_one_community_and_from_many(fitted_model, synthetic_tweets):
    posts, topics = synthetic_tweets.copy(), np.array(fitted_model.topics_)
    retweeted = posts["retweet_of_author"].notna()
    posts.loc[(topics == 0) & ~retweeted, "author"] = "the_office"
    posts.loc[(topics == 0) & retweeted, ["author", "retweet_of_author"]] = "the_fan", "the_office"
    posts.loc[topics == 1, "author"] = [f"stranger_{n}" for n in range((topics == 1).sum())]
    posts.loc[(topics == 1) & retweeted, "retweet_of_author"] = "w" + posts["author"]
    voices = fitted_model.get_topic_voices(posts)
    roles = voices.loc[0, ["Writers", "Retweeted", "Amplifiers", "Carried_by"]].tolist()
    assert roles == [["the_office"], ["the_office"], ["the_fan"], "one voice"]
    assert voices["Carried_by"][1] == "many"
    assert "one community" in set(fitted_model.get_topic_voices()["Carried_by"])


@pytest.mark.parametrize("extra", [[], [""]], ids=["no outliers", "outliers"])
@pytest.mark.slow
def test_the_export_is_a_working_bertopic(extra, tmp_path):
    from bertopic import BERTopic
    from bertopic.representation import MaximalMarginalRelevance

    docs = make_tweets(400, n_topics=5)["text"].tolist() + extra
    model = CommunityTopic(nr_topics=5).fit(docs)
    theirs = model.to_bertopic()
    assert theirs.topics_ == model.topics_
    assert [theirs.get_topic(t) for t in range(5)] == [model.get_topic(t) for t in range(5)]
    assert theirs.get_topic_info()["Count"].tolist() == model.get_topic_info()["Count"].tolist()
    assert np.mean(np.array(theirs.transform(docs[:100])[0]) == model.topics_[:100]) > 0.9

    tree = model.hierarchical_topics()
    assert tree.columns.tolist() == theirs.hierarchical_topics(docs).columns.tolist()
    assert tree["Topics"][0] == list(range(5))
    assert theirs.get_topic_tree(tree).count("Topic: ") == 5
    assert len(theirs.visualize_barchart().data) == 5
    assert theirs.visualize_heatmap().data[0].z.shape == (5, 5)

    theirs.save(tmp_path, serialization="safetensors", save_ctfidf=True)
    assert BERTopic.load(tmp_path).topics_ == model.topics_
    theirs.update_topics(docs, representation_model=MaximalMarginalRelevance())
    assert dict(theirs.get_topic(0)).keys() & dict(model.get_topic(0)).keys()


def test_the_vectors_that_a_reducer_keeps_are_not_smoothed_under_it(synthetic_tweets, monkeypatch):
    class Keeper(PCA):
        def fit_transform(self, vectors, y=None):
            self.vectors_ = vectors  # As UMAP does, for its `transform`.
            return super().fit_transform(vectors)

    def kept():
        return CommunityTopic(umap_model=Keeper(5)).fit(synthetic_tweets).umap_model_.vectors_

    with_smoothing = kept()
    monkeypatch.setattr("commtopic.models.pipeline.smooth_over_neighbours", lambda *_: None)
    assert (kept() == with_smoothing).all()
