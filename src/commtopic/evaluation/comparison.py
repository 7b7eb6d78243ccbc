"""LDA or BERT, and which pooling? Models side by side, on one split and one number of topics."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations, product
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from commtopic.errors import CommtopicError, require_choice, require_count
from commtopic.evaluation import warm_up
from commtopic.evaluation.contenders import (
    Models,
    check_model,
    contender_for,
    default_models,
    is_embedding_model,
    is_lda,
)
from commtopic.evaluation.matching import match_topics
from commtopic.evaluation.metrics import author_guess, majority_share
from commtopic.evaluation.runs import METRICS, Run, run_model
from commtopic.evaluation.sharing import SharedWork
from commtopic.evaluation.showing import Showing
from commtopic.evaluation.split import SPLITS
from commtopic.evaluation.trial import Labels, Mask, prepare_trial
from commtopic.io.table import Tweets
from commtopic.models.settings import require_enough_texts
from commtopic.progress import log, reporting


def compare(tweets: Tweets, labels: Labels = None, **options: Any) -> pd.DataFrame:
    """A table of scores with a row for each model. The options are those of `Comparison`.

    >>> from commtopic import PooledLDA
    >>> from commtopic.datasets import make_tweets
    >>> models = [PooledLDA(pooling="unpooled"), PooledLDA(pooling="community")]
    >>> compare(make_tweets(1000), labels="label", models=models)["pooling"].tolist()
    ['unpooled', 'community']
    """
    return Comparison(tweets, labels, **options).table()


class Comparison(Showing):
    """Models on the same posts. Each is fitted when it is first needed, once for each seed.

    Args:
        tweets: A file, a table or a list of posts.
        labels: The name of a column, or a label for each post. With no labels and no queries,
            the models are judged by their words and by how far they agree.
        queries: The words or hashtags that were searched for, to serve as labels.
        mask: True removes the labels' own words from the posts, and a list removes those and
            more. By default queries are masked and other labels are not.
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
        self.models = _named(default_models() if models is None else models)
        self.nr_topics, self.verbose = nr_topics, verbose
        with reporting(verbose):
            self.trial = prepare_trial(tweets, labels, queries, mask, split)
            self._shared = SharedWork(self.trial)
            require_enough_texts(self._shared.train)
        self.seeds = seeds or (1 if self.labelled else 2)
        self._runs: dict[tuple[str, int], Run] = {}

    @property
    def labelled(self) -> bool:
        return self.trial.labels is not None

    def table(self) -> pd.DataFrame:
        """A row for each model, with its mean figures over the seeds; see docs/compare.md."""
        table = pd.DataFrame(map(self.row, self.models))
        if not self.labelled:
            pairs = self.agreement().to_numpy()
            others = pd.DataFrame(pairs).mask(np.eye(len(pairs), dtype=bool)).mean(axis=1)
            table.insert(2, "agreement_self", pairs.diagonal())
            table.insert(3, "agreement_others", others)
        return table

    def row(self, name: str) -> dict[str, Any]:
        """The figures of one of `models`."""
        runs = self._runs_of(name, self.seeds)
        figures = pd.DataFrame(run.figures for run in runs)
        spread = figures.filter([*METRICS, "seconds", "coherence"]).std().add_suffix("_sd")
        pooling = _pooling_of(self.models[name])
        return {
            "model": name.replace(f" ({pooling})", ""),
            "pooling": pooling,
            **figures.mean(),
            **(spread if self.seeds > 1 else {}),
            **self.baselines,
            "split": self.trial.split,
            "masked": self.trial.masked,
            "seeds": self.seeds,
            "device": runs[0].device,
            "note": "; ".join(runs[0].notes),
        }

    @cached_property
    def baselines(self) -> dict[str, float]:
        """What can be scored with no topics at all."""
        trial = self.trial
        if trial.labels is None:
            return {}
        trained, tested = np.split(trial.labels, [trial.n_train])
        return {
            "majority_share": majority_share(trial.labels),
            "author_guess": author_guess(
                trial.train["author"], trained, trial.test["author"], tested
            ),
        }

    def agreement(self) -> pd.DataFrame:
        """Models × models: the adjusted Rand index of their topics, on distinct texts.

        The diagonal is each model against its own other seeds, and is empty with one seed.
        """
        return self._agreement.copy()

    def topic_matches(self, first: str | None = None, second: str | None = None) -> pd.DataFrame:
        """Each topic of two of `models`, the other's topics that share its texts, and a verdict.

        By default the two are the last embedding model and the last LDA. Each gets a second seed
        if it has none.
        """
        default = self.rivals or (None, None)
        first, second = first or default[0], second or default[1]
        if first is None or second is None:
            raise CommtopicError(f"name the two models to match, from {', '.join(self.models)}")
        for name in (first, second):
            require_choice("a model to match", name, self.models)
        one, other = ((name, self._runs_of(name, max(self.seeds, 2))) for name in (first, second))
        return pd.DataFrame([*match_topics(*one, *other), *match_topics(*other, *one)])

    @property
    def rivals(self) -> tuple[str, str] | None:
        """The last embedding model and the last LDA, where there are both."""
        bert, lda = (
            [name for name, model in self.models.items() if is_kind(model)]
            for is_kind in (is_embedding_model, is_lda)
        )
        return (bert[-1], lda[-1]) if bert and lda else None

    @cached_property
    def _agreement(self) -> pd.DataFrame:
        names = list(self.models)
        table = pd.DataFrame(nan, index=names, columns=names)
        runs = {name: self._runs_of(name, self.seeds) for name in names}
        for one, other in [*combinations(names, 2), *zip(names, names, strict=True)]:
            # Different seeds also between models, or a shared seed would pass for agreement.
            pairs = [(a, b) for a, b in product(range(self.seeds), repeat=2) if a != b]
            scores = [
                adjusted_rand_score(runs[one][a].topics, runs[other][b].topics)
                for a, b in pairs or ([] if one == other else [(0, 0)])
            ]
            table.loc[one, other] = table.loc[other, one] = np.mean(scores) if scores else nan
        return table

    def _runs_of(self, name: str, n_seeds: int) -> list[Run]:
        model = self.models[name]
        for seed in range(n_seeds):
            if (name, seed) not in self._runs:
                with reporting(self.verbose):
                    log.info(f"Fitting {name}, seed {seed}")
                    warm_up.lda()  # This also loads what counts words, for every model.
                    contender = contender_for(model)(model, self._shared, self.nr_topics, seed)
                    self._runs[name, seed] = run_model(contender, self.trial, seed)
        return [self._runs[name, seed] for seed in range(n_seeds)]


def _named(models: Models) -> dict[str, Any]:
    """The models by name, such as "PooledLDA (hashtag)". Each is checked before any is run."""
    if not isinstance(models, Mapping | list | tuple) or not models:
        raise CommtopicError(f"models is {models!r}; pass a list or a dict of one or more models")
    named = dict(models) if isinstance(models, Mapping) else {}
    for model in [] if named else models:
        pooling = _pooling_of(model)
        name = first = type(model).__name__ + (f" ({pooling})" if pooling else "")
        while name in named:
            name = f"{first} {sum(other.startswith(first) for other in named) + 1}"
        named[name] = model
    for model in named.values():
        check_model(model)
    return {str(name): model for name, model in named.items()}


def _pooling_of(model: Any) -> str:
    return str(getattr(model, "pooling", ""))
