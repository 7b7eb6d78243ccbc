import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from commtopic import CommtopicError
from commtopic.pooling.communities import find_communities
from commtopic.pooling.schemes import MAX_GROUPS_PER_USER, SCHEMES, pool_posts

NAMES = ["id", "author", "retweet_of_author", "reply_to_id", "reply_to_author", "conversation_id"]
SCHEMA = dict.fromkeys(NAMES, pl.String) | dict.fromkeys(["mentions", "hashtags"], pl.List(str))


def table(rows):
    return pl.DataFrame([{"mentions": [], "hashtags": []} | row for row in rows], schema=SCHEMA)


def pools(rows, scheme, **options):
    matrix = pool_posts(table(rows), scheme, seed=0, **options)
    return sorted(np.flatnonzero(pool).tolist() for pool in matrix.toarray())


def by(*authors):
    return [{"author": author} for author in authors]


def test_unpooled_posts_stand_alone():
    assert pools(by("a", "a"), "unpooled") == [[0], [1]]


def test_an_authors_posts_share_a_pool_and_unknown_authors_do_not():
    assert pools(by("a", None, "b", "a", None), "author") == [[0, 3], [1], [2], [4]]


def test_a_post_is_in_the_pool_of_each_of_its_hashtags():
    rows = [{"hashtags": tags} for tags in (["x", "y"], ["x", "x"], [], ["y"], [])]
    assert pools(rows, "hashtag") == [[0, 1], [0, 3], [2], [4]]


def test_a_reply_tree_is_one_pool_even_when_its_root_is_missing():
    rows = [
        {"id": "1"},
        {"id": "2", "reply_to_id": "1"},
        {"id": "3", "reply_to_id": "2"},
        {"id": "4", "reply_to_id": "lost"},
        {"id": "5", "reply_to_id": "lost"},
        {"id": "6", "reply_to_id": "also lost", "conversation_id": "1"},
        {"id": "7"},
    ]
    assert pools(rows, "conversation") == [[0, 1, 2, 5], [3, 4], [6]]


def test_network_groups_overlap_and_are_not_joined():
    rows = [
        {"id": "1", "author": "a", "mentions": ["b", "silent"]},
        {"id": "2", "author": "b", "mentions": ["c"]},
        {"id": "3", "author": "c"},
        {"id": "4", "author": "d", "reply_to_id": "1"},
        {"id": "5", "author": "e"},
        {"id": "6", "author": "e"},
    ]
    assert pools(rows, "network") == [[0, 1, 3], [1, 2], [4, 5]]


def test_users_who_retweet_each_other_share_a_pool():
    retweets = [("a", "b"), ("c", "b"), ("x", "y"), ("y", "x"), ("z", None), ("z", "z")]
    rows = [{"author": author, "retweet_of_author": source} for author, source in retweets]
    assert pools(rows, "community") == [[0, 1], [2, 3], [4, 5]]
    detected = find_communities(table(rows), seed=0)
    assert pools(rows, "community", communities=detected) == [[0, 1], [2, 3], [4, 5]]


def test_the_users_own_partition_replaces_the_graph(caplog):
    given = {"@A": "left", "b": 7, "c": "left"}
    assert pools(by("a", "b", "c", "d", "d"), "community", communities=given) == [
        [0, 2],
        [1],
        [3, 4],
    ]
    assert "leaves out 1 authors" in caplog.text


@pytest.mark.parametrize(
    ("scheme", "communities", "message"),
    [
        ("user", None, "use one of unpooled, author"),
        ("author", {"a": 0}, "use pooling='community'"),
        ("community", [{"a"}], "pass a dict"),
        ("community", {1: 0}, "must be handles"),
        ("community", {"a": [0]}, "one number or name"),
        ("community", {"a": float("nan")}, "one number or name"),
        ("community", {"a": 0, "A": 1}, "in both 0 and 1"),
        ("community", {"stranger": 0}, "none of the authors"),
        ("community", {}, "none of the authors"),
    ],
)
def test_bad_settings_are_explained(scheme, communities, message):
    with pytest.raises(CommtopicError, match=message):
        pools(by("a"), scheme, communities=communities)


name = st.sampled_from("abcdefgh")
any_post = st.fixed_dictionaries(
    dict.fromkeys(NAMES, st.none() | name)
    | dict.fromkeys(["mentions", "hashtags"], st.lists(name, max_size=3))
)


@pytest.mark.parametrize("scheme", SCHEMES)
@given(rows=st.lists(any_post, max_size=20))
def test_every_post_is_pooled_whatever_the_row_order(scheme, rows):
    matrix = pool_posts(table(rows), scheme, seed=0)
    assert matrix.dtype == np.float32
    assert set(matrix.data) <= {1}
    assert matrix.sum(axis=0).all()
    assert matrix.sum(axis=1).all()
    backwards = [sorted(len(rows) - 1 - row for row in pool) for pool in pools(rows[::-1], scheme)]
    assert sorted(backwards) == pools(rows, scheme)


def test_a_post_with_very_many_tags_is_pooled_by_the_commonest():
    tags = [f"tag{n}" for n in range(200)]
    rows = [{"hashtags": tags}, {"hashtags": tags[::-1]}, {"hashtags": ["tag99"] * 20}]
    expected = [[0, 1]] * 9 + [[0, 1, 2]]
    assert pools(rows, "hashtag") == expected


@pytest.mark.parametrize(("n_tags", "n_pools"), [(44, 44), (100, 20), (5000, 1)])
def test_the_more_tags_past_44_the_fewer_pools(n_tags, n_pools):
    rows = [{"hashtags": [f"tag{n}" for n in range(n_tags)]}] * 2
    assert pools(rows, "hashtag") == [[0, 1]] * n_pools


def test_pools_stay_linear_with_a_deep_chain_a_common_tag_and_a_busy_user_known_to_all():
    n = 50_000
    posts = table(
        {
            "id": str(i),
            "reply_to_id": str(i - 1),
            "author": f"user{i}" if i % 2 else "hub",
            "retweet_of_author": "hub",
            "mentions": ["hub"],
            "hashtags": ["all"],
        }
        for i in range(n)
    )
    for scheme in ("conversation", "hashtag", "community"):
        assert pool_posts(posts, scheme, seed=0).shape == (1, n)
    assert pool_posts(posts, "network", seed=0).nnz <= MAX_GROUPS_PER_USER * n
