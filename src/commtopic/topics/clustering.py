"""Everything that `fit` settles. Topics are merged from it, and a cluster never changes."""

from dataclasses import dataclass

import numpy as np

from commtopic.arrays import Floats, Ints, group_sizes, grouping, look_up, row_dots, unit_rows
from commtopic.posts.corpus import Corpus
from commtopic.posts.known import KnownTexts
from commtopic.posts.words import WordCounts
from commtopic.topics.assignment import Centres, find_centres, nearest_centres
from commtopic.topics.clusters import Clusters
from commtopic.topics.merging import largest_first, merge_to_count
from commtopic.topics.representatives import Quotes, rank_quotes

# `update` looks for new subjects among texts that fit worse than this share of the first ones did.
_POOR_SHARE = 0.25
NEAR_A_SUBJECT = 0.3


@dataclass(frozen=True)
class Clustering:
    text_of_post: Ints
    of_text: Ints
    """Each distinct text's cluster, or -1."""
    vectors: Floats
    """Each distinct text's pooled vector, in half precision."""
    known: KnownTexts
    centres: Centres
    """Of the clusters that `fit` found. Those that `update` appended follow them, and have none."""
    sums: Floats
    """Each cluster's weighted sum of pooled vectors."""
    weights: Floats
    subjects: Floats
    """Each cluster's weighted sum of its texts' own centred embeddings, with no context."""
    poor_fit: float
    """The cosine to a subject below which a text fits it poorly."""
    words: WordCounts
    """A row for each cluster."""

    @property
    def of_post(self) -> Ints:
        return look_up(self.of_text, self.text_of_post)

    def assign(self, centred: Floats, vectors: Floats) -> Ints:
        """New texts' clusters, from their own centred embeddings and their pooled vectors."""
        clusters, n_fitted = self.centres.assign(vectors), len(self.centres.vectors)
        if len(self.subjects) == n_fitted:
            return clusters
        # The context was frozen before an appended subject arose, so only the words can find it.
        nearest, cosines = nearest_centres(unit_rows(centred), unit_rows(self.subjects))
        return np.where((nearest >= n_fitted) & (cosines > NEAR_A_SUBJECT), nearest, clusters)

    def reduce(self, groups: Ints, nr_topics: int | None) -> Ints:
        """Each cluster's topic: its group, merged down to a number and numbered by size."""
        merged = grouping(groups, groups.max() + 1)
        topics = merge_to_count(merged @ self.sums, merged @ self.weights, nr_topics)[groups]
        return largest_first(topics, group_sizes(self.of_post, len(groups)))


def gather_clusters(
    corpus: Corpus, centred: Floats, vectors: Floats, cores: Clusters, words: WordCounts
) -> tuple[Clustering, Quotes]:
    """Give the noise to the nearest clusters, then sum up and quote each cluster."""
    centres = find_centres(vectors, cores.of_text, corpus.texts.copies)
    of_text = np.where(cores.of_text >= 0, cores.of_text, centres.assign(vectors))
    return sum_up(corpus, centred, vectors, Clusters(of_text, cores.exemplar), centres, words)


def sum_up(
    corpus: Corpus,
    centred: Floats,
    vectors: Floats,
    clusters: Clusters,
    centres: Centres,
    words: WordCounts,
) -> tuple[Clustering, Quotes]:
    texts, of_text, n_clusters = corpus.texts, clusters.of_text, clusters.of_text.max() + 1
    # A much-retweeted text should count for more than one, but not for a topic by itself.
    weighted = grouping(of_text, n_clusters, np.sqrt(texts.copies))
    subjects = weighted @ centred
    # A quote is chosen for its own words, not for who wrote them.
    closeness = row_dots(unit_rows(centred), unit_rows(subjects)[of_text])
    clustering = Clustering(
        text_of_post=texts.of_post,
        of_text=of_text,
        vectors=vectors.astype(np.float16),
        known=KnownTexts.of(corpus.cleaned["key"], texts.of_post),
        centres=centres,
        sums=weighted @ vectors,
        weights=weighted.sum(axis=1),
        subjects=subjects,
        poor_fit=float(np.quantile(closeness, _POOR_SHARE)),
        words=words.summed(of_text, n_clusters),
    )
    return clustering, rank_quotes(corpus, of_text, closeness, clusters.exemplar)
