"""What the commands print, and the files that they write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from rich.console import Console
from rich.table import Column, Table

from commtopic.arrays import group_sizes
from commtopic.cli.output import BY_TOPIC
from commtopic.models.base import TopicModel
from commtopic.persistence.documents import write_document
from commtopic.progress import log, printable
from commtopic.report.formats import write_csv
from commtopic.report.pages import brief_of, topic_page

MAX_TOPICS_SHOWN = 20


def write_fit(model: TopicModel[Any], posts: pl.DataFrame, folder: Path, by_topic: bool) -> None:
    topics = model.get_topic_info().drop(columns="Representative_Docs")
    write_csv(pl.from_pandas(topics), folder / "topics.csv")
    write_csv(pl.from_pandas(model.get_representative_tweets()), folder / "representatives.csv")
    write_posts(posts, model.topics_, folder, by_topic)


def write_report(model: TopicModel[Any], folder: Path, title: str, time_zone: str) -> None:
    contents = model.get_view().contents(title, time_zone)
    write_document(folder / "report.html", "topic report", topic_page(contents))
    write_document(folder / "brief.md", "brief", brief_of(contents))


def write_posts(
    posts: pl.DataFrame, topics: Sequence[int], folder: Path, by_topic: bool = False
) -> None:
    """Write the posts with a `topic` column; if `by_topic`, also in a folder for each topic."""
    if "topic" in posts.columns:
        name = "input_topic"
        while name in posts.columns:
            name = f"input_{name}"
        log.warning(f"The input's own column topic is written as {name}")
        posts = posts.rename({"topic": name})
    posts = posts.with_columns(topic=pl.Series(topics, dtype=pl.Int64))
    write_csv(posts, folder / "posts.csv")
    posts.lazy().sink_parquet(folder / "posts.parquet")
    if by_topic:
        from commtopic.execution.ray import write_partitioned

        write_partitioned(posts, "topic", folder / BY_TOPIC)


def show_topics(model: TopicModel[Any], of_post: Sequence[int]) -> None:
    """Print the topics with most of these posts, each with its words and a representative."""
    info = model.get_topic_info()
    info["Count"] = group_sizes(np.array(of_post), len(info))[info["Topic"]]
    topics = info.query("Topic >= 0 and Count > 0").sort_values(
        "Count", ascending=False, kind="stable"
    )
    table = Table(
        Column("Topic", justify="right"),
        Column("Posts", justify="right"),
        Column("Words", style="cyan", ratio=2, overflow="fold"),
        Column("Representative", ratio=3, overflow="fold"),
        box=None,
        expand=True,
    )
    for topic in topics.head(MAX_TOPICS_SHOWN).to_dict("records"):
        words = ", ".join(topic["Representation"][:5])
        quote = "".join(topic["Representative_Docs"][:1])
        quote = quote if len(quote) <= 160 else f"{quote[:159]}…"
        table.add_row(
            str(topic["Topic"]), f"{topic['Count']:,}", printable(words), printable(quote)
        )

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table)
    shown = f" ({MAX_TOPICS_SHOWN} shown)" if len(topics) > MAX_TOPICS_SHOWN else ""
    left_out = 1 - topics["Count"].sum() / len(of_post)
    console.print(f"\n{len(topics):,} topics{shown}; {left_out:.1%} of the posts are in none.")
