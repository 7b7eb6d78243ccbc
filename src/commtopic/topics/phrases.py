"""Key phrases: runs of words, as people wrote them, that set a group of texts apart."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from commtopic.arrays import Bools, Ints
from commtopic.topics.ctfidf import TopicWords, stem
from commtopic.topics.tokens import Role, tokenise, written_together

MAX_PHRASE_WORDS = 5
MAX_PHRASES = 30
# In fewer texts than this, it may be that no word is repeated.
FEW_TEXTS = 20
# A word that the other groups use this much, as they do the search word, names nothing.
MAX_SHARE_ELSEWHERE = 0.5
# A word that is rarer elsewhere by more than this log ratio says no more for it.
MAX_LOG_RATIO = 4

# What a score is multiplied by.
TOP_WORD = 2.0
SINGLE_WORD = 0.36
HASHTAG = 0.6
PER_STOP_WORD = 0.85
PER_WORD_AFTER_THIRD = 0.8


@dataclass(frozen=True)
class Phrase:
    text: str
    n_words: int
    stems: tuple[str, ...]
    """Of its content words."""
    score: float
    coverage: float
    """The share of the group's texts that have its commonest word."""


def key_phrases(
    texts: pl.DataFrame, top_words: Sequence[TopicWords], groups: Collection[int]
) -> dict[int, list[Phrase]]:
    """The phrases of some `groups`, best first. All of `texts` are what they are told apart from.

    `texts` are representatives, each with its `group`. `top_words` has an entry for each group.
    """
    tokens = _weighed(tokenise(texts), top_words, groups)
    uses = _uses(tokens)
    best = (
        _scored(uses)
        .sort("score", "start", descending=[True, False])
        .filter(pl.int_range(pl.len()).over("group") < MAX_PHRASES)
        .drop("start")
    )
    spelt = best.join(_spellings(uses, best), on=["group", "phrase"], maintain_order="left")
    written = tokens["written"].to_list()
    stems = tokens.select(pl.when(role=Role.CONTENT).then("stem")).to_series().to_list()
    phrases: dict[int, list[Phrase]] = {group: [] for group in groups}
    for group, start, n, score, coverage in spelt[
        "group", "start", "n", "score", "coverage"
    ].rows():
        span = slice(start, start + n)
        content = tuple(filter(None, stems[span]))
        phrases[group].append(Phrase(written_together(written[span]), n, content, score, coverage))
    return phrases


def _weighed(
    tokens: pl.DataFrame, top_words: Sequence[TopicWords], groups: Collection[int]
) -> pl.DataFrame:
    """The tokens of some groups, with the `size` of each group in texts.

    A content word also has its `count` of texts, and as its `weight` its term of the KL divergence
    from the other groups.
    """
    sizes = tokens.group_by("group").agg(size=pl.col("text").n_unique())
    tops = {(group, stem(word), TOP_WORD) for group in groups for word, _ in top_words[group]}
    schema = {"group": pl.Int64, "stem": pl.String, "bonus": pl.Float64}
    count, size = pl.col("count"), pl.col("size")
    other_uses, other_texts = count.sum().over("stem") - count, sizes["size"].sum() - size
    # Both shares are smoothed: that elsewhere, by a hundred more texts of which two have the word.
    share = (count - 0.5) / size
    log_ratio = (share * (other_texts + 100) / (other_uses + 2)).log().clip(0.01, MAX_LOG_RATIO)
    words = (
        tokens.filter(role=Role.CONTENT)
        .group_by("group", "stem")
        .agg(count=pl.col("text").n_unique())
        .join(sizes, on="group")
        .with_columns(is_everywhere=other_uses > MAX_SHARE_ELSEWHERE * other_texts)
        .join(pl.DataFrame(list(tops), schema, orient="row"), on=["group", "stem"], how="left")
        .with_columns(weight=share * log_ratio * pl.col("bonus").fill_null(1))
        .drop("size")
    )
    is_content, is_everywhere = pl.col("role") == Role.CONTENT, pl.col("is_everywhere")
    return (
        tokens.filter(pl.col("group").is_in(list(groups)))
        .join(words, on=["group", "stem"], how="left", maintain_order="left")
        .join(sizes, on="group", maintain_order="left")
        .with_columns(role=pl.when(is_content & is_everywhere).then(Role.BREAK).otherwise("role"))
        .with_columns(pl.when(is_content).then(pl.col("count", "weight")).otherwise(0))
    )


def _uses(tokens: pl.DataFrame) -> pl.DataFrame:
    """A row for each use of a run of tokens that could be a phrase. Hashes stand for words."""
    role, is_tag, weight, count = (
        tokens[name].to_numpy() for name in ("role", "is_tag", "weight", "count")
    )
    word, form = (tokens[name].hash().to_numpy() for name in ("stem", "written"))
    is_content, is_word = role == Role.CONTENT, role != Role.BREAK
    can_open, can_close = is_content | (role == Role.OPENER), is_content | (role == Role.CLOSER)
    # Cashtags, and tags in a row or at the end, are no part of the sentence.
    is_aside = is_tag & (np.roll(is_tag | ~is_word, -1) | np.roll(is_tag, 1))
    is_aside |= tokens["written"].str.starts_with("$").to_numpy()
    in_prose = is_word & ~is_aside
    joins_next = in_prose & np.roll(in_prose, -1)
    before = _neighbours(word[::-1], can_open[::-1], in_prose[::-1])[::-1]
    after = _neighbours(word, can_close, in_prose)
    is_first, is_last = (~np.roll(is_content & in_prose, step) for step in (1, -1))

    # A word that one text has is in no repeated phrase.
    is_usable = (count != 1) | (tokens["size"].to_numpy() < FEW_TEXTS)
    runs, starts = [], np.flatnonzero(can_open & is_usable)
    for n in range(1, MAX_PHRASE_WORDS + 1):
        spans = starts[can_close[starts + n - 1]] + np.arange(n)[:, None]
        spans = spans[:, is_content[spans].any(axis=0)]
        places = np.uint64(1_000_003) ** np.arange(n, dtype=np.uint64)
        run = tokens["group", "size", "text", "writer"][spans[0]].with_columns(
            start=spans[0],
            n=n,
            phrase=places @ word[spans],
            spelling=places @ form[spans],
            before=before[spans[0]],
            after=after[spans[-1]],
            information=weight[spans].sum(axis=0),
            commonest=count[spans].max(axis=0),
            n_content=is_content[spans].sum(axis=0),
            n_stop=(role[spans] == Role.STOP).sum(axis=0),
            is_tag=is_tag[spans].all(axis=0),
            is_whole=is_first[spans[0]] & is_last[spans[-1]],
            opens_sentence=~is_word[spans[0] - 1],
        )
        runs.append(run if n == 1 else run.filter(pl.len().over("group", "phrase") > 1))
        starts = starts[(joins_next & np.roll(is_usable, -1))[starts + n - 1]]
    return pl.concat(runs)


def _neighbours(word: Ints, can_end: Bools, in_prose: Bools) -> Ints:
    """The hash of the one or two words that would lengthen a phrase after each token, or 0."""
    joins_next = in_prose & np.roll(in_prose, -1)
    next_word = np.roll(word * can_end, -1) * joins_next
    next_two = np.roll((word ^ next_word) * (next_word != 0), -1) * joins_next
    return np.where(next_word, next_word, next_two)


def _scored(uses: pl.DataFrame) -> pl.DataFrame:
    """A row for each phrase of each group: what its words say, by how much it is a phrase."""
    bound = (
        pl.len().over("group", "phrase", side) * (pl.col(side) != 0) for side in ("before", "after")
    )
    phrases = (
        uses.with_columns(bound=pl.max_horizontal(bound))
        .group_by("group", "phrase")
        .agg(
            pl.col("start", "n", "size", "information", "commonest", "n_content", "n_stop").max(),
            pl.col("is_tag", "is_whole").mean(),
            count=pl.col("text").n_unique(),
            writers=pl.col("writer").n_unique(),
            # "Amy Coney" is a fragment, as "Barrett" nearly always follows.
            fragment=(pl.col("bound").max().clip(1) - 1) / pl.len(),
        )
        .with_columns(coverage=pl.col("commonest") / pl.col("size"))
    )
    # One account's template counts for less than what many say, and two uses may be chance.
    support = (pl.col("count") * pl.col("writers")).sqrt()
    cohesion = (support / pl.col("commonest")) ** 0.3 * support / (support + 2)
    score = (
        pl.col("information")
        * cohesion
        * pl.col("coverage") ** 0.25
        * (1 - 0.9 * pl.col("fragment") ** 2)
        * (0.6 + 0.4 * pl.col("is_whole"))
        * HASHTAG ** pl.col("is_tag")
        * PER_STOP_WORD ** pl.col("n_stop")
        * PER_WORD_AFTER_THIRD ** (pl.col("n") - 3).clip(0)
        * pl.when(pl.col("n_content") == 1).then(SINGLE_WORD).otherwise(1)
    )
    # A phrase belongs most to the group that it suits best.
    claim = (pl.col("score") / pl.col("score").max().over("phrase")) ** 0.3
    return phrases.with_columns(score=score).with_columns(pl.col("score") * claim)


def _spellings(uses: pl.DataFrame, phrases: pl.DataFrame) -> pl.DataFrame:
    """The `start` of a use of each of these phrases, as it is most often spelt in mid-sentence."""
    vote = pl.when("is_tag").then(1).when("opens_sentence").then(4).otherwise(20)
    return (
        uses.join(phrases, on=["group", "phrase"], how="semi")
        .group_by("group", "phrase", "spelling")
        .agg(pl.col("start").min(), votes=vote.sum())
        .sort("votes", "start", descending=[True, False])
        .unique(["group", "phrase"], keep="first")
        .select("group", "phrase", "start")
    )
