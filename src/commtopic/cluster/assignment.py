"""The one rule that places a text, in `fit`, `transform` and `update`; and how sure it is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, group_sums, row_dots, slices, unit_rows, vector_batches
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.prior import crowd_lifts, log_prior, softmax
from commtopic.text.words import columns_of

TEMPERATURE = 0.1
WORD_WEIGHT = 0.1
_CLOSE_CALL = 1e-4
# So many texts' scores stay in the processor's cache.
_TILE_SIZE = 512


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

    @property
    def highest(self) -> float:
        """A text that fits this well is in a topic, whatever its words."""
        return max(self.usual, self.unknown_words)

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
    keys: list[str]
    word_scores: sparse.csr_array
    """Words × subclusters: the log-likelihood ratio of a word, less `length_scores`."""
    length_scores: Floats
    lifts: Floats
    mean: Floats
    cluster: Ints
    """Each subcluster's."""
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
            keys=subclusters.words.keys,
            word_scores=word_scores,
            length_scores=-np.log1p(counts.sum(axis=1) / prior_words),
            lifts=crowd_lifts(subclusters.crowd_sums, subclusters.weights),
            mean=mean,
            cluster=subclusters.cluster,
            cluster_centres=unit_rows(group_sums(subclusters.cluster, uncentred)),
        )

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return columns_of(self.keys)

    @cached_property
    def _in_single_precision(self) -> Self:
        names = ("centres", "word_scores", "length_scores", "lifts", "cluster_centres")
        return replace(self, **{name: getattr(self, name).astype(np.float32) for name in names})

    def match(
        self,
        centred: Floats,
        vectors: Floats,
        counts: sparse.csr_array,
        memberships: Floats,
        good_fit: float = np.inf,
        word_weight_in_fit: float = 0.03,
    ) -> Matches:
        """Match each text with a subcluster. No row depends on another.

        Args:
            centred: The texts' own centred embeddings.
            vectors: The unit vectors to score them by.
            counts: Texts × `vocabulary`.
            memberships: Texts × crowds.
            good_fit: A fit that reaches this may be understated, which saves time.
        """
        single, words = self._in_single_precision, self._scored_words(counts)
        best, lead, by_words = single._best(vectors, words, memberships)
        if len(close := np.flatnonzero(lead < _CLOSE_CALL)):
            again = self._best(vectors[close], words[close], memberships[close])
            best[close], _, by_words[close] = again
        # Not scaled to length 1, since an estimated embedding is short by what it does not know.
        embeddings, bonus = centred + self.mean, word_weight_in_fit * by_words
        # The nearest cluster is at least as near as the text's own.
        fits = row_dots(embeddings, single.cluster_centres[self.cluster[best]]) + bonus.astype("f8")
        if len(rows := np.flatnonzero(fits < good_fit + _CLOSE_CALL)):
            embeddings = embeddings[rows]
            nearest = (embeddings @ single.cluster_centres.T).argmax(axis=1)
            fits[rows] = row_dots(embeddings, self.cluster_centres[nearest]) + bonus[rows]
        return Matches(best, fits, np.diff(words.indptr).astype(np.float64))

    def _scored_words(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Words are not independent, so their evidence grows as the root of their number."""
        starts, columns = self.word_scores.indptr, counts.indices
        is_scored = (starts[columns + 1] > starts[columns]) & (counts.data > 0)
        indptr = np.append(0, is_scored.cumsum())[counts.indptr].astype(columns.dtype)
        n_words = np.diff(indptr)
        weights = np.repeat(1 / np.sqrt(np.maximum(n_words, 1)), n_words)
        words = sparse.csr_array((weights, columns[is_scored], indptr), counts.shape)
        words.sort_indices()
        return words

    def _best(
        self, vectors: Floats, words: sparse.csr_array, memberships: Floats
    ) -> tuple[Ints, Floats, Floats]:
        """Each text's best subcluster, a lead that it surely has, and its words' ratio there."""
        precision = self.centres.dtype
        used, columns = np.unique(words.indices, return_inverse=True)
        ratios = self.word_scores[used].toarray()
        ratios += self.length_scores
        weights, results = words.data.astype(precision), []
        for part in slices(len(vectors), _TILE_SIZE):
            starts = words.indptr[part.start : part.stop + 1]
            cells = slice(starts[0], starts[-1])
            shape = len(starts) - 1, len(used)
            tile = sparse.csr_array((weights[cells], columns[cells], starts - starts[0]), shape)
            by_words, directions = tile @ ratios, vectors[part].astype(precision, copy=False)
            scores = WORD_WEIGHT * by_words
            scores += log_prior(memberships[part].astype(precision), self.lifts)
            # No cosine is above 1, so words and context often settle it with just one cosine.
            best, lead = _leaders(scores)
            lead += row_dots(directions, self.centres[best]) - 1
            rows = np.flatnonzero(lead < _CLOSE_CALL)
            best[rows], lead[rows] = _leaders(scores[rows] + directions[rows] @ self.centres.T)
            results.append((best, lead, by_words[np.arange(len(best)), best]))
        subclusters, leads, of_words = map(np.concatenate, zip(*results, strict=True))
        return subclusters, leads, of_words


def _leaders(scores: Floats) -> tuple[Ints, Floats]:
    """The column of each row's highest score, and its lead over the next."""
    best = np.arange(len(scores)), scores.argmax(axis=1)
    highest, scores[best] = scores[best], -np.inf
    leads, scores[best] = highest - scores.max(axis=1), highest
    return best[1], leads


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
    shares = softmax(scores / TEMPERATURE)
    if topics is not None:
        # A text is assigned to a subcluster, so another topic's centroid may be a little nearer.
        rows, peaks = np.arange(len(shares)), shares.argmax(axis=1)
        highest = np.nextafter(shares[rows, peaks], 1)
        shares[rows, peaks] = shares[rows, topics]
        shares[rows, topics] = highest
        shares[topics < 0] = 0
    return shares
