"""What `compare` prints, and the files that it writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import polars as pl
from rich.console import Console

from commtopic.cli.results import show_table
from commtopic.evaluation.comparison import Comparison, notes_of, setting_of
from commtopic.evaluation.runs import METRICS, STEPS
from commtopic.progress import printable
from commtopic.report.formats import escape_markdown, markdown_table, write_csv

_HEADINGS = {
    "nmi": "NMI",
    "classification": "F1",
    "retrieval": "P@10",
    "pooling": "Making pools",  # Its seconds. "Pooling" is the scheme's name.
    "agreement_self": "Itself",
    "agreement_others": "Others",
}
_METRICS_NOTE = "F1 is classification and P@10 is retrieval, both on the test posts."
_AGREEMENT_NOTE = (
    "Itself and Others: adjusted Rand index with its own other seeds, and with the rest."
)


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
    blocks = ["# Comparison", escape_markdown(comparison.conclusion())]
    for section in _sections(comparison):
        blocks += [f"## {section.title}", markdown_table(section.table)]
        blocks += map(escape_markdown, section.remarks)
    (folder / "comparison.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def show_comparison(comparison: Comparison) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for section in [section for section in _sections(comparison) if section.in_terminal]:
        console.print(section.title, style="bold cyan")
        show_table(section.table)
        console.print("".join(f"{printable(remark)}\n" for remark in section.remarks))
    console.print("Conclusion", style="bold cyan")
    console.print(printable(comparison.conclusion()))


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
