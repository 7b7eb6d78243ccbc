"""The largest retweet communities as a graph, and who carries each topic."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Floats, Ints, grouping, look_up
from commtopic.pooling.communities import positions, retweet_graph
from commtopic.report.arranging import arrange
from commtopic.text.corpus import Corpus
from commtopic.topics.voices import Voices

_COMMUNITIES_SHOWN = 20
_COMMUNITIES_FOR_A_TOPIC = 4
_ROOM_FOR_A_NAME = 0.75
"""In radii of the largest community."""
_VERDICTS = {
    "one voice": "One voice: a single account is behind {Writer_share:.0%} of its posts.",
    "one community": "One community: {Community_share:.0%} of its posts come from the same one.",
    "many": "Many voices: the most prominent account is behind {Writer_share:.1%} of its posts.",
}


@dataclass(frozen=True)
class Community:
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
    verdict: str
    writers: list[str]
    retweeted: list[str]
    amplifiers: list[str]
    communities: list[tuple[list[str], int]]
    """The central accounts of each, and its posts in the topic."""


@dataclass(frozen=True)
class Network:
    n_communities: int
    communities: list[Community]
    links: list[tuple[int, int, int]]
    """Two positions in `communities`, and the number of retweets between them."""
    carriers: dict[int, Carriers]


def has_authors(corpus: Corpus) -> bool:
    return bool(corpus.posts["author"].count())


def find_network(corpus: Corpus, topics: Ints, partition: pl.DataFrame) -> Network:
    """`partition` has a `user` and a `community` in each row."""
    voices = Voices.of(corpus, topics, partition)
    info = voices.community_info().set_index("Community")
    counts = voices.topics_per_community().reindex(
        index=range(topics.max() + 1), columns=info.index, fill_value=0
    )
    largest = info.sort_values("Count", ascending=False, kind="stable").head(_COMMUNITIES_SHOWN)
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
    centres = arrange(np.log1p(between), radii / 2 + _ROOM_FOR_A_NAME, aspect=1.5)
    return np.column_stack([centres, radii * 0.8])


def _carriers(voices: dict[str, Any], counts: pd.Series, accounts: pd.Series) -> Carriers:
    top = np.argsort(-counts.to_numpy(), kind="stable")[:_COMMUNITIES_FOR_A_TOPIC]
    return Carriers(
        _VERDICTS[voices["Carried_by"]].format(**voices),
        voices["Writers"],
        voices["Retweeted"],
        voices["Amplifiers"],
        [(accounts.iat[i][:2], int(counts.iat[i])) for i in top if counts.iat[i]],
    )
