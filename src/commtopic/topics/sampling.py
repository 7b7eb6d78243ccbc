"""A sample of posts for a person to code, and the accuracy that their codes show.

Texts are drawn uniformly within strata, which `fit` sets and no edit changes. So any codes can be
weighted rightly with no record of the draw, also those of a simple random sample of texts.
"""

from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd

from commtopic.arrays import Bools, Floats, Ints, group_sizes
from commtopic.errors import CommtopicError
from commtopic.progress import log
from commtopic.topics.codes import OUTSIDE, Codes
from commtopic.topics.fitted import CommunityFit

# The chance of a draw is this many times that in the stratum below.
STRATUM_RATIO = 3.0
Z_95 = 1.96
ALL = "all"


class AllLearntError(CommtopicError):
    """No coded post is left to score."""


def stratified(fit: CommunityFit) -> CommunityFit:
    """With a stratum for each text that has none yet.

    A text's chance is about its copies over the root of its topic's size, so that small topics
    are checked too. Beside a codebook, all other topics count as one.
    """
    topics, copies = fit.topic_of_text, group_sizes(fit.clustering.text_of_post)
    if fit.codebook:
        topics = np.where(np.isin(topics, fit.entry_topics), topics, -1)
    shares = np.bincount(topics + 1, copies) / copies.sum()
    chances = (copies / np.sqrt(shares[topics + 1]))[len(fit.strata) :]
    strata = np.append(fit.strata, (np.log(chances) / np.log(STRATUM_RATIO)).astype(np.int8))
    identity = strata.tobytes() + fit.clustering.mean.tobytes() + fit.topics.of_post.tobytes()
    return replace(fit, strata=strata, run=fit.run or f"run-{sha256(identity).hexdigest()[:8]}")


def draw_sample(fit: CommunityFit, n: int, seed: int) -> Ints:
    """`n` texts that the user has not coded, or all if they are fewer, in a random order."""
    rng = np.random.default_rng([seed, len(fit.coded_texts)])
    texts = rng.permutation(np.flatnonzero(_is_uncoded(fit)))
    if len(texts) <= n:
        return texts
    # Evenly spaced draws along this order spread each stratum's over its topics.
    texts = texts[np.lexsort((fit.topic_of_text[texts], fit.strata[texts]))]
    chances = STRATUM_RATIO ** fit.strata[texts].astype(float)
    is_certain = np.zeros(len(texts), dtype=bool)
    while True:
        chances *= (n - is_certain.sum()) / chances[~is_certain].sum()
        if not (chances[~is_certain] > 1).any():
            break
        is_certain |= chances > 1
    points = rng.random() + np.arange(n - is_certain.sum())
    drawn = texts[~is_certain][np.searchsorted(chances[~is_certain].cumsum()[:-1], points)]
    return rng.permutation(np.append(texts[is_certain], drawn))


def accuracy_table(fit: CommunityFit, codes: Codes) -> pd.DataFrame:
    """Precision and recall among all posts, for each label and first for all of them together."""
    is_scored = _is_uncoded(fit)[codes.texts]
    if not is_scored.any():
        raise AllLearntError(
            "the model has learnt from all these posts, so they cannot test it; code a new sample"
        )
    if not is_scored.all():
        log.warning(f"{np.sum(~is_scored):,} posts that the model has learnt from are not scored")
    texts, classes = codes.texts[is_scored], codes.classes[is_scored]
    weights, columns = _weights(fit, texts), fit.topic_of_text[texts] + 1
    is_right = codes.topics[classes, columns]

    def row(label: str, is_coded: Bools, is_placed: Bools) -> dict[str, object]:
        precision = _share(is_coded[is_placed] & is_right[is_placed], weights[is_placed])
        recall = _share(is_right[is_coded], weights[is_coded])
        return {
            "Label": label,
            "Coded": int(is_coded.sum()),
            **dict(zip(("Precision", "Precision_low", "Precision_high"), precision, strict=True)),
            **dict(zip(("Recall", "Recall_low", "Recall_high"), recall, strict=True)),
        }

    every = np.ones(len(texts), dtype=bool)
    rows = []
    for number, name in enumerate(codes.names):
        # A post that the user confirms in an unnamed topic is no error of "none".
        is_placed = codes.topics[number, columns] & ((classes == number) | ~is_right)
        rows.append(row(name, classes == number, is_placed))
    is_seen = codes.topics[[name != OUTSIDE for name in codes.names]].sum(axis=0) > 0
    unseen = [topic for topic in sorted(fit.topics.labels) if not is_seen[topic + 1]]
    rows += [row(fit.topics.label(topic), ~every, columns == topic + 1) for topic in unseen]
    rows.sort(key=lambda label: label["Label"] == OUTSIDE)
    return pd.DataFrame([row(ALL, every, every), *rows])


def _is_uncoded(fit: CommunityFit) -> Bools:
    is_uncoded = np.ones(len(fit.strata), dtype=bool)
    is_uncoded[fit.coded_texts] = False
    return is_uncoded


def _population(fit: CommunityFit, texts: Ints) -> Bools:
    """The texts that a sample could have had. One from before an update lacks all the later."""
    is_in = _is_uncoded(fit)
    for start in filter(None, (fit.previous_batch, fit.latest_batch)):
        n_earlier = fit.clustering.text_of_post[:start].max() + 1
        if texts.max() < n_earlier and (n_earlier / len(is_in)) ** len(texts) < 0.01:
            log.warning(
                f"This sample has none of the posts that were added later, so its accuracy is "
                f"that of the first {start:,} posts; for all of them, code a new sample"
            )
            is_in[n_earlier:] = False
            break
    return is_in


def _weights(fit: CommunityFit, texts: Ints) -> Floats:
    """How many posts each sampled text stands for. An unsampled stratum joins the nearest."""
    copies, sampled = group_sizes(fit.clustering.text_of_post), np.unique(fit.strata[texts])
    nearest = abs(np.arange(fit.strata.max() + 1)[:, None] - sampled).argmin(axis=1)[fit.strata]
    posts = np.bincount(nearest, copies * _population(fit, texts))
    return copies[texts] * (posts / np.bincount(nearest[texts], copies[texts]))[nearest[texts]]


def _share(hits: Bools, weights: Floats) -> tuple[float, float, float]:
    """A weighted share, and Wilson's 95% interval at Kish's effective sample size."""
    if not len(hits):
        return np.nan, np.nan, np.nan
    share, n = np.average(hits, weights=weights), weights.sum() ** 2 / (weights**2).sum()
    spread = Z_95 * np.sqrt(share * (1 - share) / n + (Z_95 / (2 * n)) ** 2)
    low, high = (share + Z_95**2 / (2 * n) + np.array([-spread, spread])) / (1 + Z_95**2 / n)
    return float(share), float(np.clip(low, 0, share)), float(np.clip(high, share, 1))
