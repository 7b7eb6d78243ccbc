"""The data of the comparison report: the models' scores, and the texts their topics share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from commtopic.arrays import Ints
from commtopic.report.outline import colour
from commtopic.report.quotes import Post, quote_rows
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
MAX_FLOW_POSTS = 2
_GREY = "#8a93a0"


@dataclass(frozen=True)
class Baseline:
    """What a metric scores with no topics at all."""

    value: float
    name: str


@dataclass(frozen=True)
class Metric:
    """One metric, with a value for each model."""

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
    family: str
    """Such as "embedding model" or "LDA model"."""
    colour: str


@dataclass(frozen=True)
class FlowTopic:
    title: str
    texts: int
    colour: str
    verdict: str | None


@dataclass(frozen=True)
class Side:
    """One model's half of the flow diagram."""

    model: str
    topics: list[FlowTopic]


@dataclass(frozen=True)
class Flow:
    """The distinct texts that a topic of one model shares with a topic of the other."""

    ends: tuple[int, int]
    """An index into each side's topics."""
    texts: int
    posts: list[Post]
    """The most copied of those texts."""


@dataclass(frozen=True)
class FlowDiagram:
    """The flow diagram between two models' topics."""

    sides: list[Side]
    flows: list[Flow]
    """The largest first."""
    masked: bool


@dataclass(frozen=True)
class Scores:
    """Everything that the comparison report shows. The page embeds it as JSON."""

    title: str
    setting: str
    conclusion: str
    glossary: list[tuple[str, str]]
    seeds: int
    models: list[Model]
    metrics: list[Metric]
    notes: list[str]
    rivalry: FlowDiagram | None


def models_of(table: pd.DataFrame, names: list[str], families: list[str]) -> list[Model]:
    """The models in a comparison's table. Those that differ only in pooling share a colour."""
    kinds, _ = pd.factorize(table["model"])
    return list(map(Model, names, families, map(colour, kinds)))


def metrics_of(table: pd.DataFrame, columns: list[str]) -> list[Metric]:
    """These columns of a comparison's table, with their spreads and baselines."""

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


def flow_diagram_of(
    corpus: Corpus, topics: dict[str, Ints], matches: pd.DataFrame, masked: bool
) -> FlowDiagram:
    """`topics` has each distinct text's topic in two models; `matches` is `topic_matches()`."""
    texts = pd.DataFrame(dict(enumerate(topics.values())))
    shared = pd.crosstab(texts[0], texts[1])
    # Sort the first model's topics by size, and put each of the second's beside its best match.
    shared = shared.iloc[np.lexsort((-shared.sum(axis=1), shared.index < 0))]
    partners = shared.to_numpy().argmax(axis=0)
    shared = shared.iloc[:, np.lexsort((-shared.sum(), partners, shared.columns < 0))]
    counts = shared.to_numpy()
    colours = [colour(i) if topic >= 0 else _GREY for i, topic in enumerate(shared.index)]

    def side(model: str, sizes: pd.Series, colours: list[str]) -> Side:
        rows = matches[matches["model"] == model].drop_duplicates("topic").set_index("topic")
        described = [
            FlowTopic(rows.at[topic, "words"], size, colour, rows.at[topic, "verdict"])
            if topic >= 0
            else FlowTopic("no topic", size, _GREY, None)
            for (topic, size), colour in zip(sizes.items(), colours, strict=True)
        ]
        return Side(model, described)

    most_copied = texts.assign(row=corpus.texts.rows).iloc[
        np.argsort(-corpus.texts.copies, kind="stable")
    ]
    rows = most_copied.groupby([0, 1]).head(MAX_FLOW_POSTS).groupby([0, 1])["row"].agg(list)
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
    return FlowDiagram(sides, sorted(flows, key=lambda flow: -flow.texts), masked)
