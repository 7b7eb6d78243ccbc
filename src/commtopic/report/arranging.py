"""Maps that take a moment to make: circles packed by likeness, and posts spread within them."""

import numpy as np

from commtopic.arrays import Floats, Ints, grouping, unit_rows

_PULLING_ROUNDS = 60
_MOST_ROUNDS = 400
_PULL = 0.05
_TOLERANCE = 0.01
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_TOPIC_GAP, _THEME_GAP = 0.25, 0.9
"""In radii of the median topic."""


def arrange(vectors: Floats, radii: Floats, aspect: float = 1) -> Floats:
    """Centres for circles that do not overlap, near those with a like vector."""
    centres = _flatten(unit_rows(vectors))
    # Circles with the same vector need a direction in which to part.
    centres += np.random.default_rng(0).normal(0, 0.02, centres.shape)
    centres *= np.array([aspect, 1]) * np.sqrt((radii**2).sum())
    spots = centres[:, 0] + 1j * centres[:, 1]
    reach = radii[:, None] + radii
    yielding = radii**2 / (radii[:, None] ** 2 + radii**2)
    np.fill_diagonal(reach, 0)
    for step in range(_MOST_ROUNDS):
        if step < _PULLING_ROUNDS:
            spots -= _PULL * (spots.real / aspect**2 + 1j * spots.imag)
        apart = spots[:, None] - spots
        distances = np.maximum(abs(apart), 1e-9)
        overlaps = np.maximum(reach - distances, 0)
        if step >= _PULLING_ROUNDS and overlaps.max() < _TOLERANCE * radii.min():
            break
        spots += (apart * (overlaps * yielding / distances)).sum(axis=1)
    centres = np.column_stack([spots.real, spots.imag])
    corners = (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)
    return centres - np.mean(corners, axis=0)


def topic_circles(vectors: Floats, sizes: Ints, themes: Ints) -> Floats:
    """x, y and radius for each topic. Its area is its size, and each theme is an island."""
    radii = np.sqrt(np.maximum(sizes, 1) / max(np.median(sizes), 1))
    n_themes = int(themes.max()) + 1
    centres, spans = np.zeros((len(sizes), 2)), np.zeros(n_themes)
    for theme in range(n_themes):
        own = themes == theme
        centres[own] = arrange(vectors[own], radii[own] + _TOPIC_GAP / 2)
        spans[theme] = (np.hypot(*centres[own].T) + radii[own]).max()
    subjects = grouping(themes, n_themes) @ unit_rows(vectors)
    gap = _THEME_GAP if n_themes < len(sizes) else _TOPIC_GAP
    centres += arrange(subjects, spans + gap / 2, aspect=1.5)[themes]
    return np.column_stack([centres, radii])


def spread_posts(vectors: Floats, topics: Ints, circles: Floats) -> Floats:
    """x and y for each post: in its topic's circle, near the posts that are like it."""
    spots = np.zeros((len(topics), 2))
    for topic in np.unique(topics):
        own = np.flatnonzero(topics == topic)
        # Dealt to even places, so that none hides another however tightly they bunch.
        places = _sunflower(len(own))
        dealt = circles[topic, :2] + circles[topic, 2] * places[_by_strips(places)]
        spots[own[_by_strips(_flatten(vectors[own]))]] = dealt
    return spots


def _flatten(vectors: Floats) -> Floats:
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


def _by_strips(points: Floats) -> Ints:
    """Their order in upright strips of equal numbers: from the left, and in each from below."""
    strips = points[:, 0].argsort(kind="stable").argsort() // np.sqrt(len(points))
    return np.lexsort((points[:, 1], strips))
