"""The retweet communities, and the accounts behind each topic, as the report shows them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Floats, Ints, grouping, look_up
from commtopic.pooling.communities import RetweetGraph, positions
from commtopic.report.outline import pack_circles
from commtopic.text.corpus import Corpus
from commtopic.topics.voices import Voices

MAX_COMMUNITIES = 20
MAX_TOPIC_COMMUNITIES = 4
_LABEL_MARGIN = 0.75
"""The space around a community's circle, in radii of the largest."""
_VERDICTS = {
    "one voice": "One voice: a single account is behind {Writer_share:.0%} of its posts.",
    "a few voices": (
        "A few voices: one account is behind {Writer_share:.1%} of its posts, and the top three "
        "are behind {Few_writers_share:.0%}."
    ),
    "one community": "One community: {Community_share:.0%} of its posts come from the same one.",
    "many": "Many voices: the most prominent account is behind {Writer_share:.1%} of its posts.",
    "unknown": "The posts do not say who wrote them.",
}
_ROLES = {"Writers": "Writing most", "Retweeted": "Most retweeted", "Amplifiers": "Only retweeting"}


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
class Voice:
    """An account that stands out in a topic."""

    role: str
    account: str
    posts: int


@dataclass(frozen=True)
class Part:
    """A community's part in a topic. `accounts` are its central ones."""

    accounts: list[str]
    posts: int


@dataclass(frozen=True)
class Carriers:
    """The accounts and communities behind a topic."""

    verdict: str
    voices: list[Voice]
    communities: list[Part]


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


def find_network(corpus: Corpus, topics: Ints, n_topics: int, partition: pl.DataFrame) -> Network:
    """`topics` has each post's topic, and `partition` has the columns `user` and `community`."""
    voices = Voices.of(corpus, topics, partition)
    info = voices.community_info().set_index("Community")
    counts = voices.topics_per_community().reindex(
        index=range(n_topics), columns=info.index, fill_value=0
    )
    largest = info.sort_values("Count", ascending=False, kind="stable").head(MAX_COMMUNITIES)
    between = _retweets_between(voices.retweets, partition, largest.index.to_list())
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


def _retweets_between(graph: RetweetGraph, partition: pl.DataFrame, numbers: list[int]) -> Floats:
    """The retweet graph, summed over the accounts of each of these communities."""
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
        [
            Voice(role, account, posts)
            for column, role in _ROLES.items()
            for account, posts in zip(voices[column], voices[f"{column}_counts"], strict=True)
        ],
        [Part(accounts.iat[i][:2], int(counts.iat[i])) for i in top if counts.iat[i]],
    )
