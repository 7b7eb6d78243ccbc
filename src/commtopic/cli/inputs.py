"""The options with which every command reads posts, and `inspect`, which shows the result."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table

from commtopic.errors import CommtopicError
from commtopic.progress import printable

if TYPE_CHECKING:
    import polars as pl

    from commtopic.io.reading import FileReport

_POSTS_SHOWN = 5

_reading_option = partial(typer.Option, rich_help_panel="Reading")

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Files of posts, or folders of them.")
]
Columns = Annotated[
    list[str] | None,
    _reading_option(
        "--column",
        metavar="FIELD=NAME",
        help="Say which column holds a field, as in text=Body. Can be repeated.",
    ),
]
Where = Annotated[
    list[str] | None,
    _reading_option(
        metavar="COLUMN=VALUE",
        help="Keep the posts with this value. Repeat it for more values or more columns.",
    ),
]
Since = Annotated[
    str | None,
    _reading_option(
        metavar="DATE", help="Keep the posts from this day or time on (UTC), as in 2024-03-01."
    ),
]
Until = Annotated[
    str | None,
    _reading_option(
        metavar="DATE", help="Keep the posts up to and including this day or time (UTC)."
    ),
]


def reading_options(columns: Columns, where: Where, since: Since, until: Until) -> dict[str, Any]:
    """The command's options as keyword arguments for `read_table`."""
    fields = dict(_split("--column", option, "text=Body") for option in columns or [])
    wanted: dict[str, list[str]] = {}
    for option in where or []:
        column, value = _split("--where", option, "lang=en")
        wanted.setdefault(column, []).append(value)
    return {"columns": fields, "where": wanted, "since": since, "until": until}


def _split(flag: str, option: str, example: str) -> tuple[str, str]:
    name, sign, value = option.partition("=")
    if not sign or not name.strip():
        raise CommtopicError(f"{flag} is {option!r}; write it as in {flag} {example}")
    return name.strip(), value.strip()


def inspect(
    files: Files,
    columns: Columns = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")] = False,
) -> None:
    """Show how files are read: the layout, the columns, the counts and a few posts."""
    from commtopic.io.reading import like_files, read_with_notes

    posts, by_source, _ = read_with_notes(files, **reading_options(columns, where, since, until))
    reports = list(by_source.values())
    summary = summarise(posts)
    examples = posts.head(_POSTS_SHOWN).select("id", "author", "retweet_of_author", "text")
    if as_json:
        details = {"files": [asdict(file) for file in reports], "examples": examples.to_dicts()}
        typer.echo(json.dumps(summary | details, indent=2))
    else:
        _show(like_files(reports), summary, examples.to_dicts())


def summarise(posts: "pl.DataFrame") -> dict[str, Any]:
    """Counts, dates and the size of the retweet graph, from posts that still have their notes."""
    import polars as pl

    from commtopic.io.schema import Note
    from commtopic.pooling.communities import retweet_graph

    times = pl.col("created_at")
    counts = posts.select(
        posts=pl.len(),
        reposts=pl.col(Note.IS_REPOST).sum(),
        replies=pl.col(Note.IS_REPLY).sum(),
        authors=pl.col("author").drop_nulls().n_unique(),
        without_text=(pl.col("text").fill_null("").str.strip_chars() == "").sum(),
        first=times.min().dt.to_string("%FT%TZ"),
        last=times.max().dt.to_string("%FT%TZ"),
    )
    weights = retweet_graph(posts).weights  # Symmetric, so it holds each link twice.
    accounts, links = int((weights.sum(axis=1) > 0).sum()), weights.nnz // 2
    return {**counts.row(0, named=True), "graph_accounts": accounts, "graph_links": links}


def _show(files: "list[FileReport]", summary: dict[str, Any], posts: list[dict[str, Any]]) -> None:
    for file in files:
        columns = {field: ", else ".join(names) for field, names in file.columns.items()}
        columns |= {f"doubt {n}": doubt for n, doubt in enumerate(file.doubts, 1)}
        _print_rows(f"{file.file}: {file.layout}; {file.rows:,} rows", columns)

    counts = {key: f"{summary[key]:,}" for key in ("posts", "reposts", "replies", "authors")}
    if summary["without_text"]:
        counts["with no text"] = f"{summary['without_text']:,}"
    counts["dates"] = "{first} to {last}".format(**summary) if summary["first"] else "none"
    counts["retweet graph"] = "{graph_accounts:,} accounts, {graph_links:,} links".format(**summary)
    _print_rows("In all", counts)

    lines = {f"{n}. {_byline(post)}": (post["text"] or "")[:300] for n, post in enumerate(posts, 1)}
    _print_rows("The first posts", lines)


def _byline(post: dict[str, Any]) -> str:
    names = (post["author"], post["retweet_of_author"])
    return " RT ".join(f"@{name[:40]}" for name in names if name)


def _print_rows(title: str, rows: dict[str, str]) -> None:
    table = Table(
        Column(style="cyan", max_width=36), Column(overflow="fold"), box=None, show_header=False
    )
    for name, value in rows.items():
        table.add_row(printable(name), printable(value))
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(printable(title), style="bold", soft_wrap=True)
    console.print(table, "")
