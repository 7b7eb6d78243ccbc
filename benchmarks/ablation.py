"""What each part of the method is worth, and whether the context ever overrules the subject.

    python benchmarks/ablation.py FOLDER

Each figure is from fits on all the rows of a corpus, at 10 topics. Variants that are already in
--results are kept, unless --redo is given.
"""

import argparse
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
import polars as pl
from commtopic.topics.layout import with_torch
from comparison import QUERY_WORDS
from harness import FOUR_CORPORA
from sklearn.metrics import adjusted_mutual_info_score
from stored import Results, add_storing_options, publish, read_corpus

from commtopic import CommunityTopic
from commtopic.evaluation.coherence import coherence
from commtopic.evaluation.metrics import nmi
from commtopic.evaluation.queries import mask_words
from commtopic.io.table import as_table
from commtopic.text.corpus import Corpus

TENNIS = ("tennis, same week", "tennis, own dates")
# The other two give the context no weight, so its settings cannot change them.
WITH_CONTEXT = ("twitterchive", "sciconf", "twitterchive, masked", "sciconf, masked", TENNIS[0])
EVERY = (*FOUR_CORPORA, *WITH_CONTEXT[2:], TENNIS[1])


@dataclass
class Variant:
    corpora: tuple
    constants: dict = field(default_factory=dict)
    seeds: int = 1
    pooling: str = "community"
    shuffled: bool = False
    sampled: float = 1


def torch_on_the_cpu(vectors, start, k, seed):
    return with_torch(vectors, start, k, "cpu", seed), None


SETTINGS = {
    "Default": Variant(EVERY, seeds=3),
    "No weeks": Variant(WITH_CONTEXT, {"surroundings.THIS_WEEK": 0}),
    "No second step": Variant(WITH_CONTEXT, {"surroundings.SECOND_STEP": 0}),
    "Context of length 1": Variant(WITH_CONTEXT, {"pooled.CONTEXT_LENGTH": 1}),
    "Context of length 2": Variant(WITH_CONTEXT, {"pooled.CONTEXT_LENGTH": 2}),
    "Full weight everywhere": Variant(("sports", "stocknet"), {"surroundings.EXPLAINED": (-2, -1)}),
}
VARIANTS = SETTINGS | {
    "Words never overrule the context": Variant(WITH_CONTEXT, {"context.CONFLICT": (98, 99)}),
    "Text alone": Variant(FOUR_CORPORA, seeds=3, pooling="unpooled"),
    "Authors shuffled": Variant(FOUR_CORPORA, seeds=3, shuffled=True),
    "A quarter as the sample": Variant(("twitterchive",), seeds=3, sampled=0.25),
    "The GPU's layout, on a CPU": Variant(
        FOUR_CORPORA[:3], {"layout.with_umap_learn": torch_on_the_cpu}
    ),
}


def with_tennis(folder, same_week):
    """twitterchive, 2,000 tennis tweets, and 200 more under the names of its busiest authors.

    With `same_week`, each of the 200 also takes the time of one of that author's posts.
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
    planted = tennis[:200].with_columns(busiest if same_week else busiest["author"])
    return pl.concat([posts, tennis[200:], planted], how="diagonal_relaxed")


def posts_of(folder, name):
    if name in TENNIS:
        return with_tennis(folder, same_week=name == TENNIS[0])
    name, _, masked = name.partition(", ")
    posts = read_corpus(folder, name)
    words = [*posts["label"].unique(), *QUERY_WORDS.get(name, [])]
    return mask_words(as_table(posts), words) if masked else posts


def measure(posts, variant):
    labels = posts["label"].rank("dense").to_numpy()
    corpus = Corpus(posts.with_columns(pl.col("author").shuffle(0)) if variant.shuffled else posts)
    settings = {"pooling": variant.pooling, "sample_size": int(variant.sampled * len(corpus.texts))}
    fits, coherences = [], []
    with ExitStack() as changes:
        for name, value in variant.constants.items():
            changes.enter_context(patch(f"commtopic.topics.{name}", value))
        for seed in range(variant.seeds):
            model = CommunityTopic(random_state=seed, **settings).fit(corpus)
            words = model.get_topic_info().query("Topic >= 0")["Representation"].tolist()
            coherences.append(coherence(words, corpus.texts.clean))
            fits.append(np.array(model.reduce_topics(nr_topics=10).topics_))
    agreements = [adjusted_mutual_info_score(*pair) for pair in combinations(fits, 2)]
    return {
        "nmi": mean(nmi(labels, topics) for topics in fits),
        "weight": model.context_weight_,
        "tennis": mean(tennis_found(posts, topics + 1) for topics in fits),
        "coherence": mean(coherences),
        "topics": len(words),
        "ami": mean(agreements) if agreements else None,
    }


def tennis_found(posts, groups):
    is_tennis = (posts["label"] == "tennis").to_numpy()
    share = np.bincount(groups, is_tennis) / np.maximum(np.bincount(groups), 1)
    return float((share[groups[-200:]] > 0.5).mean())


def held_out(results, corpus):
    """The setting with the best NMI on the other corpora, and what it scores on this one."""

    def total(setting, names):
        return sum(results.get((setting, n), results["Default", n])["nmi"] for n in names)

    own = [name for name in EVERY if name.startswith(corpus)]
    others = [name for name in EVERY if name not in (*own, *TENNIS)]
    best = max(SETTINGS, key=lambda setting: total(setting, others))
    scores = {"Its NMI": total(best, own), "The default's": total("Default", own)}
    return {"Held out": corpus, "Best on the others": best} | {
        heading: score / len(own) for heading, score in scores.items()
    }


def tables(results):
    def cell(variant, name):
        if not (row := results.get((variant, name))):
            return None
        return (
            f"{row['tennis']:.0%}" if name in TENNIS else f"{row['nmi']:.3f} ({row['weight']:.1f})"
        )

    def fine(variant):
        return " / ".join(f"{results[variant, n]['coherence']:.2f}" for n in FOUR_CORPORA[:2])

    ablation = [
        {"Variant": name, "Seeds": variant.seeds}
        | {corpus: cell(name, corpus) for corpus in EVERY}
        | {"Fine coherence": fine(name) if "sciconf" in variant.corpora else None}
        for name, variant in VARIANTS.items()
    ]
    default = [
        {"Corpus": name, "Default topics": row["topics"], "AMI between seeds": row["ami"]}
        for name in FOUR_CORPORA
        for row in [results["Default", name]]
    ]
    return {
        "ablation": ablation,
        "seeds": default,
        "held out": [held_out(results, corpus) for corpus in FOUR_CORPORA],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    add_storing_options(parser, "ablation")
    options = parser.parse_args()
    results = Results(options.results)
    for name, variant in VARIANTS.items():
        for corpus in variant.corpora:
            if options.redo or (name, corpus) not in results:
                results[name, corpus] = measure(posts_of(options.folder, corpus), variant)
    publish(tables(results), options.update_docs, page="quality.md")


if __name__ == "__main__":
    main()
