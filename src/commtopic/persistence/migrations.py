"""Today's fitted state from that of earlier formats.

The records of formats 1 and 2 are read as plain dicts. Each of their clusters becomes one
subcluster, so topics, words and representatives are unchanged.
"""

import csv
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from commtopic.arrays import Floats, look_up, row_dots, unit_rows, vector_batches
from commtopic.cluster.assignment import Cutoffs
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.crowds import Cues, soft_memberships
from commtopic.errors import CommtopicError
from commtopic.persistence.storage import read_model, saved_format
from commtopic.pooling.schemes import PoolMeans
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts
from commtopic.topics.fitted import CommunityFit, Fit, LDAFit
from commtopic.topics.merging import Groups
from commtopic.topics.representatives import Representatives
from commtopic.topics.sampling import stratified
from commtopic.topics.table import Topics
from commtopic.vectors import LowRankMatrix

Record = dict[str, Any]


def migrate(settings: Record, old: Record) -> tuple[Record, Fit]:
    saved, table = old["_topics"], old["_topics"]["quotes"]["table"]
    representatives = Representatives(table.with_columns(subcluster=pl.col("cluster")))
    topics = Topics(
        saved["cluster_of_post"],
        saved["of_cluster"],
        saved["words"],
        representatives,
        saved["labels"],
    )
    if "_clustering" not in old:
        return settings, LDAFit(
            topics=topics,
            vocabulary=old["vocabulary_"],
            topic_words=old["topic_words_"],
            prior=old["prior_"],
            passes=old["passes_"],
            shares=old["_shares"],
            known=KnownTexts(**old["_known"]),
            text_of_post=old["_text_of_post"],
        )
    groups, pools = old["_groups"], old["pool_embeddings_"]
    if (settings["nr_topics"] or 0) > len(topics):  # It was only a limit, and would now split.
        settings = settings | {"nr_topics": None}
    return settings, CommunityFit(
        topics=topics,
        clustering=_clustering(old["_clustering"], old["_context"]),
        groups=Groups(groups, np.zeros(len(groups), dtype=bool)),
        context_weight=old["_context"]["weight"],
        pool_means=PoolMeans(pl.DataFrame({"Pool": np.arange(len(pools))}), pools),
        default_encoder=old["_default_model"],
        encoder_fingerprint=None,
        post_hashes=np.zeros(0, dtype=np.int64),
        has_all_hashes=False,
        latest_batch=old["_latest"],
    )


def completed(fit: Fit) -> Fit:
    """Formats 1 to 3 have no version, and no strata."""
    fit = replace(fit, version=None)
    return stratified(fit) if isinstance(fit, CommunityFit) else fit


def _clustering(old: Record, context: Record) -> Clustering:
    """Where context had a weight, each cluster's texts stand for a crowd."""
    weights, pooled = old["weights"], old["sums"]
    n_crowds = len(old["centres"]["vectors"]) if context["weight"] else 0
    crowd_centres = unit_rows(pooled[:n_crowds])
    subclusters = Subclusters(
        cluster=np.arange(len(weights)),
        weights=weights,
        sums=old["subjects"],
        smoothed=pooled / weights[:, None],
        crowd_sums=np.diag(weights)[:, :n_crowds],
        words=WordCounts(**old["words"]),
    )
    # The length of a mean of unit vectors is their mean cosine to it. Its spread was not saved.
    means = context["mean"] + old["subjects"] / weights[:, None]
    usual_cosine = float(np.average(np.sqrt(row_dots(means, means)), weights=weights))
    has_single_words = any(" " not in key for key in subclusters.words.keys)
    return Clustering(
        text_of_post=old["text_of_post"],
        of_text=old["of_text"],
        vectors=_matrix(old["vectors"]),
        known=KnownTexts(**old["known"]),
        subclusters=subclusters,
        mean=context["mean"],
        crowd_centres=crowd_centres,
        cues=_cues(context, crowd_centres) if n_crowds else Cues.none(),
        cutoffs=Cutoffs(0.6 * usual_cosine, 0.8 * usual_cosine, int(has_single_words)),
        poor_fit=old["poor_fit"],
    )


def _cues(context: Record, crowd_centres: Floats) -> Cues:
    cues = context["cues"]
    if "of_cue" in context:  # Format 1.
        cues = {"by_hashtag": context["by_hashtag"], "known": cues, "contexts": context["of_cue"]}
    contexts, batches = _matrix(cues["contexts"]), vector_batches(len(cues["known"]))
    memberships = [soft_memberships(contexts[b], crowd_centres).astype("f2") for b in batches]
    return Cues(cues["by_hashtag"], cues["known"], np.vstack(memberships))


def _matrix(saved: Record | Floats) -> LowRankMatrix:
    """Format 1 has a plain array."""
    return LowRankMatrix(**saved) if isinstance(saved, dict) else LowRankMatrix(saved)


_LAST_UNRECORDED_FORMAT = 2


def is_model_of_table(folder: Path, topics_csv: Path) -> bool:
    """Whether a model of format 1 or 2 has the sizes and words in `fit`'s table, and no labels.

    Their result folders kept no other record of which model `fit` had saved there.
    """
    if not topics_csv.exists() or saved_format(folder) > _LAST_UNRECORDED_FORMAT:
        return False
    try:
        # As plain dicts: the fields of these formats are fixed, and today's classes are not.
        topics = read_model(folder, defaultdict(lambda: dict))["fitted"]["_topics"]
    except CommtopicError:
        return False
    sizes = Counter(look_up(topics["of_cluster"], topics["cluster_of_post"]).tolist())
    words = ["".join(word for word, _ in scored) for scored in topics["words"]]
    saved = {topic: (sizes[topic], _letters(text)) for topic, text in enumerate(words)}
    if sizes[-1]:
        saved[-1] = (sizes[-1], "")
    with topics_csv.open(encoding="utf-8-sig", newline="") as file:
        listed = {
            int(row["Topic"]): (int(row["Count"]), _letters(row["Representation"]))
            for row in csv.DictReader(file)
        }
    return saved == listed and not topics["labels"]


def _letters(words: str) -> str:
    """The table adds commas between words, and apostrophes before what looks like a formula."""
    return "".join(filter(str.isalnum, words))
