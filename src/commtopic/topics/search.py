"""Finding topics and posts by meaning."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from commtopic.arrays import Floats, Ints, unit_rows, vector_batches
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.refinement import FittedTexts
from commtopic.errors import CommtopicError
from commtopic.text.corpus import Corpus
from commtopic.text.words import count_known_words
from commtopic.topics.fitted import CommunityFit

Embed = Callable[[list[str]], Floats]
"""The encoder's own unit vectors of some phrases."""

WORDS_WEIGHT = 0.3
# So many more posts than are wanted are found by their stored vectors, and read by the encoder.
N_EXTRA_CANDIDATES = 100


def directions_of(clustering: Clustering, vectors: Floats) -> Floats:
    """Phrases as directions among the centred texts, in the clustering's coordinates.

    A phrase is far from every post, so taking the posts' mean from it would mostly give minus
    that mean. Only its part along the mean is removed.
    """
    (mean,) = unit_rows(clustering.mean[None])
    directions = unit_rows(vectors - np.outer(vectors @ mean, mean))
    return clustering.vectors.project(directions).astype(np.float32)


def topic_scores(fit: CommunityFit, phrase: str, embed: Embed) -> Floats:
    """Each topic's centred cosine to the phrase, mixed with how much it uses the phrase's words."""
    clustering, words = fit.clustering, fit.clustering.subclusters.words
    (direction,) = directions_of(clustering, embed([_checked(phrase)]))
    cosines = clustering.vectors.project(unit_rows(fit.centroids)).astype(np.float32) @ direction
    columns = count_known_words([phrase], words.keys).indices
    if not len(columns):
        return cosines
    uses = (fit.by_topic @ words.counts[:, columns]).toarray()
    n_texts = np.bincount(fit.topic_of_text + 1, minlength=len(uses) + 1)[1:, None]
    shares = np.minimum(uses / np.maximum(n_texts, 1), 1).mean(axis=1)
    return (1 - WORDS_WEIGHT) * cosines + WORDS_WEIGHT * shares


def nearest_posts(
    fit: CommunityFit, texts: FittedTexts, phrase: str, n: int, embed: Embed
) -> pd.DataFrame:
    """A post for each of the `n` texts nearest in meaning to the phrase, the nearest first."""
    vector, coordinates = embed([_checked(phrase)]), fit.clustering.vectors.coordinates
    (direction,) = directions_of(fit.clustering, vector)
    rough = np.concatenate([coordinates[b] @ direction for b in vector_batches(len(coordinates))])
    candidates = np.argsort(-rough, kind="stable")[: n + N_EXTRA_CANDIDATES]
    corpus = texts.corpus
    cosines = embed(corpus.texts.clean.gather(texts.of_corpus[candidates]).to_list()) @ vector[0]
    best = np.argsort(-cosines, kind="stable")[:n]
    rows = texts.rows[candidates[best]]
    return post_table(fit, corpus, rows).assign(
        Copies=texts.copies[candidates[best]], Similarity=cosines[best]
    )


def post_table(fit: CommunityFit, corpus: Corpus, rows: Ints) -> pd.DataFrame:
    """Row, Text, Topic and Label of some posts."""
    topics = fit.topics.of_post[rows].tolist()
    return pd.DataFrame(
        {
            "Row": rows,
            "Text": corpus.posts["text"].gather(rows).to_list(),
            "Topic": topics,
            "Label": [fit.topics.label(topic) for topic in topics],
        }
    )


def _checked(phrase: object) -> str:
    if not isinstance(phrase, str) or not phrase.strip():
        raise CommtopicError(f"search_term is {phrase!r}; pass one word or phrase")
    return phrase
