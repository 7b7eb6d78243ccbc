"""The posts that stand for a topic: ranked, and no two alike."""

import heapq
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import Any, Self

import numpy as np
import polars as pl

from commtopic.arrays import Bools, Floats, Ints
from commtopic.execution.memory import gathered
from commtopic.io.markup import TAG
from commtopic.text.corpus import Corpus
from commtopic.text.rows import cleaned_rows

Representative = dict[str, Any]

# Chinese and Japanese are compared by character. Numbers are what a bot varies in its template.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\d!-@\[-`{-~\u2000-\u206f\u3000-\u9fff]+")
MAX_JACCARD = 0.6
MAX_OVERLAP = 0.85
# A saved model can be split down to its subclusters, and each part needs something to quote.
KEPT_PER_SUBCLUSTER = 2

# What moves a quote up or down, in units of cosine to the centre of its cluster.
LENGTH_BONUS = 0.4
FULL_LENGTH = 140
BONUS_PER_TENFOLD_COPIES = 0.15
BONUS_PER_REPEATED_AUTHOR = -0.15
# With fewer characters outside its tags, a post says nothing, however central it is.
MIN_PROSE_LENGTH = 20


@dataclass(frozen=True)
class Representatives:
    """The post to quote for each text, sorted by cluster and best first within each."""

    table: pl.DataFrame

    @classmethod
    def none(cls) -> Self:
        return cls(pl.DataFrame())

    def shifted(self, rows: int) -> Self:
        """For a later batch of posts, whose rows follow the earlier ones."""
        return type(self)(self.table.with_columns(pl.col("Row") + rows))

    def joined(self, later: Self) -> Self:
        """The later ones keep clusters of their own."""
        if later.table.is_empty():
            return self
        clusters = pl.col("cluster") + 1 + self.table["cluster"].to_numpy().max(initial=0)
        return type(self)(
            pl.concat([self.table, later.table.with_columns(clusters)], how="diagonal")
        )

    def moved(self, subcluster_of_post: Ints, is_kept: Bools) -> Self:
        """With each post's present subcluster, and only those whose subcluster `is_kept`."""
        subclusters = subcluster_of_post[self.table["Row"].to_numpy()]
        table = self.table.with_columns(subcluster=subclusters)
        return type(self)(table.filter((subclusters >= 0) & is_kept[subclusters]))

    def only_best(self, n: int, topic_of_subcluster: Ints) -> Self:
        """The `n` best of each topic and each cluster, and the best few of each subcluster.

        Of the other exemplars, nothing but the row is kept.
        """
        topics = pl.Series("topic", topic_of_subcluster).gather(self.table["subcluster"])
        parts = self.table.with_columns(topics).unique("subcluster")
        sets = [*parts.group_by("topic").agg("subcluster")["subcluster"].to_list()]
        sets += parts.group_by("cluster").agg("subcluster")["subcluster"].to_list()
        best = [
            row
            for subclusters in {tuple(sorted(subclusters)) for subclusters in sets}
            for row in islice(self._ranked_rows(subclusters), n)
        ]
        is_first = pl.int_range(pl.len()).over("subcluster") < KEPT_PER_SUBCLUSTER
        kept = pl.int_range(pl.len()).is_in(best) | is_first
        posts = pl.when(kept).then(pl.col("Id", "Author", "Text", "clean"))
        return type(self)(self.table.with_columns(posts).filter(kept | pl.col("Exemplar")))

    def ranked(self, subclusters: Ints) -> Iterator[Representative]:
        """The posts of some subclusters taken together, best first, with no near-copies."""
        return (self.table.row(row, named=True) for row in self._ranked_rows(subclusters))

    def exemplar_rows(self, subclusters: Ints) -> Ints:
        """The row numbers of some subclusters' exemplars, best first."""
        exemplars = self.table.filter("Exemplar", pl.col("subcluster").is_in(subclusters.tolist()))
        return exemplars.sort("place", "cluster")["Row"].to_numpy(writable=True)

    def _ranked_rows(self, subclusters: Iterable[int]) -> Iterator[int]:
        members = [self._rows_of[s] for s in subclusters if s in self._rows_of]
        if not members:
            return iter(())
        rows, places = np.sort(np.concatenate(members)), self.table["place"].to_numpy()
        starts = np.flatnonzero(np.diff(self.table["cluster"].to_numpy()[rows])) + 1
        texts = self.table["clean"]
        ranked = [
            _without_near_copies((row, word_set(texts.item(row))) for row in map(int, of_cluster))
            for of_cluster in np.split(rows, starts)
        ]
        merged = heapq.merge(*ranked, key=lambda post: places[post[0]])
        return map(itemgetter(0), _without_near_copies(merged) if len(starts) else ranked[0])

    @cached_property
    def _rows_of(self) -> dict[int, Ints]:
        """Each subcluster's rows of the table, without those whose text was not saved."""
        rows = self.table["clean"].is_not_null().arg_true().to_numpy()
        subclusters = self.table["subcluster"].to_numpy()[rows]
        order = np.argsort(subclusters)
        numbers, starts = np.unique(subclusters[order], return_index=True)
        return dict(zip(numbers.tolist(), np.split(rows[order], starts)[1:], strict=True))


def rank_representatives(
    corpus: Corpus,
    texts: Ints,
    clusters: Ints,
    closeness: Floats,
    exemplar: Bools,
    subclusters: Ints | None = None,
) -> Representatives:
    """Rank these texts in their clusters: exemplars first, then by `closeness` to the centre.

    Exemplars are all central, so among them one that says more and reached further goes first.
    Another post by the same author moves down, and a cut or empty one goes to the end.
    """
    rows, copies = corpus.texts.rows[texts], corpus.texts.copies[texts]
    posts = gathered(corpus.posts.select("id", "retweet_of_id", "text"), rows)
    cleaned = cleaned_rows(corpus, rows)
    prose = cleaned["clean"].str.replace_all(f"{TAG} ?", "").str.len_chars().to_numpy()
    bonus = LENGTH_BONUS * np.minimum(prose / FULL_LENGTH, 1)
    bonus += BONUS_PER_TENFOLD_COPIES * np.log10(copies)
    table = pl.DataFrame(
        {
            "cluster": clusters.astype(np.int64),
            "subcluster": (clusters if subclusters is None else subclusters).astype(np.int64),
            "Row": rows,
            "Id": posts["retweet_of_id"].fill_null(posts["id"]),
            "Author": cleaned["writer"],
            "Text": posts["text"],
            "Copies": copies,
            "Exemplar": exemplar,
            "Author_count": corpus.texts.author_counts[texts],
            "clean": cleaned["clean"],
            "score": closeness + exemplar * bonus,
            "tier": 2 * (cleaned["cut"].to_numpy() | (prose < MIN_PROSE_LENGTH)) + ~exemplar,
        }
    ).filter(pl.col("cluster") >= 0)

    score = pl.col("score")
    earlier = score.rank("ordinal", descending=True).over("cluster", "tier", "Author") - 1
    repeats = earlier.clip(upper_bound=5) * pl.col("Author").is_not_null()
    order = "cluster", "tier", -(score + BONUS_PER_REPEATED_AUTHOR * repeats)
    # Merged clusters are dealt out by place, so each is quoted in proportion to its size.
    depth = (pl.int_range(pl.len()).over("cluster", "tier") + 0.5) / pl.len().over("cluster")
    ranked = table.sort(order, maintain_order=True).with_columns(place=pl.col("tier") + depth)
    return Representatives(ranked.drop("score", "tier"))


def word_set(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


def are_near_copies(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether two texts share most of their words, or one is all but contained in the other."""
    shared = len(one & other)
    overall = shared >= MAX_JACCARD * (len(one) + len(other) - shared)
    return overall or shared >= MAX_OVERLAP * max(min(len(one), len(other)), 4)


def _without_near_copies(
    posts: Iterable[tuple[int, frozenset[str]]],
) -> Iterator[tuple[int, frozenset[str]]]:
    """Each post is a row and its words."""
    kept: list[frozenset[str]] = []
    shortest = math.inf
    for row, words in posts:
        # A near-copy shares at least this many, which is quick to rule out.
        least = MAX_JACCARD * min(len(words), shortest)
        alike = (other for other in kept if len(words & other) >= least)
        if not any(are_near_copies(words, other) for other in alike):
            kept.append(words)
            shortest = min(shortest, len(words))
            yield row, words
