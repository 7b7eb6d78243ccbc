"""What gives a new post its context: its writer that week, its writer, or its hashtags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, averaging, grouping, links
from commtopic.posts.corpus import Corpus
from commtopic.posts.distinct import find_fingerprints, fingerprints
from commtopic.topics.compact import Compact
from commtopic.topics.surroundings import weeks_of


@dataclass(frozen=True)
class Cues:
    by_hashtag: bool
    """Whether a post's cues are its hashtags. Otherwise its one cue is its writer."""
    known: Ints
    """The sorted fingerprints of the cues. A writer's in one week is theirs plus the week."""
    contexts: Compact

    @classmethod
    def of(cls, corpus: Corpus, around: Compact, scheme: str) -> Self:
        """Each cue's context is the mean of those of the texts that it came with."""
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
        return cls(scheme == "hashtag", known, around.mixed(averaging(cued)))

    def contexts_of(self, corpus: Corpus, rows: Ints) -> Floats:
        """The coordinates of these new posts' contexts; zeros for a post with no known cue."""
        names = corpus.posts["hashtags"] if self.by_hashtag else corpus.cleaned["writer"]
        if names.null_count() == len(names):
            return np.zeros((len(rows), self.contexts.coordinates.shape[1]), dtype=np.float32)
        posts, cues = _pairs(names, rows)
        weeks = weeks_of(corpus.posts["created_at"].gather(rows))[posts]
        weekly, usual = (find_fingerprints(self.known, cue) for cue in (cues + weeks, cues))
        found = np.where(weekly >= 0, weekly, usual)
        posts, found = posts[found >= 0], found[found >= 0]
        return averaging(grouping(posts, len(rows))) @ self.contexts.narrow(found)


def _pairs(names: pl.Series, rows: Ints) -> tuple[Ints, Ints]:
    """A position among the rows and a fingerprint, for each name or listed name of those rows."""
    pairs = names.gather(rows).to_frame("name").with_row_index()
    pairs = (pairs.explode("name") if names.dtype == pl.List else pairs).drop_nulls()
    return pairs["index"].to_numpy().astype(np.int64), fingerprints(pairs["name"])
