"""A model's topics as plain values, with their places on the map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from commtopic.arrays import Floats, Ints, grouping, unit_rows
from commtopic.topics.ctfidf import TopicWords

# fmt: off
_COLOURS = (
    "#3b6fd4", "#e8792b", "#1fa187", "#d6456b", "#8560d0", "#c9a014", "#2aa5d1", "#6ba33a",
    "#c558b8", "#a5683f", "#5f7f95", "#ef8f9c", "#2e7d5b", "#98a0ec", "#b3372f", "#9c9c52",
    "#62c2b4", "#8d4a7c", "#e6a86a", "#44519c",
)
# fmt: on
MAX_NEAREST = 5

_PULL_ROUNDS = 60
MAX_ROUNDS = 400
_PULL = 0.05
_TOLERANCE = 0.01
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_TOPIC_GAP, _THEME_GAP = 0.25, 0.9
"""The space between circles, in radii of the median topic."""


@dataclass(frozen=True)
class Outline:
    """What is known of the topics without the posts. Fields have an entry for each topic."""

    titles: list[str]
    words: list[TopicWords]
    sizes: Ints
    vectors: Floats
    themes: Ints
    theme_titles: list[str]
    """An entry for each theme."""
    summaries: dict[int, str]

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
        """The most similar other topics, each with its cosine, where that is positive."""
        cosines = self.cosines[topic].astype(float).round(2)
        others = [other for other in np.argsort(-cosines, kind="stable").tolist() if other != topic]
        return [
            (other, float(cosines[other])) for other in others[:MAX_NEAREST] if cosines[other] > 0
        ]


@dataclass(frozen=True)
class Sample:
    """The posts on the map: one for each of some distinct texts."""

    rows: list[int]
    topics: list[int]
    points: list[list[float]]
    out_of: int
    """The number of distinct texts that the sample was drawn from."""


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def pack_circles(vectors: Floats, radii: Floats, aspect: float = 1) -> Floats:
    """Centres for circles that do not overlap, and are near where their vectors are similar.

    The circles start at their principal components. Each round pushes overlapping ones apart,
    and the first rounds also pull all to the middle. `aspect` is the width over the height.
    """
    centres = _principal_components(unit_rows(vectors))
    # Circles with the same vector need a direction in which to move apart.
    centres += np.random.default_rng(0).normal(0, 0.02, centres.shape)
    centres *= np.array([aspect, 1]) * np.sqrt((radii**2).sum())
    points = centres[:, 0] + 1j * centres[:, 1]
    min_distances = radii[:, None] + radii
    push_share = radii**2 / (radii[:, None] ** 2 + radii**2)
    np.fill_diagonal(min_distances, 0)
    for step in range(MAX_ROUNDS):
        if step < _PULL_ROUNDS:
            points -= _PULL * (points.real / aspect**2 + 1j * points.imag)
        apart = points[:, None] - points
        distances = np.maximum(abs(apart), 1e-9)
        overlaps = np.maximum(min_distances - distances, 0)
        if step >= _PULL_ROUNDS and overlaps.max() < _TOLERANCE * radii.min():
            break
        points += (apart * (overlaps * push_share / distances)).sum(axis=1)
    centres = np.column_stack([points.real, points.imag])
    corners = (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)
    return centres - np.mean(corners, axis=0)


def topic_circles(vectors: Floats, sizes: Ints, themes: Ints) -> Floats:
    """x, y and radius for each topic. Area is size, and a theme's topics lie together."""
    radii = np.sqrt(np.maximum(sizes, 1) / max(np.median(sizes), 1))
    n_themes = int(themes.max()) + 1
    centres, spans = np.zeros((len(sizes), 2)), np.zeros(n_themes)
    for theme in range(n_themes):
        members = themes == theme
        centres[members] = pack_circles(vectors[members], radii[members] + _TOPIC_GAP / 2)
        spans[theme] = (np.hypot(*centres[members].T) + radii[members]).max()
    theme_vectors = grouping(themes, n_themes) @ unit_rows(vectors)
    gap = _THEME_GAP if n_themes < len(sizes) else _TOPIC_GAP
    centres += pack_circles(theme_vectors, spans + gap / 2, aspect=1.5)[themes]
    return np.column_stack([centres, radii])


def spread_posts(vectors: Floats, topics: Ints, circles: Floats) -> Floats:
    """x and y for each post: in its topic's circle, near similar posts."""
    points = np.zeros((len(topics), 2))
    for topic in np.unique(topics):
        members = np.flatnonzero(topics == topic)
        # Posts take evenly spaced places, so that none hides another however similar they are.
        places = _sunflower(len(members))
        ordered = circles[topic, :2] + circles[topic, 2] * places[_strip_order(places)]
        points[members[_strip_order(_principal_components(vectors[members]))]] = ordered
    return points


def _principal_components(vectors: Floats) -> Floats:
    """The first two principal components, each scaled to a spread of 1, by power iteration."""
    centred = (vectors - vectors.mean(axis=0)).astype(np.float64)
    flat = np.random.default_rng(0).normal(size=(len(vectors), 2))
    flat[:1] = 0  # A lone vector stays in the middle.
    for _ in range(8 if len(vectors) > 1 else 0):
        flat = np.linalg.qr(centred @ (centred.T @ flat) + 1e-9 * flat)[0]
    return flat * np.sqrt(len(vectors))


def _sunflower(n: int) -> Floats:
    """Points that fill the unit circle evenly."""
    seeds = np.arange(n)
    angles = _GOLDEN_ANGLE * seeds
    return np.sqrt(seeds / n)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _strip_order(points: Floats) -> Ints:
    """Sort points into vertical strips of equal count: left to right, then bottom to top."""
    strips = points[:, 0].argsort(kind="stable").argsort() // np.sqrt(len(points))
    return np.lexsort((points[:, 1], strips))
