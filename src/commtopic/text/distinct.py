"""Distinct texts: each is embedded and clustered once, however often it was posted."""

from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from typing import Self

import numpy as np
import polars as pl

from commtopic.arrays import Ints, group_sizes, look_up, numbered, positions_in, slices
from commtopic.errors import CommtopicError
from commtopic.execution.memory import gathered, spilled
from commtopic.execution.threads import map_in_threads

# How long a cut post's key must be for it to count as a copy of another author's longer post.
_MIN_RETWEET_PREFIX = 20
_MIN_POST_PREFIX = 60
# A bot can start thousands of posts alike; looking at a few keeps the search linear.
_MAX_CANDIDATES = 50
_BATCH = 500_000
# So many keys stay in the processor's cache while they are sorted.
_BUCKET = 10_000
_SAMPLES_PER_BUCKET = 20
_LAST_TIE_BREAKERS = ("text", "writer", "id")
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
    key_codes = _key_codes(cleaned["key"])
    best = _best_post_per_key(posts, cleaned, key_codes)
    full_versions = _full_versions(cleaned, best)
    is_full = full_versions == np.arange(len(best))
    of_post, rows = look_up(numbered(is_full)[full_versions], key_codes), best[is_full]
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
        "retweet",
        "created_at",
        *_LAST_TIE_BREAKERS,
        nulls_last=True,
    )
    credited = ranked.group_by("group").agg(pl.col("row").first(), writer.drop_nulls().n_unique())
    return credited["group"].to_numpy(), credited["row"].to_numpy(), credited["writer"].to_numpy()


def fingerprints(texts: pl.Series) -> Ints:
    """A 64-bit hash of each text, the same in every process and on every machine."""
    empty = blake2b(digest_size=8)

    def digest(text: bytes) -> bytes:
        state = empty.copy()  # It takes less time than to start another.
        state.update(text)
        return state.digest()

    batches = (texts[part].cast(pl.Binary).to_list() for part in slices(len(texts), _BUCKET))
    return np.fromiter(map(digest, chain.from_iterable(batches)), "S8", len(texts)).view("<i8")


def _key_codes(keys: pl.Series) -> Ints:
    """Number the distinct keys in sorted order, by a sample sort. The empty key is -1."""
    keys = keys.rechunk()
    bounds = keys.gather_every(_BUCKET // _SAMPLES_PER_BUCKET).sort()[::_SAMPLES_PER_BUCKET]
    bucket = bounds.search_sorted(keys).to_numpy().astype(np.min_scalar_type(len(bounds)))
    buckets = np.split(np.argsort(bucket, kind="stable"), np.bincount(bucket).cumsum()[:-1])

    def ranks_of(rows: Ints) -> Ints:
        # Adding to strings copies them side by side. Gathered, they are still all over memory.
        return (keys[rows] + "").rank("dense").to_numpy().astype(np.int64)

    codes = np.empty(len(keys), dtype=np.int64)
    last = -2 if (keys == "").any() else -1  # Ranks start at 1, and the empty key sorts first.
    for rows, ranks in zip(buckets, map_in_threads(ranks_of, buckets), strict=True):
        codes[rows] = last + ranks
        last += int(ranks.max(initial=0))
    return codes


def _best_post_per_key(posts: pl.DataFrame, cleaned: pl.DataFrame, key_codes: Ints) -> Ints:
    """A row for each key, preferring an uncut post, then an original, then the earliest."""
    last, n_keys = np.iinfo(np.int64).max, key_codes.max(initial=-1) + 1
    rows = np.flatnonzero(key_codes >= 0)
    for column in (cleaned["cut"], cleaned["retweet"], posts["created_at"]):
        values = column.cast(pl.Int64).fill_null(last).to_numpy()[rows]
        least = np.full(n_keys, last)
        np.minimum.at(least, key_codes[rows], values)
        rows = rows[values == least[key_codes[rows]]]
    best, keys = np.empty(n_keys, dtype=np.int64), key_codes[rows]
    best[keys] = rows
    # Only the few posts that still tie need their strings sorted.
    tied = rows[np.bincount(keys)[keys] > 1]
    strings = posts[["text", "id"]].hstack([cleaned["writer"]])
    for batch in _in_batches(tied, key_codes[tied]):
        table = gathered(strings, batch).with_columns(key=key_codes[batch], row=batch)
        firsts = table.sort("key", *_LAST_TIE_BREAKERS, nulls_last=True).unique("key", keep="first")
        best[firsts["key"]] = firsts["row"]
    return best


def _in_batches(rows: Ints, groups: Ints) -> list[Ints]:
    """Batches of the rows that each hold whole groups."""
    batch = groups % (len(rows) // _BATCH + 1)
    return [rows[batch == number] for number in np.flatnonzero(np.bincount(batch))]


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
    return _in_batches(disputed, of_post[disputed])


def _full_versions(cleaned: pl.DataFrame, rows: Ints) -> Ints:
    """For each of `rows`, which are sorted by key, the index of its uncut version, or its own.

    A key sorts just before its continuations. A cut post goes to the first of them by its own
    writer, or else, if it is long enough, to the first of all.
    """
    whole, cuts = np.arange(len(rows)), np.flatnonzero(cleaned["cut"].to_numpy()[rows])
    min_length = pl.when("retweet").then(_MIN_RETWEET_PREFIX).otherwise(_MIN_POST_PREFIX)
    sources = cleaned[["key", "writer", "retweet"]].rechunk()
    waiting = (
        sources[rows[cuts]]
        .with_columns(place=cuts, is_long=pl.col("key").str.len_chars() >= min_length)
        .filter(pl.col("retweet") | pl.col("is_long"))
    )
    for step in range(1, _MAX_CANDIDATES + 1):
        if (waiting := waiting.filter(pl.col("place") + step < len(rows))).is_empty():
            break
        places = waiting["place"].to_numpy()
        later = sources[rows[places + step]]
        continues = later["key"].str.starts_with(waiting["key"])
        by_same_writer = (later["writer"] == waiting["writer"]).fill_null(False)
        is_copy = continues & (by_same_writer | (waiting["is_long"] & (step == 1)))
        whole[places[is_copy.to_numpy()]] = places[is_copy.to_numpy()] + step
        waiting = waiting.filter(continues & ~by_same_writer & waiting["writer"].is_not_null())
    # The longer version may be cut too.
    while (whole[whole[cuts]] != whole[cuts]).any():
        whole[cuts] = whole[whole[cuts]]
    return whole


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
        readable = np.flatnonzero(text_of_post >= 0)
        hashes = fingerprints(keys)[readable]
        order = np.argsort(hashes)
        hashes = hashes[order]
        is_first = np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]
        return cls(hashes[is_first], text_of_post[readable[order[is_first]]])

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
