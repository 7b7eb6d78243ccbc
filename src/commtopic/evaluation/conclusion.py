"""A comparison in words: which model leads, and what the models' names mean."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from commtopic.evaluation.adapters import adapt
from commtopic.models.lda import PooledLDA

EMBEDDING, LDA, OTHER = "embedding model", "LDA model", "other model"
MIN_LEAD = 0.01
"""A smaller lead is a tie, however little the seeds vary."""

_FAMILIES = {
    EMBEDDING: "Clusters the posts by their meaning, as a BERT encoder reads it.",
    LDA: "Latent Dirichlet allocation, which finds the words that occur in the same documents.",
}
_POOLINGS = {
    "unpooled": "Each post is taken alone, with no context.",
    "author": "The posts of one account are taken together.",
    "hashtag": "The posts with one hashtag are taken together.",
    "conversation": "The posts of one thread of replies are taken together.",
    "network": "The posts of accounts that answer or mention each other are taken together.",
    "community": "The posts of accounts that retweet each other are taken together.",
}
_WITH_LABELS = {"nmi": ("matching the labels", "NMI"), "classification": ("predicting them", "F1")}
_WITHOUT_LABELS = {
    "coherence": ("the coherence of its words", "NPMI"),
    "agreement_self": ("finding the same topics again", "adjusted Rand index"),
}


def family_of(model: Any) -> str:
    if adapt(model).uses_embeddings:
        return EMBEDDING
    return LDA if isinstance(model, PooledLDA) else OTHER


def glossary(table: pd.DataFrame) -> list[tuple[str, str]]:
    """The meaning of each `family` and `pooling` in a comparison's table."""
    used = {*table["family"], *table["pooling"]}
    return [(term, meaning) for term, meaning in (_FAMILIES | _POOLINGS).items() if term in used]


def conclude(table: pd.DataFrame) -> str:
    """`table` is a comparison's, with each model's `name` and `family`."""
    if len(table) < 2:
        return "There is only one model, so there is nothing to choose between."
    labelled = "nmi" in table
    sentences = [] if labelled else ["With no labels, nothing shows which topics are right."]
    for column, (task, unit) in (_WITH_LABELS if labelled else _WITHOUT_LABELS).items():
        sentences += _leader(table.dropna(subset=column), column, task, unit)
    quickest, slowest = (table.loc[row] for row in table["seconds"].agg(["idxmin", "idxmax"]))
    sentences.append(
        f"{quickest['name']} was quickest, at {quickest['seconds']:,.1f} s against "
        f"{slowest['seconds']:,.1f} s for the slowest."
    )
    if table["seeds"].iloc[0] == 1:
        sentences.append("This is one seed, so a small lead may be chance.")
    return " ".join(sentences)


def _leader(table: pd.DataFrame, column: str, task: str, unit: str) -> Iterator[str]:
    """The best model, against the best of another family, or else against the next best."""
    if len(table) < 2:
        return
    best, *others = table.sort_values(column, ascending=False, kind="stable").to_dict("records")
    rival = next((row for row in others if row["family"] != best["family"]), others[0])
    spread = sum(row.get(f"{column}_sd", 0) for row in (best, rival))
    first, second = (f"the {row['family']} {row['name']}" for row in (best, rival))
    scores = f"{unit} {best[column]:.3f} against {rival[column]:.3f}"
    if best[column] - rival[column] < max(spread, MIN_LEAD):
        yield f"In {task}, {first} and {second} are too close to call ({scores})."
    else:
        yield f"In {task}, {first} scores highest, and is ahead of {second} ({scores})."
