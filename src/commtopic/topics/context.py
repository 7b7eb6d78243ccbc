"""A text's context beside its own embedding: how much to add, and when the words overrule it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, row_dots, unit_rows
from commtopic.embedding.regression import shared_words, word_effects, word_features
from commtopic.posts.corpus import Corpus
from commtopic.posts.words import WordCounts, count_known_words
from commtopic.topics.compact import Compact, main_axes
from commtopic.topics.cues import Cues

# A text's words suggest a context. Its real one agrees from this cosine up; below it, the
# conflict grows with the strength of the suggestion, and across this range the words take over.
_AGREEING_COSINE = 0.6
CONFLICT = (0.25, 0.55)
_DIMENSIONS_OF_A_HINT = 64


@dataclass(frozen=True)
class Hints:
    """What a word says about the context that its embedding does not, as a local name does."""

    words: pl.DataFrame
    """Their sorted `key`s."""
    effects: Compact

    @classmethod
    def of(cls, words: WordCounts, texts: Ints, unexplained: Floats) -> Self:
        """From what the embeddings leave unexplained of some texts' contexts."""
        counts = words.counts[texts]
        shared = shared_words(counts)
        axes = main_axes(unexplained, _DIMENSIONS_OF_A_HINT)
        effects = word_effects(counts[:, shared], unexplained @ axes).astype(np.float16)
        keys = pl.Series("key", words.keys, pl.String).gather(shared)
        return cls(keys.to_frame(), Compact(effects, axes))

    def in_texts(self, texts: pl.Series) -> Floats:
        features = word_features(count_known_words(texts, self.words["key"]))
        used = np.unique(features.indices)
        return self.effects.widened(features[:, used] @ self.effects.narrow(used))


@dataclass(frozen=True)
class Context:
    """What `fit` learned about context, frozen, so that no new post depends on another.

    A context is always given by its coordinates, on the axes of `cues.contexts`.
    """

    mean: Floats
    """The mean embedding of the corpus."""
    weight: float
    """How far the context is relied on, from 0 to 1."""
    scale: float
    """What a context is multiplied by before it is added."""
    suggestion: Floats
    """The linear map from a centred embedding to the context that such words usually have."""
    usual_length: float
    cues: Cues
    hints: Hints | None

    @classmethod
    def none(cls, mean: Floats) -> Self:
        nothing = np.zeros((0, len(mean)), dtype=np.float16)
        no_cues = Cues(False, np.zeros(0, dtype=np.int64), Compact(nothing))
        return cls(mean, 0.0, 0.0, nothing, 1.0, no_cues, None)

    def place(self, corpus: Corpus, rows: Ints, centred: Floats, text_only: bool) -> Floats:
        """The pooled vectors of these rows of new posts."""
        if not self.weight:
            return unit_rows(centred)
        suggested = centred @ self.suggestion
        if self.hints:
            suggested += self.hints.in_texts(corpus.cleaned["clean"].gather(rows))
        around = np.zeros_like(suggested) if text_only else self.cues.contexts_of(corpus, rows)
        return unit_rows(self.blend(centred, around, suggested))

    def blend(self, centred: Floats, around: Floats, suggested: Floats) -> Floats:
        """Add the context; where there is none, or the words contradict it, the suggested one."""
        if around.any():
            lengths = np.sqrt(row_dots(around, around))
            along = row_dots(suggested, around) / np.maximum(lengths, 1e-9)
            conflict = np.sqrt(row_dots(suggested, suggested)) - along / _AGREEING_COSINE
            trust = np.interp(conflict / self.usual_length, CONFLICT, (1, 0)) * (lengths > 0)
            suggested = suggested + (around - suggested) * trust.astype(np.float32)[:, None]
        return centred + self.cues.contexts.widened(self.scale * suggested)
