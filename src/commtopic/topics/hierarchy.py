"""Topics as a tree, and the broad themes that are a cut through it."""

import numpy as np
import pandas as pd

from commtopic.arrays import Floats, Ints, links
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import c_tf_idf, describe, name_words, top_words, topic_name
from commtopic.vectors import ward_merges

_MOST_THEMES = 20
_WORDS_CONSIDERED = 10
_TREE_COLUMNS = [
    *("Parent_ID", "Parent_Name", "Topics"),
    *("Child_Left_ID", "Child_Left_Name", "Child_Right_ID", "Child_Right_Name", "Distance"),
]


def theme_count(n_topics: int) -> int:
    return min(_MOST_THEMES, n_topics, round(1.5 * n_topics**0.5))


def topic_tree(points: Floats, weights: Floats, words: WordCounts) -> pd.DataFrame:
    """Ward's tree over the topics in BERTopic's layout: a row for each merge, the root first."""
    n_topics = len(points)
    members = [[topic] for topic in range(n_topics)]
    node_of_group = list(range(n_topics))
    merges = []
    for stays, joins, cost in ward_merges(points, weights):
        left, right = node_of_group[stays], node_of_group[joins]
        node_of_group[stays] = len(members)
        merges.append((len(members), left, right, np.sqrt(max(2 * cost, 0) / weights.sum())))
        members.append(sorted(members[left] + members[right]))

    nodes = np.repeat(np.arange(len(members)), [len(topics) for topics in members])
    counts = links(nodes, np.concatenate(members), (len(members), n_topics)) @ words.counts
    described = top_words(c_tf_idf(counts, words.counts), words.words, _WORDS_CONSIDERED)
    names = ["_".join(name_words(node)) for node in described]
    rows = [
        (str(node), names[node], members[node], str(a), names[a], str(b), names[b], distance)
        for node, a, b, distance in reversed(merges)
    ]
    return pd.DataFrame(rows, columns=_TREE_COLUMNS)


def theme_table(themes: Ints, sizes: Ints, words: WordCounts) -> pd.DataFrame:
    """Theme, Count, Name, Representation and Topics, from each topic's theme, size and words."""
    merged = words.summed(themes, themes.max() + 1)
    return pd.DataFrame(
        {
            "Theme": theme,
            "Count": int(sizes[themes == theme].sum()),
            "Name": topic_name(theme, described),
            "Representation": [word for word, _ in described],
            "Topics": np.flatnonzero(themes == theme).tolist(),
        }
        for theme, described in enumerate(describe(merged, _WORDS_CONSIDERED))
    )
