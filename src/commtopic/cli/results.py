"""What the commands print, and the files that they write."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from rich.console import Console
from rich.table import Column, Table

from commtopic.arrays import group_sizes
from commtopic.cli.output import BY_TOPIC
from commtopic.evaluation.comparison import Comparison, notes_of, setting_of
from commtopic.evaluation.runs import METRICS, STEPS
from commtopic.models.base import TopicModel
from commtopic.persistence.documents import write_document
from commtopic.progress import log, printable
from commtopic.report.formats import escape_markdown, markdown_table, write_csv
from commtopic.report.pages import brief_of, topic_page

MAX_TOPICS_SHOWN = 20

_HEADINGS = {
    "nmi": "NMI",
    "classification": "F1",
    "retrieval": "P@10",
    "agreement_self": "Itself",
    "agreement_others": "Others",
}
_METRICS_NOTE = "F1 is classification and P@10 is retrieval, both on the test posts."
_AGREEMENT_NOTE = (
    "Itself and Others: adjusted Rand index with its own other seeds, and with the rest."
)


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


@dataclass(frozen=True)
class _Section:
    """A part of a comparison's results. The table's cells are formatted strings."""

    title: str
    table: pd.DataFrame
    remarks: list[str]
    in_terminal: bool = True


def write_comparison(comparison: Comparison, folder: Path) -> None:
    agreement = comparison.agreement().reset_index(names="model")
    matches = comparison.topic_matches() if comparison.rivals else pd.DataFrame({"model": [""]})[:0]
    tables = {"comparison": comparison.table(), "agreement": agreement, "topic_matches": matches}
    for name, table in tables.items():
        write_csv(pl.from_pandas(table), folder / f"{name}.csv")
    comparison.report(folder / "report.html")
    blocks = ["# Comparison"]
    for section in _sections(comparison):
        blocks += [f"## {section.title}", markdown_table(section.table)]
        blocks += map(escape_markdown, section.remarks)
    (folder / "comparison.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def show_comparison(comparison: Comparison) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for section in [section for section in _sections(comparison) if section.in_terminal]:
        headings = (Column(name, overflow="fold") for name in section.table.columns)
        table = Table(*headings, box=None, pad_edge=False)
        for row in section.table.itertuples(index=False):
            table.add_row(*map(printable, row))
        console.print(section.title, style="bold cyan")
        console.print(table)
        console.print("".join(f"{printable(remark)}\n" for remark in section.remarks))


def _sections(comparison: Comparison) -> Iterator[_Section]:
    table = comparison.table()
    remarks = [setting_of(comparison), *notes_of(table)]
    words = ["coherence", "diversity"]
    if comparison.labelled:
        scores = _format_table(table, [*METRICS, "seconds"])
        yield _Section("Scores", scores, [_METRICS_NOTE, _baselines(comparison), *remarks])
        yield _Section("Topics", _format_table(table, ["topics", "no_topic", *words]), [])
        tracks = {
            "unseen": "Test texts that are not in training",
            "text_only": "From the text alone",
        }
        for track, title in tracks.items():
            yield _Section(title, _format_table(table, list(METRICS), suffix=f"_{track}"), [])
    else:
        scores = _format_table(table, [*words, "agreement_self", "agreement_others", "seconds"])
        yield _Section("Scores", scores, [_AGREEMENT_NOTE, *remarks])
        yield _Section(
            "Topics", _format_table(table, ["topics", "no_topic"]), [], in_terminal=False
        )
    seconds = _format_table(table, list(STEPS), prefix="seconds_").assign(Device=table["device"])
    yield _Section("Seconds", seconds, [], in_terminal=False)
    if "documents" in table:
        pools = _format_table(table, ["documents", "largest_words", "mean_words"])
        yield _Section("Pools", pools, [], in_terminal=False)
    if comparison.rivals:
        yield from _topic_sections(comparison)


def _topic_sections(comparison: Comparison) -> Iterator[_Section]:
    for name, matches in comparison.topic_matches().groupby("model", sort=False):
        best = matches.drop_duplicates("topic")
        table = pd.DataFrame(
            {
                "Topic": best["topic"].astype(str),
                "Words": best["words"],
                "Verdict": best["verdict"],
                "Shares most with": best["other_words"].where(best["other_topic"] >= 0, "no topic"),
                "Shared": best["shared"].map("{:.0%}".format),
            }
        )
        yield _Section(f"Topics of {name} against {best['other_model'].iloc[0]}", table, [])


def _format_table(
    table: pd.DataFrame, names: list[str], prefix: str = "", suffix: str = ""
) -> pd.DataFrame:
    """Format these columns under short headings, each with its standard deviation if known."""
    shown = table[["model", "pooling"]].rename(columns=str.capitalize)
    for name in names:
        column = f"{prefix}{name}{suffix}"
        cells = _format_column(table[column], column)
        if f"{column}_sd" in table:
            cells += " ±" + _format_column(table[f"{column}_sd"], column)
        shown[_HEADINGS.get(name, name.replace("_", " ").capitalize())] = cells
    return shown


def _format_column(values: pd.Series, column: str) -> pd.Series:
    if column.startswith("seconds") or column == "mean_words":
        form = ",.1f"
    elif column in ("topics", "documents", "largest_words"):
        form = ",.0f"
    else:
        form = ".1%" if column == "no_topic" else ".3f"
    return values.map(lambda value: "–" if pd.isna(value) else format(value, form))


def _baselines(comparison: Comparison) -> str:
    return (
        "With no topics at all: purity {majority_share:.3f} by the commonest label, "
        "F1 {author_guess:.3f} by each author's usual label."
    ).format(**comparison.baselines)
