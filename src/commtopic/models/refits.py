"""The fitted posts placed again: by their words alone, or by a fit with another seed.

Neither runs the encoder where the fit's own vectors will do.
"""

from copy import copy
from typing import Any

import numpy as np

from commtopic.arrays import Floats, Ints, grouping, look_up, rows_at, vector_batches
from commtopic.cluster.clustering import Clustering
from commtopic.errors import CommtopicError
from commtopic.execution.threads import map_in_threads
from commtopic.text.corpus import Corpus
from commtopic.topics.fitted import CommunityFit, LDAFit
from commtopic.vectors import one_thread_each


def peak_topics(vectors: Floats) -> Ints:
    """The largest entry of each topic vector; -1 for a vector of zeros."""
    return np.where(vectors.any(axis=1), vectors.argmax(axis=1), -1)


def topics_by_words(model: Any, corpus: Corpus) -> Ints:
    """The topic of each of a model's fitted posts, whoever posted it."""
    fit = model.fitted_
    if isinstance(fit, LDAFit):  # It reads each post alone.
        return fit.topics.of_post
    if not isinstance(fit, CommunityFit):
        return peak_topics(model.get_topic_vectors(corpus, text_only=True))
    # A thread draws its texts together even where no other context is used.
    if not fit.context_weight and corpus.posts["reply_to_id"].is_null().all():
        return fit.topics.of_post
    clustering, rows = fit.clustering, corpus.texts.rows
    texts, assigner = clustering.text_of_post[rows], clustering.assigner
    words = corpus.word_counts(corpus.languages(model.language))
    columns = np.array([assigner.vocabulary.get(key, -1) for key in words.keys], dtype=int)
    to_vocabulary = grouping(columns, len(assigner.vocabulary)).T.tocsr()

    def assign(batch: Ints) -> Ints:
        centred, counts = _centred(clustering, texts[batch]), words.counts[batch] @ to_vocabulary
        return clustering.assign_counted(centred, counts, np.zeros((len(batch), 0)))

    with one_thread_each("blas"):
        subclusters = np.concatenate([*map_in_threads(assign, vector_batches(len(rows)))])
    topics = look_up(fit.topics.of_subcluster, look_up(subclusters, corpus.texts.of_post))
    # Whether a text fits at all was judged without context, and by its embedding's true length.
    stays = np.isin(clustering.text_of_post, fit.coded_texts) | (clustering.of_post < 0)
    return np.where(stays, fit.topics.of_post, topics)


def refit_topics(model: Any, corpus: Corpus, seed: int) -> Ints:
    """Each post's topic in a new fit with the model's settings and this seed."""
    from sklearn.base import clone

    fit, other = model.fitted_, copy(model)
    other.random_state = seed
    other.representation_model = None  # It moves no post, and may call a server.
    # A part with a seed of its own would repeat itself, and pass for stable.
    for name in ("umap_model", "hdbscan_model"):
        if name in fit.parts and getattr(model, name) is None:
            raise CommtopicError(
                f"this model was fitted with your own {name}, which is not saved; "
                f"pass it again, as in load(path, {name}=...)"
            )
        if hasattr(part := getattr(model, name, None), "random_state"):
            setattr(other, name, part := clone(part, safe=False))
            part.random_state = seed
    if isinstance(fit, CommunityFit) and fit.default_encoder is None:
        return other.fit(corpus, _post_embeddings(fit.clustering)).fitted_.topics.of_post
    return other.fit(corpus).fitted_.topics.of_post


def _centred(clustering: Clustering, texts: Ints) -> Floats:
    """These texts' centred embeddings, from their directions, at the encoder's length of 1."""
    directions, mean = clustering.vectors[texts], clustering.mean
    along = directions @ mean
    lengths = np.sqrt(np.maximum(along**2 + 1 - mean @ mean, 0)) - along
    return directions * lengths[:, None]


def _post_embeddings(clustering: Clustering) -> Floats:
    batches = vector_batches(len(clustering.of_text))
    of_text = [(_centred(clustering, b) + clustering.mean).astype(np.float16) for b in batches]
    return rows_at(np.vstack(of_text), clustering.text_of_post)
