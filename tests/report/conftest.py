"""Models for the report's tests. Embeddings come from the words, so no encoder is needed."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

from commtopic import CommunityTopic
from commtopic.datasets import make_tweets

MARKUP = (
    "</script><script>window.ran=1</script><img src=x onerror=window.ran=1> "
    '<a href="javascript:window.ran=1">a</a> [b](javascript:window.ran=1) <!-- $A $B %{x}'
)
HANDLE = "<img/src=x/onerror=window.ran=1>"
ARABIC = "الخبز الطازج من الفرن لذيذ جدا هذا الصباح!"


@pytest.fixture(scope="session")
def fit():
    def fit(tweets, n_clusters=24, **settings):
        texts = tweets["text"] if isinstance(tweets, pd.DataFrame) else tweets
        embeddings = TfidfVectorizer(stop_words="english").fit_transform(texts).toarray()
        parts = {"umap_model": PCA(8), "hdbscan_model": KMeans(n_clusters)}
        return CommunityTopic(language="en", **parts, **settings).fit(tweets, embeddings)

    return fit


@pytest.fixture(scope="session")
def tweets():
    """With ids that hold their times, as Twitter's do, and so get links."""
    tweets = make_tweets(1500)
    milliseconds = tweets["created_at"].dt.as_unit("ms").astype(np.int64) - 1_288_834_974_657
    ids = dict(zip(tweets["id"], (milliseconds * 2**22 + tweets.index).astype(str), strict=True))
    columns = "id", "retweet_of_id", "reply_to_id", "conversation_id"
    return tweets.assign(**{column: tweets[column].map(ids) for column in columns})


@pytest.fixture(scope="session")
def model(fit, tweets):
    """With enough topics to have themes."""
    return fit(tweets, n_clusters=40, similarity_threshold_merging=0.55)


@pytest.fixture(scope="session")
def marked_up(fit):
    """Markup in every text, handle, id and label, and so in whatever is shown."""
    tweets = make_tweets(400, n_topics=3)
    tweets["text"] = tweets["text"].str.replace(r"^RT @\w+: ", "", regex=True)
    tweets["text"] += f" {MARKUP} \x1b[31m"
    tweets.loc[:29, "text"] = [f"{ARABIC} {n}" for n in range(30)]  # Enough for a topic.
    for column in ("author", "retweet_of_author", "reply_to_author"):
        tweets[column] = HANDLE + tweets[column]
    for column in ("id", "retweet_of_id", "reply_to_id"):
        tweets[column] = "javascript:window.ran=" + tweets[column]
    model = fit(tweets, n_clusters=16, similarity_threshold_merging=None)
    model.set_topic_labels({0: MARKUP})
    return SimpleNamespace(model=model, tweets=tweets, text=MARKUP, handle=HANDLE, arabic=ARABIC)


@pytest.fixture
def reported(tmp_path):
    """The data in the report of a model or a comparison."""

    def reported(subject, *docs, **options):
        page = subject.report(tmp_path / "report.html", *docs, **options).read_text("utf-8")
        return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])

    return reported


@pytest.fixture(scope="session")
def comparison(marked_up):
    from commtopic import Comparison, PooledLDA

    parts = {"umap_model": PCA(4), "hdbscan_model": KMeans(3)}
    models = {"LDA": PooledLDA(pooling="author"), "<i>BERT</i>": CommunityTopic(**parts)}
    return Comparison(marked_up.tweets[:200], "label", models=models, nr_topics=3, seeds=2)
