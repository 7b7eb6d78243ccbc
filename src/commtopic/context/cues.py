"""What gives a new post its crowds: its writer that week, its writer, or its hashtags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, averaging, grouping, links
from commtopic.batches.slicing import column_blocks
from commtopic.context.neighbourhoods import weeks_of
from commtopic.posts.corpus import Corpus
from commtopic.posts.distinct import find_fingerprints, fingerprints


@dataclass(frozen=True)
class Cues:
    by_hashtag: bool
    """Whether a post's cues are its hashtags. Otherwise its one cue is its writer."""
    known: Ints
    """The sorted fingerprints of the cues. A writer's in one week is theirs plus the week."""
    memberships: Floats
    """Cues × crowds."""

    @classmethod
    def none(cls) -> Self:
        return cls(False, np.zeros(0, dtype=np.int64), np.zeros((0, 0), dtype=np.float16))

    @classmethod
    def of(cls, corpus: Corpus, memberships: Floats, scheme: str) -> Self:
        """A cue's memberships are the mean of those of the texts that it came with."""
        if not memberships.size:
            return cls.none()
        rows = np.arange(len(corpus))
        if scheme == "hashtag":
            posts, cues = _pairs(corpus.posts["hashtags"], rows)
        else:
            # Someone who only retweeted has the context of what they passed on.
            retweets = corpus.cleaned["retweet"].arg_true().to_numpy()
            places, cues = _pairs(corpus.posts["author"], retweets)
            posts, cues = map(
                np.append, (retweets[places], cues), _pairs(corpus.cleaned["writer"], rows)
            )
        if scheme == "community":
            weekly = cues + weeks_of(corpus.posts["created_at"])[posts]
            posts, cues = np.tile(posts, 2), np.append(cues, weekly)
        known, cues = np.unique(cues, return_inverse=True)
        cued = links(cues, corpus.texts.of_post[posts], (len(known), len(corpus.texts)))
        into_cues, of_cues = averaging(cued), np.zeros((len(known), memberships.shape[1]), "f2")
        for block in column_blocks(memberships):
            of_cues[:, block] = into_cues @ memberships[:, block].astype(np.float32)
        return cls(scheme == "hashtag", known, of_cues)

    def memberships_of(self, corpus: Corpus, rows: Ints) -> Floats:
        """These new posts × crowds; zeros for a post with no known cue."""
        names = corpus.posts["hashtags"] if self.by_hashtag else corpus.cleaned["writer"]
        if not len(self.known) or names.null_count() == len(names):
            return np.zeros((len(rows), self.memberships.shape[1]), dtype=np.float32)
        posts, cues = _pairs(names, rows)
        weeks = weeks_of(corpus.posts["created_at"].gather(rows))[posts]
        weekly, usual = (find_fingerprints(self.known, cue) for cue in (cues + weeks, cues))
        found = np.where(weekly >= 0, weekly, usual)
        posts, found = posts[found >= 0], found[found >= 0]
        return averaging(grouping(posts, len(rows))) @ self.memberships[found].astype(np.float32)


def _pairs(names: pl.Series, rows: Ints) -> tuple[Ints, Ints]:
    """A position among the rows and a fingerprint, for each name or listed name of those rows."""
    pairs = names.gather(rows).to_frame("name").with_row_index()
    pairs = (pairs.explode("name") if names.dtype == pl.List else pairs).drop_nulls()
    return pairs["index"].to_numpy().astype(np.int64), fingerprints(pairs["name"])
