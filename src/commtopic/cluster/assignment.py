"""The one rule that places a text, in `fit`, `transform` and `update`; and how sure it is."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax

from commtopic.arrays import Floats, Ints, group_sums, row_dots, slices, unit_rows, vector_batches
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.prior import crowd_lifts, log_prior

TEMPERATURE = 0.1
WORD_WEIGHT = 0.1
_CLOSE_CALL = 1e-4
# So many texts' scores stay in the processor's cache.
_TILE_SIZE = 256


@dataclass(frozen=True)
class Matches:
    """Some texts' best subclusters, and how well each text fits the model at all."""

    subclusters: Ints
    fits: Floats
    """The cosine to the nearest cluster, raised by the words that it shares with its subcluster."""
    n_known_words: Floats


@dataclass(frozen=True)
class Cutoffs:
    """The least fit at which a text is in a topic."""

    usual: float
    unknown_words: float
    """For a text with no word that the model knows, such as random letters."""
    enough_words: float
    """The number of known words from which the usual cutoff holds."""

    @classmethod
    def of(cls, held_out: list[Matches], share: float = 0.6, n_deviations: float = 2) -> Self:
        """From the matches of a collection's own texts, with a model that did not see them.

        A text is an outlier if it is both far below the median and outside the usual spread,
        which depends on the encoder. So in a collection of well-fitting texts, none is.
        """
        fits = np.concatenate([matches.fits for matches in held_out])
        if not len(fits):  # Every text is a cluster by itself.
            return cls(0, 0, 0)
        n_words = np.concatenate([matches.n_known_words for matches in held_out])
        low, median = np.quantile(fits, [0.16, 0.5]).tolist()
        usual = min(share * median, median - n_deviations * (median - low))
        enough_words = min(float(np.quantile(n_words, 0.16)), 2)
        return cls(usual, (usual + median) / 2 if enough_words else usual, enough_words)

    def apply(self, matches: Matches) -> Ints:
        """Each text's subcluster, or -1."""
        cutoff = np.interp(
            matches.n_known_words, (0, self.enough_words), (self.unknown_words, self.usual)
        )
        return np.where(matches.fits >= cutoff, matches.subclusters, -1)


@dataclass(frozen=True)
class Assigner:
    """Scores a text for each subcluster by its embedding, its words and its context.

    Single precision rounds differently by the size of the batch, which could flip a tie, so close
    calls are scored again in double precision.
    """

    centres: Floats
    vocabulary: pl.Series
    word_scores: sparse.csr_array
    """Words × subclusters: the log-likelihood ratio of a word, less `length_scores`."""
    length_scores: Floats
    lifts: Floats
    mean: Floats
    cluster_centres: Floats
    """Not centred: another collection's texts differ most in what all of this one's share."""

    @classmethod
    def of(cls, subclusters: Subclusters, mean: Floats, smoothing: float = 2) -> Self:
        """A subcluster's words are smoothed with `smoothing` average subclusters' worth."""
        counts = subclusters.words.counts.astype(np.float64)
        uses = counts.sum(axis=0)
        prior_words = smoothing * max(uses.sum(), 1) / len(subclusters)
        expected = smoothing * np.maximum(uses, 1) / len(subclusters)
        word_scores = (sparse.diags_array((uses > 1) / expected) @ counts.T).log1p().tocsr()
        word_scores.eliminate_zeros()
        sums = subclusters.sums.astype(np.float64)
        uncentred = sums + np.outer(subclusters.weights, mean)
        return cls(
            centres=unit_rows(sums),
            vocabulary=pl.Series(subclusters.words.keys, dtype=pl.String),
            word_scores=word_scores,
            length_scores=-np.log1p(counts.sum(axis=1) / prior_words),
            lifts=crowd_lifts(subclusters.crowd_sums, subclusters.weights),
            mean=mean,
            cluster_centres=unit_rows(group_sums(subclusters.cluster, uncentred)),
        )

    def match(
        self,
        centred: Floats,
        vectors: Floats,
        counts: sparse.csr_array,
        memberships: Floats,
        word_weight_in_fit: float = 0.03,
    ) -> Matches:
        """Match each text with a subcluster. No row depends on another.

        Args:
            centred: The texts' own centred embeddings.
            vectors: The unit vectors to score them by.
            counts: Texts × `vocabulary`.
            memberships: Texts × crowds.
        """
        has_word = counts.sign()
        has_word.data *= np.diff(self.word_scores.indptr)[has_word.indices] > 0
        has_word.eliminate_zeros()
        n_words = np.diff(has_word.indptr).astype(np.float64)
        # A text's words are not independent, so their evidence grows as the root of their number.
        words = sparse.diags_array(1 / np.sqrt(np.maximum(n_words, 1))) @ has_word
        words.sort_indices()
        best, lead, by_words = self._best(vectors, words, memberships, np.float32)
        if len(close := np.flatnonzero(lead < _CLOSE_CALL)):
            again = self._best(vectors[close], words[close], memberships[close], np.float64)
            best[close], _, by_words[close] = again
        # Not scaled to length 1, since an estimated embedding is short by what it does not know.
        embeddings = centred + self.mean
        nearest = (embeddings @ self.cluster_centres.T.astype(np.float32)).argmax(axis=1)
        cosines = row_dots(embeddings.astype(np.float64), self.cluster_centres[nearest])
        return Matches(best, cosines + word_weight_in_fit * by_words, n_words)

    def _best(
        self, vectors: Floats, words: sparse.csr_array, memberships: Floats, precision: Any
    ) -> tuple[Ints, Floats, Floats]:
        """Each text's best subcluster, its lead over the next, and its words' ratio there."""
        used = np.unique(words.indices)
        ratios = self.word_scores[used].astype(precision).toarray()
        ratios += self.length_scores.astype(precision)
        words = words[:, used].astype(precision)
        centres, lifts = self.centres.T.astype(precision), self.lifts.astype(precision)
        results = []
        for part in slices(len(vectors), _TILE_SIZE):
            by_words = words[part] @ ratios
            scores = vectors[part].astype(precision, copy=False) @ centres
            scores += WORD_WEIGHT * by_words
            scores += log_prior(memberships[part].astype(precision), lifts)
            best = np.arange(len(scores)), scores.argmax(axis=1)
            highest, scores[best] = scores[best], -np.inf
            results.append((best[1], highest - scores.max(axis=1), by_words[best]))
        subclusters, leads, of_words = map(np.concatenate, zip(*results, strict=True))
        return subclusters, leads, of_words


def nearest_centres(vectors: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each unit vector's nearest centre, and the cosine to it."""
    nearest, cosines = np.zeros(len(vectors), dtype=np.int64), np.zeros(len(vectors))
    for batch in vector_batches(len(vectors)):
        similarities = vectors[batch].astype(np.float64) @ centres.T
        nearest[batch], cosines[batch] = similarities.argmax(axis=1), similarities.max(axis=1)
    return nearest, cosines


def topic_probabilities(
    vectors: Floats, centroids: Floats, topics: Ints | None = None, prior: Floats | float = 0
) -> Floats:
    """Texts × topics: a softmax of unit vectors' cosines to the topics' centroids, plus a prior.

    Given each text's topic, a row peaks at it, and is all zeros for a text in none.
    """
    scores = (vectors @ unit_rows(centroids).T + prior).astype(vectors.dtype, copy=False)
    shares = softmax(scores / TEMPERATURE, axis=1)
    if topics is not None:
        # A text is assigned to a subcluster, so another topic's centroid may be a little nearer.
        rows, peaks = np.arange(len(shares)), shares.argmax(axis=1)
        highest = np.nextafter(shares[rows, peaks], 1)
        shares[rows, peaks] = shares[rows, topics]
        shares[rows, topics] = highest
        shares[topics < 0] = 0
    return shares
