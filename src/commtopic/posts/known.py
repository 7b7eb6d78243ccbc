"""Recognising a text that a model has seen, by its hash alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from commtopic.arrays import Ints, look_up
from commtopic.errors import CommtopicError
from commtopic.posts.distinct import find_fingerprints, fingerprints


@dataclass(frozen=True)
class KnownTexts:
    hashes: Ints
    """The sorted fingerprints of the texts' keys, those of their cut versions included."""
    texts: Ints

    @classmethod
    def of(cls, keys: pl.Series, text_of_post: Ints) -> Self:
        """From each post's key and the number of its text."""
        readable = text_of_post >= 0
        hashes, first = np.unique(fingerprints(keys)[readable], return_index=True)
        return cls(hashes, text_of_post[readable][first])

    def find(self, keys: pl.Series) -> Ints:
        """The text that has each key; -1 for a new one."""
        return look_up(self.texts, find_fingerprints(self.hashes, fingerprints(keys)))

    def require_same_posts(self, keys: pl.Series, text_of_post: Ints) -> None:
        """Refuse posts that are not those that were fitted, in the same order."""
        if len(keys) != len(text_of_post):
            raise CommtopicError(
                f"got {len(keys):,} posts but the model was fitted on {len(text_of_post):,}; "
                "pass the same posts, or use transform for new ones"
            )
        if (wrong := np.flatnonzero(self.find(keys) != text_of_post)).size:
            raise CommtopicError(
                f"row {wrong[0]:,} is not the post that the model was fitted on there; "
                "pass the same posts in the same order, or use transform for new ones"
            )

    def joined(self, later: Self) -> Self:
        hashes, first = np.unique(np.append(self.hashes, later.hashes), return_index=True)
        return type(self)(hashes, np.append(self.texts, later.texts)[first])
