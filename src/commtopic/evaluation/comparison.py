"""Topic models side by side, on one split of the posts and with one number of topics."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, permutations
from math import nan
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from commtopic.errors import CommtopicError, require_choice, require_count
from commtopic.evaluation.adapters import adapt, meets_contract
from commtopic.evaluation.conclusion import conclude, family_of, glossary
from commtopic.evaluation.metrics import FittedTopics, author_guess, majority_share, match_topics
from commtopic.evaluation.runs import METRICS, Run, SharedWork, run_model
from commtopic.evaluation.trial import SPLITS, Labels, Mask, prepare_trial
from commtopic.execution.memory import bounded_memory
from commtopic.io.table import Tweets
from commtopic.models.community import CommunityTopic
from commtopic.models.lda import PooledLDA
from commtopic.models.settings import require_enough_texts
from commtopic.persistence.documents import check_replaceable, write_document
from commtopic.pooling.schemes import SCHEMES
from commtopic.progress import log, reporting
from commtopic.report import figures
from commtopic.report.pages import comparison_page
from commtopic.report.scores import (
    FlowDiagram,
    Metric,
    Model,
    Scores,
    flow_diagram_of,
    metrics_of,
    models_of,
)
from commtopic.text.corpus import Corpus

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Models = Sequence[Any] | Mapping[str, Any] | None

BERT_POOLINGS = ("unpooled", "community")
"""The poolings with which `CommunityTopic` is compared by default."""
_METRICS_WITHOUT_LABELS = ("coherence", "diversity", "agreement_self", "agreement_others")


@bounded_memory()
def compare(tweets: Tweets, labels: Labels = None, **options: Any) -> pd.DataFrame:
    """Fit several topic models on the same posts, and score them.

    >>> from commtopic.datasets import make_tweets
    >>> models = [PooledLDA(pooling="unpooled"), PooledLDA(pooling="community")]
    >>> compare(make_tweets(1000), labels="label", models=models)["pooling"].tolist()
    ['unpooled', 'community']

    Args:
        tweets: A file, a table or a list of posts.
        labels: The name of a column, or a label for each post.
        **options: The other arguments of `Comparison`, such as `models` and `nr_topics`.

    Returns:
        `Comparison.table()`, which has a row for each model.
    """
    return Comparison(tweets, labels, **options).table()


class Comparison:
    """Models on the same posts. Each is fitted when it is first needed, once for each seed.

    >>> from commtopic.datasets import make_tweets
    >>> models = {"alone": PooledLDA(pooling="unpooled"), "pooled": PooledLDA()}
    >>> Comparison(make_tweets(500), models=models).agreement().columns.tolist()
    ['alone', 'pooled']

    Args:
        tweets: A file, a table or a list of posts.
        labels: The name of a column, or a label for each post. With no labels and no queries,
            the models are judged by their words and by how far they agree.
        queries: The words or hashtags that were searched for, to serve as labels.
        mask: True removes the labels' words from the posts, and a list removes its words as
            well. By default queries are masked and other labels are not.
        models: A list of models, or a dict that names them. By default, `PooledLDA` with each
            pooling, and `CommunityTopic` with and without communities. Copies are fitted.
        nr_topics: The number of topics, which replaces each model's own.
        seeds: How many seeds to run, from 0 up. By default 1 with labels and 2 without.
        split: "time", "label" for by time within each label, or "auto".
        verbose: Show the log and progress bars on standard error.
    """

    def __init__(
        self,
        tweets: Tweets,
        labels: Labels = None,
        *,
        queries: Sequence[str] | None = None,
        mask: Mask = None,
        models: Models = None,
        nr_topics: int = 10,
        seeds: int | None = None,
        split: str = "auto",
        verbose: bool = False,
    ) -> None:
        require_count("nr_topics", nr_topics, least=2)
        require_choice("split", split, SPLITS)
        if seeds is not None:
            require_count("seeds", seeds)
        self.models = _by_name(_default_models() if models is None else models)
        for model in self.models.values():
            adapt(model).check_settings()
        self.nr_topics, self.verbose = nr_topics, verbose
        with reporting(verbose):
            self.trial = prepare_trial(tweets, labels, queries, mask, split)
            self._shared = SharedWork(self.trial)
            require_enough_texts(self._shared.train)
        self.seeds = seeds or (1 if self.labelled else 2)
        self._runs: dict[tuple[str, int], Run] = {}

    @property
    def labelled(self) -> bool:
        """Whether the posts have labels, from `labels` or from `queries`."""
        return self.trial.labels is not None

    @property
    def rivals(self) -> tuple[str, str] | None:
        """The names of the last embedding model and the last LDA; None unless there are both."""
        embedding = [name for name, model in self.models.items() if adapt(model).uses_embeddings]
        lda = [
            n for n, model in self.models.items() if meets_contract(model) and n not in embedding
        ]
        return (embedding[-1], lda[-1]) if embedding and lda else None

    @cached_property
    def baselines(self) -> dict[str, float]:
        """`majority_share` and `author_guess`, which need no topics. Empty without labels."""
        trial = self.trial
        if trial.labels is None:
            return {}
        train, test = np.split(trial.labels, [trial.n_train])
        return {
            "majority_share": majority_share(trial.labels),
            "author_guess": author_guess(trial.train["author"], train, trial.test["author"], test),
        }

    def table(self) -> pd.DataFrame:
        """A row for each model, with its mean scores over the seeds.

        Returns:
            `model` and `pooling`; then `purity`, `nmi`, `classification` and `retrieval`, or with
            no labels `agreement_self` and `agreement_others`; then `seconds`, `coherence`,
            `diversity` and the other columns of docs/compare.md.
        """
        table = pd.DataFrame(map(self.row, self.models))
        if not self.labelled:
            pairs = self.agreement().to_numpy()
            others = pd.DataFrame(pairs).mask(np.eye(len(pairs), dtype=bool)).mean(axis=1)
            table.insert(2, "agreement_self", pairs.diagonal())
            table.insert(3, "agreement_others", others)
        return table

    def row(self, name: str) -> dict[str, Any]:
        """One model's row of `table`, as a dict, without agreement. No other model is fitted.

        Args:
            name: A key of `models`.
        """
        runs = self._runs_of(name, self.seeds)
        scores = pd.DataFrame(run.scores for run in runs)
        spread = scores.filter([*METRICS, "seconds", "coherence"]).std().add_suffix("_sd")
        pooling = _pooling_of(self.models[name])
        return {
            "model": name.replace(f" ({pooling})", ""),
            "pooling": pooling,
            **scores.mean(),
            **(spread if self.seeds > 1 else {}),
            **self.baselines,
            "split": self.trial.split,
            "masked": self.trial.masked,
            "seeds": self.seeds,
            "device": runs[0].device,
            "note": "; ".join(runs[0].notes),
        }

    def agreement(self) -> pd.DataFrame:
        """Models × models: the adjusted Rand index of their topics, on distinct texts.

        The diagonal is each model against its own other seeds, and is NaN with one seed.
        """
        return self._agreement.copy()

    def topic_matches(self, first: str | None = None, second: str | None = None) -> pd.DataFrame:
        """Match the topics of two models. Each is fitted with a second seed if it has only one.

        Args:
            first: A key of `models`; by default the last embedding model.
            second: Another; by default the last LDA.

        Returns:
            A row for each topic of either model and each topic of the other that overlaps it:
            `model`, `topic`, `texts`, `words`, `tweet` and `verdict`; Cohen's kappa with the
            model's other seeds (`stability`) and with the other model (`likeness`); the share of
            its texts that are `shared`; `other_model`, `other_topic`, `other_words`, `other_tweet`.
        """
        default = self.rivals or (None, None)
        first, second = first or default[0], second or default[1]
        if first is None or second is None:
            raise CommtopicError(f"name the two models to match, from {', '.join(self.models)}")
        for name in (first, second):
            require_choice("a model to match", name, self.models)
        one, other = ((name, self._topics_of(name, max(self.seeds, 2))) for name in (first, second))
        return pd.DataFrame([*match_topics(*one, *other), *match_topics(*other, *one)])

    def conclusion(self) -> str:
        """A few sentences on which model leads, by how much, and how surely."""
        return conclude(self.table().assign(name=list(self.models), family=self._families))

    def report(self, path: str | PathLike[str], *, title: str = "Topic models compared") -> Path:
        """Write the report, one HTML file that opens offline, and return its path.

        Args:
            path: A new file, or an earlier comparison report. No other file is replaced.
            title: The page's heading.
        """
        check_replaceable(path, "comparison report")
        models, metrics = self._headline_scores()
        scores = Scores(
            title=title,
            setting=setting_of(self),
            conclusion=self.conclusion(),
            glossary=glossary(self.table().assign(family=self._families)),
            models=models,
            metrics=metrics,
            seeds=self.seeds,
            notes=notes_of(self.table()),
            rivalry=self._flows() if self.rivals else None,
        )
        return write_document(path, "comparison report", comparison_page(scores))

    def visualize_scores(self, **layout: Any) -> "Figure":
        """A Plotly bar chart of the five main scores, with their spread and their baselines.

        Args:
            **layout: Passed to the figure's `update_layout`, such as `title` or `width`.
        """
        return figures.score_bars(*self._headline_scores()).update_layout(**layout)

    def visualize_flows(self, **layout: Any) -> "Figure":
        """A Plotly Sankey diagram of the distinct texts that the topics of the `rivals` share.

        Args:
            **layout: Passed to the figure's `update_layout`, such as `title` or `width`.
        """
        return figures.flow_diagram(self._flows()).update_layout(**layout)

    def _headline_scores(self) -> tuple[list[Model], list[Metric]]:
        table, columns = self.table(), METRICS if self.labelled else _METRICS_WITHOUT_LABELS
        models = models_of(table, list(self.models), self._families)
        return models, metrics_of(table, [*columns, "seconds"])

    @property
    def _families(self) -> list[str]:
        return [family_of(model) for model in self.models.values()]

    def _flows(self) -> FlowDiagram:
        if self.rivals is None:
            raise CommtopicError(
                "flows run between an embedding model and an LDA; compare one of each"
            )
        corpus = Corpus(self.trial.posts)
        by_text = np.argsort(corpus.texts.of_post[self.trial.distinct])
        topics = {name: self._topics_of(name, 1)[0].of_text[by_text] for name in self.rivals}
        return flow_diagram_of(corpus, topics, self.topic_matches(), self.trial.masked)

    @cached_property
    def _agreement(self) -> pd.DataFrame:
        fits = {name: self._topics_of(name, self.seeds) for name in self.models}
        table = pd.DataFrame(nan, index=list(fits), columns=list(fits))
        # Seeds differ between models too, or a shared seed could pass for agreement.
        seed_pairs = list(permutations(range(self.seeds), 2))
        for one, other in combinations_with_replacement(fits, 2):
            pairs = seed_pairs or ([] if one == other else [(0, 0)])
            scores = [
                adjusted_rand_score(fits[one][a].of_text, fits[other][b].of_text) for a, b in pairs
            ]
            table.loc[one, other] = table.loc[other, one] = np.mean(scores) if scores else nan
        return table

    def _topics_of(self, name: str, n_seeds: int) -> list[FittedTopics]:
        return [run.topics for run in self._runs_of(name, n_seeds)]

    def _runs_of(self, name: str, n_seeds: int) -> list[Run]:
        model = self.models[name]
        for seed in range(n_seeds):
            if (name, seed) not in self._runs:
                with reporting(self.verbose):
                    log.info(f"Fitting {name}, seed {seed}")
                    run = run_model(model, self.trial, self._shared, self.nr_topics, seed)
                self._runs[name, seed] = run
        return [self._runs[name, seed] for seed in range(n_seeds)]


def setting_of(comparison: Comparison) -> str:
    """A sentence that gives the posts, the topics, the seeds, the split and the mask."""
    trial = comparison.trial
    parts = [f"{len(trial.posts):,} posts", f"{comparison.nr_topics} topics"]
    parts.append(f"mean of {comparison.seeds} seeds" if comparison.seeds > 1 else "one seed")
    if comparison.labelled:
        parts.append(f"{len(trial.test):,} test posts, split {trial.split}")
    if comparison.labelled or trial.masked:
        parts.append("masked" if trial.masked else "not masked")
    return f"{'; '.join(parts)}."


def notes_of(table: pd.DataFrame) -> list[str]:
    """A sentence for each distinct note of a comparison's table, naming the models that have it."""
    noted = table[table["note"] != ""]
    names = (noted["model"] + " " + noted["pooling"]).str.strip()
    return [f"{', '.join(who)}: {note}." for note, who in names.groupby(noted["note"], sort=False)]


def _default_models() -> list[Any]:
    embedding = [CommunityTopic(pooling=scheme) for scheme in BERT_POOLINGS]
    return [*(PooledLDA(pooling=scheme) for scheme in SCHEMES), *embedding]


def _by_name(models: Models) -> dict[str, Any]:
    """Name a list's models by class and pooling, as in "PooledLDA (hashtag)"; number repeats."""
    if not isinstance(models, Mapping | list | tuple) or not models:
        raise CommtopicError(f"models is {models!r}; pass a list or a dict of one or more models")
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    named: dict[str, Any] = {}
    for model in models:
        pooling = _pooling_of(model)
        name = stem = type(model).__name__ + (f" ({pooling})" if pooling else "")
        if name in named:
            name = f"{stem} {sum(other.startswith(stem) for other in named) + 1}"
        named[name] = model
    return named


def _pooling_of(model: Any) -> str:
    return str(adapt(model).get_params(deep=False).get("pooling", ""))
