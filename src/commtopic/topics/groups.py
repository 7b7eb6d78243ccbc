"""Groups of posts compared: their shares of each topic, and their words within it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import bdtrc

from commtopic.arrays import Ints, group_sizes
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts
from commtopic.topics.grouping import Grouping
from commtopic.topics.shares import (
    ALPHA,
    Tally,
    difference_of,
    intraclass_correlation,
    share_of,
)

N_WORDS = 8
MIN_WORD_USES = 5
"""A word with fewer uses in a topic cannot be significant, and is not tested."""


@dataclass(frozen=True)
class Share:
    """One group in one topic. A difference is from all the other groups' posts together."""

    count: int
    accounts: int
    share: float
    low: float
    high: float
    difference: float
    difference_low: float
    difference_high: float
    differs: bool
    words: list[str]


@dataclass(frozen=True)
class Group:
    name: str
    posts: int
    accounts: int
    shares: list[Share]
    """One for each topic."""


@dataclass(frozen=True)
class GroupComparison:
    by: str
    groups: list[Group]
    left_out: int
    """The number of posts in no group."""

    def table(self, labels: Sequence[str]) -> pd.DataFrame:
        """A row for each topic and group. `labels` are the topics'."""
        return pd.DataFrame(
            {"Topic": topic, "Label": label, "Group": group.name}
            | {name.capitalize(): value for name, value in vars(group.shares[topic]).items()}
            | {"Words": ", ".join(group.shares[topic].words)}
            for topic, label in enumerate(labels)
            for group in self.groups
        )

    def by_difference(self) -> list[int]:
        """The topics, from the largest difference that the intervals vouch for."""
        least = [
            [max(share.difference_low, -share.difference_high, 0) for share in group.shares]
            for group in self.groups
        ]
        posts = [[share.count for share in group.shares] for group in self.groups]
        return np.lexsort((-np.sum(posts, axis=0), -np.max(least, axis=0))).tolist()


def compare_groups(
    corpus: Corpus, grouping: Grouping, topics: Ints, n_topics: int, words: WordCounts
) -> GroupComparison:
    """`topics` has each post's topic, and `words` has a row for each distinct text."""
    of_post, accounts, n_groups = grouping.of_post, _accounts(corpus), len(grouping.names)
    tallies = [Tally.of(accounts, topics, of_post == n, n_topics) for n in range(n_groups)]
    correlation = intraclass_correlation(tallies)
    posts = {"topic": topics, "group": of_post, "account": accounts, "text": corpus.texts.of_post}
    distinctive = distinctive_words(pl.DataFrame(posts), words)
    # With two groups, each one's difference is the other's.
    n_differences = n_topics * (n_groups if n_groups > 2 else 1)

    def group(number: int) -> Group:
        own = tallies[number]
        rest = Tally.of(accounts, topics, (of_post >= 0) & (of_post != number), n_topics)
        share = share_of(own, correlation, n_topics * n_groups)
        difference = difference_of(own, rest, correlation, n_differences)
        table = pl.DataFrame(
            {
                "count": group_sizes(topics[of_post == number], n_topics),
                "accounts": (own.counts > 0).sum(axis=0),
                "share": share.value,
                "low": share.low,
                "high": share.high,
                "difference": difference.value,
                "difference_low": difference.low,
                "difference_high": difference.high,
                "differs": (difference.low > 0) | (difference.high < 0),
            }
        )
        shares = [
            Share(**row, words=distinctive.get((topic, number), []))
            for topic, row in enumerate(table.iter_rows(named=True))
        ]
        return Group(grouping.names[number], int(own.total), int((own.posts > 0).sum()), shares)

    return GroupComparison(grouping.by, [*map(group, range(n_groups))], int((of_post < 0).sum()))


def _accounts(corpus: Corpus) -> Ints:
    """A number for each post's author. Where it has none, the copies of its text are the unit."""
    authors = corpus.posts["author"].rank("dense").fill_null(0).to_numpy().astype(np.int64)
    return np.where(authors > 0, authors, authors.max() + 2 + corpus.texts.of_post)


def distinctive_words(posts: pl.DataFrame, words: WordCounts) -> dict[tuple[int, int], list[str]]:
    """By topic and group, the words that it uses more than the others there, the surest first.

    A word's uses are its accounts or its distinct texts, whichever are fewer, so that neither a
    slogan nor a much-retweeted post passes for a habit. Each gets a binomial test, and Benjamini
    and Hochberg's rule keeps the false discoveries to `ALPHA`.

    Args:
        posts: Each post's `topic`, `group`, `account` and `text`.
        words: A row for each text.
    """
    used = words.counts.tocoo()
    has_word = pl.DataFrame({"text": used.row.astype(np.int64), "word": used.col})
    uses, in_topic = pl.col("uses"), pl.col("uses").sum().over("topic")
    tests = (
        posts.lazy()
        .filter(pl.col("topic") >= 0, pl.col("group") >= 0)
        .unique()
        .join(has_word.lazy(), on="text")
        .group_by("topic", "group", "word")
        .agg(uses=pl.min_horizontal(pl.n_unique("account"), pl.n_unique("text")).cast(pl.Int64))
        .with_columns(
            by_all=uses.sum().over("topic", "word"),
            expected=uses.sum().over("topic", "group") / in_topic,
        )
        .filter(pl.col("by_all") >= MIN_WORD_USES)
        .collect()
    )
    p_values = bdtrc(*(c.to_numpy() for c in tests.select(uses - 1, "by_all", "expected")))
    tests = tests.with_columns(p=p_values).sort("p", "word")
    # A group that never used a word was tested too.
    n_tests = tests.n_unique(["topic", "word"]) * (posts["group"].to_numpy().max() + 1)
    passing = np.flatnonzero(tests["p"].to_numpy() * n_tests <= ALPHA * (np.arange(len(tests)) + 1))
    found = tests.head(passing.max(initial=-1) + 1).group_by("topic", "group").agg("word")
    return {
        (topic, group): [words.words[column] for column in columns[:N_WORDS]]
        for topic, group, columns in found.iter_rows()
    }
