"""What steering gains: a codebook, coded posts, the intervals of accuracy, splits and updates.

    python benchmarks/steering.py FOLDER

FOLDER has the corpora that are labelled by subject. Rows that are already in --results are kept,
unless --redo is given.
"""

import argparse
from copy import copy
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from statistics import mean

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score, f1_score
from stored import Results, add_storing_options, publish, read_corpus

from commtopic import CommunityTopic
from commtopic.embedding.embedder import Embedder
from commtopic.embedding.hub import ENGLISH_MODEL, load_model

CORPORA = ("gopdebate", "airline", "policy2016", "banking77")
BERTOPIC_THRESHOLDS = (0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7)
NEW_STORIES = ("census", "big tech")
SCORES = {
    "bertopic": "BERTopic, zero-shot",
    "names": "The labels' names",
    "names_exact": "The same, with `estimate_embeddings=False`",
    "unseen": "The same, by `transform` on a fifth that was not fitted",
    "coded": "The names, and 200 coded posts",
}


def without_labels(posts):
    return posts.drop("label", "camp", strict=False)


def labels_of(model, topics=None):
    labels = model.get_topic_info().set_index("Topic")["Label"].to_dict()
    return np.array([labels.get(topic, "") for topic in topics or model.topics_])


def macro_f1(posts, predicted, left_out=()):
    scored = posts.select("label", predicted=predicted).with_row_index().drop_nulls()
    scored = scored.filter(~pl.col("index").is_in(list(left_out)))
    names = scored["label"].unique().to_list()
    return f1_score(scored["label"], scored["predicted"], labels=names, average="macro")


def bertopic_f1(posts, names):
    """At its best threshold. The other posts cannot score, so they are put in one cluster."""
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction
    from sklearn.cluster import KMeans

    docs, encoder = posts["text"].to_list(), load_model(ENGLISH_MODEL, None, is_default=True)
    embeddings = Embedder(ENGLISH_MODEL, None, None).of_strings(posts["text"])(np.arange(len(docs)))
    spelt = {name.replace("_", " "): name for name in names}
    scores = []
    for threshold in BERTOPIC_THRESHOLDS:
        model = BERTopic(
            embedding_model=encoder,
            zeroshot_topic_list=list(spelt),
            zeroshot_min_similarity=threshold,
            umap_model=BaseDimensionalityReduction(),
            hdbscan_model=KMeans(1, n_init=1),
        ).fit(docs, embeddings)
        labels = [spelt.get(model.topic_labels_[topic], "") for topic in model.topics_]
        scores.append(macro_f1(posts, np.array(labels)))
    return max(scores)


def true_codes(model, posts, seed):
    rows = model.get_coding_sample(200, random_state=seed)["Row"].to_list()
    return dict(zip(rows, posts["label"].gather(rows).fill_null("none"), strict=True))


def measure_codebook(posts, seed, n_draws=200):
    names = sorted(posts["label"].drop_nulls().unique())
    unfitted = CommunityTopic(zeroshot_topic_list=names, random_state=seed)
    model = copy(unfitted).fit(without_labels(posts))
    exact = copy(unfitted).set_params(estimate_embeddings=False).fit(without_labels(posts))
    is_test = np.random.default_rng(seed).random(len(posts)) < 0.2
    part, test = copy(unfitted).fit(without_labels(posts.filter(~is_test))), posts.filter(is_test)

    codes = true_codes(model, posts, seed)
    learnt = copy(model).learn(codes)
    copies = np.flatnonzero(posts["text"].is_in(posts["text"].gather(list(codes)).implode()))

    predicted, truth = labels_of(model), posts["label"].fill_null("none").to_numpy()
    predicted = np.where(np.isin(predicted, names), predicted, "none")
    has_text = model.fitted_.clustering.text_of_post >= 0
    accuracy = np.mean((predicted == truth)[has_text])
    draws = (model.get_coding_accuracy(true_codes(model, posts, n)).iloc[0] for n in range(n_draws))
    return {
        "names": macro_f1(posts, predicted),
        "names_exact": macro_f1(posts, labels_of(exact)),
        "unseen": macro_f1(test, labels_of(part, part.transform(without_labels(test))[0])),
        "coded": macro_f1(posts, labels_of(learnt), left_out=copies),
        "outside": np.mean(predicted[truth == "none"] == "none") if "none" in truth else None,
        "coverage": mean(float(d["Recall_low"] <= accuracy <= d["Recall_high"]) for d in draws),
    }


def measure_stories(posts, seed):
    """On `congress`: searching for each story, and splitting pairs of them after a merge."""
    model = CommunityTopic(random_state=seed).fit(without_labels(posts))
    table = posts.select("label", topic=np.array(model.topics_)).drop_nulls()
    story_of = dict(table.group_by("topic").agg(pl.col("label").mode().min()).rows())
    topic_of = dict(table.group_by("label").agg(pl.col("topic").mode().min()).rows())
    first = [story_of.get(model.find_topics(story)[0][0]) == story for story in topic_of]
    stories = sorted(story for story, topic in topic_of.items() if story_of[topic] == story)
    scores = []
    for pair in pairwise(stories):
        two = [topic_of[story] for story in pair]
        rows = np.flatnonzero(np.isin(model.topics_, two))
        edited = copy(model).merge_topics(two)
        edited.split_topic(edited.topics_[rows[0]])
        scores.append(adjusted_rand_score(*(np.array(m.topics_)[rows] for m in (model, edited))))
    return {"found_first": mean(map(float, first)), "least_rand": min(scores)}


def measure_update(posts, seed):
    """On `congress`: two stories held back from five days, and then a random fifth held back."""
    day = posts["created_at"].dt.date()
    is_fitted = (day < day.min() + timedelta(5)) & ~posts["label"].is_in(NEW_STORIES).fill_null(
        False
    )
    model = CommunityTopic(random_state=seed).fit(without_labels(posts.filter(is_fitted)))
    is_overlap = day == day.min() + timedelta(4)
    digest = model.update(without_labels(posts.filter(~is_fitted | is_overlap)))
    new = digest.query("Trend == 'new'")["Topic"].to_list()
    table = pl.concat([posts.filter(is_fitted), posts.filter(~is_fitted)]).select(
        "label", topic=np.array(model.topics_)
    )
    result = {}
    for story in NEW_STORIES:
        topics = table.filter(pl.col("label") == story)["topic"]
        result[story] = max((topics == topic).mean() for topic in new) if new else 0.0

    is_later = np.random.default_rng(seed).random(len(posts)) < 0.2
    model = CommunityTopic(random_state=seed).fit(without_labels(posts.filter(~is_later)))
    digest = model.update(without_labels(posts.filter(is_later)))
    return result | {"false_new": int((digest["Trend"] == "new").sum())}


def tables(results):
    def averaged(corpus, score):
        rows = [row for key, row in results.items() if key[0] == corpus and score in row]
        return None if rows[0][score] is None else mean(row[score] for row in rows)

    def row(name, score):
        return {"": name} | {corpus: averaged(corpus, score) for corpus in CORPORA}

    scores = [row(name, score) for score, name in SCORES.items()]
    congress = [row for key, row in results.items() if key[0] == "congress"]
    checks = {
        "Stories whose name finds their topic first": averaged("congress", "found_first"),
        "Least adjusted Rand index of a merged pair, split": min(r["least_rand"] for r in congress),
        **{
            f"Least share of {s} in its new topic": min(r[s] for r in congress) for s in NEW_STORIES
        },
        "New topics in all the random fifths": sum(r["false_new"] for r in congress),
    }
    return {
        "codebook": [r | {"Mean": mean(r[corpus] for corpus in CORPORA)} for r in scores],
        "checking": [
            row("Unlabelled posts that stay outside", "outside"),
            row("Intervals that hold the true accuracy", "coverage"),
        ],
        "edits": [{"On congress": name, "": value} for name, value in checks.items()],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="for each codebook; congress has 5")
    add_storing_options(parser, "steering")
    options = parser.parse_args()
    results = Results(options.results)
    for corpus in CORPORA:
        posts = read_corpus(options.folder, corpus)
        if (corpus, "bertopic") not in results:
            names = posts["label"].drop_nulls().unique().sort()
            results[corpus, "bertopic"] = {"bertopic": bertopic_f1(posts, names)}
        for seed in range(options.seeds):
            if options.redo or (corpus, seed) not in results:
                results[corpus, seed] = measure_codebook(posts, seed)
    posts = read_corpus(options.folder, "congress")
    for seed in range(5):
        if options.redo or ("congress", seed) not in results:
            results["congress", seed] = measure_stories(posts, seed) | measure_update(posts, seed)
    publish(tables(results), options.update_docs, page="steering.md")


if __name__ == "__main__":
    main()
