"""What the default settings give on every corpus, and checks that context keeps to its place.

    python benchmarks/defaults.py SUBJECTS_FOLDER EVENTS_FOLDER

Each figure is from fits on all rows. Rows that are already in --results are kept, unless --redo is
given.
"""

import argparse
import string
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
import polars as pl
from harness import FOUR_CORPORA, SUBJECT_CORPORA
from sklearn.metrics import adjusted_mutual_info_score
from stored import Results, add_storing_options, labelled_nmi, publish, read_corpus

from commtopic import CommunityTopic
from commtopic.text.corpus import Corpus

SEEDS = range(3)


def fits(posts, seeds=SEEDS, **settings):
    corpus = Corpus(posts)  # It keeps the standard columns alone, and so no label.
    return corpus, [CommunityTopic(random_state=s, **settings).fit(corpus) for s in seeds]


def between_seeds(models):
    return mean(
        adjusted_mutual_info_score(a.topics_, b.topics_) for a, b in combinations(models, 2)
    )


def defaults(posts, n_topics):
    corpus, models = fits(posts)

    def largest():
        of_texts = (np.array(model.topics_)[corpus.texts.rows] for model in models)
        return max(np.bincount(topics + 1)[1:].max() for topics in of_texts) / len(corpus.texts)

    row = {
        "Topics": round(mean(max(model.topics_) + 1 for model in models)),
        "Largest": largest(),
        "In no topic": mean(model.topics_.count(-1) / len(posts) for model in models),
        "Context": mean(model.context_weight_ for model in models),
        "Seeds agree": between_seeds(models),
    }
    for model in models:
        model.merge_similar_topics(0.2)
    row["Topics at 0.2"] = round(mean(max(model.topics_) + 1 for model in models))
    row["Largest at 0.2"] = largest()
    reduced = [model.merge_similar_topics(0.5).reduce_topics(n_topics) for model in models]
    return row | {"Seeds agree, reduced": between_seeds(reduced)}


def camps(congress, others=None, **settings):
    """NMI, overlap and gap on the rows of congress, at the default number of topics."""
    posts = congress if others is None else pl.concat([congress, others], how="diagonal_relaxed")
    rows = []
    for model in fits(posts, **settings)[1]:
        table = congress.to_pandas().assign(topic=model.topics_[: len(congress)])
        stories = [story for _, story in table.groupby("label")]
        shared = [s for s in stories if min((s["camp"] == camp).sum() for camp in "DR") >= 25]
        rows.append(
            {
                "NMI": labelled_nmi(congress, table["topic"]),
                "Overlap": mean(camp_shares(story).min(axis=1).sum() for story in shared),
                "Gap": camp_shares(table).diff(axis=1).abs().sum().sum() / 2,
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def camp_shares(posts):
    return pd.crosstab(posts["topic"], posts["camp"], normalize="columns")


def with_tennis(folder):
    """twitterchive, 2,000 tennis tweets, and 200 more under the names of its busiest authors.

    Each of the 200 also takes the time of one of that author's posts.
    """
    posts = read_corpus(folder, "twitterchive")
    tennis = (
        read_corpus(folder, "sports")
        .filter(pl.col("label") == "tennis", pl.col("retweet_of_author").is_null())
        .unique("text", maintain_order=True)
        .sample(2200, seed=0)
    )
    busiest = (
        posts.sample(fraction=1, shuffle=True, seed=0)
        .group_by("author")
        .agg(pl.len(), pl.col("created_at").first())
        .sort("len", "author", descending=True)[:200]
        .drop("len")
    )
    planted = tennis[:200].with_columns(busiest)
    return pl.concat([posts, tennis[200:], planted], how="diagonal_relaxed")


def tennis_kept(folder):
    posts, shares = with_tennis(folder), []
    is_tennis = (posts["label"] == "tennis").to_numpy()
    for model in fits(posts, nr_topics=10)[1]:
        topics = np.array(model.topics_) + 1
        tennis = np.bincount(topics, is_tennis) > np.bincount(topics) / 2
        shares.append(tennis[topics[-200:]].mean())
    return {"value": mean(shares)}


def weight_when_shuffled(posts):
    """The dates go too: the week alone tells one conference from another."""
    columns = "author", "retweet_of_author", "created_at"
    shuffled = posts.with_columns(pl.col(name).shuffle(seed) for seed, name in enumerate(columns))
    return {"value": mean(model.context_weight_ for model in fits(shuffled)[1])}


def in_no_topic(fitted, new):
    return {"value": mean(m.transform(new)[0].count(-1) / len(new) for m in fits(fitted)[1])}


def random_letters(n_posts):
    rng, letters = np.random.default_rng(0), list(string.ascii_lowercase)
    lengths = (rng.integers(2, 10, size=rng.integers(1, 14)) for _ in range(n_posts))
    return [" ".join("".join(rng.choice(letters, n)) for n in words) for words in lengths]


def jobs(subjects, events):
    """By table and row, what measures it."""
    posts = {name: read_corpus(subjects, name) for name in SUBJECT_CORPORA}
    n_topics = {name: table["label"].drop_nulls().n_unique() for name, table in posts.items()}
    posts |= {name: read_corpus(events, name) for name in FOUR_CORPORA}
    congress, sciconf = posts["congress"], posts["sciconf"]
    checks = {
        "Tennis posts by geneticists that stay with tennis": partial(tennis_kept, events),
        "Context used in `sciconf` with accounts and dates shuffled": partial(
            weight_when_shuffled, sciconf
        ),
        "`airline` in no topic of `sciconf`": partial(in_no_topic, sciconf, posts["airline"]),
        "Random letters in no topic of `sciconf`": partial(
            in_no_topic, sciconf, random_letters(500)
        ),
    }
    return {
        ("camps", "Default"): partial(camps, congress),
        ("camps", "Text alone"): partial(camps, congress, pooling="unpooled"),
        ("camps", "In one collection with `sciconf`"): partial(camps, congress, sciconf),
        **{("checks", name): job for name, job in checks.items()},
        **{("defaults", n): partial(defaults, p, n_topics.get(n, 10)) for n, p in posts.items()},
    }


def tables(results):
    def rows(table, heading):
        return [{heading: name} | row for (of, name), row in results.items() if of == table]

    shares = ("Largest", "In no topic", "Largest at 0.2")
    return {
        "camps": rows("camps", "Fit"),
        "checks": [{"Check": r["Check"], "Result": r["value"]} for r in rows("checks", "Check")],
        "defaults": [r | {s: f"{r[s]:.1%}" for s in shares} for r in rows("defaults", "Corpus")],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", type=Path)
    parser.add_argument("events", type=Path)
    add_storing_options(parser, "defaults")
    options = parser.parse_args()
    results = Results(options.results)
    for key, job in jobs(options.subjects, options.events).items():
        if options.redo or key not in results:
            results[key] = job()
    publish(tables(results), options.update_docs, page="quality.md")


if __name__ == "__main__":
    main()
