"""Links to posts. They are built from ids alone, never taken from what someone wrote."""

from datetime import UTC, datetime

import polars as pl

from commtopic.io.ids import HOURS_OF_DOUBT, time_in_id

_BLUESKY = r"^at://(did:[a-z]+:[A-Za-z0-9.-]+)/app\.bsky\.feed\.post/([A-Za-z0-9]+)$"
_FIRST_ID_WITH_A_TIME = datetime(2010, 11, 5, tzinfo=UTC)


def link_to(ids: pl.Expr) -> pl.Expr:
    """The address of the post with each id, or null where its site is not certain."""
    return (
        pl.when(ids.str.contains(_BLUESKY))
        .then(ids.str.replace(_BLUESKY, "https://bsky.app/profile/$1/post/$2"))
        .when(_is_a_tweet() & ids.str.contains(r"^[0-9]+$"))
        .then("https://x.com/i/status/" + ids)
    )


def _is_a_tweet() -> pl.Expr:
    """Row numbers and Mastodon's ids are numbers too, and would lead to a stranger's tweet."""
    own_id, date = pl.col("id"), pl.col("created_at")
    made = time_in_id(own_id)
    dated_alike = ((made - date).dt.total_hours().abs() < HOURS_OF_DOUBT).fill_null(True)
    early = (date < _FIRST_ID_WITH_A_TIME) & own_id.str.contains(r"^[0-9]{8,11}$")
    names_a_server = pl.col("author").str.contains(r"@").fill_null(False)
    return ~names_a_server & (made.is_not_null() & dated_alike | early)
