"""Pooled vectors: a text's own centred embedding, plus the context of those who posted it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, averaging, grouping, links, row_dots, unit_rows
from commtopic.pooling.communities import Partition, communities_of
from commtopic.pooling.schemes import pool_posts
from commtopic.posts.corpus import Corpus
from commtopic.posts.distinct import find_fingerprints, fingerprints
from commtopic.progress import log
from commtopic.topics.surroundings import pool_surroundings, social_surroundings, thread_means

# A text's words suggest a context. Its real one agrees from this cosine up; below it, the
# conflict grows with the strength of the suggestion, and across this range the words take over.
_AGREEING_COSINE = 0.6
CONFLICT = (0.25, 0.55)
# The usual length of a context at full weight, and of a thread's mean, beside a text's own.
CONTEXT_LENGTH = 1.0
THREAD_LENGTH = 2.0
_LARGEST_SCALE = 2.5


@dataclass(frozen=True)
class Context:
    """What `fit` learned about context, frozen, so that no new post depends on another."""

    mean: Floats
    """The mean embedding of the corpus."""
    weight: float
    """How far the context is relied on, from 0 to 1."""
    scale: float
    """What a context is multiplied by before it is added."""
    suggestion: Floats
    """The linear map from a centred embedding to the context that such words usually have."""
    usual_length: float
    by_hashtag: bool
    """Whether a post's cues are its hashtags. Otherwise its one cue is its writer."""
    cues: Ints
    """The sorted fingerprints of the known cues."""
    of_cue: Floats

    def place(self, corpus: Corpus, rows: Ints, embeddings: Floats, text_only: bool) -> Floats:
        """The pooled vectors of these rows of new posts."""
        around = np.zeros_like(embeddings)
        if self.weight and not text_only:
            posts, cues = _cues(corpus, self.by_hashtag, rows)
            cues = find_fingerprints(self.cues, cues)
            posts, cues = posts[cues >= 0], cues[cues >= 0]
            if len(cues):
                around = averaging(grouping(posts, len(rows))) @ self.of_cue[cues].astype(
                    np.float32
                )
        return unit_rows(self.blend(embeddings - self.mean, around))

    def blend(self, centred: Floats, around: Floats, *, fitted: bool = False) -> Floats:
        """Add the context; where there is none, or the words contradict it, the words' own."""
        if not self.weight:
            return centred
        suggested = centred @ self.suggestion
        if not around.any():
            return centred + self.scale * suggested
        if fitted:
            # Leave each text out of its own suggestion, or in a small corpus it would always agree.
            leverage = row_dots(centred @ _ridge_inverse(centred), centred)[:, None]
            suggested = (suggested - leverage * around) / (1 - leverage)
        lengths = np.sqrt(row_dots(around, around))
        along = row_dots(suggested, around) / np.maximum(lengths, 1e-9)
        conflict = np.sqrt(row_dots(suggested, suggested)) - along / _AGREEING_COSINE
        trust = np.interp(conflict / self.usual_length, CONFLICT, (1, 0)) * (lengths > 0)
        suggested += (around - suggested) * trust.astype(np.float32)[:, None]
        return centred + self.scale * suggested


@dataclass(frozen=True)
class Pooled:
    vectors: Floats
    """A unit vector for each distinct text."""
    centred: Floats
    """Its own embedding, less the mean."""
    pool_embeddings: Floats
    context: Context


def pool_embeddings(
    corpus: Corpus, embeddings: Floats, scheme: str, communities: Partition | None, seed: int
) -> Pooled:
    """The pooled vectors of a corpus's distinct texts, from their embeddings."""
    mean = embeddings.mean(axis=0)
    centred = embeddings - mean
    if scheme == "community":
        partition = communities_of(corpus.posts, communities, seed)
        pools = pool_posts(corpus.posts, scheme, seed=seed, communities=partition)
        around = social_surroundings(corpus, centred, partition)
    else:
        pools = pool_posts(corpus.posts, scheme, seed=seed, communities=communities)
        around = pool_surroundings(corpus, centred, pools)
    _explain(corpus, scheme, around.weight, own_communities=communities is not None)

    context = _freeze(corpus, mean, centred, around.of_text, around.weight, scheme == "hashtag")
    vectors = context.blend(centred, around.of_text, fitted=True)
    if scheme == "community" and corpus.posts["reply_to_id"].is_not_null().any():
        vectors = vectors + THREAD_LENGTH * thread_means(corpus, centred)
    texts_in_pools = (pools @ grouping(corpus.texts.of_post, len(centred)).T).sign()
    return Pooled(unit_rows(vectors), centred, averaging(texts_in_pools) @ embeddings, context)


def _freeze(
    corpus: Corpus, mean: Floats, centred: Floats, around: Floats, weight: float, by_hashtag: bool
) -> Context:
    placed = around.any(axis=1)
    if not weight or not placed.any():
        nothing = np.zeros((0, len(mean)), dtype=np.float16)
        return Context(mean, 0.0, 0.0, nothing, 1.0, by_hashtag, fingerprints([]), nothing)
    suggestion = _ridge_inverse(centred) @ (centred.T @ around)
    usual_length = float(np.median(np.sqrt(row_dots(around, around))[placed]))
    own_length = float(np.median(np.sqrt(row_dots(centred, centred))))
    # Pools that are all alike leave a faint context, which must not be blown up into a strong one.
    scale = weight * min(CONTEXT_LENGTH * own_length / usual_length, _LARGEST_SCALE)

    # Someone who only retweeted has the context of what they passed on.
    posts, cues = _cues(corpus, by_hashtag, np.arange(len(corpus)), retweeters=True)
    known, cues = np.unique(cues, return_inverse=True)
    cued = links(cues, corpus.texts.of_post[posts], (len(known), len(centred)))
    of_cue = (averaging(cued) @ around).astype(np.float16)
    return Context(mean, weight, scale, suggestion, usual_length, by_hashtag, known, of_cue)


def _ridge_inverse(centred: Floats) -> Floats:
    ridge = (1 + len(centred) / 1000) * np.eye(centred.shape[1], dtype=np.float32)
    return np.linalg.inv(centred.T @ centred + ridge)


def _cues(
    corpus: Corpus, by_hashtag: bool, rows: Ints, retweeters: bool = False
) -> tuple[Ints, Ints]:
    """Pairs of a position among the rows and the fingerprint of a cue of that post."""
    if by_hashtag:
        tags = corpus.posts["hashtags"].gather(rows).to_frame("cue").with_row_index()
        pairs = tags.explode("cue")
    else:
        people = [corpus.cleaned["writer"], *([corpus.posts["author"]] if retweeters else [])]
        pairs = pl.concat(p.gather(rows).to_frame("cue").with_row_index() for p in people)
    pairs = pairs.drop_nulls()
    return pairs["index"].to_numpy().astype(np.int64), fingerprints(pairs["cue"])


def _explain(corpus: Corpus, scheme: str, weight: float, own_communities: bool) -> None:
    has = {name: corpus.posts[name].is_not_null().any() for name in ("author", "retweet_of_author")}
    if weight:
        log.info(f"The {scheme} context has a weight of {weight:.2f}")
    elif scheme == "community" and not has["author"]:
        log.warning("The posts have no authors, so topics come from the text alone")
    elif scheme == "community" and not (has["retweet_of_author"] or own_communities):
        log.warning("The posts have no retweets, so topics come from the text alone")
    elif scheme == "community":
        log.info("Who retweets whom says too little about these posts, so it is given no weight")
    elif scheme != "unpooled":
        log.warning(f"No posts share a pool by {scheme}, so topics come from the text alone")
