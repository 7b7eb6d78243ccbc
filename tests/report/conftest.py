"""Models for the report's tests. Embeddings come from the words, so no encoder is needed."""

import json
import re
import shutil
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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def screen():
    """The options of the browser's page. A module may have others."""
    return {}


@pytest.fixture
def page(browser, screen, tmp_path):
    """A test with a page also fails on a console error or a request."""
    page, problems = browser.new_page(offline=True, **screen), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    local = tmp_path.as_uri(), "data:"
    page.on(
        "request", lambda request: request.url.startswith(local) or problems.append(request.url)
    )
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def show(page, tmp_path):
    return lambda subject, **options: page.goto(
        subject.report(tmp_path / "report.html", **options).as_uri()
    )
