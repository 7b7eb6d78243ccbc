from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from commtopic.text import distinct
from commtopic.text.corpus import Corpus

LONG = (
    "The committee published its long report on river pollution this morning and it names "
    "eleven factories upstream of the reservoir as the main cause"
)


@pytest.mark.parametrize("end", ["…", "...", " https://t.c…"])
@given(st.integers(30, len(LONG) - 1))
def test_a_retweet_cut_anywhere_is_its_original(end, length):
    texts = Corpus([f"RT @user_1: {LONG[:length]}{end}", LONG, "Something else"]).texts
    assert texts.of_post[0] == texts.of_post[1] != texts.of_post[2]
    assert texts.rows[texts.of_post[0]] == 1
    assert texts.copies[texts.of_post[0]] == 2


def test_a_short_post_that_trails_off_is_not_a_copy_of_one_that_starts_alike():
    assert len(Corpus(["The committee…", LONG]).texts) == 2


def test_a_cut_retweet_follows_its_own_writer():
    posts = [
        {"author": "user_1", "text": f"{LONG} of the dead fish"},
        {"author": "user_2", "text": f"{LONG} of the smell"},
        {"author": "user_3", "text": f"RT @user_2: {LONG[:110]}…"},
    ]
    first, second, retweet = Corpus(posts).texts.of_post
    assert retweet == second != first


@pytest.mark.slow
@given(st.lists(st.text(max_size=30) | st.sampled_from([LONG, LONG[:105] + "…"]), min_size=1))
def test_distinct_texts_ignore_the_order_of_the_posts(posts):
    forwards, backwards = Corpus(posts).texts, Corpus(posts[::-1]).texts
    assert forwards.clean.equals(backwards.clean)
    assert forwards.of_post.tolist() == backwards.of_post.tolist()[::-1]
    assert forwards.copies.sum() == (forwards.of_post >= 0).sum()


def test_punctuation_tells_posts_apart_only_in_numbers():
    assert len(Corpus(["up +5.2% today", "up -5.2% today", "up +52% today"]).texts) == 3
    assert len(Corpus(["Up, today!", "up today", "#up #today"]).texts) == 1


@given(st.lists(st.text("abé", max_size=4), max_size=60))
def test_keys_are_numbered_in_order_whatever_the_buckets(keys):
    with patch.object(distinct, "_BUCKET", 20), patch.object(distinct, "_SAMPLES_PER_BUCKET", 4):
        codes = distinct._key_codes(pl.Series(keys, dtype=pl.String))
    in_order = sorted(set(keys) - {""})
    assert codes.tolist() == [in_order.index(key) if key else -1 for key in keys]


def test_a_retweet_of_a_cut_retweet_reaches_the_whole_post():
    texts = Corpus([f"RT @user_1: {LONG[:end]}…" for end in (40, 70, 100)] + [LONG]).texts
    assert texts.copies.tolist() == [4]
