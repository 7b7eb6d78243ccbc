"""How well topics agree with labels. Topic -1 counts as one more group, and is never dropped."""

import numpy as np
import polars as pl
from sklearn.metrics import f1_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.naive_bayes import GaussianNB

from commtopic.arrays import Floats, Ints


def purity(labels: Ints, topics: Ints) -> float:
    """The share of the posts that have the commonest label of their topic."""
    return float(contingency_matrix(labels, topics, sparse=True).max(axis=0).sum() / len(labels))


def nmi(labels: Ints, topics: Ints) -> float:
    """2·I(topic; label) / (H(topic) + H(label))."""
    return float(normalized_mutual_info_score(labels, topics, average_method="arithmetic"))


def classification(train: Floats, train_labels: Ints, test: Floats, test_labels: Ints) -> float:
    """The weighted F1 of Gaussian naive Bayes on the topic vectors."""
    if np.ptp(train, axis=0).any():
        bayes = GaussianNB().fit(train.astype(np.float64), train_labels)
        return _weighted_f1(test_labels, bayes.predict(test.astype(np.float64)))
    # With no variance at all the likelihoods are undefined, and only the prior is left.
    return _weighted_f1(test_labels, np.full(len(test), np.bincount(train_labels).argmax()))


def majority_share(labels: Ints) -> float:
    """The purity of putting every post in one topic."""
    return float(np.bincount(labels).max() / len(labels))


def author_guess(train: pl.Series, train_labels: Ints, test: pl.Series, test_labels: Ints) -> float:
    """The weighted F1 of guessing each author's commonest training label, without reading."""
    usual = (
        pl.DataFrame({"author": train, "label": train_labels})
        .group_by("author")
        .agg(pl.col("label").mode().min())
    )
    guesses = test.to_frame("author").join(usual, on="author", how="left", maintain_order="left")
    commonest = int(np.bincount(train_labels).argmax())
    return _weighted_f1(test_labels, guesses["label"].fill_null(commonest).to_numpy())


def _weighted_f1(labels: Ints, guesses: Ints) -> float:
    return float(f1_score(labels, guesses, average="weighted", zero_division=0))
