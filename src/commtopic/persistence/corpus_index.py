"""What was derived from a result's posts, saved so that a command need not derive it again.

It is stored as a model is. Nothing is lost with it, as it can all be derived anew.
"""

from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from commtopic.persistence.storage import Records, read_model, write_model
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import DistinctTexts
from commtopic.text.words import Languages, WordCounts
from commtopic.topics.fitted import Fit


@dataclass(frozen=True)
class CorpusIndex:
    stamp: str
    """See `stamp_of`."""
    texts: DistinctTexts
    languages: Languages | None
    """None where they were not detected, as the user named them."""
    word_counts: list[tuple[tuple[object, ...], WordCounts]]
    """Each with its settings."""
    communities: pl.DataFrame | None
    """None for the user's own, which the model holds."""

    @classmethod
    def of(cls, corpus: Corpus, communities: pl.DataFrame | None, stamp: str) -> Self:
        """With what the corpus has worked out so far."""
        languages = vars(corpus).get("_detected_languages")
        return cls(stamp, corpus.texts, languages, [*corpus._word_counts.items()], communities)

    def restore(self, corpus: Corpus) -> None:
        """Give it all to a corpus of the same posts."""
        corpus.texts = self.texts
        corpus._word_counts.update(self.word_counts)
        if self.languages is not None:
            corpus._detected_languages = self.languages

    def has_all_of(self, corpus: Corpus) -> bool:
        """Whether it was restored to this corpus, which has counted no other words since."""
        return corpus.texts is self.texts and len(corpus._word_counts) == len(self.word_counts)

    def save(self, folder: Path) -> None:
        write_model(folder, type(self).__name__, {"index": self})

    @classmethod
    def load(cls, folder: Path) -> Self:
        records: Records = {kind.__name__: kind for kind in (cls, DistinctTexts, WordCounts)}
        return read_model(folder, records)["index"]


def stamp_of(fit: Fit, *settings: object) -> str:
    """It differs with the posts that were fitted, the release, and these settings, but no edit."""
    known, text_of_post = fit.known_texts()
    digest = sha256(repr((version("commtopic"), *settings)).encode())
    for numbers in (known.hashes, known.texts, text_of_post):
        digest.update(np.ascontiguousarray(numbers).data)
    return digest.hexdigest()
