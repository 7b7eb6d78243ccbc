"""The data of the topic report and the brief: topics, themes and retweet communities."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Floats, Ints, grouping, look_up
from commtopic.pooling.communities import positions, retweet_graph
from commtopic.report.outline import Merging, Outline, Sample, colour, pack_circles
from commtopic.report.quotes import Post, quote_rows
from commtopic.report.timeline import Changes, Course, Timeline, find_changes, local_times
from commtopic.text.corpus import Corpus
from commtopic.topics.voices import Voices

MAX_COMMUNITIES = 20
MAX_TOPIC_COMMUNITIES = 4
_LABEL_MARGIN = 0.75
"""The space around a community's circle, in radii of the largest."""
_VERDICTS = {
    "one voice": "One voice: a single account is behind {Writer_share:.0%} of its posts.",
    "one community": "One community: {Community_share:.0%} of its posts come from the same one.",
    "many": "Many voices: the most prominent account is behind {Writer_share:.1%} of its posts.",
}


@dataclass(frozen=True)
class Community:
    """A retweet community. `size` counts its accounts, and `accounts` are the central ones."""

    number: int
    size: int
    posts: int
    accounts: list[str]
    topics: list[int]
    """Its main topics."""
    counts: list[int]
    """Its posts in every topic."""
    circle: list[float]


@dataclass(frozen=True)
class Carriers:
    """The accounts and communities behind a topic."""

    verdict: str
    writers: list[str]
    retweeted: list[str]
    amplifiers: list[str]
    communities: list[tuple[list[str], int]]
    """Each community's central accounts, and its number of posts in the topic."""


@dataclass(frozen=True)
class Network:
    """The graph of the communities that post most, and each topic's carriers."""

    n_communities: int
    communities: list[Community]
    links: list[tuple[int, int, int]]
    """Two positions in `communities`, and the number of retweets between them."""
    carriers: dict[int, Carriers]


def has_authors(corpus: Corpus) -> bool:
    return bool(corpus.posts["author"].count())


def find_network(corpus: Corpus, topics: Ints, partition: pl.DataFrame) -> Network:
    """`topics` has each post's topic, and `partition` has the columns `user` and `community`."""
    voices = Voices.of(corpus, topics, partition)
    info = voices.community_info().set_index("Community")
    counts = voices.topics_per_community().reindex(
        index=range(topics.max() + 1), columns=info.index, fill_value=0
    )
    largest = info.sort_values("Count", ascending=False, kind="stable").head(MAX_COMMUNITIES)
    between = _retweets_between(corpus, partition, largest.index.to_list())
    circles = _circles(between, largest["Size"].to_numpy()).round(3).tolist()
    return Network(
        n_communities=len(info),
        communities=[
            Community(n, size, posts, accounts, main, counts[n].tolist(), circle)
            for (n, size, posts, accounts, main), circle in zip(
                largest.itertuples(), circles, strict=True
            )
        ],
        links=[(a, b, int(between[a, b])) for a, b in np.argwhere(np.triu(between, 1)).tolist()],
        carriers={
            row["Topic"]: _carriers(row, counts.loc[row["Topic"]], info["Central_accounts"])
            for row in voices.topic_voices().to_dict("records")
        },
    )


def _retweets_between(corpus: Corpus, partition: pl.DataFrame, numbers: list[int]) -> Floats:
    """The retweet graph, summed over the accounts of each of these communities."""
    graph = retweet_graph(corpus.posts)
    place = positions(
        partition["community"], pl.Series(numbers, dtype=partition["community"].dtype)
    )
    members = grouping(look_up(place, positions(graph.users, partition["user"])), len(numbers))
    return (members @ graph.weights @ members.T).toarray()


def _circles(between: Floats, sizes: Ints) -> Floats:
    if not len(sizes):
        return np.zeros((0, 3))
    radii = np.sqrt(sizes / sizes.max())
    # Communities that retweet the same others are placed together.
    centres = pack_circles(np.log1p(between), radii / 2 + _LABEL_MARGIN, aspect=1.5)
    return np.column_stack([centres, radii * 0.8])


def _carriers(voices: dict[str, Any], counts: pd.Series, accounts: pd.Series) -> Carriers:
    top = np.argsort(-counts.to_numpy(), kind="stable")[:MAX_TOPIC_COMMUNITIES]
    return Carriers(
        _VERDICTS[voices["Carried_by"]].format(**voices),
        voices["Writers"],
        voices["Retweeted"],
        voices["Amplifiers"],
        [(accounts.iat[i][:2], int(counts.iat[i])) for i in top if counts.iat[i]],
    )


@dataclass(frozen=True)
class Topic:
    number: int
    title: str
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
    sample: Sample
    network: Network | None
    merging: Merging | None
    posts: dict[int, Post]
    """Every post that the rest refers to, by its row."""
    topic_of_row: dict[int, int]


def gather_contents(
    corpus: Corpus,
    of_post: Ints,
    outline: Outline,
    representatives: pd.DataFrame,
    *,
    sample: Sample,
    network: Network | None,
    merging: Merging | None,
    title: str,
    method: str,
    time_zone: str,
) -> Contents:
    """`of_post` has each post's topic, and `representatives` has a `Row` column, best first."""
    timeline, retweet = Timeline(corpus, time_zone), corpus.cleaned["retweet"].to_numpy()
    axis = timeline.axis(np.arange(len(corpus)))
    quotes = _quotes_by_topic(corpus, of_post, representatives["Row"].to_numpy(np.int64))
    unplaced, *members = _rows_by_topic(of_post, len(outline))
    topics = [
        Topic(
            number=number,
            title=outline.titles[number],
            words=[word for word, _ in outline.words[number]],
            theme=int(outline.themes[number]),
            posts=len(rows),
            texts=len(np.unique(corpus.texts.of_post[rows])),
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
    )
    changes = find_changes(timeline, of_post, corpus.texts.of_post)
    posts = quote_rows(corpus, [*sample.rows, *_rows_quoted(topics, changes)], time_zone)
    return Contents(
        title=title,
        method=method,
        time_zone=time_zone,
        collection=collection,
        themes=[_theme(number, name, topics) for number, name in enumerate(outline.theme_titles)],
        topics=topics,
        changes=changes,
        sample=sample,
        network=network,
        merging=merging,
        posts=posts,
        topic_of_row={row: int(of_post[row]) for row in posts},
    )


def _quotes_by_topic(corpus: Corpus, of_post: Ints, rows: Ints) -> dict[int, list[int]]:
    """Each topic's representatives, credited anew, as `update` can add another writer's copies."""
    credited = corpus.texts.rows[corpus.texts.of_post[rows]]
    quotes: dict[int, list[int]] = {}
    for row in pd.unique(np.where(of_post[credited] == of_post[rows], credited, rows)).tolist():
        quotes.setdefault(int(of_post[row]), []).append(row)
    return quotes


def _rows_by_topic(of_post: Ints, n_topics: int) -> list[Ints]:
    """The rows of each topic, starting with topic -1."""
    order = np.argsort(of_post, kind="stable")
    return np.split(order, np.searchsorted(of_post[order], np.arange(n_topics)))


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
