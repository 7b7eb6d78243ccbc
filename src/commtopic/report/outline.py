"""A model's topics as plain values. This much is known without the posts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from commtopic.arrays import Floats, Ints, unit_rows
from commtopic.report.arranging import topic_circles
from commtopic.topics.ctfidf import TopicWords, name_words

# fmt: off
_COLOURS = (
    "#3b6fd4", "#e8792b", "#1fa187", "#d6456b", "#8560d0", "#c9a014", "#2aa5d1", "#6ba33a",
    "#c558b8", "#a5683f", "#5f7f95", "#ef8f9c", "#2e7d5b", "#98a0ec", "#b3372f", "#9c9c52",
    "#62c2b4", "#8d4a7c", "#e6a86a", "#44519c",
)
# fmt: on
_NEAREST = 5


@dataclass(frozen=True)
class Outline:
    """Every list and array has an entry for each topic from 0 up, unless it says otherwise."""

    titles: list[str]
    words: list[TopicWords]
    sizes: Ints
    vectors: Floats
    themes: Ints
    theme_titles: list[str]
    """One for each theme."""

    def __len__(self) -> int:
        return len(self.titles)

    @cached_property
    def cosines(self) -> Floats:
        unit = unit_rows(self.vectors)
        return unit @ unit.T

    @cached_property
    def circles(self) -> Floats:
        return topic_circles(self.vectors, self.sizes, self.themes)

    def nearest(self, topic: int) -> list[tuple[int, float]]:
        """The other topics that are like this one at all, each with its cosine."""
        cosines = self.cosines[topic].astype(float).round(2)
        others = [other for other in np.argsort(-cosines, kind="stable").tolist() if other != topic]
        return [(other, float(cosines[other])) for other in others[:_NEAREST] if cosines[other] > 0]


@dataclass(frozen=True)
class Sample:
    """The posts on the map: one for each of some distinct texts."""

    rows: list[int]
    topics: list[int]
    spots: list[list[float]]
    out_of: int


@dataclass(frozen=True)
class Merged:
    topic: int
    title: str
    posts: int
    clusters: list[int]


@dataclass(frozen=True)
class Threshold:
    """What one value of the threshold gives."""

    value: float | None
    n_topics: int
    merged: list[Merged]
    """The topics that have several clusters."""
    current: bool
    """Whether these are the topics in the report."""


@dataclass(frozen=True)
class Merging:
    clusters: list[tuple[str, int, int]]
    """Each one's title, its posts, and its topic in the report."""
    thresholds: list[Threshold]
    """From the one that merges most."""
    own: float | None


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def title_of(words: TopicWords) -> str:
    return ", ".join(name_words(words)) or "(no words)"
