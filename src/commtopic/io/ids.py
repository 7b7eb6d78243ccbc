"""Ids: exact strings, or absent where a spreadsheet has rounded them."""

import polars as pl

from commtopic.io.schema import HAS_SITE_ID

_TWITTER_EPOCH_MS = 1_288_834_974_657
# A file's dates may be in a time zone that it does not name, and so this far from its ids'.
HOURS_OF_DOUBT = 36
# Shorter ids may be row numbers, which start again in each export.
_MIN_LONG_ID = 10


def exact_ids(cells: pl.Series) -> pl.Series:
    """The ids without the marks that tools put on them, and null where digits were lost."""
    if not cells.str.contains(r"[^0-9]|00$").any():
        return cells
    ids = cells.str.normalize("NFKC").str.replace(r"""^(?:x|'|=")(\d+)"?$""", "$1")
    in_thousands = ids.str.contains(r"^\d{1,3}([,. ]\d{3}){2,}$|^\d{1,3}[, ]\d{3}$")
    ids = ids.str.replace_all(r"\D", "").zip_with(in_thousands.fill_null(False), ids)
    return _unless_padded(_unless_floats(ids))


def _unless_floats(ids: pl.Series) -> pl.Series:
    """`3.0` is the id 3, and `8.28854E+17` is no id."""
    column = pl.lit(ids)
    number = _as_number(column)
    digits = column.str.extract(r"^(\d+)[.,]0+$")
    # If any has more digits than a float can hold, then none went through one.
    held = number.cast(pl.UInt64, strict=False).cast(pl.String)
    is_exact = (number < 2.0**53) | (digits != held).any()
    # A spreadsheet cuts to 1.23457E+11 from 12 digits on.
    has_exponent = column.str.contains(r"(?i)^\d([.,]\d+e\+?|e\+)\d+$")
    return pl.select(
        pl.when(digits.is_not_null())
        .then(pl.when(is_exact).then(digits))
        .when(has_exponent)
        .then(pl.when(number < 1e11).then(held))
        .otherwise(column)
    ).to_series()


def _unless_padded(ids: pl.Series) -> pl.Series:
    """Rounded ids can also be written out in full, and then they all end in zeros."""
    is_wide = ids.str.contains(r"^\d{17,}$").fill_null(False)
    long = ids.filter(is_wide)
    return ids.set(is_wide, None) if len(long) > 1 and long.str.ends_with("00").all() else ids


def id_in_link(link: pl.Expr, rounded: pl.Expr) -> pl.Expr:
    """The exact id that ends a post's link, if it is the one that was rounded."""
    exact = link.str.extract(r"/status(?:es)?/(\d+)")
    ratio = _as_number(exact) / _as_number(rounded)
    return pl.when((ratio - 1).abs() < 0.01).then(exact)


def time_in_id(ids: pl.Expr) -> pl.Expr:
    """The time that a tweet's id has held since November 2010."""
    number = _as_number(ids)
    milliseconds = (number / 2**22).cast(pl.Int64, strict=False) + _TWITTER_EPOCH_MS
    time = (milliseconds * 1000).cast(pl.Datetime("us", "UTC"))
    return pl.when(number.is_between(1e15, 2.0**63)).then(time)


def is_long(ids: pl.Expr) -> pl.Expr:
    """Whether each id is too long to be a row number."""
    return ids.str.len_bytes() >= _MIN_LONG_ID


def is_from_site() -> pl.Expr:
    """Whether what a site says about an `id` applies to a row, which may only be numbered so."""
    return pl.col(HAS_SITE_ID) | is_long(pl.col("id"))


def _as_number(ids: pl.Expr) -> pl.Expr:
    return ids.str.strip_prefix("x").str.replace(",", ".").cast(pl.Float64, strict=False)
