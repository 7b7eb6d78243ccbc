"""The topics that a model found, and the tables that describe them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from commtopic.arrays import Floats, Ints, look_up
from commtopic.errors import CommtopicError
from commtopic.text.corpus import Corpus
from commtopic.topics.ctfidf import TopicWords, topic_name
from commtopic.topics.labels import Member, label_groups, label_topics
from commtopic.topics.representatives import Representative, Representatives, rank_representatives

NO_TOPIC_NAME = "-1_no_topic"
COLUMNS = ["Topic", "Rank", "Row", "Id", "Author", "Text", "Copies", "Exemplar", "Author_count"]
DOCS_SHOWN = 3


@dataclass(frozen=True)
class Topics:
    """A topic is one or more subclusters; in a model that does not merge, exactly one."""

    subcluster_of_post: Ints
    of_subcluster: Ints
    words: list[TopicWords]
    representatives: Representatives
    labels: dict[int, str] = field(default_factory=dict)
    """The user's own names for topics."""
    generated: dict[int, str] = field(default_factory=dict)
    """Labels that are settled: a language model's, or ours from before a save or an edit."""
    summaries: dict[int, str] = field(default_factory=dict)
    """A language model's line on each topic."""
    aliases: dict[int, list[str]] = field(default_factory=dict)
    """The labels of what a topic was before it was renamed, merged, split or deleted.

    A sample that was coded with those still means the same posts.
    """

    @classmethod
    def of(cls, corpus: Corpus, of_text: Ints, words: list[TopicWords], closeness: Floats) -> Self:
        """For a model that does not merge, from each distinct text's topic and closeness to it."""
        texts, no_exemplars = np.arange(len(of_text)), np.zeros(len(of_text), dtype=bool)
        representatives = rank_representatives(corpus, texts, of_text, closeness, no_exemplars)
        return cls(
            look_up(of_text, corpus.texts.of_post), np.arange(len(words)), words, representatives
        )

    def __len__(self) -> int:
        return len(self.words)

    @property
    def of_post(self) -> Ints:
        return look_up(self.of_subcluster, self.subcluster_of_post)

    @cached_property
    def as_list(self) -> list[int]:
        return self.of_post.tolist()

    @cached_property
    def sizes(self) -> dict[int, int]:
        """The number of posts in each topic, with -1 first where any post is in none."""
        counts = np.bincount(self.of_post + 1, minlength=len(self) + 1).tolist()
        return {topic: n for topic, n in enumerate(counts, start=-1) if n or topic >= 0}

    def checked(self, topic: Any) -> int:
        if not isinstance(topic, Integral) or not -1 <= int(topic) < len(self):
            raise CommtopicError(f"there is no topic {topic!r}; they are 0 to {len(self) - 1}")
        return int(topic)

    def subclusters(self, topic: int) -> Ints:
        return np.flatnonzero(self.of_subcluster == topic)

    def names_of(self, topic: int) -> list[str]:
        """A topic's label, and those that it had before."""
        return list(dict.fromkeys([self.label(topic), *self.aliases.get(topic, [])]))

    def renamed(self, labels: Mapping[int, str]) -> Self:
        """With the user's names for some topics. The others' labels stay as they are."""
        return replace(
            self,
            labels=self.labels | dict(labels),
            generated=dict(enumerate(self.default_labels)),
            aliases=self.aliases | {topic: self.names_of(topic) for topic in labels},
        )

    def words_of(self, topic: int) -> TopicWords:
        return list(self.words[topic]) if topic >= 0 else []

    def name(self, topic: int) -> str:
        return topic_name(topic, self.words[topic]) if topic >= 0 else NO_TOPIC_NAME

    def custom_name(self, topic: int) -> str:
        return self.labels.get(topic) or self.name(topic)

    def label(self, topic: int) -> str:
        """The user's name for a topic if it has one, or else a readable one of ours."""
        return self.labels.get(topic) or (self.default_labels[topic] if topic >= 0 else "no topic")

    @cached_property
    def default_labels(self) -> list[str]:
        """Our label for each topic: the settled one, or else its key phrases."""
        settled, reserved = self.generated, self.labels.values()
        return label_topics(self.representatives, self.of_subcluster, self.words, settled, reserved)

    def group_labels(self, groups: Sequence[Sequence[int]]) -> list[str]:
        """A label for each group of topics, such as a theme. No two are alike."""
        return label_groups(
            [
                [Member(self.label(t), self.sizes[t], self.words[t]) for t in group]
                for group in groups
            ]
        )

    def top_representatives(self, topic: int, n: int) -> list[Representative]:
        return list(islice(self.representatives.ranked(self.subclusters(topic)), n))

    def representative_texts(self, topic: int) -> list[str]:
        return list(self._best_texts[topic]) if topic >= 0 else []

    @cached_property
    def _best_texts(self) -> list[list[str]]:
        best = (self.top_representatives(topic, DOCS_SHOWN) for topic in range(len(self)))
        return [[post["Text"] for post in representatives] for representatives in best]

    def info_table(self, topics: Iterable[int]) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "Topic": topic,
                "Count": self.sizes.get(topic, 0),
                "Name": self.name(topic),
                "Label": self.label(topic),
                **({"CustomName": self.custom_name(topic)} if self.labels else {}),
                **({"Summary": self.summaries.get(topic, "")} if self.summaries else {}),
                "Representation": [word for word, _ in self.words_of(topic)],
                "Representative_Docs": self.representative_texts(topic),
            }
            for topic in topics
        )

    def representative_table(self, topics: Iterable[int], n: int) -> pd.DataFrame:
        rows = [
            {"Topic": topic, "Rank": rank, **post}
            for topic in topics
            for rank, post in enumerate(self.top_representatives(topic, n), start=1)
        ]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"Author_count": "Int64"})

    def post_table(self, texts: pd.Series) -> pd.DataFrame:
        info = self.info_table(self.sizes).drop(columns="Count")
        info["Top_n_words"] = info["Representation"].map(" - ".join)
        quoted = np.zeros(len(texts), dtype=bool)
        quoted[self.representative_table(range(len(self)), DOCS_SHOWN)["Row"]] = True
        table = info.take(self.of_post + (-1 in self.sizes)).reset_index(drop=True)
        table.insert(0, "Document", texts)
        return table.assign(Representative_document=quoted)
