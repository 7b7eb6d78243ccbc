"""The stages of `CommunityTopic.fit`, from a corpus to its topics."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from commtopic.arrays import Ints, evenly, row_dots, unit_rows, without_gaps
from commtopic.cluster.clustering import Clustering, Members, assign_texts, members_of
from commtopic.cluster.density import find_clusters, min_size_in_sample
from commtopic.cluster.features import (
    CentredEmbeddings,
    centre,
    smooth_over_neighbours,
    smooth_over_words,
)
from commtopic.cluster.reduction import knn_graph, reduce_dimensions, reducer_input
from commtopic.cluster.sample import choose_sample, warn_if_no_structure
from commtopic.cluster.subclusters import SampleClusters, find_subclusters
from commtopic.context.crowds import Crowds, Cues, pooled_crowds
from commtopic.context.neighbourhoods import find_pools
from commtopic.embedding.embedder import Embedder, held_for
from commtopic.embedding.regression import Estimator
from commtopic.execution.executor import Executor
from commtopic.execution.memory import trim_heap
from commtopic.pooling.communities import Partition
from commtopic.pooling.schemes import pool_means
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts
from commtopic.topics.fitted import (
    CommunityFit,
    describe_topics,
    post_hashes,
    topics_of_groups,
)
from commtopic.topics.merging import Groups
from commtopic.topics.representatives import rank_representatives
from commtopic.vectors import one_thread_each

# The encoder reads this many candidates for the representatives of each cluster, or fewer of many.
N_CANDIDATES = 5
MAX_CANDIDATES = 300


@dataclass(frozen=True)
class Settings:
    """The arguments of `CommunityTopic` that the stages read."""

    similarity_threshold_merging: float | None
    nr_topics: int | None
    pooling: str
    communities: Partition | None
    language: str | Sequence[str] | None
    embedding_model: Any
    estimate_embeddings: bool
    device: str | None
    umap_model: Any
    hdbscan_model: Any
    top_n_words: int
    min_topic_size: int | None
    sample_size: int
    random_state: int


def run_pipeline(
    corpus: Corpus, given: Any, custom_words: WordCounts, settings: Settings, executor: Executor
) -> CommunityFit:
    """`given` are the user's embeddings, if any. Topics are described by `custom_words`."""
    own_parts = settings.embedding_model, settings.umap_model, settings.hdbscan_model
    # Our stages have their own threads. With BLAS's, the topics would vary with the cores.
    with one_thread_each("blas") if all(part is None for part in own_parts) else nullcontext():
        return _run_stages(corpus, given, custom_words, settings, executor)


def _run_stages(
    corpus: Corpus, given: Any, custom_words: WordCounts, settings: Settings, executor: Executor
) -> CommunityFit:
    seed, words = settings.random_state, corpus.word_counts(corpus.languages(settings.language))
    with ThreadPoolExecutor(1) as background:  # Leiden uses one core, and hashing is Python's.
        hashes = background.submit(post_hashes, corpus.posts)
        pools = find_pools(corpus, settings.pooling, settings.communities, seed)
    sample = choose_sample(corpus, pools.communities, settings.sample_size, seed)
    embedder = Embedder.for_corpus(
        corpus, settings.embedding_model, settings.language, settings.device, given, executor
    )
    fingerprint = embedder.take_fingerprint(given)
    with ThreadPoolExecutor(1) as background:
        # With scikit-learn it takes a second, in which the other cores can be embedding.
        background.submit(import_module, "hdbscan")
        embeddings, lesson = embedder.for_fit(corpus, given, sample, settings.estimate_embeddings)
        embeddings = held_for(sample, embeddings, len(corpus.texts))
        centred = centre(embeddings, sample, pools.threads)
    estimator, read = (lesson.estimator, lesson.examples) if lesson else (None, sample)
    crowds = pooled_crowds(corpus, pools, centred, sample, words.counts, seed)
    cues = Cues.of(corpus, crowds.memberships, settings.pooling)
    clusters, reducer, clusterer = _cluster(centred, estimator, words, crowds, sample, settings)
    clustering = assign_texts(corpus, centred, words, crowds, cues, clusters, read, executor)
    trim_heap()
    if custom_words is not words:
        clustering = clustering.described_by(custom_words, clustering.of_text)
    groups = Groups.by_threshold(clustering.subclusters, settings.similarity_threshold_merging)
    topics = topics_of_groups(clustering, groups, settings.nr_topics)
    members = members_of(clustering, clusters, centred)
    if estimator and len(read) < len(corpus.texts):
        members = _with_best_read(members, corpus, clustering, embedder)
    if estimator:
        estimator = estimator.with_subjects(
            clustering.assigner.cluster_centres, embeddings(evenly(sample))
        )
    representatives = rank_representatives(corpus, *members)
    return CommunityFit(
        topics=describe_topics(clustering, topics, representatives, settings.top_n_words),
        corpus=corpus,
        communities=pools.communities,
        clustering=clustering,
        groups=groups,
        context_weight=round(crowds.coverage(sample), 3),
        pool_means=pool_means(
            corpus, settings.pooling, pools.matrix, pools.communities, sample, embeddings
        ),
        default_encoder=embedder.default,
        encoder_fingerprint=fingerprint,
        estimator=estimator,
        post_hashes=hashes.result(),
        umap_model=reducer,
        hdbscan_model=clusterer,
    )


def _cluster(
    centred: CentredEmbeddings,
    estimator: Estimator | None,
    words: WordCounts,
    crowds: Crowds,
    sample: Ints,
    settings: Settings,
) -> tuple[SampleClusters, Any, Any]:
    """The sample's clusters and subclusters, and the fitted reducer and clusterer."""
    seed, counts = settings.random_state, words.counts[sample]
    warn_if_no_structure(counts, seed)
    trim_heap()
    stretch = estimator.stretch(centred(evenly(sample))) if estimator else None
    vectors = smooth_over_words(centred.to_cluster(sample, stretch), counts)
    graph, start = knn_graph(vectors, settings.device), reducer_input(vectors, settings.umap_model)
    with ThreadPoolExecutor(1) as background:  # The layout and HDBSCAN each use one core.
        smoothing = background.submit(smooth_over_neighbours, vectors, graph)
        points, reducer = reduce_dimensions(start, graph, settings.umap_model, seed)
        min_size = min_size_in_sample(settings.min_topic_size, words.counts.shape[0], len(sample))
        cores, clusterer = find_clusters(points, min_size, settings.hdbscan_model, seed)
    smoothing.result()
    clusters = find_subclusters(sample, vectors, cores, crowds, settings.nr_topics or 1, seed)
    return clusters, reducer, clusterer


def _with_best_read(
    members: Members, corpus: Corpus, clustering: Clustering, embedder: Embedder
) -> Members:
    """The encoder settles the order of each cluster's best texts, whose closeness is estimated."""
    ranked = rank_representatives(corpus, *members).table
    n_each = np.clip(MAX_CANDIDATES // ranked["cluster"].n_unique(), 2, N_CANDIDATES)
    rows = ranked.filter(pl.int_range(pl.len()).over("cluster") < n_each)["Row"].to_numpy()
    texts = corpus.texts.of_post[rows]
    best = np.searchsorted(members.texts, texts)
    read = embedder.of_strings(corpus.texts.clean.gather(texts))(np.arange(len(texts)))
    centres = clustering.subclusters.cluster_centres[members.clusters[best]]
    errors = row_dots(unit_rows(read - clustering.mean), centres) - members.closeness[best]
    # Estimates lie closer to a centre than the encoder's vectors do, so a cluster's level is kept.
    clusters, closeness = without_gaps(members.clusters[best]), members.closeness.copy()
    closeness[best] += errors - (np.bincount(clusters, errors) / np.bincount(clusters))[clusters]
    return members._replace(closeness=closeness)
