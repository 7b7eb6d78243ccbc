"""What each part of the context is worth, and whether it ever overrules the subject.

    python benchmarks/ablation.py FOLDER

Each figure is from one fit on all the rows of a corpus, at 10 topics.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import FOUR_CORPORA
from stored import publish, read_corpus

from commtopic import CommunityTopic
from commtopic.evaluation.metrics import nmi
from commtopic.posts.corpus import Corpus

CONSTANTS = {
    "Default": None,
    "Full weight everywhere": ("surroundings.EXPLAINED", (-2, -1)),
    "Words never overrule the context": ("context.CONFLICT", (98, 99)),
}


def with_tennis(folder):
    """twitterchive, 2,000 tennis tweets, and 200 more under the names of its busiest authors."""
    posts = read_corpus(folder, "twitterchive")
    tennis = (
        read_corpus(folder, "sports")
        .filter(pl.col("label") == "tennis", pl.col("retweet_of_author").is_null())
        .unique("text", maintain_order=True)
        .sample(2200, seed=0)
    )
    busiest = posts["author"].value_counts().sort("count", "author", descending=True)["author"]
    parts = [posts, tennis[200:], tennis[:200].with_columns(author=busiest[:200])]
    return pl.concat(parts, how="diagonal_relaxed")


def fit(posts, **settings):
    model = CommunityTopic(nr_topics=10, **settings).fit(Corpus(posts))
    return np.array(model.topics_), model.context_weight_


def scored(posts, **settings):
    topics, weight = fit(posts, **settings)
    return f"{nmi(posts['label'].rank('dense').to_numpy(), topics):.3f} ({weight:.1f})"


def tennis_found(posts):
    topics = fit(posts)[0] + 1
    is_tennis = (posts["label"] == "tennis").to_numpy()
    share = np.bincount(topics, is_tennis) / np.maximum(np.bincount(topics), 1)
    return f"{(share[topics[-200:]] > 0.5).mean():.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--update-docs", action="store_true")
    options = parser.parse_args()
    corpora = {name: read_corpus(options.folder, name) for name in FOUR_CORPORA}
    planted = with_tennis(options.folder)

    rows = []
    for variant, change in CONSTANTS.items():
        with patch(f"commtopic.topics.{change[0]}", change[1]) if change else nullcontext():
            scores = {name: scored(posts) for name, posts in corpora.items()}
            rows.append({"Variant": variant} | scores | {"Tennis": tennis_found(planted)})
    shuffled = pl.col("author").shuffle(seed=0)
    rows += [
        {"Variant": "Text alone"} | {n: scored(p, pooling="unpooled") for n, p in corpora.items()},
        {"Variant": "Default, authors shuffled"}
        | {name: scored(posts.with_columns(shuffled)) for name, posts in corpora.items()},
    ]
    publish({"ablation": rows}, options.update_docs, page="quality.md")


if __name__ == "__main__":
    main()
