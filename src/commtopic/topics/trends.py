"""Topics across periods and classes: how often, in which words, and what changed."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from commtopic.arrays import Bools, Floats, Ints, group_sizes, links
from commtopic.errors import CommtopicError, require_count
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import c_tf_idf, top_words

N_WORDS = 5
# A change is claimed only when it is both large and far beyond chance, as many topics are tested.
MIN_RATIO = 1.5
MIN_Z = 3
MIN_TEXTS = 10
# The shares of a quieter period say nothing.
MIN_PERIOD_TEXTS = 30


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
    described = top_words(scores, words.words, N_WORDS)
    table["Words"] = [", ".join(word for word, _ in cell) for cell in described]
    return table[["Topic", "Words", "Frequency", groups.name]]


def periods(timestamps: Any, nr_bins: int | None, datetime_format: str | None) -> pd.Series:
    """The timestamps as times or numbers; with `nr_bins`, the start of each one's equal span."""
    times = pd.Series(timestamps, name="Timestamp").reset_index(drop=True)
    if times.isna().all():
        raise CommtopicError("the posts have no dates; pass timestamps, one for each post")
    if pd.api.types.infer_dtype(times) in ("string", "date", "datetime"):
        times = _as_times(times, datetime_format or "ISO8601")
    if nr_bins is None or times.nunique() == 1:
        return times
    require_count("nr_bins", nr_bins)
    if isinstance(times.dtype, pd.PeriodDtype):
        times = times.dt.start_time
    if times.dtype.kind not in "iufM":
        raise CommtopicError(
            f"timestamps of type {times.dtype} cannot be binned; leave nr_bins out"
        )
    first, width = times.min(), (times.max() - times.min()) / nr_bins
    return first + np.minimum((times - first) // width, nr_bins - 1) * width


def _as_times(values: pd.Series, datetime_format: str) -> pd.Series:
    """A column has one zone, so times with several offsets all take that of the earliest."""
    try:
        times = pd.to_datetime(values, format=datetime_format, utc=True)
        earliest = pd.to_datetime(values[times.idxmin()], format=datetime_format)
    except ValueError as error:
        raise CommtopicError(
            f"timestamps such as {values.dropna().iloc[0]!r} are not all in one known form; "
            "pass datetime_format, as in '%d/%m/%Y'"
        ) from error
    return times.dt.tz_convert(earliest.tz)


def count_texts(topics: Ints, text_of_post: Ints, n_topics: int) -> Ints:
    """How many distinct texts each topic has among these posts."""
    first = pl.Series(text_of_post).arg_unique().to_numpy()
    return group_sizes(topics[first], n_topics)


def trend_of(before: Ints, now: Ints, seen: Bools | None = None) -> list[str]:
    """Whether each topic is "new", "rising", "fading" or "steady", from two periods' counts.

    The counts are of distinct texts: a hundred retweets of one post are one voice, not a trend.
    A topic's own number must move with its share, or another's burst would make it fade.
    One that was `seen` in any earlier period is never new.
    """
    if min(before.sum(), now.sum()) < MIN_PERIOD_TEXTS:
        return ["steady"] * len(now)
    direction = _share_change(before, now)
    clear = direction == _count_change(before, now)
    clear &= np.maximum(before, now) >= MIN_TEXTS
    unseen = before == 0 if seen is None else ~seen
    cases = [unseen & (direction > 0), direction > 0, direction < 0]
    return np.select(
        [clear & case for case in cases], ["new", "rising", "fading"], "steady"
    ).tolist()


def _share_change(before: Ints, now: Ints) -> Ints:
    n_before, n_now = before.sum(), now.sum()
    both = (before + now) / (n_before + n_now)
    error = np.sqrt(both * (1 - both) * (1 / n_before + 1 / n_now))
    return _direction(before / n_before, now / n_now, error)


def _count_change(before: Ints, now: Ints) -> Ints:
    """Allowing for growth that three quarters of the topics share, as in a shorter period."""
    judged = (before > 0) & (before + now >= MIN_TEXTS)
    ratios = ((now + 0.5) / (before + 0.5))[judged] if judged.any() else np.ones(1)
    growth = np.clip(1, *np.quantile(ratios, [0.25, 0.75], method="nearest"))
    return _direction(growth * before, now, np.sqrt(growth * (before + now)))


def _direction(old: Floats, new: Floats | Ints, standard_error: Floats) -> Ints:
    """1 for a clear rise, -1 for a clear fall, and otherwise 0."""
    large = np.maximum(old, new) >= MIN_RATIO * np.minimum(old, new)
    return np.sign(new - old).astype(int) * (large & (abs(new - old) > MIN_Z * standard_error))
