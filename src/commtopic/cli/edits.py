"""The edits of one `edit` command, whose topic numbers all mean the topics before it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from commtopic.arrays import Ints
from commtopic.cli.project import Project
from commtopic.errors import CommtopicError
from commtopic.topics.codes import (
    as_sheet,
    checked_row,
    require_same_run,
    sample_stamp,
    whole_number,
)
from commtopic.topics.fitted import CommunityFit


@dataclass(frozen=True)
class Edits:
    names: dict[int, str]
    merges: list[list[int]]
    splits: dict[int, int | None]
    drops: list[int]
    assignments: Path | None

    @classmethod
    def parse(
        cls,
        rename: list[str],
        merge: list[str],
        split: list[str],
        drop: list[str],
        assign: Path | None,
    ) -> Self:
        names: dict[int, str] = {}
        splits: dict[int, int | None] = {}
        for option in rename:
            topic, _, name = option.partition("=")
            if not name.strip():
                raise CommtopicError(f"--rename is {option!r}; write it as in --rename 3=Taxes")
            names |= dict.fromkeys(_numbers("--rename", topic), name.strip())
        for option in split:
            topics, _, parts = option.partition("=")
            n_parts = _numbers("--split", parts)[0] if parts else None
            splits |= dict.fromkeys(_numbers("--split", topics), n_parts)
        merges = [_numbers("--merge", option) for option in merge]
        if any(len(set(topics)) < 2 for topics in merges):
            raise CommtopicError("--merge needs two or more topics, as in --merge 4,7")
        drops = sorted({topic for option in drop for topic in _numbers("--drop", option)})
        uses = Counter([*{topic for topics in merges for topic in topics}, *splits, *drops])
        if twice := [topic for topic, count in uses.items() if count > 1]:
            raise CommtopicError(
                f"topic {twice[0]} is in more than one of --merge, --split and --drop; "
                "make one edit, and then the other"
            )
        return cls(names, merges, splits, drops, assign)

    def apply(self, project: Project) -> None:
        topics = project.model.fitted_.topics
        listed = [*(topic for merged in self.merges for topic in merged), *self.splits, *self.drops]
        for topic in listed:
            topics.checked(topic)
        if self.names:
            project.model.set_topic_labels(self.names)
        if not (listed or self.assignments):
            return
        model, before = project.community_model, topics.of_post
        if self.assignments:
            before = _assigned(self.assignments, model.fitted_)
            model.update_topics(topics=before)

        def now(topic: int) -> int:
            """Each edit renumbers the topics, so one is followed by its posts."""
            of_its_posts = model.fitted_.topics.of_post[before == topic]
            if not len(of_its_posts):
                raise CommtopicError(f"topic {topic} has no posts to edit; use one from 0 up")
            return int(np.bincount(of_its_posts + 1).argmax()) - 1

        if self.merges:
            model.merge_topics([[now(topic) for topic in merged] for merged in self.merges])
        for topic, n_parts in self.splits.items():
            model.split_topic(now(topic), n_parts)
        if self.drops:
            model.delete_topics([now(topic) for topic in self.drops])


def _numbers(flag: str, text: str) -> list[int]:
    numbers = [whole_number(part) for part in text.split(",")]
    if None in numbers:
        raise CommtopicError(f"{flag} has {text!r} where it needs a number, as in topics.csv")
    return [number for number in numbers if number is not None]


def _assigned(path: Path, fit: CommunityFit) -> Ints:
    """Each post's topic, with those in the file's rows changed."""
    sheet, topics = as_sheet(path, ("row", "topic")), fit.topics.of_post
    rows = np.array([checked_row(row, len(topics)) for row in sheet["row"]], dtype=np.int64)
    require_same_run(sheet, rows, fit)
    if "run" in sheet and set(sheet["run"]) - {"", sample_stamp(fit)}:
        raise CommtopicError(
            f"the topics have changed since {path} was drawn, so a topic's number may now mean "
            "another; give labels in its column code, and use commtopic learn"
        )
    for row, cell in zip(rows, sheet["topic"], strict=True):
        if (topic := whole_number(cell)) is None or not -1 <= topic < len(topics):
            raise CommtopicError(f"{path} gives row {row} the topic {cell!r}; use a topic's number")
        topics[row] = topic
    return topics
