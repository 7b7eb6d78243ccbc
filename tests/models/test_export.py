import pickle

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from commtopic import CommunityTopic

SUBJECTS = [["ferry", "harbour", "#FogWatch", "tide"], ["oven", "flour", "$BAKE", "हिन्दी"]]
OWN_WORDS = {word for words in SUBJECTS for word in words}
# The handle and the link hold words of the other subject.
DOCS = [
    f"RT @{other[0]}: The {own[n % 4]} &amp; the {own[n // 4 % 4]} at {n} https://t.co/{other[1]}"
    for own, other in (SUBJECTS, SUBJECTS[::-1])
    for n in range(32)
] + [""]


@pytest.fixture(scope="module")
def model():
    embeddings = TfidfVectorizer(max_features=12).fit_transform(DOCS).toarray()
    embeddings = np.column_stack([embeddings, 5 * (np.arange(65) < 32)])
    parts = {"umap_model": PCA(2), "hdbscan_model": KMeans(2)}
    return CommunityTopic(language="en", **parts).fit(DOCS, embeddings)


def words_of(model):
    return {topic: {w for w, _ in words if w} for topic, words in model.get_topics().items()}


def test_bertopics_update_topics_keeps_our_cleaning_and_words(model):
    exported = pickle.loads(pickle.dumps(model.to_bertopic()))
    exported.update_topics(DOCS, topics=exported.topics_)
    assert words_of(exported) == words_of(model)
    assert sorted(map(sorted, words_of(model).values())) == sorted(map(sorted, [[], *SUBJECTS]))


def test_its_phrases_are_of_our_words_and_a_given_vectorizer_is_used(model):
    exported = model.to_bertopic()
    exported.update_topics(DOCS, n_gram_range=(2, 2))
    phrases = [phrase.split() for phrase in words_of(exported)[0]]
    assert {len(phrase) for phrase in phrases} == {2}
    assert {word for phrase in phrases for word in phrase} <= OWN_WORDS
    exported.update_topics(DOCS, vectorizer_model=CountVectorizer())
    assert "the" in words_of(exported)[0]
    exported.update_topics(DOCS)
    assert words_of(exported) == words_of(model)


@pytest.mark.parametrize("strategy", ["c-tf-idf", "distributions"])
def test_its_outlier_reduction_reads_our_words(model, strategy):
    topics = [-1 if row % 5 == 0 else topic for row, topic in enumerate(model.topics_)]
    reduced = model.to_bertopic().reduce_outliers(DOCS, topics, strategy=strategy)
    assert reduced[:-1] == model.topics_[:-1]


def test_it_is_saved_and_loaded_after_an_update(model, tmp_path):
    from bertopic import BERTopic

    exported = model.to_bertopic()
    exported.update_topics(DOCS, n_gram_range=(1, 2))
    exported.save(tmp_path, serialization="safetensors", save_ctfidf=True)
    loaded = BERTopic.load(tmp_path)
    assert words_of(loaded) == words_of(exported)
    counts = (each.vectorizer_model.transform(["ferry tide"]) for each in (loaded, exported))
    np.testing.assert_array_equal(*(each.toarray() for each in counts))
