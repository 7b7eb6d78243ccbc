"""Markdown in which users' text stays text."""

import re

import pandas as pd

from commtopic.progress import printable

# Also what would make a link of a bare address, or mathematics of two cashtags.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=//)|(?<=www)\.")


def as_text(value: object) -> str:
    """One line that renders as it reads."""
    return _MARKUP.sub(r"\\\g<0>", printable(value))


def markdown_table(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(as_text, row))} |" for row in rows)
