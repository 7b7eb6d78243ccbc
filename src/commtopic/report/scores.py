"""A comparison of models as plain values: their scores, and the texts that their topics share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from commtopic.arrays import Ints
from commtopic.report.outline import colour
from commtopic.report.quoting import Post, quote_rows
from commtopic.text.corpus import Corpus

_MEANINGS = {
    "purity": ("Purity", "Posts that have their topic's commonest label."),
    "nmi": ("NMI", "Mutual information of topics and labels."),
    "classification": ("Classification", "F1 of labelling the test posts from their topics."),
    "retrieval": ("Retrieval", "Of a test post's 10 nearest, those with its label."),
    "coherence": ("Coherence", "How often a topic's words occur together."),
    "diversity": ("Diversity", "The share of the topics' words that are distinct."),
    "agreement_self": ("With itself", "Adjusted Rand index with its own other seeds."),
    "agreement_others": ("With the others", "Adjusted Rand index with the other models."),
    "seconds": ("Seconds", "From posts to topics. Less is better."),
}
_BASELINES = {
    "purity": ("majority_share", "the majority label's share"),
    "classification": ("author_guess", "by each author's usual label"),
}
_POSTS_IN_A_FLOW = 2
_GREY = "#8a93a0"


@dataclass(frozen=True)
class Baseline:
    value: float
    name: str


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str
    digits: int
    higher_is_better: bool
    values: list[float]
    spreads: list[float]
    """Standard deviations over the seeds; NaN where there is none."""
    baseline: Baseline | None


@dataclass(frozen=True)
class Model:
    name: str
    colour: str


@dataclass(frozen=True)
class RivalTopic:
    title: str
    texts: int
    colour: str
    verdict: str | None


@dataclass(frozen=True)
class Side:
    model: str
    topics: list[RivalTopic]


@dataclass(frozen=True)
class Flow:
    ends: tuple[int, int]
    """A position in each side's topics."""
    texts: int
    posts: list[Post]
    """Those with most copies."""


@dataclass(frozen=True)
class Rivalry:
    sides: list[Side]
    flows: list[Flow]
    """The largest first."""
    masked: bool


@dataclass(frozen=True)
class Scores:
    title: str
    setting: str
    seeds: int
    models: list[Model]
    metrics: list[Metric]
    notes: list[str]
    rivalry: Rivalry | None


def models_of(table: pd.DataFrame, names: list[str]) -> list[Model]:
    """The poolings of one kind of model share a colour."""
    kinds, _ = pd.factorize(table["model"])
    return [Model(name, colour(kind)) for name, kind in zip(names, kinds, strict=True)]


def metrics_of(table: pd.DataFrame, columns: list[str]) -> list[Metric]:
    def metric(column: str) -> Metric:
        source, name = _BASELINES.get(column, ("", ""))
        return Metric(
            *_MEANINGS[column],
            digits=1 if column == "seconds" else 3,
            higher_is_better=column != "seconds",
            values=table[column].tolist(),
            spreads=table.reindex(columns=[f"{column}_sd"]).iloc[:, 0].tolist(),
            baseline=Baseline(float(table[source].iloc[0]), name) if source else None,
        )

    return [metric(column) for column in columns]


def rivalry_of(
    corpus: Corpus, topics: dict[str, Ints], matches: pd.DataFrame, masked: bool
) -> Rivalry:
    """`topics` has each distinct text's topic in two models, and `matches` describes those."""
    texts = pd.DataFrame(dict(enumerate(topics.values())))
    shared = pd.crosstab(texts[0], texts[1])
    # The first model's by size, and each of the other's beside the one that it shares most with.
    shared = shared.iloc[np.lexsort((-shared.sum(axis=1), shared.index < 0))]
    partners = shared.to_numpy().argmax(axis=0)
    shared = shared.iloc[:, np.lexsort((-shared.sum(), partners, shared.columns < 0))]
    counts = shared.to_numpy()
    colours = [colour(i) if topic >= 0 else _GREY for i, topic in enumerate(shared.index)]

    def side(model: str, sizes: pd.Series, colours: list[str]) -> Side:
        own = matches[matches["model"] == model].drop_duplicates("topic").set_index("topic")
        described = [
            RivalTopic(own.at[topic, "words"], size, colour, own.at[topic, "verdict"])
            if topic >= 0
            else RivalTopic("no topic", size, _GREY, None)
            for (topic, size), colour in zip(sizes.items(), colours, strict=True)
        ]
        return Side(model, described)

    most_copied = texts.assign(row=corpus.texts.rows).iloc[
        np.argsort(-corpus.texts.copies, kind="stable")
    ]
    rows = most_copied.groupby([0, 1]).head(_POSTS_IN_A_FLOW).groupby([0, 1])["row"].agg(list)
    posts = quote_rows(corpus, rows.sum())
    flows = [
        Flow(
            (a, b), int(counts[a, b]), [posts[r] for r in rows[shared.index[a], shared.columns[b]]]
        )
        for a, b in np.argwhere(counts).tolist()
    ]
    first, second = topics
    sides = [
        side(first, shared.sum(axis=1), colours),
        side(second, shared.sum(), [colours[partner] for partner in counts.argmax(axis=0)]),
    ]
    return Rivalry(sides, sorted(flows, key=lambda flow: -flow.texts), masked)
