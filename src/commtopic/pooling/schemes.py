"""The six ways to pool posts. Each gives a pools × posts matrix, in time linear in the posts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import (
    Floats,
    Ints,
    averaging,
    group_sizes,
    grouping,
    links,
    look_up,
    numbered,
    vector_batches,
)
from commtopic.errors import CommtopicError, require_choice
from commtopic.io.schema import UNIQUE_ID
from commtopic.pooling.communities import (
    Partition,
    as_communities,
    community_of,
    find_communities,
    numbering,
)
from commtopic.progress import log
from commtopic.text.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd

SCHEMES = ("unpooled", "author", "hashtag", "conversation", "network", "community")

# Each group holds all the posts of its members, so without a limit a busy user whom everyone
# mentions would make network pools quadratic in the posts.
MAX_GROUPS_PER_USER = 5
# A post's words, its tags among them, go into each of its pools, which is quadratic in the tags.
# So its pools times its tags are limited: a post with 44 tags is in 44 pools, one with 200 in 10.
MAX_TAG_PAIRS = 2000


def pool_posts(
    posts: pl.DataFrame, scheme: str, *, seed: int, communities: Partition | None = None
) -> sparse.csr_array:
    """The pools × posts matrix of a scheme: 1 where the post is in the pool.

    No pool is empty, and a post that the scheme cannot place is a pool of its own. Which posts
    share a pool never depends on row order. `communities` replaces those of the retweet graph.
    """
    check_scheme(scheme, communities)
    match scheme:
        case "unpooled":
            return _pools(np.full(len(posts), -1))
        case "author":
            return _pools(_codes(posts["author"]))
        case "hashtag":
            return _by_hashtag(posts)
        case "conversation":
            return _by_conversation(posts)
        case "network":
            return _by_network(posts)
        case _ if communities is None:
            return _by_community(posts, find_communities(posts, seed))
        case _:
            return _by_community(posts, as_communities(communities))


def _pool_ids(
    posts: pl.DataFrame, scheme: str, pools: sparse.csr_array, rows: Ints, communities: pl.DataFrame
) -> pl.Series:
    """The ids of these rows of `pools`: their community, author, hashtag or first post.

    A network pool's id is its row number.
    """
    members = pools[rows]
    first = members.indices[members.indptr[:-1]]
    match scheme:
        case "community":
            return pl.Series(community_of(posts["author"].gather(first), communities))
        case "author":
            return posts["author"].gather(first)
        case "hashtag":
            return _pooled_tags(posts)[0].gather(rows)
        case "conversation":
            pool, post = members.nonzero()
            trees = posts.select("id", "created_at")[post].with_columns(pool=pool)
            earliest = trees.sort("pool", "created_at", "id", nulls_last=True)
            return earliest.unique("pool", keep="first", maintain_order=True)["id"]
        case _:
            return pl.Series(rows)


def check_scheme(scheme: str, communities: Partition | None) -> None:
    """Refuse an unknown scheme, or communities for a scheme that would ignore them."""
    require_choice("pooling", scheme, SCHEMES)
    if communities is not None and scheme != "community":
        raise CommtopicError(
            f"communities was given but pooling is {scheme!r}; "
            "use pooling='community', or leave communities out"
        )


def _by_hashtag(posts: pl.DataFrame) -> sparse.csr_array:
    return _overlapping_pools(*_pooled_tags(posts)[1:], len(posts))


def _pooled_tags(posts: pl.DataFrame) -> tuple[pl.Series, Ints, Ints]:
    """The sorted tags that have a pool, and the (tag, post) pairs.

    A post with very many tags is pooled only by the commonest of them.
    """
    tagged = posts.select("hashtags").with_row_index("post").explode("hashtags").drop_nulls()
    tags = _codes(tagged["hashtags"])
    shape = len(posts), tags.max(initial=-1) + 1
    post_tags = links(tagged["post"].to_numpy(), tags, shape)
    by_use = np.argsort(-np.bincount(post_tags.indices, minlength=shape[1]), kind="stable")
    ranked = post_tags[:, by_use].sorted_indices()
    n_tags = np.diff(ranked.indptr)
    members = np.repeat(np.arange(len(posts)), n_tags)
    max_pools = np.maximum(MAX_TAG_PAIRS // n_tags[members], 1)
    kept = np.arange(ranked.nnz) - ranked.indptr[members] < max_pools
    pooled = by_use[ranked.indices[kept]]
    return tagged["hashtags"].unique().sort().gather(np.unique(pooled)), pooled, members[kept]


def _by_conversation(posts: pl.DataFrame) -> sparse.csr_array:
    """Reply trees: the components of a graph that joins each post to every id that it names."""
    from scipy.sparse.csgraph import connected_components

    n_posts = len(posts)
    ids = _codes(pl.concat(posts.select(UNIQUE_ID, "reply_to_id", "conversation_id").get_columns()))
    named = np.flatnonzero(ids >= 0)
    n_nodes = n_posts + ids.max(initial=-1) + 1
    graph = links(named % n_posts, n_posts + ids[named], (n_nodes, n_nodes))
    return _pools(connected_components(graph, directed=False)[1][:n_posts])


def _by_network(posts: pl.DataFrame) -> sparse.csr_array:
    """All posts by each group of users. An author who is in no group is pooled alone."""
    authors = posts.select(user="author").with_row_index("post").drop_nulls()
    groups = _limit_groups(_groups_around_posts(posts).join(authors, on="user", how="semi"))
    pooled = authors.join(groups, on="user", how="left").select(
        "post",
        pool=pl.coalesce("group", pl.col("user").rank("dense") + len(groups)),
    )
    return _overlapping_pools(pooled["pool"].to_numpy(), pooled["post"].to_numpy(), len(posts))


def _groups_around_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """`group` and `user`: a post's author, its direct repliers, and all whom they mention."""
    people = pl.concat_list("author", "reply_to_author", "mentions")
    # A post with no id still has a group; no reply can name it.
    post_id = pl.coalesce(UNIQUE_ID, pl.format("row {}", pl.int_range(pl.len())))
    direct = posts.select(group=post_id, user=people)
    parents = posts.select(group="reply_to_id", user=people).drop_nulls("group")
    return pl.concat([direct, parents]).explode("user").drop_nulls().unique()


def _limit_groups(members: pl.DataFrame) -> pl.DataFrame:
    """Keep each user in the few groups that recur most, and of those the smallest."""
    ranked = _distinct_groups(members).sort(
        -pl.col("times").cast(pl.Int64), pl.col("user").list.len(), pl.col("user").list.join(" ")
    )
    kept = (
        ranked.with_row_index("group")
        .explode("user")
        .filter(pl.int_range(pl.len()).over("user") < MAX_GROUPS_PER_USER)
    )
    distinct = _distinct_groups(kept).sort(pl.col("user").list.join(" "))
    return distinct.select("user").with_row_index("group").explode("user").drop_nulls()


def _distinct_groups(members: pl.DataFrame) -> pl.DataFrame:
    """Each distinct set of two or more users, and how many times it occurs."""
    groups = members.group_by("group").agg(pl.col("user").sort())
    return groups.filter(pl.col("user").list.len() > 1).group_by("user").len("times")


def _by_community(posts: pl.DataFrame, communities: pl.DataFrame) -> sparse.csr_array:
    community = community_of(posts["author"], communities)
    left_out = (community < 0) & posts["author"].is_not_null().to_numpy()
    if not left_out.any():
        return _pools(community)
    if community.max() < 0:
        raise CommtopicError(
            "communities names none of the authors; its keys must be handles such as "
            f"{posts['author'].drop_nulls()[0]!r}"
        )
    authors = _codes(posts["author"])
    n_authors = len(np.unique(authors[left_out]))
    log.warning(f"communities leaves out {n_authors:,} authors; each is a community of one")
    return _pools(np.where(left_out, len(communities) + authors, community))


def _codes(values: pl.Series) -> Ints:
    """Number the distinct values in sorted order. A null is -1."""
    return numbering(values)[0]


def _pools(pool_of_post: Ints) -> sparse.csr_array:
    """The pools × posts matrix for one pool number for each post; -1 is a pool of its own."""
    placed = np.flatnonzero(pool_of_post >= 0)
    return _overlapping_pools(pool_of_post[placed], placed, len(pool_of_post))


def _overlapping_pools(pools: Ints, members: Ints, n_posts: int) -> sparse.csr_array:
    """The matrix of (pool, member) pairs, and then a pool for each post that is in none."""
    is_used = np.bincount(pools) > 0
    pools, n_used = numbered(is_used)[pools], int(is_used.sum())
    alone = np.flatnonzero(np.bincount(members, minlength=n_posts) == 0)
    rows = np.concatenate([pools, n_used + np.arange(len(alone))])
    return links(rows, np.concatenate([members, alone]), (n_used + len(alone), n_posts))


@dataclass(frozen=True)
class PoolMeans:
    """The mean embedding of each pool."""

    ids: pl.DataFrame
    """One column, `Pool`."""
    means: Floats

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        index = pd.Index(self.ids["Pool"].to_list(), name="Pool")
        return pd.DataFrame(self.means.astype(np.float32), index=index)


def pool_means(
    corpus: Corpus,
    scheme: str,
    pools: sparse.csr_array,
    communities: pl.DataFrame,
    sample: Ints,
    embeddings: Callable[[Ints], Floats],
) -> PoolMeans:
    """Average the embeddings of each pool's texts in the sample.

    Pools with a single such text, and communities of one account, are left out.
    """
    places = np.full(len(corpus.texts), -1)
    places[sample] = np.arange(len(sample))
    texts = (pools @ grouping(look_up(places, corpus.texts.of_post), len(sample)).T).sign()
    kept = np.flatnonzero(np.diff(texts.indptr) > 1) if scheme != "unpooled" else sample[:0]
    ids = _pool_ids(corpus.posts, scheme, pools, kept, communities)
    if scheme == "community":
        shared = np.flatnonzero(group_sizes(communities["community"].to_numpy()) > 1)
        is_shared = np.isin(ids.to_numpy(), shared)
        kept, ids = kept[is_shared], ids.filter(is_shared)
    into_pools = averaging(texts[kept]).tocsc()
    means = np.zeros((len(kept), embeddings(sample[:0]).shape[1]), dtype=np.float32)
    for batch in vector_batches(len(sample) if len(kept) else 0):
        means += into_pools[:, batch] @ embeddings(sample[batch])
    return PoolMeans(ids.to_frame("Pool"), means.astype(np.float16))
