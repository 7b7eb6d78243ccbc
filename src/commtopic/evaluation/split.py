"""Which posts train the models, and which test them."""

import numpy as np
import polars as pl

from commtopic.arrays import Bools, Ints
from commtopic.errors import require_choice
from commtopic.progress import log

SPLITS = ("auto", "time", "label")
_TRAINING_SHARE = 0.8


def split_posts(posts: pl.DataFrame, labels: Ints, how: str = "auto") -> tuple[Bools, str]:
    """Whether each post is for training, and the split in words.

    "time" trains on the earliest 80% of the posts, and "label" on the earliest 80% of each
    label's. "auto" is "time", unless that would leave a label out of one side.
    """
    require_choice("split", how, SPLITS)
    order, ordering = _oldest_first(posts)
    overall = _earliest(order, np.zeros_like(labels))
    loses_a_label = set(labels[overall]) != set(labels[~overall])
    if how == "label" or (how == "auto" and loses_a_label):
        return _earliest(order, labels), f"{ordering} within each label"
    if loses_a_label:
        log.warning("Some labels are on one side of the split only; the split 'label' avoids that")
    return overall, ordering


def _oldest_first(posts: pl.DataFrame) -> tuple[Ints, str]:
    # Files are often sorted by label, so a tie is broken by anything but the order of the rows.
    by_content = posts.select(pl.arg_sort_by("id", "text", "author")).to_series().to_numpy()
    shuffled = np.random.default_rng(0).permutation(by_content)
    undated = posts["created_at"].null_count()
    if undated == len(posts):
        log.warning("The posts have no dates, so they are split at random")
        return shuffled, "at random"
    if undated:
        log.warning(f"{undated:,} posts have no date, and count as the earliest")
    times = posts["created_at"].gather(shuffled).to_frame().with_columns(row=shuffled)
    return times.sort("created_at", maintain_order=True)["row"].to_numpy(), "by time"


def _earliest(order: Ints, groups: Ints) -> Bools:
    # Rounding down leaves a test post to every group of two or more.
    early = pl.int_range(pl.len()) < (pl.len() * _TRAINING_SHARE).floor().clip(lower_bound=1)
    training = np.zeros(len(order), dtype=bool)
    training[order] = pl.DataFrame({"group": groups[order]}).select(early.over("group"))[:, 0]
    return training
