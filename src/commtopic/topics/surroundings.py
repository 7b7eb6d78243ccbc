"""What the people and pools around each text talk about, and how much that tells."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, averaging, grouping, links, look_up, row_dots
from commtopic.pooling.graph import positions, retweet_graph
from commtopic.pooling.schemes import pool_posts
from commtopic.posts.corpus import Corpus

# A pool counts as if it also held this many average texts, so a small one says little.
_PRIOR_TEXTS = 3
_PRIOR_NEIGHBOURS = 0.5
# The context's weight rises from 0 to 1 as what other users write explains
# more of a text's variance. Bots and chance reach the lower share; real communities the upper.
EXPLAINED = (0.006, 0.018)


@dataclass(frozen=True)
class Surroundings:
    of_text: Floats
    """The context of each distinct text."""
    weight: float
    """How far to rely on it, from 0 to 1."""


def pool_surroundings(corpus: Corpus, centred: Floats, pools: sparse.csr_array) -> Surroundings:
    """The mean of the pools that each text was posted in."""
    shared = pools[np.diff(pools.indptr) > 1]
    posted = grouping(corpus.texts.of_post, len(centred)) @ shared.T
    means = averaging(posted.T.sign(), _PRIOR_TEXTS) @ centred
    return Surroundings(averaging(posted) @ means, 1.0 if shared.nnz else 0.0)


def social_surroundings(corpus: Corpus, centred: Floats, communities: pl.DataFrame) -> Surroundings:
    """Three scales around those who posted a text: themselves, their neighbours, their community.

    The weight comes from other users' texts alone. A user's own always predict the next one,
    if only because bots use templates, and so say nothing of whether the context is a subject.
    """
    graph, texts = retweet_graph(corpus.posts), corpus.texts
    shape = (len(graph.users), len(texts))
    authors = positions(corpus.posts["author"], graph.users)
    writers = positions(corpus.cleaned["writer"], graph.users)
    posted = links(np.append(authors, writers), np.tile(texts.of_post, 2), shape)
    community = look_up(
        communities["community"].to_numpy(), positions(graph.users, communities["user"])
    )
    members = grouping(community, community.max(initial=0) + 1)
    neighbours = averaging(graph.weights.sqrt(), _PRIOR_NEIGHBOURS)

    written = grouping(writers[texts.rows], len(graph.users))
    # A partition that comes without retweets has only itself to go by.
    if graph.weights.nnz:
        others = neighbours @ (averaging(written, _PRIOR_TEXTS) @ centred)
    else:
        others = _rest_of_community(members, written, centred)
    weight = np.interp(_explained(centred, others, written), EXPLAINED, (0, 1))
    if not weight:
        return Surroundings(np.zeros_like(centred), 0.0)

    own = averaging(posted, _PRIOR_TEXTS) @ centred
    shared = averaging((members @ posted).sign(), _PRIOR_TEXTS) @ centred
    around = own + neighbours @ own + members.T @ shared
    return Surroundings(averaging(posted.T) @ around, float(weight))


def thread_means(corpus: Corpus, centred: Floats) -> Floats:
    """The mean of the thread of an author's replies to themselves that each text is in, or 0."""
    posts = corpus.posts
    parents = posts.filter(pl.col("id").is_first_distinct()).drop_nulls("id")
    replied_to = pl.col("reply_to_id").replace_strict(
        parents["id"], parents["author"], default=None
    )
    is_self_reply = replied_to.fill_null(pl.col("reply_to_author")) == pl.col("author")
    own_replies = posts.with_columns(
        reply_to_id=pl.when(is_self_reply).then("reply_to_id"),
        conversation_id=pl.lit(None, pl.String),
    )
    threads = pool_posts(own_replies[corpus.texts.rows], "conversation", seed=0)
    threads = threads[np.diff(threads.indptr) > 1]
    return threads.T @ (averaging(threads) @ centred)


def _rest_of_community(
    members: sparse.csr_array, written: sparse.csr_array, centred: Floats
) -> Floats:
    """For each user, the mean of what the rest of their community wrote."""
    sums, counts = written @ centred, written.sum(axis=1)
    rest = np.maximum(members.T @ (members @ counts) - counts, 0)
    return (members.T @ (members @ sums) - sums) * ((rest > 0) / (rest + _PRIOR_TEXTS))[:, None]


def _explained(centred: Floats, guesses: Floats, written: sparse.csr_array) -> float:
    """The share of the texts' variance that a guess for each writer explains, at its best scale."""
    agreement = max(row_dots(guesses, written @ centred).sum(dtype=np.float64), 0)
    spread = row_dots(guesses, guesses) @ written.sum(axis=1) * row_dots(centred, centred).sum()
    return float(agreement**2 / spread) if spread else 0.0
