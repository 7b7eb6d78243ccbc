"""Other topic modellers at their best, behind the contract that `compare` takes.

Each gets what CommunityTopic gets: the cleaned distinct texts, the same encoder's embeddings, the
same stop words, a topic for every text, and the same recipe for topic vectors.
"""

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer

from commtopic.arrays import grouping, look_up, numbered, row_dots, rows_at, unit_rows
from commtopic.cluster.assignment import topic_probabilities
from commtopic.embedding.embedder import embeddings_of
from commtopic.embedding.encoders import load_encoder
from commtopic.embedding.hub import ENGLISH_MODEL
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import stop_words


def encode(texts, **_):
    encoder = load_encoder(ENGLISH_MODEL, None, is_default=True)
    return embeddings_of(pl.Series(list(texts)), encoder)(np.arange(len(texts)))


def vectorizer():
    plain = sorted(word for word in stop_words("en") if word.isalpha())
    return CountVectorizer(stop_words=plain, token_pattern=r"\b[^\W\d_]\w+\b", min_df=2)


class Peer(BaseEstimator):
    def __init__(self, nr_topics=10, random_state=0):
        self.nr_topics, self.random_state = nr_topics, random_state

    def umap_settings(self):
        """BERTopic's defaults, with UMAP's newer optimiser, which is seeded and also parallel."""
        return {
            "n_neighbors": 15,
            "n_components": 5,
            "min_dist": 0.0,
            "metric": "cosine",
            "compatibility_layout": False,
            "random_state": self.random_state,
        }

    def fit(self, posts):
        corpus = Corpus(posts)
        self.texts_, embeddings = corpus.texts.clean.to_list(), encode(corpus.texts.clean)
        of_text, self.words_ = self.find_topics(self.texts_, embeddings)
        self.of_text_, self.mean_ = np.asarray(of_text), embeddings.mean(axis=0)
        centred = unit_rows(embeddings - self.mean_)
        self.centroids_ = grouping(self.of_text_, len(self.words_)) @ centred
        self.closeness_ = row_dots(centred, unit_rows(self.centroids_)[self.of_text_])
        self.known_ = KnownTexts.of(corpus.cleaned["key"], corpus.texts.of_post)
        self.topics_ = look_up(self.of_text_, corpus.texts.of_post).tolist()
        return self

    def get_topic_vectors(self, posts, text_only=False):
        cleaned = Corpus(posts).cleaned
        texts = cleaned.filter(cleaned["key"] != "")
        centred = encode(texts["clean"]) - self.mean_
        topics = (centred @ unit_rows(self.centroids_).T).argmax(axis=1)
        if not text_only:
            known = look_up(self.of_text_, self.known_.find(texts["key"]))
            topics = np.where(known >= 0, known, topics)
        readable = (cleaned["key"] != "").to_numpy()
        shares = topic_probabilities(unit_rows(centred), self.centroids_, topics)
        return rows_at(shares, numbered(readable))

    def transform(self, posts):
        shares = self.get_topic_vectors(posts)
        return shares.argmax(axis=1), shares

    def get_topic(self, topic):
        return [(word, 1.0) for word in self.words_[topic][:10]]

    def get_representative_tweets(self, topic, n):
        ranked = np.argsort(np.where(self.of_text_ == topic, -self.closeness_, 9))
        return {"Text": [self.texts_[text] for text in ranked[:n]]}


class BERTopicKMeans(Peer):
    def find_topics(self, texts, embeddings):
        from bertopic import BERTopic
        from sklearn.cluster import KMeans
        from umap import UMAP

        model = BERTopic(
            umap_model=UMAP(**self.umap_settings()),
            hdbscan_model=KMeans(self.nr_topics, n_init=10, random_state=self.random_state),
            vectorizer_model=vectorizer().set_params(min_df=1),
        ).fit(texts, embeddings)
        words = [[word for word, _ in model.get_topic(t)] for t in range(self.nr_topics)]
        return model.topics_, words


class PlainKMeans(Peer):
    def find_topics(self, texts, embeddings):
        from sklearn.cluster import KMeans

        model = KMeans(self.nr_topics, n_init=10, random_state=self.random_state)
        return model.fit_predict(embeddings), [[]] * self.nr_topics


class EVoCPeer(Peer):
    """Asked for the number of topics. Its noise goes to the nearest centre."""

    def find_topics(self, texts, embeddings):
        from evoc import EVoC

        model = EVoC(approx_n_clusters=self.nr_topics, random_state=self.random_state)
        topics = model.fit_predict(embeddings)
        centres = unit_rows(grouping(topics, topics.max() + 1) @ embeddings)
        nearest = (embeddings @ centres.T).argmax(axis=1)
        return np.where(topics >= 0, topics, nearest), [[]] * len(centres)


class TurftopicGMM(Peer):
    def find_topics(self, texts, embeddings):
        from sklearn.decomposition import PCA
        from turftopic import GMM

        model = GMM(
            self.nr_topics,
            encoder=_Encoder(),
            vectorizer=vectorizer(),
            dimensionality_reduction=PCA(20, random_state=self.random_state),
            random_state=self.random_state,
        )
        shares = model.fit_transform(texts, embeddings=embeddings)
        return shares.argmax(axis=1), [[w for w, _ in words] for _, words in model.get_topics(10)]


class Top2VecPeer(Peer):
    def find_topics(self, texts, embeddings):
        from top2vec import Top2Vec

        model = Top2Vec(
            texts,
            embedding_model=encode,
            embedding_batch_size=100_000,
            tokenizer=vectorizer().build_analyzer(),
            umap_args=self.umap_settings(),
            verbose=False,
        )
        model.hierarchical_topic_reduction(self.nr_topics)
        return model.doc_top_reduced, model.topic_words_reduced.tolist()


class _Encoder:
    encode = staticmethod(encode)
