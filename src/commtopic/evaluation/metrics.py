"""Scores of topics: against labels, by their top words, and against another model's topics.

Topic -1 counts as one more group, and its posts are never dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.metrics import f1_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors

from commtopic.arrays import Floats, Ints, unit_rows
from commtopic.text.words import count_known_words
from commtopic.topics.stability import MIN_KAPPA, best_kappa

MAX_QUERIES = 20_000
"""Retrieval samples this many test posts, which gives a standard error of 0.004 at most."""
MAX_DISTANCES = 2_000_000
"""The most distances that retrieval holds at once."""
TIE_TOLERANCE = 1e-13
"""Squared distances that differ by less than this differ only by rounding."""

TOP_WORDS = 10
NPMI_EPSILON = 1e-12
"""The same as gensim's, so that coherence equals its `c_npmi`."""

MAX_PARTNERS = 3
MIN_PARTNER_SHARE = 0.1
WORDS_IN_A_MATCH = 6

# The verdicts on a topic. The blank is a model's name.
BOTH = "both find it"
WITHIN = "both find it, {} within a larger topic"
ONLY = "only {} finds it"
UNSTABLE = "too unstable to say"


def purity(labels: Ints, topics: Ints) -> float:
    """The share of the posts that have the commonest label of their topic."""
    return float(contingency_matrix(labels, topics, sparse=True).max(axis=0).sum() / len(labels))


def nmi(labels: Ints, topics: Ints) -> float:
    """2·I(topic; label) / (H(topic) + H(label))."""
    return float(normalized_mutual_info_score(labels, topics, average_method="arithmetic"))


def classification(train: Floats, train_labels: Ints, test: Floats, test_labels: Ints) -> float:
    """The weighted F1 of Gaussian naive Bayes on the topic vectors."""
    if np.ptp(train, axis=0).any():
        bayes = GaussianNB().fit(train.astype(np.float64), train_labels)
        return _weighted_f1(test_labels, bayes.predict(test.astype(np.float64)))
    # With no variance at all the likelihoods are undefined, and only the prior is left.
    return _weighted_f1(test_labels, np.full(len(test), np.bincount(train_labels).argmax()))


def majority_share(labels: Ints) -> float:
    """The purity of putting every post in one topic."""
    return float(np.bincount(labels).max() / len(labels))


def author_guess(train: pl.Series, train_labels: Ints, test: pl.Series, test_labels: Ints) -> float:
    """The weighted F1 of guessing each author's commonest training label, without reading."""
    usual_labels = (
        pl.DataFrame({"author": train, "label": train_labels})
        .group_by("author")
        .agg(pl.col("label").mode().min())
    )
    guesses = test.to_frame("author").join(
        usual_labels, on="author", how="left", maintain_order="left"
    )
    commonest = int(np.bincount(train_labels).argmax())
    return _weighted_f1(test_labels, guesses["label"].fill_null(commonest).to_numpy())


def _weighted_f1(labels: Ints, guesses: Ints) -> float:
    return float(f1_score(labels, guesses, average="weighted", zero_division=0))


def retrieval(
    train: Floats, train_labels: Ints, test: Floats, test_labels: Ints, *, seed: int, k: int = 10
) -> float:
    """The share of each test post's `k` nearest training posts, by cosine, with its label.

    Ties are common, since copies of a text have one vector. So the search is among distinct
    vectors, and the posts that tie for the last places are drawn at random.
    """
    if len(test) > MAX_QUERIES:
        sample = np.random.default_rng(seed).choice(len(test), MAX_QUERIES, replace=False)
        test, test_labels = test[sample], test_labels[sample]
    k = min(k, len(train))
    points, point_of_post = np.unique(_normalized(train, 0), axis=0, return_inverse=True)
    n_labels = max(train_labels.max(), test_labels.max()) + 1
    label_counts = sparse.csr_array(
        (np.ones(len(train), dtype=np.int64), (point_of_post, train_labels)),
        shape=(len(points), n_labels),
    )
    labelled = np.column_stack([_normalized(test, 1), test_labels])
    queries, repeats = np.unique(labelled, axis=0, return_counts=True)

    tallies = _tally_neighbours(
        points, label_counts, queries[:, :-1], queries[:, -1].astype(int), k
    )
    nearer, nearer_hits, tied, tied_hits = np.repeat(tallies, repeats, axis=0).T
    drawn = np.random.default_rng(seed).hypergeometric(tied_hits, tied - tied_hits, k - nearer)
    return float((nearer_hits + drawn).mean() / k)


def _normalized(vectors: Floats, side: int) -> Floats:
    """Unit vectors, so that Euclidean distance ranks as cosine does.

    Zero vectors point along an extra axis, one for training (`side` 0) and one for test (1), so
    that their cosine to every post on the other side is 0.
    """
    extra_axes = np.zeros((len(vectors), 2))
    extra_axes[:, side] = ~vectors.any(axis=1)
    return unit_rows(np.hstack([vectors, extra_axes]))


def _tally_neighbours(
    points: Floats, label_counts: sparse.csr_array, queries: Floats, labels: Ints, k: int
) -> Ints:
    """Queries × 4: posts nearer than the `k`th, their hits, posts tied with it, and their hits.

    `label_counts` counts the training posts by point and label. A hit has the query's label.
    """
    index = NearestNeighbors(n_jobs=-1).fit(points)
    sizes = label_counts.sum(axis=1)
    tallies = np.zeros((len(queries), 4), dtype=np.int64)
    unsettled = np.ones(len(queries), dtype=bool)
    width = k + 1
    while unsettled.any():
        width = min(width, len(points))
        pending, step = np.flatnonzero(unsettled), max(MAX_DISTANCES // width, 1)
        for rows in np.split(pending, range(step, len(pending), step)):
            distances, near = index.kneighbors(queries[rows], width)
            kth = (sizes[near].cumsum(axis=1) >= k).argmax(axis=1)
            beyond = distances**2 - distances[np.arange(len(rows)), kth, None] ** 2
            nearer, tied = beyond < -TIE_TOLERANCE, np.abs(beyond) <= TIE_TOLERANCE
            hits = label_counts[near.ravel(), labels[rows].repeat(width)].reshape(near.shape)
            counts = [
                (n * where).sum(axis=1) for where in (nearer, tied) for n in (sizes[near], hits)
            ]
            tallies[rows] = np.column_stack(counts)
            # A tie that reaches the last neighbour may go on beyond it.
            unsettled[rows] = tied[:, -1] & (width < len(points))
        width *= 8
    return tallies


def coherence(topics: Sequence[Sequence[str]], texts: Sequence[str] | pl.Series) -> float:
    """The mean NPMI of pairs of a topic's top words, by the texts that have both.

    It is 1 for words that always come together, and 0 for independent ones. A word that is in
    none of the texts is skipped.
    """
    tops = [_keys(words) for words in topics]
    keys = sorted({key for top in tops for key in top})
    column_of = {key: column for column, key in enumerate(keys)}
    longest = max((len(key.split()) for key in keys), default=1)
    present = count_known_words(texts, keys, (1, longest)).sign().astype(np.float64)
    together = (present.T @ present / len(texts)).tocsr()
    occurs = together.diagonal() > 0

    means = []
    for top in tops:
        columns = [column_of[key] for key in top if occurs[column_of[key]]]
        if len(columns) > 1:
            joint = together[columns][:, columns].toarray()
            chance = np.outer(joint.diagonal(), joint.diagonal())
            npmi = np.log((joint + NPMI_EPSILON) / chance) / -np.log(joint + NPMI_EPSILON)
            means.append(np.where(joint == 1, 1, npmi)[np.triu_indices(len(columns), 1)].mean())
    return float(np.mean(means)) if means else nan


def diversity(topics: Sequence[Sequence[str]]) -> float:
    """The distinct words among all the topics' top words, as a share of them."""
    keys = [key for words in topics for key in _keys(words)]
    return len(set(keys)) / len(keys) if keys else nan


def _keys(words: Sequence[str]) -> list[str]:
    """A topic's top words, spelled as the word counts spell them."""
    return [word.lower().replace("#", "") for word in words[:TOP_WORDS] if word]


@dataclass(frozen=True)
class FittedTopics:
    """The topics of one model with one seed."""

    of_text: Ints
    """The topic of each distinct text."""
    words: dict[int, list[str]]
    representatives: dict[int, str]
    """The text of each topic's most representative post."""


def match_topics(
    name: str, fits: Sequence[FittedTopics], other_name: str, other_fits: Sequence[FittedTopics]
) -> Iterator[dict[str, Any]]:
    """A row for each topic of the first fit, and each topic of the other model that overlaps it.

    Both models need two or more seeds: a difference between models means nothing if one differs
    as much from itself.
    """
    fit, other = fits[0], other_fits[0]
    for topic in np.unique(fit.of_text[fit.of_text >= 0]).tolist():
        members = fit.of_text == topic
        stability = min(best_kappa(members, reseeded.of_text) for reseeded in fits[1:])
        kappas = [best_kappa(members, other_fit.of_text) for other_fit in other_fits]
        partners = _partners(other.of_text[members])
        verdict = _verdict(name, stability, kappas)
        if verdict == ONLY.format(name) and _is_part_of_a_match(*partners[0], fit, other):
            verdict = WITHIN.format(other_name)
        for partner, shared in partners:
            yield {
                "model": name,
                "topic": topic,
                "texts": int(members.sum()),
                "verdict": verdict,
                "stability": stability,
                "likeness": float(np.mean(kappas)),
                "words": ", ".join(fit.words[topic][:WORDS_IN_A_MATCH]),
                "tweet": fit.representatives[topic],
                "other_model": other_name,
                "other_topic": partner,
                "shared": shared,
                "other_words": ", ".join(other.words.get(partner, [])[:WORDS_IN_A_MATCH]),
                "other_tweet": other.representatives.get(partner, ""),
            }


def _verdict(name: str, stability: float, kappas: list[float]) -> str:
    if stability >= MIN_KAPPA and min(kappas) >= MIN_KAPPA:
        return BOTH
    if stability >= MIN_KAPPA and max(kappas) < MIN_KAPPA:
        return ONLY.format(name)
    return UNSTABLE


def _is_part_of_a_match(
    partner: int, shared: float, fit: FittedTopics, other: FittedTopics
) -> bool:
    """Whether a topic lies mostly in its partner, which the topic's own model finds too."""
    is_inside = partner >= 0 and shared > 0.5
    return is_inside and best_kappa(other.of_text == partner, fit.of_text) >= MIN_KAPPA


def _partners(topics: Ints) -> list[tuple[int, float]]:
    """The commonest of these topics, each with its share."""
    distinct, counts = np.unique(topics, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MAX_PARTNERS]
    first, *others = [(int(distinct[i]), float(counts[i] / len(topics))) for i in commonest]
    return [first, *(other for other in others if other[1] >= MIN_PARTNER_SHARE)]
