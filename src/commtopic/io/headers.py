"""Find the header among the first rows of a sheet, below any title."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from commtopic.io.fields import loose, match_fields
from commtopic.io.layouts import SENTIMENT140

_SENTIMENT140_DATE = re.compile(r"\w{3} \w{3} \d\d [\d:]{8} [A-Z]{3} \d{4}")


class Fit(NamedTuple):
    """How much a row looks like a header. The greater is the likelier."""

    has_text: bool = False
    fields: int = 0
    width: int = 0


def fit(cells: Sequence[str], chosen: Mapping[str, str]) -> Fit:
    """What the row would give as a header."""
    if _is_sentiment140(cells):
        cells = SENTIMENT140.split()
    names = tuple(cell for cell in cells if 0 < len(cell) < 100)
    spellings = set(map(loose, names))
    fields = {*match_fields(names), *(f for f, name in chosen.items() if loose(name) in spellings)}
    return Fit("text" in fields, len(fields), sum(map(bool, cells)))


def find_header(top: list[list[str]], chosen: Mapping[str, str]) -> tuple[list[str], int]:
    """The column names, and the place of the first row below them."""
    fits = [Fit() if _is_sentiment140(cells) else fit(cells, chosen) for cells in top]
    headless = [place for place, cells in enumerate(top) if _is_sentiment140(cells)]
    if headless and max(fits).fields < 3:
        # That collection comes with no header, so any that it has was made up since.
        names = SENTIMENT140.split()
        return names + [""] * (len(top[headless[0]]) - len(names)), headless[0]
    # A title is short, though it may be the one word "Tweets".
    widest = max(row.width for row in fits)
    place = max(range(len(top)), key=lambda i: (*fits[i][:2], fits[i].width * 2 > widest))
    return top[place], place + 1


def _is_sentiment140(cells: Sequence[str]) -> bool:
    return len(cells) >= 6 and bool(_SENTIMENT140_DATE.fullmatch(cells[2].strip()))
