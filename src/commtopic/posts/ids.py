"""Ids: exact strings, or absent where a spreadsheet has rounded them."""

import polars as pl

_TWITTER_EPOCH_MS = 1_288_834_974_657


def exact_ids(cells: pl.Series) -> pl.Series:
    """The ids without the marks that tools put on them, and null where digits were lost."""
    if not cells.str.contains(r"""^[x'=]|[.,][\de]|(?i)e\+|00$""").any():
        return cells
    ids = cells.str.replace(r"""^(?:x|'|=")(\d+)"?$""", "$1")
    is_float = ids.str.contains(r"(?i)^\d+([.,]\d+(e\+?\d+)?|e\+\d+)$")
    number = ids.str.replace(",", ".").cast(pl.Float64, strict=False)
    # A spreadsheet writes 1.23457E+11 from 12 digits on, and holds only 15.
    limit = pl.when(ids.str.contains("(?i)e")).then(1e11).otherwise(1e15)
    whole = pl.when(number < limit).then(number.cast(pl.Int64, strict=False).cast(pl.String))
    ids = pl.select(pl.when(is_float).then(whole).otherwise(ids)).to_series()

    # Rounded ids can also be written out in full, and then they all end in zeros.
    is_long = ids.str.contains(r"^\d{17,}$").fill_null(False)
    long = ids.filter(is_long)
    if len(long) > 1 and long.str.ends_with("00").all():
        return ids.set(is_long, None)
    return ids


def id_in_link(link: pl.Expr, rounded: pl.Expr) -> pl.Expr:
    """The exact id that ends a post's link, if it is the one that was rounded."""
    exact = link.str.extract(r"/status(?:es)?/(\d+)")
    ratio = exact.cast(pl.Float64) / _as_number(rounded)
    return pl.when((ratio - 1).abs() < 0.01).then(exact)


def time_in_id(ids: pl.Expr) -> pl.Expr:
    """The time that a tweet's id has held since November 2010."""
    number = _as_number(ids)
    milliseconds = (number / 2**22).cast(pl.Int64, strict=False) + _TWITTER_EPOCH_MS
    time = (milliseconds * 1000).cast(pl.Datetime("us", "UTC"))
    return pl.when(number.is_between(1e15, 2.0**63)).then(time)


def _as_number(ids: pl.Expr) -> pl.Expr:
    return ids.str.strip_prefix("x").str.replace(",", ".").cast(pl.Float64, strict=False)
