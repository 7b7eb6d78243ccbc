import polars as pl
import pytest

from commtopic.io.columns import exact_ids

LONG = "1367414528709562369"


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        ([LONG, f"x{LONG}", f"'{LONG}", f'="{LONG}"', f"{int(LONG):,}", f"{LONG}.0"], [LONG] * 6),
        (["3.0", "3,0", "1.2E+2", "100", None], ["3", "3", "120", "100", None]),
        (["8.28854E+17", "8,28854E+17", "1.3674145287095624e+18", "1.23457E+11"], [None] * 4),
        ([f"{float(LONG):.1f}"], [None]),
        (["1367414528709560000", "1367415787000760000"], [None, None]),
        (["1367414528709560000", LONG], ["1367414528709560000", LONG]),
        (["at://did:plc:synth/post/1", "12e4"], ["at://did:plc:synth/post/1", "12e4"]),
    ],
)
def test_an_id_is_exact_or_absent(written, ids):
    assert exact_ids(pl.Series(written)).to_list() == ids
