import os
import pickle
import random
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commtopic import CommunityTopic, PooledLDA
from commtopic.text.corpus import Corpus
from commtopic.topics.ctfidf import describe, stem
from commtopic.topics.labels import label_key
from commtopic.topics.table import Topics

FRAMES = (
    "{}",
    "so, {}",
    "{} again",
    "it is about {}",
    "{} is here",
    "all of this: {}",
    "{}, as ever",
    "why {}?",
    "and then {}",
    "{} is over",
)


def posts_on(*phrases, frames=FRAMES):
    return [frame.format(phrase) for phrase in phrases for frame in frames]


def topics_of(*groups, authors=None):
    """Topics that have just these texts."""
    texts = [text for group in groups for text in group]
    corpus = Corpus(pl.DataFrame({"text": texts} | ({"author": authors} if authors else {})))
    of_text = np.repeat(np.arange(len(groups)), list(map(len, groups)))[corpus.texts.rows]
    words = describe(corpus.word_counts({"en": 1}).summed(of_text, len(groups)), 10)
    return Topics.of(corpus, of_text, words, np.zeros(len(of_text)))


def words_in(label):
    return re.findall(r"[^\s,]+", label.lower())


def assert_keeps_the_rules(labels):
    assert len(set(map(label_key, labels))) == len(labels)
    assert all(1 <= len(words_in(label)) <= 6 for label in labels)
    uses = Counter(word for label in labels for word in set(words_in(label)))
    assert max(uses.values()) <= max(1, len(labels) / 3)


def test_a_label_is_a_whole_phrase_as_people_wrote_it():
    phrases = ["FBI director James Comey", "lost luggage", "cost of living", "US Open", "top up"]
    assert topics_of(*map(posts_on, phrases)).default_labels == phrases


def test_the_search_word_names_nothing():
    topics = topics_of(posts_on("Acme lost luggage"), posts_on("Acme gate agent"))
    assert topics.default_labels == ["lost luggage", "gate agent"]


@pytest.mark.parametrize(
    "noise",
    ["QT", "RT", "pic.twitter.com/a1b2", "example.org", "utm?ref=feed", "@jo_doe", "fucking"],
)
def test_markup_link_parts_mentions_and_swearing_are_in_no_label(noise):
    topics = topics_of(posts_on(f"lost luggage {noise}"), posts_on("gate agent"))
    assert topics.default_labels == ["lost luggage", "gate agent"]


@pytest.mark.parametrize(
    ("phrase", "variant"),
    [
        ("cancelled flight", "cancellations"),
        ("Amy Barrett", "#YesAmyBarrett"),
        ("Jet Blue", "JetBlue"),
        ("long delay", "delayed"),
    ],
)
def test_a_label_has_one_variant_of_a_word(phrase, variant):
    topics = topics_of(posts_on(phrase, variant), posts_on("gate agent"))
    assert topics.default_labels[0] == phrase


def test_variants_share_a_stem_and_other_words_do_not():
    for variants in ("delay Delays #delayed", "vote votes voting", "plan planned", "city cities"):
        assert len(set(map(stem, variants.split()))) == 1
    assert stem("plane") != stem("plan")
    assert stem("काम") != stem("कम")


def test_a_handle_is_in_no_label_even_without_its_at_sign():
    signed, others = posts_on("#JoDoe garden news"), posts_on("NASA launch")
    authors = ["jodoe"] * len(signed) + ["nasa", *(f"fan{n}" for n in range(len(others) - 1))]
    assert topics_of(signed, others, authors=authors).default_labels == [
        "garden news",
        "NASA launch",
    ]


def test_spanish_stop_words_stand_only_inside_a_phrase():
    frames = ["la {} es de todos", "por la {} y más", "no a la {} en casa", "sobre la {} que hay"]
    phrases = ["violencia de género", "subida del alquiler"]
    assert topics_of(*(posts_on(p, frames=frames) for p in phrases)).default_labels == phrases


@pytest.mark.parametrize(
    ("frames", "phrases"),
    [
        (["{}について", "これは{}です", "その{}がある", "また{}から"], ["地震速報", "高校野球"]),
        (["这是{}的", "关于{}了", "我们的{}", "{}也是"], ["气候变化", "足球比赛"]),
    ],
)
def test_an_unspaced_script_gains_no_spaces(frames, phrases):
    assert topics_of(*(posts_on(p, frames=frames) for p in phrases)).default_labels == phrases


def test_settled_labels_stay_and_new_ones_differ_from_them():
    topics = topics_of(
        posts_on("gate agent"), posts_on("lost luggage", "baggage claim"), posts_on("wifi")
    )
    settled = replace(topics, generated={0: "Lost Luggage"}, labels={2: "claims, baggage"})
    assert [settled.label(0), settled.label(2)] == ["Lost Luggage", "claims, baggage"]
    assert label_key(settled.label(1)) not in map(label_key, ["lost luggage", "baggage claim"])


def test_a_deleted_topic_lends_no_phrase():
    topics = topics_of(posts_on("gate agent"), posts_on("lost luggage"), posts_on("free wifi"))
    left = replace(topics, of_subcluster=np.array([0, -1, 1]), words=topics.words[::2])
    assert left.default_labels == ["gate agent", "free wifi"]


def test_a_theme_is_labelled_from_its_topics_and_follows_the_users_names():
    topics = topics_of(posts_on("gate agent"), posts_on("lost luggage"), posts_on("free wifi"))
    assert topics.group_labels([[0, 1], [2]]) == ["gate agent, lost luggage", "free wifi"]
    assert replace(topics, labels={1: "Bags"}).group_labels([[0, 1]]) == ["gate agent, Bags"]


def test_the_tables_have_a_summary_only_where_there_are_any():
    topics = topics_of(posts_on("gate agent"), posts_on("lost luggage"))
    assert "Summary" not in topics.info_table([0, 1])
    table = replace(topics, summaries={1: "Bags go astray."}).info_table([0, 1])
    assert table["Summary"].tolist() == ["", "Bags go astray."]


TOKENS = "bag bags #bag lost the of not up 7 $T US 地震 の , ... 's é @x x_y QT"
WORDS = st.sampled_from(TOKENS.split())
TEXTS = st.lists(WORDS | st.text(max_size=4), max_size=8).map(" ".join)


@settings(max_examples=15)
@given(st.lists(st.lists(TEXTS, min_size=1, max_size=4), min_size=1, max_size=5))
def test_any_texts_get_short_labels_that_differ(groups):
    topics = topics_of([*groups[0], "first topic"], *groups[1:])
    for labels in (topics.default_labels, topics.group_labels([range(len(groups))])):
        assert len(set(map(label_key, labels))) == len(labels)
        assert all(1 <= len(words_in(label)) <= 6 for label in labels)


def test_row_order_does_not_matter(synthetic_tweets):
    texts = Corpus(synthetic_tweets).texts.clean.to_list()[:300]
    groups = [texts[start : start + 50] for start in range(0, 300, 50)]
    shuffled = [random.Random(0).sample(group, len(group)) for group in groups]
    assert topics_of(*groups).default_labels == topics_of(*shuffled).default_labels


@pytest.mark.slow
def test_the_hash_seed_does_not_matter(fitted_model):
    topics = replace(fitted_model.fitted_.topics)
    code = "import pickle, sys; print(ascii(pickle.load(sys.stdin.buffer).default_labels))"
    process = subprocess.run(
        [sys.executable, "-c", code],
        input=pickle.dumps(topics),
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        check=True,
    )
    assert process.stdout.decode().strip() == ascii(topics.default_labels)


def test_the_labels_of_a_fit_keep_the_rules(fitted_model):
    assert_keeps_the_rules(fitted_model.get_topic_info().query("Topic >= 0")["Label"].tolist())


SAVED = sorted(Path(__file__).parents[1].glob("models/format_*/*/model.json"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_saved_models_of_every_format_get_labels(path):
    model = (PooledLDA if "lda" in path.parent.name.lower() else CommunityTopic).load(path.parent)
    # Saved labels stay through edits, which can leave a word in over a third of them.
    assert_keeps_the_rules(replace(model.fitted_.topics, generated={}).default_labels)


def test_topics_with_no_texts_to_read_are_numbered():
    topics = topics_of(posts_on("gate agent"), posts_on("lost luggage"))
    unread = replace(topics, of_subcluster=np.array([-1, -1]))
    assert unread.default_labels == ["(no words)", "(no words) 2"]
