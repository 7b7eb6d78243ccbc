"""The ways to see a comparison: its report and its figures."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from commtopic.errors import CommtopicError
from commtopic.evaluation.runs import METRICS
from commtopic.persistence.documents import check_replaceable, write_document
from commtopic.report import figures
from commtopic.report.page import comparison_page
from commtopic.report.scores import (
    Metric,
    Model,
    Rivalry,
    Scores,
    metrics_of,
    models_of,
    rivalry_of,
)
from commtopic.text.corpus import Corpus

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from commtopic.evaluation.comparison import Comparison

_WITHOUT_LABELS = ("coherence", "diversity", "agreement_self", "agreement_others")


class Showing:
    """A part of `Comparison`. A figure's keywords go to Plotly's `update_layout`."""

    def report(self, path: str | PathLike[str], *, title: str = "Topic models compared") -> Path:
        """Write the report, one HTML file that opens offline. It replaces only an earlier one."""
        check_replaceable(path, "comparison report")
        comparison = cast("Comparison", self)
        models, metrics = _scores(comparison)
        scores = Scores(
            title=title,
            setting=setting_of(comparison),
            models=models,
            metrics=metrics,
            seeds=comparison.seeds,
            notes=notes_of(comparison.table()),
            rivalry=_rivalry(comparison) if comparison.rivals else None,
        )
        return write_document(path, "comparison report", comparison_page(scores))

    def visualize_scores(self, **layout: Any) -> "Figure":
        """The five metrics, with their spread over the seeds and their baselines."""
        return figures.score_bars(*_scores(cast("Comparison", self))).update_layout(**layout)

    def visualize_flows(self, **layout: Any) -> "Figure":
        """The distinct texts that flow between the topics of the `rivals`."""
        return figures.flow_diagram(_rivalry(cast("Comparison", self))).update_layout(**layout)


def setting_of(comparison: "Comparison") -> str:
    trial = comparison.trial
    parts = [f"{len(trial.posts):,} posts", f"{comparison.nr_topics} topics"]
    parts.append(f"mean of {comparison.seeds} seeds" if comparison.seeds > 1 else "one seed")
    if comparison.labelled:
        parts.append(f"{len(trial.test):,} test posts, split {trial.split}")
    if comparison.labelled or trial.masked:
        parts.append("masked" if trial.masked else "not masked")
    return f"{'; '.join(parts)}."


def notes_of(table: pd.DataFrame) -> list[str]:
    noted = table[table["note"] != ""]
    names = (noted["model"] + " " + noted["pooling"]).str.strip()
    return [f"{', '.join(who)}: {note}." for note, who in names.groupby(noted["note"], sort=False)]


def _scores(comparison: "Comparison") -> tuple[list[Model], list[Metric]]:
    table, judged = comparison.table(), METRICS if comparison.labelled else _WITHOUT_LABELS
    return models_of(table, list(comparison.models)), metrics_of(table, [*judged, "seconds"])


def _rivalry(comparison: "Comparison") -> Rivalry:
    if comparison.rivals is None:
        raise CommtopicError("flows run between an embedding model and an LDA; compare one of each")
    trial, corpus = comparison.trial, Corpus(comparison.trial.posts)
    by_text = np.argsort(corpus.texts.of_post[trial.distinct])
    topics = {name: comparison._runs_of(name, 1)[0].topics[by_text] for name in comparison.rivals}
    return rivalry_of(corpus, topics, comparison.topic_matches(), trial.masked)
