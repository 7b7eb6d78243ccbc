"""Our topics as a real, fitted BERTopic."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, links
from commtopic.text.words import WordCounts
from commtopic.topics.table import Topics


def as_bertopic(
    topics: Topics, words: WordCounts, scores: sparse.csr_array, embeddings: Floats, **settings: Any
) -> Any:
    """`words`, `scores` and `embeddings` have a row for each topic; `settings` are BERTopic's."""
    from bertopic.cluster import BaseCluster
    from bertopic.dimensionality import BaseDimensionalityReduction

    from commtopic.models.exported_bertopic import ExportedBERTopic, PostVectorizer

    of_post = topics.of_post
    outliers = int((of_post < 0).any())
    numbers = list(range(-outliers, len(topics)))
    model = ExportedBERTopic(
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=BaseCluster(),
        nr_topics=len(numbers) + 1,  # More than there are, which keeps it from renumbering them.
        **settings,
    )
    # Its row for -1 is a direction that no text is nearest to, as -1 is no subject.
    embeddings = np.vstack([np.zeros_like(embeddings[:outliers]), embeddings])
    # One stand-in document for each topic sets up its inner state; the public state is then ours.
    # BERTopic fails on a vocabulary of one word.
    with np.errstate(divide="ignore"):
        model.fit(["two words"] * len(numbers), embeddings, y=numbers)
    model.nr_topics, model.language = None, None
    model.vectorizer_model = model.default_vectorizer = PostVectorizer.of(words)
    model.ctfidf_model.fit(sparse.csr_matrix(words.counts + _unused(words.counts)))
    model.c_tf_idf_ = sparse.csr_matrix(
        sparse.vstack([scores[:outliers] * 0, scores])
    ).sorted_indices()
    model.topics_ = of_post.tolist()
    model.topic_sizes_ = Counter(model.topics_)
    model.topic_embeddings_ = embeddings
    model.topic_representations_ = {t: list(topics.words[t]) for t in range(len(topics))}
    model.representative_docs_ = {t: topics.representative_texts(t) for t in numbers}
    if outliers:
        model.topic_representations_ = {-1: [("no_topic", 0.0)], **model.topic_representations_}
    if topics.labels:
        model.set_topic_labels([topics.label(topic) for topic in numbers])
    return model


def _unused(counts: sparse.csr_array) -> sparse.csr_array:
    """One use of each word that only posts in no topic have, as BERTopic divides by the uses."""
    columns = np.flatnonzero(counts.sum(axis=0) == 0)
    return links(np.zeros_like(columns), columns, counts.shape)
