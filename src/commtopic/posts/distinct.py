"""Distinct texts: each is embedded and clustered once, however often it was posted."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from commtopic.arrays import Ints

# How many letters a cut post must share with a longer one by someone else to be its copy.
_SHARED_BY_A_RETWEET = 20
_SHARED_BY_ANY_POST = 60
# A bot can start thousands of posts alike; looking at a few keeps the search linear.
_MOST_CANDIDATES = 50


@dataclass(frozen=True)
class DistinctTexts:
    """The distinct texts of some posts, in an order that does not depend on the posts'."""

    clean: list[str]
    copies: Ints
    """How many posts have each text."""
    rows: Ints
    """The post to quote for each text: whole, the original and the earliest, where possible."""
    of_post: Ints
    """Each post's text; -1 for a post with nothing to read."""

    def __len__(self) -> int:
        return len(self.clean)


def distinct_texts(posts: pl.DataFrame, cleaned: pl.DataFrame) -> DistinctTexts:
    """Group the posts that say the same thing, a cut retweet with its original."""
    best_first = (
        pl.concat([cleaned, posts.select("created_at", "id", "text")], how="horizontal")
        .with_row_index("row")
        .filter(pl.col("key") != "")
        .sort("key", "cut", "retweet", "created_at", "text", "writer", "id", nulls_last=True)
    )
    spellings = best_first.unique("key", keep="first", maintain_order=True)
    wholes, text_of_spelling = np.unique(_whole_versions(spellings), return_inverse=True)

    of_post = np.full(len(posts), -1)
    of_post[best_first["row"].to_numpy()] = text_of_spelling[best_first["key"].rle_id().to_numpy()]
    return DistinctTexts(
        clean=spellings["clean"].gather(wholes).to_list(),
        copies=np.bincount(of_post[of_post >= 0], minlength=len(wholes)),
        rows=spellings["row"].gather(wholes).to_numpy().astype(np.int64),
        of_post=of_post,
    )


def fingerprints(texts: Iterable[str]) -> Ints:
    """A 64-bit hash of each text, the same in every process and on every machine."""
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, dtype="<i8")


def find_fingerprints(known: Ints, wanted: Ints) -> Ints:
    """Where each wanted fingerprint is among the sorted known ones; -1 where it is not."""
    places = np.searchsorted(known, wanted)
    inside = places < len(known)
    inside[inside] = known[places[inside]] == wanted[inside]
    return np.where(inside, places, -1)


def _whole_versions(spellings: pl.DataFrame) -> Ints:
    """For each of the sorted keys, the position of the key that it was cut from, or its own."""
    keys, writers, retweets = (spellings[name].to_list() for name in ("key", "writer", "retweet"))
    whole = np.arange(len(keys))
    # A key sorts just before its continuations, so going backwards settles those first.
    for cut in reversed(spellings["cut"].arg_true().to_list()):
        key = keys[cut]
        following = range(cut + 1, min(cut + 1 + _MOST_CANDIDATES, len(keys)))
        longer = [other for other in following if keys[other].startswith(key)]
        own = [other for other in longer if writers[cut] and writers[other] == writers[cut]]
        enough = _SHARED_BY_A_RETWEET if retweets[cut] else _SHARED_BY_ANY_POST
        if own and (retweets[cut] or len(key) >= enough):
            whole[cut] = whole[own[0]]
        elif longer and len(key) >= enough:
            whole[cut] = whole[longer[0]]
    return whole
