"""Crowds: clusters of texts that have like neighbourhoods, such as the people at one event.

A crowd is kept only if it passes a test on held-out words. Opposed camps fail it: they retweet
apart, but post on the same subjects, so a camp says little about what a post of its is about.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    averaging,
    column_blocks,
    evenly,
    group_sums,
    grouping,
    links,
    positions_in,
    unit_rows,
    vector_batches,
    without_gaps,
)
from commtopic.context.neighbourhoods import (
    Neighbourhoods,
    Pools,
    pool_neighbourhoods,
    social_neighbourhoods,
    weeks_of,
)
from commtopic.context.prior import held_out_gain, softmax
from commtopic.execution.threads import map_in_threads, thread_count
from commtopic.pooling.communities import numbering, positions
from commtopic.progress import log, stage
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import fingerprints
from commtopic.vectors import k_means_of_each, main_axes, one_thread_each


@dataclass(frozen=True)
class Crowds:
    centres: Floats
    """Crowds × a few dimensions: unit vectors that are near for crowds with like subjects."""
    memberships: Floats
    """Texts × crowds. A row sums to 1, less what belonged to the crowds that failed the test."""

    @classmethod
    def none(cls, n_texts: int) -> Self:
        return cls(np.zeros((0, 0), dtype=np.float32), np.zeros((n_texts, 0), dtype=np.float16))

    def coverage(self, texts: Ints) -> float:
        """The share of these texts that is in some crowd."""
        return float(self.memberships[texts].sum(dtype=np.float64) / len(texts))


def find_crowds(
    neighbourhoods: Neighbourhoods,
    embeddings: Callable[[Ints], Floats],
    sample: Ints,
    counts: sparse.csr_array,
    weights: Floats,
    seed: int,
    *,
    max_crowds: int = 32,
    n_components: int = 48,
    min_coverage: float = 0.2,
) -> Crowds:
    """Cluster the texts' contexts with k-means, and keep the crowds that pass the test.

    Args:
        embeddings: Gives the centred embeddings of any texts.
        sample: The texts to cluster and to test on. Contexts are made from every text.
        counts: The sample's word counts.
        weights: The sample's weights.
        min_coverage: If the crowds that pass hold less of the sample, they may have by chance.
    """
    n_texts = len(neighbourhoods.sources)
    axes = main_axes(embeddings(evenly(sample)), n_components)
    vectors = _by_rows(lambda texts: embeddings(texts) @ axes, n_texts, axes.shape[1])
    own = unit_rows(vectors[sample].astype(np.float32))
    from_others = _replace_by_contexts(neighbourhoods, vectors, sample, seed)

    contexts = unit_rows(vectors[sample].astype(np.float32))
    n_crowds = min(max_crowds, round(len(sample) ** 0.5 / 3))
    crowds, subjects = k_means_of_each([contexts, own], n_crowds, seed, weights)
    centres = unit_rows(group_sums(crowds, contexts, weights))
    predicted = np.where(from_others.any(axis=1), (from_others @ centres.T).argmax(axis=1), -1)
    trusted = trusted_crowds(counts, crowds, predicted, subjects)
    if trusted[crowds].mean() < min_coverage:
        return Crowds.none(n_texts)

    def memberships(texts: Ints) -> Floats:
        return _rounded(soft_memberships(vectors[texts], centres)[:, trusted])

    return Crowds(centres[trusted], _by_rows(memberships, n_texts, int(trusted.sum())))


def _by_rows(rows_of: Callable[[Ints], Floats], n_rows: int, width: int) -> Floats:
    """A float16 matrix, filled by several threads."""
    matrix = np.empty((n_rows, width), dtype=np.float16)

    def fill(rows: Ints) -> None:
        matrix[rows] = rows_of(rows)

    with one_thread_each("blas"):
        list(map_in_threads(fill, vector_batches(n_rows)))
    return matrix


def _rounded(shares: Floats) -> Floats:
    """To float16's finest step, 2 ** -24. NumPy is 30 times slower if it must round so finely."""
    half = np.float32(0.5)
    return shares.astype(np.float32, copy=False) + half - half


def soft_memberships(contexts: Floats, centres: Floats, temperature: float = 0.04) -> Floats:
    """Contexts × crowds: a softmax of the cosines. A row of zeros is in no crowd."""
    directions = unit_rows(contexts.astype(np.float32))
    return softmax(directions @ centres.T / temperature) * directions.any(axis=1, keepdims=True)


def trusted_crowds(
    counts: sparse.csr_array,
    crowds: Ints,
    predicted: Ints,
    subjects: Ints,
    *,
    min_share: float = 0.5,
    n_steps: int = 128,
) -> Bools:
    """Whether each crowd's words can be told from who posts them, half as well as from embeddings.

    One crowd's score is noisy, so crowds that are mistaken for each other share their evidence.
    Unrelated parts of a collection never are, so each part gets its own answer.

    Args:
        counts: Texts × words.
        crowds: Each text's crowd.
        predicted: Its crowd as other people's texts alone suggest it; -1 where there are none.
        subjects: Its cluster by its own embedding, among as many clusters as there are crowds.
    """
    by_crowd = held_out_gain(counts, without_gaps(predicted + 1)) * (predicted >= 0)
    by_subject, n_crowds = held_out_gain(counts, subjects), crowds.max() + 1
    confusion = (grouping(crowds, n_crowds) @ grouping(predicted, n_crowds).T).toarray()
    confusion += confusion.T + np.eye(n_crowds)
    sharing = np.linalg.matrix_power(confusion / confusion.sum(axis=0), n_steps)
    by_crowd, by_subject = (sharing @ group_sums(crowds, gain) for gain in (by_crowd, by_subject))
    return by_crowd > min_share * abs(by_subject)


def _replace_by_contexts(
    neighbourhoods: Neighbourhoods,
    vectors: Floats,
    sample: Ints,
    seed: int,
    second_step: float = 0.3,
) -> Floats:
    """Replace each vector by the mean of those around it, and return the sample's held-out means.

    For those, the sources are split in two halves, and each text gets its context from the other.
    A second step reaches the people who posted too little to have much context of their own.
    """
    posted, mixing = neighbourhoods.posted, neighbourhoods.mixing
    into_texts, sources = neighbourhoods.into_texts, neighbourhoods.sources
    half = np.random.default_rng(seed).integers(2, size=sources.max() + 1, dtype=np.int8)[sources]
    # Each pool becomes two, one for each half, so that one pass over the texts sums both.
    n_pools = posted.shape[1]
    halved = np.repeat(half, np.diff(posted.indptr)).astype(posted.indices.dtype) * n_pools
    halved += posted.indices
    into_halves = sparse.csc_array((posted.data, halved, posted.indptr), (2 * n_pools, len(half)))
    into_sample, in_first_half = into_texts[sample], (half[sample] == 0)[:, None]
    posters = np.flatnonzero(np.bincount(into_sample.indices))
    into_sample, of_posters = into_sample[:, posters], mixing[posters]

    def replace(block: slice) -> Floats:
        sums = (into_halves @ vectors[:, block].astype(np.float32)).reshape(2, n_pools, -1)
        from_first, from_second = (into_sample @ (of_posters @ of_half) for of_half in sums)
        sums[0] += sums[1]
        mixed = mixing @ sums[0]
        del sums
        mixed += second_step * (mixing @ (posted.T @ (into_texts @ mixed)))
        vectors[:, block] = into_texts @ mixed
        return np.where(in_first_half, from_second, from_first)

    return np.hstack(list(map_in_threads(replace, _blocks(vectors))))


def _blocks(matrix: Floats, min_columns: int = 12) -> list[slice]:
    """Blocks of columns for threads, which share the memory of so many columns."""
    return column_blocks(matrix, min_width=min_columns // thread_count())


@dataclass(frozen=True)
class Cues:
    """What gives a new post its crowds: its writer that week, its writer, or its hashtags."""

    by_hashtag: bool
    """Whether a post's cues are its hashtags. Otherwise its one cue is its writer."""
    known: Ints
    """The sorted fingerprints of the cues. A writer's in one week is theirs plus the week."""
    memberships: Floats
    """Cues × crowds."""

    @classmethod
    def none(cls) -> Self:
        return cls(False, np.zeros(0, dtype=np.int64), np.zeros((0, 0), dtype=np.float16))

    @classmethod
    def of(cls, corpus: Corpus, memberships: Floats, scheme: str) -> Self:
        """A cue's memberships are the mean of those of the texts that it came with."""
        if not memberships.size:
            return cls.none()
        rows = np.arange(len(corpus))
        if scheme == "hashtag":
            posts, cues = _pairs(corpus.posts["hashtags"], rows)
        else:
            # Someone who only retweeted has the context of what they passed on.
            retweets = corpus.cleaned["retweet"].arg_true().to_numpy()
            places, cues = _pairs(corpus.posts["author"], retweets)
            posts, cues = map(
                np.append, (retweets[places], cues), _pairs(corpus.cleaned["writer"], rows)
            )
        if scheme == "community":
            weekly = cues + weeks_of(corpus.posts["created_at"])[posts]
            posts, cues = np.tile(posts, 2), np.append(cues, weekly)
        cues, known = numbering(pl.Series(cues))
        cued = links(cues, corpus.texts.of_post[posts], (len(known), len(corpus.texts)))
        into_cues, of_cues = averaging(cued), np.zeros((len(known), memberships.shape[1]), "f2")

        def average(block: slice) -> None:
            of_cues[:, block] = _rounded(into_cues @ memberships[:, block].astype(np.float32))

        list(map_in_threads(average, _blocks(memberships)))
        return cls(scheme == "hashtag", known.to_numpy(), of_cues)

    def memberships_of(self, corpus: Corpus, rows: Ints) -> Floats:
        """These new posts × crowds; zeros for a post with no known cue."""
        names = corpus.posts["hashtags"] if self.by_hashtag else corpus.cleaned["writer"]
        if not len(self.known) or names.null_count() == len(names):
            return np.zeros((len(rows), self.memberships.shape[1]), dtype=np.float32)
        posts, cues = _pairs(names, rows)
        weeks = weeks_of(corpus.posts["created_at"].gather(rows))[posts]
        weekly, usual = (positions_in(self.known, cue) for cue in (cues + weeks, cues))
        found = np.where(weekly >= 0, weekly, usual)
        posts, found = posts[found >= 0], found[found >= 0]
        return averaging(grouping(posts, len(rows))) @ self.memberships[found].astype(np.float32)


def _pairs(names: pl.Series, rows: Ints) -> tuple[Ints, Ints]:
    """A position among the rows and a fingerprint, for each name or listed name of those rows."""
    pairs = names.gather(rows).to_frame("name").with_row_index()
    pairs = (pairs.explode("name") if names.dtype == pl.List else pairs).drop_nulls()
    distinct = pairs["name"].unique()
    hashes = fingerprints(distinct)[positions(pairs["name"], distinct)]
    return pairs["index"].to_numpy().astype(np.int64), hashes


def pooled_crowds(
    corpus: Corpus,
    pools: Pools,
    embeddings: Callable[[Ints], Floats],
    sample: Ints,
    counts: sparse.csr_array,
    seed: int,
) -> Crowds:
    """The crowds that the scheme's pools make. The log says why, where there are none."""
    texts, scheme = corpus.texts, pools.scheme
    if scheme == "unpooled":
        return Crowds.none(len(texts))
    if reason := _why_nothing_is_pooled(corpus, pools):
        log.warning(f"{reason}, so topics come from the text alone")
        return Crowds.none(len(texts))
    with stage("Pooling"):
        if scheme == "community":
            neighbourhoods = social_neighbourhoods(corpus, pools.communities)
        else:
            neighbourhoods = pool_neighbourhoods(corpus, pools.matrix)
        weights = np.sqrt(texts.copies[sample])
        crowds = find_crowds(neighbourhoods, embeddings, sample, counts[sample], weights, seed)
    if len(crowds.centres):
        share = crowds.coverage(sample)
        log.info(f"The {scheme} context tells the subject of {share:.0%} of the texts")
    else:
        log.info(f"The {scheme} context says too little about these posts' subjects to be used")
    return crowds


def _why_nothing_is_pooled(corpus: Corpus, pools: Pools) -> str | None:
    if pools.scheme != "community":
        all_alone = pools.matrix.nnz == pools.matrix.shape[0]
        return f"No posts share a pool by {pools.scheme}" if all_alone else None
    if corpus.posts["author"].is_null().all():
        return "The posts have no authors"
    all_alone = pools.communities["community"].is_unique().all()
    if all_alone and corpus.posts["retweet_of_author"].is_null().all():
        return "The posts have no retweets"
    return None
