"""The time that is encoded in a tweet's id."""

import polars as pl

from commtopic.io.schema import id_as_number

_TWITTER_EPOCH_MS = 1_288_834_974_657
# A date with no time or no zone can be this far from the time in the same tweet's id.
HOURS_OF_DOUBT = 36


def time_in_id(ids: pl.Expr) -> pl.Expr:
    """The creation time in each Snowflake id, which tweets have had since November 2010."""
    number = id_as_number(ids)
    milliseconds = (number / 2**22).cast(pl.Int64, strict=False) + _TWITTER_EPOCH_MS
    time = (milliseconds * 1000).cast(pl.Datetime("us", "UTC"))
    return pl.when(number.is_between(1e15, 2.0**63)).then(time)


def is_near_id_time(times: pl.Expr, ids: pl.Expr) -> pl.Expr:
    """Whether each time agrees with that in the id, in any time zone. Null if it holds none."""
    return (times - time_in_id(ids)).dt.total_hours().abs() < HOURS_OF_DOUBT
