"""A text with many copies is credited to the writer behind most of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from commtopic import CommunityTopic, PooledLDA
from commtopic.report.quotes import quote_rows
from commtopic.report.timeline import Timeline
from commtopic.text import distinct
from commtopic.text.corpus import Corpus
from commtopic.topics.representatives import rank_representatives

TEXT = (
    "The harbour board closed the ferry pier this morning after divers found deep cracks in "
    "eleven of its pillars, and no crossing will run before spring"
)
START = pd.Timestamp("2024-03-01", tz="UTC")


def at(hour, number=0):
    """The time of a post, and an id that holds it."""
    time = START + pd.Timedelta(hours=hour)
    return {"created_at": time, "id": str((time.value // 10**6 - 1_288_834_974_657 << 22) + number)}


def post(author, hour, text=TEXT):
    return {"author": author, "text": text, **at(hour)}


def retweets(original, n, hour, length=None, **columns):
    text = original["text"] if length is None else f"{original['text'][:length]}…"
    source = {"retweet_of_author": original["author"], "retweet_of_id": original["id"]}
    return [
        {"author": f"fan_{i}", "text": text, **at(hour, i + 1), **source, **columns}
        for i in range(n)
    ]


def quotes_of(corpus):
    zeros = np.zeros(len(corpus.texts), dtype=int)
    return rank_representatives(corpus, np.arange(len(zeros)), zeros, zeros + 1.0, zeros == 0)


WRITER, STRANGER, AGAIN = post("writer", 5), post("stranger", 1), post("writer", 2)
CASES = {
    "only retweets": [*retweets(WRITER, 9, 6), STRANGER],
    "only cut retweets": [*retweets(WRITER, 9, 6, 110), STRANGER],
    "an earlier copy": [WRITER, *retweets(WRITER, 9, 6, 110), STRANGER],
    "a longer copy": [*retweets(WRITER, 9, 6, 110), post("stranger", 1, f"{TEXT} So sad")],
    "a retweeted copy": [*retweets(WRITER, 9, 6), STRANGER, *retweets(STRANGER, 3, 2)],
    "several cuts": [
        *retweets(WRITER, 3, 6, 110),
        *retweets(WRITER, 3, 7, 120),
        *retweets(STRANGER, 4, 2),
    ],
    "no ids": [WRITER, *retweets(WRITER, 9, 6, retweet_of_id=None), STRANGER],
    "no names": [WRITER, *retweets(WRITER, 9, 6, retweet_of_author=None), STRANGER],
    "posted twice": [AGAIN, WRITER, *retweets(WRITER, 9, 6)],
    "a tie": [*retweets(WRITER, 1, 6), post("stranger", 7)],
}


@pytest.mark.parametrize("posts", CASES.values(), ids=CASES)
@pytest.mark.parametrize("order", [1, -1])
def test_the_quote_and_the_link_name_the_writer_behind_most_copies(posts, order):
    corpus = Corpus(pd.DataFrame(posts[::order]))
    [quote] = quotes_of(corpus).ranked([0])
    assert (quote["Author"], quote["Id"], quote["Copies"]) == ("writer", WRITER["id"], len(posts))
    shown = quote_rows(corpus, [quote["Row"]])[quote["Row"]]
    assert (shown.author, shown.link) == ("writer", f"https://x.com/i/status/{WRITER['id']}")


def test_the_whole_text_is_still_the_one_that_is_read():
    assert Corpus(pd.DataFrame(CASES["only cut retweets"])).texts.clean.to_list() == [TEXT]


def test_lone_copies_are_counted_and_the_first_is_quoted_in_batches_too(monkeypatch):
    monkeypatch.setattr(distinct, "_BATCH", 4)
    posts = [post(f"user_{n}", 9 - n, f"Text {t}") for t in range(5) for n in range(t + 1)]
    table = quotes_of(Corpus(pd.DataFrame([*posts, post("mute", 0, "")]))).table.sort("Text")
    assert table["Author_count"].to_list() == [1, 2, 3, 4, 5]
    assert table["Author"].to_list() == [f"user_{n}" for n in range(5)]


def test_each_spike_names_the_writer_behind_its_own_copies():
    late = post("stranger", 40)
    posts = [WRITER, *retweets(WRITER, 30, 6), late, *retweets(late, 20, 41)]
    corpus = Corpus(pd.DataFrame(posts))
    spikes = Timeline(corpus, "UTC").course(np.arange(len(posts))).spikes
    assert [posts[spike.row] for spike in spikes] == [WRITER, late]


def test_the_report_and_the_brief_say_that_many_posted_it_alone(reported, tmp_path):
    others = [post("other", 50 + n, f"Ferry timetable number {n}") for n in range(12)]
    posts = pd.DataFrame([*(post(f"user_{n}", n) for n in range(40)), *others])
    model = PooledLDA(nr_topics=1).fit(posts)
    shown = reported(model)["posts"]["0"]
    assert (shown["author"], shown["copies"], shown["authors"]) == ("user_0", 40, 40)
    brief = model.brief(tmp_path / "brief.md").read_text("utf-8")
    assert brief.count("posted separately") == 1
    assert "40 copies · posted separately by 40 accounts" in brief


def test_retweets_that_an_update_brings_change_the_credit_in_the_report(fit, tweets, reported):
    model = fit(tweets[:300], n_clusters=4)
    copied = tweets.loc[model.get_representative_tweets(0)["Row"][0]]
    later = pd.DataFrame(retweets(post("writer", 0, copied["text"]), 99, 1))
    model.update(later, np.ones((99, model.topic_embeddings_.shape[1])))
    data = reported(model)
    assert data["posts"][str(data["topics"][0]["quotes"][0])]["author"] == "writer"


@pytest.mark.parametrize("saved", ["format_1", "format_2"])
def test_saved_quotes_with_no_author_count_join_new_ones(saved):
    folder = Path(__file__).parents[1] / "models" / saved / "CommunityTopic"
    old = CommunityTopic.load(folder).fitted_.topics.representatives
    cluster = old.table["cluster"].max() + 1
    new = quotes_of(Corpus(pd.DataFrame(CASES["only retweets"]))).shifted(10_000)
    new = type(new)(new.table.with_columns(pl.col("cluster", "subcluster") + cluster))
    joined = old.joined(new).only_best(3, list(range(cluster + 1)))
    assert next(joined.ranked([0])) == next(old.ranked([0])) | {"Author_count": None}
    assert joined.table.filter(pl.col("subcluster") == cluster)["Author_count"].to_list() == [2]


def test_the_table_of_representatives_counts_the_accounts_where_that_is_known():
    others = [post("other", 50 + n, f"Ferry timetable number {n}") for n in range(12)]
    posts = pd.DataFrame([*(post(f"user_{n}", n) for n in range(40)), *others])
    table = PooledLDA(nr_topics=1).fit(posts).get_representative_tweets()
    assert table.set_index("Author")["Author_count"].to_dict() == {"user_0": 40, "other": 1}
    saved = PooledLDA.load(Path(__file__).parents[1] / "models" / "format_2" / "PooledLDA")
    assert saved.get_representative_tweets()["Author_count"].isna().all()
