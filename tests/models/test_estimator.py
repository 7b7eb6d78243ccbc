import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from commtopic import CommunityTopic

TEXTS = [f"{word} report {n}" for n in range(20) for word in ("ferry", "oven")]
LABELS = np.arange(40) // 20


class Encoder:
    def encode(self, texts, **_):
        return np.array([["ferry" in t, "oven" in t, int(t.split()[-1]) / 99] for t in texts])


@pytest.fixture
def model():
    parts = {"umap_model": PCA(2), "hdbscan_model": KMeans(2), "embedding_model": Encoder()}
    return CommunityTopic(language="en", pooling="unpooled", **parts)


@pytest.mark.parametrize(
    "labels", [LABELS, LABELS * 1.0, ["a", None] * 20, pd.Series(LABELS, dtype="category")]
)
def test_scikit_learns_labels_are_ignored(model, labels):
    topics = clone(model).fit(TEXTS).topics_
    assert clone(model).fit(TEXTS, y=labels).topics_ == topics
    assert make_pipeline(clone(model)).fit(TEXTS, labels)[-1].topics_ == topics
    assert make_pipeline(model).fit_transform(TEXTS, labels)[0] == topics


def test_a_grid_search_fits_with_labels(model):
    def n_topics(model, texts, labels):
        return len(set(model.transform(texts)[0]))

    search = GridSearchCV(model, {"nr_topics": [1, 2]}, scoring=n_topics, error_score="raise")
    assert search.fit(TEXTS, LABELS).best_params_ == {"nr_topics": 2}


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_embeddings_in_second_place_are_still_used(model, form):
    embeddings = np.column_stack([LABELS, 1 - LABELS, np.arange(40) / 400])
    model.set_params(similarity_threshold_merging=None).fit(TEXTS, form(embeddings))
    assert model.topics_ in (LABELS.tolist(), (1 - LABELS).tolist())


def test_each_method_of_bertopic_is_here_or_names_the_export(model):
    from bertopic import BERTopic

    for name, _ in inspect.getmembers(BERTopic, inspect.isroutine):
        for owner in (model, CommunityTopic):
            if not name.startswith("_") and not hasattr(owner, name):
                with pytest.raises(AttributeError, match="to_bertopic"):
                    getattr(owner, name)


def test_settings_are_got_and_set_as_scikit_learns_own_estimators_do(model):
    class Reference(BaseEstimator):
        __init__ = CommunityTopic.__init__

    theirs = Reference(**clone(model).get_params(deep=False))
    for one in (model, theirs):
        one.set_params(umap_model__n_components=3, umap_model=PCA(), nr_topics=4)
    assert model.umap_model.n_components == 3
    assert model.get_params().keys() == theirs.get_params().keys()
    assert get_tags(model) == get_tags(theirs)
    with pytest.raises(ValueError, match=r"n_topics.*nr_topics"):
        model.set_params(n_topics=4)


def test_a_model_shows_the_settings_that_were_changed():
    assert repr(CommunityTopic()) == "CommunityTopic()"
    model = CommunityTopic(nr_topics=5, communities=dict.fromkeys(map(str, range(999)), 1))
    assert repr(model).startswith("CommunityTopic(nr_topics=5, communities={'0': 1, ")
    assert len(repr(model)) < 300
