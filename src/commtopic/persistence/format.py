"""What a saved model holds of its settings and its fitted state, and what it may not."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from commtopic.cluster.assignment import Cutoffs
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.crowds import Cues
from commtopic.embedding.encoders import is_our_model
from commtopic.errors import CommtopicError
from commtopic.execution.fork import require_polars_threads
from commtopic.persistence.migrations import migrate
from commtopic.persistence.storage import (
    FORMAT,
    Records,
    damaged,
    read_model,
    saved_format,
    saved_kind,
    write_model,
)
from commtopic.pooling.communities import as_communities
from commtopic.pooling.schemes import PoolMeans
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts
from commtopic.topics.merging import Groups
from commtopic.topics.representatives import Quotes
from commtopic.topics.table import Topics
from commtopic.vectors import LowRankMatrix

# These names, and the names of their fields, are part of the saved format.
_RECORDS = (
    Topics,
    Quotes,
    Clustering,
    Subclusters,
    Cutoffs,
    Groups,
    KnownTexts,
    WordCounts,
    Cues,
    PoolMeans,
    LowRankMatrix,
)
# Objects would need pickle, and the device and the cluster belong to the machine.
_NOT_SAVED = ("umap_model", "hdbscan_model", "vectorizer_model", "device", "ray_address")
SETTINGS_ON_LOADING = ("embedding_model", *_NOT_SAVED, "calculate_probabilities", "verbose")
QUOTES_KEPT = 20


def save(folder: Path, kind: str, settings: dict[str, Any], fitted: dict[str, Any]) -> None:
    settings = _safe(settings)
    if settings["communities"] is not None:
        settings["communities"] = as_communities(settings["communities"])
    if not isinstance(settings["language"], str | None):
        settings["language"] = list(settings["language"])
    topics = fitted["_topics"]
    quotes = topics.quotes.only_best(QUOTES_KEPT, topics.of_subcluster)
    fitted = fitted | {"_topics": replace(topics, quotes=quotes)}
    write_model(folder, kind, {"settings": settings, "fitted": fitted})


def load(folder: Path, model_class: Any, attributes: tuple[str, ...]) -> tuple[Any, dict[str, Any]]:
    """An unfitted model with the saved settings, and its fitted attributes."""
    require_polars_threads()
    kind = saved_kind(folder)
    if kind not in (parent.__name__ for parent in model_class.__mro__):
        raise CommtopicError(f"{folder} holds a {kind}; open it with {kind}.load")
    is_current = saved_format(folder) == FORMAT
    records: Records = {record.__name__: record for record in _RECORDS}
    state = read_model(folder, records if is_current else defaultdict(lambda: dict))
    try:
        saved = state["fitted"] if is_current else migrate(state["fitted"])
        fitted = {name: saved[name] for name in ("_topics", *attributes)}
        return model_class(**_safe(state["settings"])), fitted
    except (KeyError, TypeError) as error:
        raise damaged(folder, error) from error


def _safe(settings: dict[str, Any]) -> dict[str, Any]:
    """A model's name is a thing to download and run, so only ours may pass through a file."""
    return {
        name: value
        for name, value in settings.items()
        if name not in _NOT_SAVED and (name != "embedding_model" or is_our_model(value))
    }
