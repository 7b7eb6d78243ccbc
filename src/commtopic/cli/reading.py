"""The options with which every command reads posts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor

if TYPE_CHECKING:
    import polars as pl

_PANEL = "Reading"

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Files of posts, or folders of them.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="Say which column holds a field, as in text=Body. Can be repeated.",
        rich_help_panel=_PANEL,
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="COLUMN=VALUE",
        help="Keep the posts with this value. Repeat it for more values or more columns.",
        rich_help_panel=_PANEL,
    ),
]
Since = Annotated[
    str | None,
    typer.Option(
        "--since",
        metavar="DATE",
        help="Keep the posts from this day or time on (UTC), as in 2024-03-01.",
        rich_help_panel=_PANEL,
    ),
]
Until = Annotated[
    str | None,
    typer.Option(
        "--until",
        metavar="DATE",
        help="Keep the posts up to and including this day or time (UTC).",
        rich_help_panel=_PANEL,
    ),
]


def read_files(
    files: Files,
    columns: Columns = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    source_column: str | None = None,
    executor: Executor = LOCAL,
) -> "pl.DataFrame":
    """Read the files with the command's reading options."""
    from commtopic.io.reading import read_table

    return read_table(
        files,
        columns=parse_columns(columns),
        where=parse_where(where),
        since=since,
        until=until,
        source_column=source_column,
        executor=executor,
    )


def parse_columns(options: Columns) -> dict[str, str]:
    """The column named for each field."""
    return dict(_split("--column", option, "text=Body") for option in options or [])


def parse_where(options: Where) -> dict[str, list[str]]:
    """The values wanted in each column."""
    wanted: dict[str, list[str]] = {}
    for option in options or []:
        column, value = _split("--where", option, "lang=en")
        wanted.setdefault(column, []).append(value)
    return wanted


def _split(flag: str, option: str, example: str) -> tuple[str, str]:
    name, sign, value = option.partition("=")
    if not sign or not name.strip():
        raise CommtopicError(f"{flag} is {option!r}; write it as in {flag} {example}")
    return name.strip(), value.strip()
