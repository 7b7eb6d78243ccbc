"""One model, fitted with one seed, and every figure that is measured on it."""

from dataclasses import dataclass
from math import nan

import numpy as np

from commtopic.arrays import Floats, Ints, rows_at
from commtopic.evaluation.coherence import coherence, diversity
from commtopic.evaluation.contenders import Contender
from commtopic.evaluation.metrics import classification, nmi, purity
from commtopic.evaluation.retrieval import retrieval
from commtopic.evaluation.sharing import timed
from commtopic.evaluation.trial import Trial
from commtopic.models.lda import peak_topics
from commtopic.pooling.schemes import SCHEMES, pool_posts

METRICS = ("purity", "nmi", "classification", "retrieval")
STEPS = ("preparing", "embedding", "pooling", "fitting", "inference")


@dataclass(frozen=True)
class Run:
    topics: Ints
    """The topic of each distinct text."""
    words: dict[int, list[str]]
    quotes: dict[int, str]
    figures: dict[str, float]
    device: str
    notes: list[str]


def run_model(contender: Contender, trial: Trial, seed: int) -> Run:
    """Fit on the training posts, give every post a topic vector, and score the result."""
    fit = timed(contender.fit)
    vectors = timed(contender.vectors)
    pooling_seconds, pool_figures, notes = _pooling(contender, seed)
    topics = peak_topics(vectors.value)
    found = np.unique(topics[topics >= 0]).tolist()
    words = {topic: contender.words(topic) for topic in found}

    embedded = contender.embedded
    seconds = {
        "preparing": contender.preparing_seconds,
        "embedding": embedded.seconds if embedded else 0.0,
        "pooling": pooling_seconds,
        "fitting": max(fit.seconds - pooling_seconds, 0.0),
        "inference": vectors.seconds,
    }
    figures = {
        **_scores(trial, vectors.value, seed),
        "seconds": sum(seconds.values()),
        "topics": len(found),
        "no_topic": float((topics < 0).mean()),
        "coherence": coherence(list(words.values()), contender.shared.train.texts.clean),
        "diversity": diversity(list(words.values())),
        **_harder_tracks(contender, trial, vectors.value, seed),
        **{f"seconds_{step}": seconds[step] for step in STEPS},
        **pool_figures,
    }
    if embedded and embedded.estimated:
        notes.append("embeddings were cached, so their time is estimated from a sample")
    return Run(
        topics=topics[trial.distinct],
        words=words,
        quotes={topic: contender.quote(topic) for topic in found},
        figures=figures,
        device=embedded.encoder if embedded else "cpu",
        notes=[*notes, *filter(None, [contender.note])],
    )


def _scores(trial: Trial, vectors: Floats, seed: int, only: Ints | None = None) -> dict[str, float]:
    """The four metrics; with `only`, on just those test posts."""
    if trial.labels is None:
        return {}
    if only is not None and not len(only):
        return dict.fromkeys(METRICS, nan)
    everyone = slice(None) if only is None else only
    tested = slice(trial.n_train, None) if only is None else only
    train = vectors[: trial.n_train], trial.labels[: trial.n_train]
    test = vectors[tested], trial.labels[tested]
    groups = trial.labels[everyone], peak_topics(vectors[everyone])
    scores = (
        purity(*groups),
        nmi(*groups),
        classification(*train, *test),
        retrieval(*train, *test, seed=seed),
    )
    return dict(zip(METRICS, scores, strict=True))


def _harder_tracks(
    contender: Contender, trial: Trial, vectors: Floats, seed: int
) -> dict[str, float]:
    if trial.labels is None:
        return {}
    tracks = {"unseen": _scores(trial, vectors, seed, trial.unseen)}
    if contender.has_text_only:
        tracks["text_only"] = _scores(trial, contender.vectors(text_only=True), seed)
    return {
        f"{metric}_{track}": tracks.get(track, {}).get(metric, nan)
        for track in ("unseen", "text_only")
        for metric in METRICS
    }


def _pooling(contender: Contender, seed: int) -> tuple[float, dict[str, float], list[str]]:
    """Pool the training posts again as the model did, to time that apart and to describe it."""
    scheme = getattr(contender.model, "pooling", None)
    if scheme not in SCHEMES:
        return 0.0, {}, []
    train, own = contender.shared.train, getattr(contender.model, "communities", None)
    pooled = timed(lambda: pool_posts(train.posts, scheme, seed=seed, communities=own))
    pools = pooled.value
    counts = contender.shared.words(getattr(contender.model, "language", None)).value.counts
    lengths = pools @ rows_at(counts.sum(axis=1, dtype=np.float64), train.texts.of_post)
    figures = {
        "documents": float(len(lengths)),
        "largest_words": float(lengths.max()),
        "mean_words": float(lengths.mean()),
    }
    notes = []
    if scheme != "unpooled" and pools.nnz == pools.shape[0]:
        notes.append("pooled nothing")
    elif scheme in ("network", "community") and own is None:
        by_author = pool_posts(train.posts, "author", seed=seed)
        if (pools.shape, pools.nnz) == (by_author.shape, by_author.nnz):
            notes.append("linked no users, so it pooled by author")
    return pooled.seconds, figures, notes
