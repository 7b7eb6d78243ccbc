"""The data of the topic report and the brief."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Ints
from commtopic.report.network import Network
from commtopic.report.outline import Outline, Sample, colour
from commtopic.report.provenance import Methods
from commtopic.report.quotes import Post, quote_rows
from commtopic.report.thresholds import Merging
from commtopic.report.timeline import (
    Change,
    Changes,
    Course,
    Step,
    Timeline,
    find_changes,
    local_times,
    split_by,
)
from commtopic.text.corpus import Corpus
from commtopic.topics.groups import GroupComparison


@dataclass(frozen=True)
class Topic:
    number: int
    title: str
    summary: str | None
    """A language model's line on it."""
    words: list[str]
    theme: int
    posts: int
    texts: int
    retweets: int
    quotes: list[int]
    """The rows of its representatives, best first."""
    nearest: list[tuple[int, float]]
    circle: list[float]
    course: Course | None
    """On an axis of its own, which may span hours in a collection that spans years."""
    counts: list[int]
    """Its posts in each of the collection's periods."""


@dataclass(frozen=True)
class Theme:
    title: str
    colour: str
    posts: int
    topics: list[int]


@dataclass(frozen=True)
class Collection:
    """Totals over all the posts. `unit` and `starts` are the time axis of `Topic.counts`."""

    posts: int
    texts: int
    retweets: int
    accounts: int
    in_no_topic: int
    dates: str | None
    unit: str | None
    starts: list[str]
    counts_in_no_topic: list[int]
    not_on_axis: int
    """Posts with no date, or with one far from all the others."""


@dataclass(frozen=True)
class Contents:
    """Everything that the report and the brief show. The page embeds it as JSON."""

    title: str
    method: str
    time_zone: str
    collection: Collection
    themes: list[Theme]
    topics: list[Topic]
    changes: Changes | None
    update: Step | None
    """The posts that were added last, against the batch before them."""
    sample: Sample
    network: Network | None
    merging: Merging | None
    groups: GroupComparison | None
    methods: Methods
    posts: dict[int, Post]
    """Every post that the rest refers to, by its row."""
    topic_of_row: dict[int, int]
    anonymous: bool = False
    """Whether accounts have numbers in place of their handles."""

    @property
    def titles(self) -> list[str]:
        return [topic.title for topic in self.topics]


def gather_contents(
    corpus: Corpus,
    of_post: Ints,
    outline: Outline,
    representatives: pd.DataFrame,
    *,
    sample: Sample,
    network: Network | None,
    merging: Merging | None,
    digest: pd.DataFrame | None,
    groups: GroupComparison | None,
    methods: Methods,
    title: str,
    method: str,
    time_zone: str,
) -> Contents:
    """`of_post` has each post's topic, and `representatives` has a `Row` column, best first."""
    timeline = Timeline(corpus, time_zone)
    axis, retweet = timeline.axis(np.arange(len(corpus))), timeline.is_retweet
    quotes = _quotes_by_topic(corpus, of_post, representatives["Row"].to_numpy(np.int64))
    unplaced, *members = _rows_by_topic(of_post, len(outline))
    in_no_topic = timeline.counts(unplaced, axis).tolist() if axis else []
    topics = [
        Topic(
            number=number,
            title=outline.titles[number],
            summary=outline.summaries.get(number),
            words=[word for word, _ in outline.words[number]],
            theme=int(outline.themes[number]),
            posts=len(rows),
            texts=pl.Series(corpus.texts.of_post[rows]).n_unique(),
            retweets=int(retweet[rows].sum()),
            quotes=quotes.get(number, []),
            nearest=outline.nearest(number),
            circle=outline.circles[number].round(3).tolist(),
            course=timeline.course(rows),
            counts=timeline.counts(rows, axis).tolist() if axis else [],
        )
        for number, rows in enumerate(members)
    ]
    collection = Collection(
        posts=len(corpus),
        texts=len(corpus.texts),
        retweets=int(retweet.sum()),
        accounts=corpus.posts["author"].drop_nulls().n_unique(),
        in_no_topic=len(unplaced),
        dates=_dates(corpus, time_zone),
        unit=axis.unit if axis else None,
        starts=axis.starts() if axis else [],
        counts_in_no_topic=in_no_topic,
        not_on_axis=len(corpus) - sum(in_no_topic) - sum(sum(topic.counts) for topic in topics),
    )
    changes = find_changes(timeline, of_post, corpus.texts.of_post)
    update = None if digest is None else _update(digest, quotes)
    posts = quote_rows(corpus, [*sample.rows, *_rows_quoted(topics, changes)], time_zone)
    return Contents(
        title=title,
        method=method,
        time_zone=time_zone,
        collection=collection,
        themes=[_theme(number, name, topics) for number, name in enumerate(outline.theme_titles)],
        topics=topics,
        changes=changes,
        update=update,
        sample=sample,
        network=network,
        merging=merging,
        groups=groups,
        methods=methods,
        posts=posts,
        topic_of_row={row: int(of_post[row]) for row in posts},
    )


def _update(digest: pd.DataFrame, quotes: dict[int, list[int]]) -> Step:
    columns = ["Topic", "Trend", "Previous_share", "Share", "Previous_texts", "Texts"]
    first = {topic: rows[0] for topic, rows in quotes.items()}
    changes = [
        Change(
            topic, trend, before, now, n_before, n_now, first.get(topic) if trend == "new" else None
        )
        for topic, trend, before, now, n_before, n_now in digest[columns].itertuples(index=False)
        if trend != "steady"
    ]
    return Step("The posts added last", "the batch before", changes)


def _quotes_by_topic(corpus: Corpus, of_post: Ints, rows: Ints) -> dict[int, list[int]]:
    """Each topic's representatives, credited anew, as `update` can add another writer's copies."""
    credited = corpus.texts.rows[corpus.texts.of_post[rows]]
    quotes: dict[int, list[int]] = {}
    for row in pd.unique(np.where(of_post[credited] == of_post[rows], credited, rows)).tolist():
        quotes.setdefault(int(of_post[row]), []).append(row)
    return quotes


def _rows_by_topic(of_post: Ints, n_topics: int) -> list[Ints]:
    """The rows of each topic, starting with topic -1."""
    rows = np.arange(len(of_post))
    of_topic = dict(zip(*split_by(rows, of_post), strict=True))
    return [of_topic.get(topic, rows[:0]) for topic in range(-1, n_topics)]


def _theme(number: int, title: str, topics: list[Topic]) -> Theme:
    members = sorted((t for t in topics if t.theme == number), key=lambda t: -t.posts)
    return Theme(title, colour(number), sum(t.posts for t in members), [t.number for t in members])


def _dates(corpus: Corpus, time_zone: str) -> str | None:
    times = local_times(time_zone)
    ends = corpus.posts.select(first=times.min(), last=times.max()).row(0)
    days = dict.fromkeys(f"{end.day} {end:%b %Y}" for end in ends if end)
    return " to ".join(days) or None


def _rows_quoted(topics: list[Topic], changes: Changes | None) -> Iterator[int]:
    for topic in topics:
        yield from topic.quotes
        yield from (spike.row for spike in (topic.course.spikes if topic.course else []))
    for step in changes.steps if changes else []:
        yield from (change.row for change in step.changes if change.row is not None)
