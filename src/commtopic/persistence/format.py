"""What a saved model holds of its settings and its fitted state, and what it may not."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from commtopic.cluster.assignment import Cutoffs
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.crowds import Cues
from commtopic.embedding.hub import is_default_model
from commtopic.embedding.regression import Estimator
from commtopic.errors import CommtopicError
from commtopic.execution.process import require_polars_threads
from commtopic.io.provenance import Inputs
from commtopic.persistence.migrations import completed, migrate
from commtopic.persistence.storage import (
    FORMAT,
    Deferred,
    Records,
    damaged,
    read_model,
    read_unchanged,
    saved_format,
    saved_kind,
    write_model,
)
from commtopic.pooling.communities import as_communities
from commtopic.pooling.schemes import PoolMeans
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts
from commtopic.topics.fitted import CommunityFit, Fit, LDAFit
from commtopic.topics.merging import Groups
from commtopic.topics.representatives import Representatives
from commtopic.topics.table import Topics
from commtopic.vectors import LowRankMatrix

Model = TypeVar("Model")

# These names, and the names of their fields, are part of the saved format.
_RECORDS = (
    CommunityFit,
    LDAFit,
    Topics,
    Representatives,
    Clustering,
    Subclusters,
    Cutoffs,
    Groups,
    KnownTexts,
    WordCounts,
    Cues,
    PoolMeans,
    LowRankMatrix,
    Estimator,
    Inputs,
)
# Objects would need pickle, and the device and the cluster belong to the machine.
_OBJECTS = ("umap_model", "hdbscan_model", "vectorizer_model", "representation_model")
_NOT_SAVED = (*_OBJECTS, "device", "ray_address")
SETTINGS_ON_LOADING = ("embedding_model", *_NOT_SAVED, "calculate_probabilities", "verbose")
MAX_REPRESENTATIVES = 20
_FIRST_WITH_RECORDS = 3


def save_model(folder: Path, kind: str, settings: dict[str, Any], fit: Fit) -> None:
    if type(fit) not in _RECORDS:
        raise CommtopicError(f"a {kind} cannot be saved in commtopic's format; pickle it")
    settings = _safe(settings)
    if settings["communities"] is not None:
        settings["communities"] = as_communities(settings["communities"])
    if not isinstance(settings["language"], str | None):
        settings["language"] = list(settings["language"])
    if isinstance(fit, CommunityFit):  # The entries themselves, not the path of their file.
        settings |= {"zeroshot_topic_list": fit.codebook or None, "seed_topic_list": None}
    best = partial(fit.topics.representatives.only_best, MAX_REPRESENTATIVES)
    of_subcluster = fit.topics.of_subcluster
    representatives = Representatives(cast(Any, Deferred(lambda: best(of_subcluster).table)))
    # Labels are made from the representatives, so they are settled before most of those go.
    generated = dict(enumerate(fit.topics.default_labels))
    fit = replace(
        fit, topics=replace(fit.topics, representatives=representatives, generated=generated)
    )
    write_model(folder, kind, {"settings": settings, "fitted": fit})


def load_model(folder: Path, model_class: type[Model]) -> Model:
    require_polars_threads()
    return read_unchanged(folder, lambda: _read(folder, model_class))


def _read(folder: Path, model_class: Any) -> Any:
    kind = saved_kind(folder)
    if kind not in (parent.__name__ for parent in model_class.__mro__):
        raise CommtopicError(f"{folder} holds a {kind}; open it with {kind}.load")
    version = saved_format(folder)
    records: Records = {record.__name__: record for record in _RECORDS}
    state = read_model(
        folder, records if version >= _FIRST_WITH_RECORDS else defaultdict(lambda: dict)
    )
    try:
        settings, fit = state["settings"], state["fitted"]
        if version < _FIRST_WITH_RECORDS:
            settings, fit = migrate(settings, fit)
        if version < FORMAT:
            fit = completed(fit)
        model = model_class(**_safe(settings))
        model.fitted_ = fit
    except (KeyError, TypeError) as error:
        raise damaged(folder, error) from error
    if not isinstance(model.fitted_, Fit):
        raise damaged(folder, "it has no fitted state")
    return model


def _safe(settings: dict[str, Any]) -> dict[str, Any]:
    """A model's name is a thing to download and run, so only ours may pass through a file."""
    return {
        name: value
        for name, value in settings.items()
        if name not in _NOT_SAVED and (name != "embedding_model" or is_default_model(value))
    }
