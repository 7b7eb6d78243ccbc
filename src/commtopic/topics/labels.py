"""Readable labels: one or two key phrases for each group of texts, and no two labels alike."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, pairwise, product, starmap
from operator import attrgetter, itemgetter
from typing import NamedTuple

import polars as pl

from commtopic.arrays import Ints, look_up
from commtopic.topics.ctfidf import TopicWords, stem
from commtopic.topics.phrases import MAX_PHRASES, Phrase, key_phrases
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
# A topic's second phrase says less of it than its first.
LATER_PHRASE = 0.35

_JOINING_WORD = re.compile(r"(?<= )(?:[a-z]{1,2}|the|and|for|del|los|las)(?= )")


class Member(NamedTuple):
    """A topic, as part of a group."""

    label: str
    size: int
    words: TopicWords


def label_topics(
    representatives: Representatives,
    of_subcluster: Ints,
    words: Sequence[TopicWords],
    settled: Mapping[int, str],
    reserved: Iterable[str],
) -> list[str]:
    """A label for each topic. The `settled` stay, and no new one is like them or the `reserved`."""
    phrases = {}
    if unnamed := [topic for topic in range(len(words)) if topic not in settled]:
        texts = sample_texts(representatives, of_subcluster, len(words))
        phrases = key_phrases(texts, words, unnamed)
    return _choose(phrases, settled, reserved)


def label_groups(groups: Sequence[Sequence[Member]]) -> list[str]:
    """A label for each group of topics, from the phrases of theirs that cover most of its posts.

    It needs no texts, so a saved model's themes keep their labels, and follow the user's names.
    """
    alone = {group: members[0].label for group, members in enumerate(groups) if len(members) == 1}
    phrases = {g: _shared_phrases(members) for g, members in enumerate(groups) if g not in alone}
    return _choose(phrases, alone)


def _shared_phrases(members: Sequence[Member]) -> list[Phrase]:
    vocabularies = [_stems(" ".join([m.label, *(word for word, _ in m.words)])) for m in members]
    total, phrases = max(sum(member.size for member in members), 1), []
    for member in members:
        for rank, text in enumerate(member.label.split(", ")):
            stems, n_words = label_key(text), len(text.split())
            shares = (len(stems & words) / max(len(stems), 1) for words in vocabularies)
            coverage = (
                sum(m.size * share**2 for m, share in zip(members, shares, strict=True)) / total
            )
            score = (coverage * member.size / total) ** 0.5 * LATER_PHRASE**rank
            phrases.append(Phrase(text, n_words, tuple(stems), score, coverage))
    return sorted(phrases, key=attrgetter("score"), reverse=True)[:MAX_PHRASES]


def _choose(
    phrases: Mapping[int, Sequence[Phrase]],
    settled: Mapping[int, str],
    reserved: Iterable[str] = (),
) -> list[str]:
    """The labels of all groups, of which each has phrases or is settled. The first choose first."""
    labels = dict(settled)
    taken = TakenLabels(max(1, int(MAX_WORD_SHARE * (len(phrases) + len(settled)))), reserved)
    for label in settled.values():
        taken.add(label)
    for group, of_group in phrases.items():
        labels[group] = next(label for label in _candidates(of_group, taken) if label not in taken)
        taken.add(labels[group])
    return [labels[group] for group in sorted(labels)]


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

    def __init__(self, max_uses: int, reserved: Iterable[str]) -> None:
        self._max_uses = max_uses
        self._labels = set(map(label_key, reserved))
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
    joined = {stem(a + b) for phrase in phrases for a, b in pairwise(phrase.text.split())}
    is_repeated = len(set(stems)) < len(stems) or not joined.isdisjoint(
        stems
    )  # "Jet Blue, JetBlue"
    return is_repeated or any(starmap(_are_variants, pairs))


def _are_variants(one: str, other: str) -> bool:
    """As are "cancel" and "cancellation", or "Trump" and "#DumpTrump"."""
    shorter, longer = sorted((one, other), key=len)
    is_inside = shorter in longer and (len(shorter) > 3 or not shorter.isascii())
    return is_inside or (len(shorter) > 2 and longer.startswith(shorter[:5]))
