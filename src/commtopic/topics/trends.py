"""Topics across periods and classes: how often, in which words, and what changed."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from commtopic.arrays import Ints, group_sizes, links
from commtopic.errors import CommtopicError, require_count
from commtopic.posts.words import WordCounts
from commtopic.topics.ctfidf import c_tf_idf, top_words

_WORDS_SHOWN = 5
# A change is claimed only when it is both large and far beyond chance, as many topics are tested.
LEAST_RATIO = 1.5
_LEAST_Z = 3
_FEWEST_TEXTS = 10


def topics_by_group(
    topics: Ints, groups: pd.Series, text_of_post: Ints, words: WordCounts, global_tuning: bool
) -> pd.DataFrame:
    """Topic, Words and Frequency for each topic in each group. A post with no group is left out."""
    cells = pd.DataFrame({groups.name: groups.array, "Topic": topics}).groupby(
        [groups.name, "Topic"]
    )
    table = cells.size().reset_index(name="Frequency")
    cell_of_post = cells.ngroup().fillna(-1).to_numpy(dtype=np.int64)
    texts = np.where(topics >= 0, text_of_post, -1)
    n_texts = words.counts.shape[0]
    overall = links(topics, texts, (topics.max() + 1, n_texts)) @ words.counts
    scores = c_tf_idf(links(cell_of_post, texts, (len(table), n_texts)) @ words.counts, overall)
    if global_tuning and scores.nnz:
        # Of the words that a group did use, favour those that describe the topic as a whole.
        at = scores.tocoo()
        whole = c_tf_idf(overall).sorted_indices()[table["Topic"].to_numpy()[at.row], at.col]
        scores = sparse.csr_array((at.data + whole, at.coords), shape=at.shape)
    described = top_words(scores, words.words, _WORDS_SHOWN)
    table["Words"] = [", ".join(word for word, _ in cell) for cell in described]
    return table[["Topic", "Words", "Frequency", groups.name]]


def periods(timestamps: Any, nr_bins: int | None, datetime_format: str | None) -> pd.Series:
    """The timestamps as times or numbers; with `nr_bins`, the start of each one's equal span."""
    times = pd.Series(timestamps, name="Timestamp").reset_index(drop=True)
    if times.isna().all():
        raise CommtopicError("the posts have no dates; pass timestamps, one for each post")
    if pd.api.types.infer_dtype(times) in ("string", "date", "datetime"):
        try:
            times = pd.to_datetime(times, format=datetime_format or "ISO8601")
        except ValueError as error:
            raise CommtopicError(
                f"timestamps such as {times.dropna().iloc[0]!r} are not all in one known form; "
                "pass datetime_format, as in '%d/%m/%Y'"
            ) from error
    if nr_bins is None or times.nunique() == 1:
        return times
    require_count("nr_bins", nr_bins)
    if times.dtype.kind not in "iufM":
        raise CommtopicError(
            f"timestamps of type {times.dtype} cannot be binned; leave nr_bins out"
        )
    first, width = times.min(), (times.max() - times.min()) / nr_bins
    return first + np.minimum((times - first) // width, nr_bins - 1) * width


def count_texts(topics: Ints, text_of_post: Ints, n_topics: int) -> Ints:
    """How many distinct texts each topic has among these posts."""
    _, first = np.unique(text_of_post, return_index=True)
    return group_sizes(topics[first], n_topics)


def trend_of(before: Ints, now: Ints) -> list[str]:
    """Whether each topic is "new", "rising", "fading" or "steady", from two periods' counts.

    The counts are of distinct texts: a hundred retweets of one post are one voice, not a trend.
    """
    n_before, n_now = max(before.sum(), 1), max(now.sum(), 1)
    old, new, both = before / n_before, now / n_now, (before + now) / (n_before + n_now)
    chance = np.sqrt(both * (1 - both) * (1 / n_before + 1 / n_now))
    clear = (abs(new - old) > _LEAST_Z * chance) & (np.maximum(before, now) >= _FEWEST_TEXTS)
    cases = [before == 0, new >= LEAST_RATIO * old, old >= LEAST_RATIO * new]
    return np.select(
        [clear & case for case in cases], ["new", "rising", "fading"], "steady"
    ).tolist()
