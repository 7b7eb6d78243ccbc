import community as python_louvain
import networkx as nx
import polars as pl
import pytest

from commtopic.pooling.communities import find_communities, retweet_graph


def retweets(pairs):
    return pl.DataFrame(
        pairs, schema={"author": pl.String, "retweet_of_author": pl.String}, orient="row"
    )


def modularity_gap(posts):
    graph = nx.Graph()
    for author, source in posts.select("author", "retweet_of_author").drop_nulls().rows():
        if author != source:
            weight = graph.get_edge_data(author, source, {"weight": 0})["weight"]
            graph.add_edge(author, source, weight=weight + 1)
    leiden = dict(find_communities(posts, seed=0).rows())
    louvain = python_louvain.best_partition(graph, random_state=0)
    return python_louvain.modularity(leiden, graph) - python_louvain.modularity(louvain, graph)


@pytest.fixture(scope="module")
def planted():
    graph = nx.planted_partition_graph(12, 40, 0.15, 0.01, seed=0)
    return retweets([(f"u{a}", f"u{b}") for a, b in graph.edges for _ in range(1 + a % 3)])


def test_an_edge_weighs_the_retweets_in_both_directions():
    graph = retweet_graph(
        retweets([("b", "a"), ("a", "b"), ("b", "a"), ("c", "c"), ("d", None), (None, "a")])
    )
    assert graph.users.to_list() == ["a", "b", "c", "d"]
    assert graph.weights.toarray().tolist() == [[0, 3, 0, 0], [3, 0, 0, 0], [0] * 4, [0] * 4]


def test_communities_are_numbered_from_the_largest_and_a_loner_has_its_own():
    communities = find_communities(
        retweets([("a", None), ("b", "c"), ("x", "z"), ("y", "z")]), seed=0
    )
    assert dict(communities.rows()) == {"x": 0, "y": 0, "z": 0, "b": 1, "c": 1, "a": 2}


def test_row_order_does_not_change_the_communities(planted):
    shuffled = planted.sample(fraction=1, shuffle=True, seed=1)
    assert find_communities(shuffled, seed=3).equals(find_communities(planted, seed=3))


def test_modularity_matches_python_louvain_on_a_planted_graph(planted):
    assert modularity_gap(planted) >= -0.01


@pytest.mark.parametrize("corpus", ["sciconf", "twitterchive", "sports", "stocknet"])
@pytest.mark.slow
def test_modularity_matches_python_louvain_on_real_graphs(shared, corpus):
    assert modularity_gap(pl.read_parquet(shared / "corpora" / f"{corpus}.parquet")) >= -0.01
