"""Which column holds each field: by its name where that settles it, and else by its values."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io import markup
from commtopic.io.clues import share
from commtopic.io.columns import trimmed
from commtopic.io.inference import infer_fields
from commtopic.io.schema import (
    GUESSED,
    SCHEMA,
    STANDARD,
    Layout,
    Note,
    abbreviated_list,
    detect_layout,
    match_fields,
    match_overrides,
    normalise_name,
)

_FIRST_TEXTS = 300


class NoPostsError(CommtopicError):
    """The file or table holds something other than posts."""


@dataclass(frozen=True)
class Recognition:
    """What a table is, and what the user should check."""

    layout: Layout
    matched: dict[str, list[str]]  # The columns of each field.
    markup: markup.Markup
    doubts: list[str]


def recognise(table: pl.DataFrame, overrides: Mapping[str, str]) -> Recognition:
    """The layout and the columns of each field. `overrides` are the user's, and always hold."""
    names = table.columns
    is_standard = set(SCHEMA) <= set(names)
    noted_name = table[Note.LAYOUT].drop_nulls()[0] if Note.LAYOUT in table else None
    layout = None if is_standard else detect_layout(names, noted_name)
    extra_fields = tuple(layout.extra_fields.items()) if layout else ()
    matched = match_fields(tuple(names), extra_fields) | match_overrides(names, overrides)
    if "created_at" in overrides:
        matched.pop("zone", None)  # It goes with the layout's own column of dates.
    # A user's script can keep some of a tool's columns, and rename the rest.
    is_whole = "created_at" in matched and not matched.keys().isdisjoint({"author", "author_id"})
    is_settled = is_standard or noted_name or (layout and is_whole)
    doubts = [] if is_settled else infer_fields(table, matched, overrides)
    if "text" not in matched:
        raise NoPostsError(
            f"no column looks like the text of a post among: {abbreviated_list(names) or 'none'}; "
            'name it with --column text=NAME or read_posts(..., columns={"text": NAME}), '
            "or rename it to text"
        )
    if layout:
        return Recognition(layout, matched, layout.markup, doubts)
    # The text of a table in our own columns is as its author wrote it, unless it shows otherwise.
    is_ours = all(
        list(map(normalise_name, matched[f])) == [normalise_name(f)] for f in SCHEMA if f in matched
    )
    escapes: markup.Markup = "none" if is_ours and "tweet_id" not in matched else "entities"
    if not is_standard:
        texts = trimmed(table[matched["text"][-1]].head(_FIRST_TEXTS))
        if not is_ours and share(texts, r"\\n") and not share(texts, "\n"):
            escapes = "backslashes"
        escapes = "html" if share(texts, markup.HTML_START) > 0.5 else escapes
        escapes = "bytes" if share(texts, markup.BYTES_LITERAL) > 0.5 else escapes
    return Recognition(STANDARD if is_ours else GUESSED, matched, escapes, doubts)
