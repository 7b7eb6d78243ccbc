"""The posts that stand for a topic: ranked, and no two alike."""

import heapq
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from commtopic.arrays import Bools, Floats, Ints
from commtopic.posts.corpus import Corpus

Quote = dict[str, Any]

# Chinese and Japanese are compared by character. Numbers are what a bot varies in its template.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\d!-@\[-`{-~\u2000-\u206f\u3000-\u9fff]+")
_ALIKE_OVERALL = 0.6
_ALIKE_WITHIN = 0.85


@dataclass(frozen=True)
class Quotes:
    """The post to quote for each text, sorted by cluster and best first within each."""

    table: pl.DataFrame

    def of_cluster(self, cluster: int) -> pl.DataFrame:
        start, end = self.table["cluster"].to_numpy().searchsorted([cluster, cluster + 1])
        return self.table[start:end]

    def representatives(self, clusters: Iterable[int]) -> Iterator[Quote]:
        """The quotes of some clusters taken together, best first, with no near-copies."""
        ranked = (_unalike(self.of_cluster(c).iter_rows(named=True)) for c in clusters)
        return _unalike(heapq.merge(*ranked, key=lambda q: (not q["Exemplar"], q["depth"])))

    def exemplar_rows(self, clusters: Ints) -> Ints:
        """The row numbers of some clusters' exemplars, best first."""
        exemplars = self.table.filter("Exemplar", pl.col("cluster").is_in(clusters.tolist()))
        return exemplars.sort("depth", "cluster")["Row"].to_numpy(writable=True)


def rank_quotes(corpus: Corpus, clusters: Ints, closeness: Floats, exemplar: Bools) -> Quotes:
    """Rank each cluster's texts: exemplars first, then by `closeness` to the cluster's centre."""
    texts = corpus.texts
    posts, cleaned = corpus.posts[texts.rows], corpus.cleaned[texts.rows]
    table = pl.DataFrame(
        {
            "cluster": clusters.astype(np.int64),
            "Row": texts.rows,
            "Id": posts["retweet_of_id"].fill_null(posts["id"]),
            "Author": cleaned["writer"],
            "Text": posts["text"],
            "Copies": texts.copies,
            "Exemplar": exemplar,
            "clean": cleaned["clean"],
        }
    )[np.lexsort((-closeness, ~exemplar, clusters))]
    # Merged clusters are dealt out by depth, so each is quoted in proportion to its size.
    depth = ((pl.int_range(pl.len()) + 0.5) / pl.len()).over("cluster")
    return Quotes(table.filter(pl.col("cluster") >= 0).with_columns(depth=depth))


def word_set(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


def alike(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether two texts share most of their words, or one is all but contained in the other."""
    shared = len(one & other)
    overall = shared >= _ALIKE_OVERALL * (len(one) + len(other) - shared)
    return overall or shared >= _ALIKE_WITHIN * max(min(len(one), len(other)), 4)


def _unalike(quotes: Iterable[Quote]) -> Iterator[Quote]:
    kept: list[frozenset[str]] = []
    for quote in quotes:
        words = word_set(quote["clean"])
        if not any(alike(words, earlier) for earlier in kept):
            kept.append(words)
            yield quote
