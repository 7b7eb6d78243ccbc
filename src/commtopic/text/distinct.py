"""Distinct texts: each is embedded and clustered once, however often it was posted."""

from dataclasses import dataclass
from hashlib import blake2b
from itertools import takewhile
from typing import Self

import numpy as np
import polars as pl

from commtopic.arrays import Ints, group_sizes, look_up, positions_in, slices
from commtopic.errors import CommtopicError
from commtopic.execution.memory import gathered, spilled

# How long a cut post's key must be for it to count as a copy of another author's longer post.
_MIN_RETWEET_PREFIX = 20
_MIN_POST_PREFIX = 60
# A bot can start thousands of posts alike; looking at a few keeps the search linear.
_MAX_CANDIDATES = 50
_BATCH = 500_000
_TIE_BREAKERS = ("retweet", "created_at", "text", "writer", "id")
# The id of the post that the words come from: for a retweet, the original's.
_ORIGIN = pl.when("retweet").then("retweet_of_id").otherwise("id").alias("origin")


@dataclass(frozen=True)
class DistinctTexts:
    """The distinct texts of some posts, in an order that does not depend on the posts'."""

    clean: pl.Series
    copies: Ints
    """How many posts have each text."""
    rows: Ints
    """The post to quote for each text; see `credit_texts`. It may be cut where `clean` is not."""
    of_post: Ints
    """Each post's text; -1 for a post with nothing to read."""
    author_counts: Ints
    """How many named accounts posted each text as their own; a retweet is its original's."""

    def __len__(self) -> int:
        return len(self.clean)


def distinct_texts(posts: pl.DataFrame, cleaned: pl.DataFrame) -> DistinctTexts:
    """Group the posts that say the same thing, a cut retweet with its original."""
    key_codes = cleaned["key"].replace("", None).rank("dense").cast(pl.Int64) - 1
    best = _best_post_per_key(posts, cleaned, key_codes)
    full_versions, text_of_key = np.unique(_full_versions(cleaned, best), return_inverse=True)
    of_post = look_up(text_of_key, key_codes.fill_null(-1).to_numpy())
    rows = best[full_versions]
    (table,) = spilled([cleaned.select("clean")[rows]])
    author_counts = cleaned["writer"].is_not_null().to_numpy()[rows].astype(np.int32)
    for disputed in _disputed_posts(posts, cleaned, rows, of_post):
        texts, rows_to_quote, counts = credit_texts(posts, cleaned, disputed, of_post[disputed])
        rows[texts], author_counts[texts] = rows_to_quote, counts
    copies = group_sizes(of_post, len(rows))
    return DistinctTexts(table["clean"], copies, rows, of_post, author_counts)


def credit_texts(
    posts: pl.DataFrame, cleaned: pl.DataFrame, rows: Ints, texts: Ints
) -> tuple[Ints, Ints, Ints]:
    """Choose the post to quote for each text, among the posts in `rows`, whose texts are `texts`.

    A text is credited to the writer behind most of its copies, and in a tie to the earliest. Among
    that writer's posts, prefer the longest, the most retweeted, the original, and the earliest.

    Returns:
        The distinct text numbers, the row to quote for each, and how many writers each has.
    """
    columns = posts.select("id", "retweet_of_id", "author", "created_at", "text")
    table = gathered(pl.concat([cleaned.drop("clean"), columns], how="horizontal"), rows)
    table = table.with_columns(_ORIGIN, row=rows, group=texts)
    writer, origin, retweet = pl.col("writer"), pl.col("origin"), pl.col("retweet")
    # If a text's posts have no authors or retweet ids, presume a non-retweet to be the original.
    is_anonymous = (
        (pl.col("author").is_null() & pl.col("retweet_of_id").is_null()).all().over("group")
    )
    table = table.with_columns(
        presumed_original=is_anonymous & ~retweet,
        of_writer=writer.count().over("group", "writer"),
        of_origin=origin.count().over("group", "origin").clip(lower_bound=1),
        since=pl.col("created_at").min().over("group", "writer"),
    )
    ranked = table.with_columns(support=pl.max_horizontal("of_writer", "of_origin")).sort(
        "group",
        ~pl.col("presumed_original"),
        -pl.col("support").cast(pl.Int64),
        "since",
        "cut",
        -pl.col("key").str.len_bytes().cast(pl.Int64),
        -pl.col("of_origin").cast(pl.Int64),
        *_TIE_BREAKERS,
        nulls_last=True,
    )
    credited = ranked.group_by("group").agg(pl.col("row").first(), writer.drop_nulls().n_unique())
    return credited["group"].to_numpy(), credited["row"].to_numpy(), credited["writer"].to_numpy()


def fingerprints(texts: pl.Series) -> Ints:
    """A 64-bit hash of each text, the same in every process and on every machine."""
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.fromiter(digests, dtype="S8", count=len(texts)).view("<i8")


def _best_post_per_key(posts: pl.DataFrame, cleaned: pl.DataFrame, key_codes: pl.Series) -> Ints:
    """A row for each key, preferring an uncut post, then an original, then the earliest."""
    table = pl.concat([cleaned, posts.select("created_at", "id", "text")], how="horizontal")
    table = table.with_columns(key=key_codes).drop("clean").with_row_index("row")
    # Sorting copies the sort columns, so bound the memory by taking a range of keys at a time.
    best = [
        table.filter(pl.col("key").is_between(part.start, part.stop, closed="left"))
        .sort("key", "cut", *_TIE_BREAKERS, nulls_last=True)
        .unique("key", keep="first", maintain_order=True)["row"]
        for part in slices(key_codes.drop_nulls().n_unique(), _BATCH)
    ]
    return pl.concat(best).to_numpy().astype(np.int64)


def _disputed_posts(
    posts: pl.DataFrame, cleaned: pl.DataFrame, rows: Ints, of_post: Ints
) -> list[Ints]:
    """Batches of the posts whose text has more than one writer or original, and so needs credit."""
    sources = cleaned.select("writer", "retweet").hstack(posts.select("id", "retweet_of_id"))
    chosen = look_up(rows, of_post)
    repeats = np.flatnonzero((chosen >= 0) & (chosen != np.arange(len(posts))))
    is_disputed = np.zeros(len(rows) + 1, dtype=bool)  # The last is for the posts with no text.
    for part in slices(len(repeats), _BATCH):
        repeat = sources[repeats[part]]
        other = gathered(sources, chosen[repeats[part]]).select("writer", _ORIGIN)
        of_another = repeat["retweet_of_id"].ne_missing(other["origin"])
        of_another &= repeat["retweet_of_id"].is_not_null()
        differs = repeat["writer"].ne_missing(other["writer"]) | of_another
        is_disputed[of_post[repeats[part][differs.to_numpy()]]] = True
    disputed = np.flatnonzero(is_disputed[of_post])
    batch = of_post[disputed] % (len(disputed) // _BATCH + 1)
    return [disputed[batch == number] for number in np.unique(batch)]


def _full_versions(cleaned: pl.DataFrame, rows: Ints) -> Ints:
    """For each of `rows`, which are sorted by key, the index of its uncut version, or its own."""
    by_key, whole = cleaned.select("key", "writer", "retweet", "cut")[rows], np.arange(len(rows))
    # A key sorts just before its continuations, so going backwards settles those first.
    for part in reversed(slices(len(rows), _BATCH)):
        ahead = by_key[part.start : part.stop + _MAX_CANDIDATES]
        keys, writers, retweets = (ahead[name].to_list() for name in ("key", "writer", "retweet"))
        for cut in reversed(by_key["cut"][part].arg_true().to_list()):
            if (source := _find_full_version(cut, keys, writers, retweets[cut])) is not None:
                whole[part.start + cut] = whole[part.start + source]
    return whole


def _find_full_version(
    cut: int, keys: list[str], writers: list[str | None], is_retweet: bool
) -> int | None:
    """The index of the key of which `keys[cut]` is a truncation, if any. `keys` are sorted."""
    key = keys[cut]
    following = range(cut + 1, min(cut + 1 + _MAX_CANDIDATES, len(keys)))
    longer = list(takewhile(lambda other: keys[other].startswith(key), following))
    by_same_writer = [other for other in longer if writers[cut] and writers[other] == writers[cut]]
    is_long_enough = len(key) >= (_MIN_RETWEET_PREFIX if is_retweet else _MIN_POST_PREFIX)
    if by_same_writer and (is_retweet or is_long_enough):
        return by_same_writer[0]
    return longer[0] if longer and is_long_enough else None


@dataclass(frozen=True)
class KnownTexts:
    """An index from cleaning keys to the numbers of the texts that a model was fitted on."""

    hashes: Ints
    """The sorted fingerprints of the texts' keys, those of their cut versions included."""
    texts: Ints
    """The number of the text that has each fingerprint."""

    @classmethod
    def of(cls, keys: pl.Series, text_of_post: Ints) -> Self:
        """From each post's key and the number of its text."""
        readable = text_of_post >= 0
        hashes, first = np.unique(fingerprints(keys)[readable], return_index=True)
        return cls(hashes, text_of_post[readable][first])

    def find(self, keys: pl.Series) -> Ints:
        """The text that has each key; -1 for a new one."""
        return look_up(self.texts, positions_in(self.hashes, fingerprints(keys)))

    def require_same_posts(self, keys: pl.Series, text_of_post: Ints) -> None:
        """Refuse posts that are not those that were fitted, in the same order."""
        if len(keys) != len(text_of_post):
            raise CommtopicError(
                f"got {len(keys):,} posts but the model was fitted on {len(text_of_post):,}; "
                "pass the same posts, or use transform for new ones"
            )
        if (wrong := np.flatnonzero(self.find(keys) != text_of_post)).size:
            raise CommtopicError(
                f"row {wrong[0]:,} is not the post that the model was fitted on there; "
                "pass the same posts in the same order, or use transform for new ones"
            )

    def joined(self, later: Self) -> Self:
        hashes, first = np.unique(np.append(self.hashes, later.hashes), return_index=True)
        return type(self)(hashes, np.append(self.texts, later.texts)[first])
