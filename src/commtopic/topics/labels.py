"""Readable labels: one or two key phrases for each group of texts, and no two labels alike."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, product, starmap
from operator import itemgetter

import polars as pl

from commtopic.arrays import Ints, look_up
from commtopic.topics.ctfidf import TopicWords, stem
from commtopic.topics.phrases import Phrase, key_phrases
from commtopic.topics.representatives import Representatives

MAX_LABEL_WORDS = 6
MAX_WORD_SHARE = 1 / 3
"""Of the labels, that one word may be in."""
NO_WORDS = "(no words)"

# How much is read, which bounds the time that labels take.
CHARACTERS_IN_ALL = 1_000_000
TEXTS_PER_GROUP = 30, 200
BEST_TEXTS = 20

# A second phrase must be worth this share of a first that covers every text.
SECOND_PHRASE_COST = 0.35
# What the score of a phrase is multiplied by: if it is one word, and for each label that has it.
LONE_WORD = 0.7
REPEATED_PHRASE = 0.6

_JOINING_WORD = re.compile(r"(?<= )(?:[a-z]{1,2}|the|and|for|del|los|las)(?= )")


def choose_labels(
    representatives: Representatives,
    group_of_subcluster: Ints,
    top_words: Sequence[TopicWords],
    settled: Mapping[int, str],
    reserved: Iterable[str] = (),
) -> list[str]:
    """A label for each group of subclusters. Earlier groups choose first.

    The `settled` labels stay as they are, and no new one is like those or the `reserved`.
    """
    n_groups = len(top_words)
    labels, taken = dict(settled), TakenLabels(max(1, int(MAX_WORD_SHARE * n_groups)))
    for label in {*settled.values(), *reserved}:
        taken.add(label)
    if unnamed := [group for group in range(n_groups) if group not in settled]:
        texts = sample_texts(representatives, group_of_subcluster, n_groups)
        phrases = key_phrases(texts, top_words, unnamed)
        for group in unnamed:
            candidates = _candidates(phrases[group], taken)
            labels[group] = next(label for label in candidates if label not in taken)
            taken.add(labels[group])
    return [labels[group] for group in range(n_groups)]


def sample_texts(representatives: Representatives, groups: Ints, n_groups: int) -> pl.DataFrame:
    """Each `group`'s best representatives, and an even sample of the rest."""
    table, mean_length = representatives.table, pl.col("clean").str.len_chars().mean()
    n = (CHARACTERS_IN_ALL / n_groups / mean_length).clip(*TEXTS_PER_GROUP)
    rank, step = pl.int_range(pl.len()).over("group"), (pl.len().over("group") / n).ceil()
    group = pl.Series(look_up(groups, table["subcluster"].to_numpy()), dtype=pl.Int64)
    return (
        table.select("clean", "Text", "Author", "place", "cluster", group=group)
        .filter(pl.col("group") >= 0, pl.col("clean").is_not_null())
        .sort("group", "place", "cluster", maintain_order=True)
        .filter((rank < BEST_TEXTS) | (rank % step == 0))
    )


def label_key(label: str) -> frozenset[str]:
    """What labels that are alike share: their words, in any order, case or form."""
    return _stems(_JOINING_WORD.sub("", label))


@lru_cache(maxsize=10_000)
def _stems(label: str) -> frozenset[str]:
    return frozenset(map(stem, re.findall(r"[^\s,]+", label))) - {""}


class TakenLabels:
    """The labels given so far, and how often they use each word and each phrase."""

    def __init__(self, max_uses: int) -> None:
        self._max_uses = max_uses
        self._labels: set[frozenset[str]] = set()
        self._phrases: Counter[frozenset[str]] = Counter()
        self._words: Counter[str] = Counter()

    def __contains__(self, label: str) -> bool:
        return label_key(label) in self._labels

    def add(self, label: str) -> None:
        self._labels.add(label_key(label))
        self._phrases.update(map(label_key, label.split(", ")))
        self._words.update(_stems(label))

    def novelty(self, phrase: str) -> float:
        """1 for a phrase that no label has, down to 0 for one with a word that is used up."""
        is_used_up = any(self._words[word] >= self._max_uses for word in _stems(phrase))
        return 0 if is_used_up else REPEATED_PHRASE ** self._phrases[label_key(phrase)]


def _candidates(phrases: Sequence[Phrase], taken: TakenLabels) -> Iterator[str]:
    """The labels that a group could have, best first and without end."""
    scored = [(phrase.score * taken.novelty(phrase.text), phrase) for phrase in phrases]
    usable = sorted(filter(itemgetter(0), scored), key=itemgetter(0), reverse=True)
    added = [(score * LONE_WORD ** (phrase.n_words == 1), phrase) for score, phrase in usable]
    choices = [(score, [phrase]) for score, phrase in added]
    for rank, (score, first) in enumerate(usable, start=1):
        kept = score * (1 - SECOND_PHRASE_COST * first.coverage)
        choices += [(kept + more, [first, second]) for more, second in added[rank:]]
    for _, choice in sorted(choices, key=itemgetter(0), reverse=True):
        if sum(phrase.n_words for phrase in choice) <= MAX_LABEL_WORDS and not _repeats(choice):
            yield ", ".join(phrase.text for phrase in choice)
    # Groups that say the very same, or nothing, can only be numbered.
    last = phrases[0].text if phrases else NO_WORDS
    yield last
    yield from (f"{last} {n}" for n in count(2))


def _repeats(phrases: Sequence[Phrase]) -> bool:
    """Whether a word comes twice, or the second phrase has a variant of a word of the first."""
    stems = [word for phrase in phrases for word in phrase.stems]
    pairs = product(phrases[0].stems, stems[len(phrases[0].stems) :])
    return len(set(stems)) < len(stems) or any(starmap(_are_variants, pairs))


def _are_variants(one: str, other: str) -> bool:
    """As are "cancel" and "cancellation", or "Trump" and "#DumpTrump"."""
    shorter, longer = sorted((one, other), key=len)
    is_short_word = len(shorter) < 4 and shorter.isascii()
    return not is_short_word and (shorter in longer or shorter[:5] == longer[:5])
