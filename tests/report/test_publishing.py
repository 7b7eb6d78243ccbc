"""What makes a result fit to publish: its methods, its stability, its figure and its anonymity."""

import copy
import re
from dataclasses import replace
from importlib.metadata import version
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from commtopic import CommtopicError, CommunityTopic, PooledLDA
from commtopic.io.provenance import Inputs
from commtopic.report.anonymity import Anonymizer
from commtopic.report.group_figure import group_figure
from commtopic.text.corpus import Corpus

CHECKSUM = "ab12" * 16


def changed(model, **fields):
    model = copy.copy(model)
    model.fitted_ = replace(model.fitted_, **fields)
    return model


def written(model, folder, **options):
    paths = model.report(folder / "r.html", **options), model.brief(folder / "b.md", **options)
    return [path.read_text("utf-8").replace("\\", "") for path in paths]


def test_the_report_and_the_brief_say_how_they_were_made(model, tmp_path):
    model = changed(model, inputs=Inputs([("march.csv", CHECKSUM)], {"repeats": 1200}))
    facts = [f"commtopic {version('commtopic')}", "seed 0", "similarity_threshold_merging=0.55"]
    facts += [f"march.csv, SHA-256 {CHECKSUM}", "repeats: 1,200", "clustered with KMeans"]
    for document in written(model, tmp_path):
        assert [fact for fact in facts if fact not in document] == []
        assert model.get_methods() in document


def test_the_methods_follow_what_was_done(fitted_model, tweets):
    methods = fitted_model.get_methods()
    assert "embedded with sentence-transformers/all-MiniLM-L6-v2" in methods
    assert "2,000 posts" in methods
    assert f"{max(fitted_model.topics_) + 1} topics" in methods
    assert "Bonferroni" not in methods
    assert "10 groups by label" in fitted_model.get_methods(by="label")
    assert "linear model" not in changed(fitted_model, estimator=None).get_methods()
    estimated = changed(fitted_model, estimator=SimpleNamespace(n_examples=100))
    assert "estimated by a linear model" in estimated.get_methods()
    lda = PooledLDA(pooling="hashtag", nr_topics=3, random_state=7).fit(tweets[:200])
    assert re.search("seed 7.*Dirichlet allocation with 3 topics.*hashtag", lda.get_methods())


def test_the_methods_own_up_to_a_codebook_and_edits(model, tmp_path):
    model = changed(model, codebook={"bread": ["bread"], "@user_0001": ["a fan"]})
    model.merge_topics([0, 1])
    model.delete_topics([2, 3])
    assert "(bread; @user_0001). We then edited the topics (1 merge, 2 deletions)." in (
        model.get_methods()
    )
    for document in written(model, tmp_path, by="label", anonymous=True):
        assert "codebook of 2 subjects (bread; [account 1])" in document


def test_a_loaded_model_gives_the_same_methods_and_asks_for_its_parts(model, tweets, tmp_path):
    model.save(tmp_path / "model")
    loaded = CommunityTopic.load(tmp_path / "model")
    assert loaded.get_methods() == model.get_methods()
    with pytest.raises(CommtopicError, match="your own umap_model"):
        loaded.get_topic_stability(tweets)


def test_no_path_or_given_handle_is_among_the_settings(model, tmp_path):
    model = changed(model, encoder_fingerprint=np.ones((8, 2)))
    model.set_params(embedding_model="/home/me/encoders/mini", communities={"secret_one": 1})
    for document in written(model, tmp_path):
        assert "embedded with mini." in document
        assert not re.search("/home|secret_one", document)


def test_a_real_topic_is_stable_and_a_slice_of_noise_is_not():
    rng = np.random.default_rng(0)
    embeddings = rng.normal(size=(600, 30))
    embeddings[:100, 0] += 30
    texts = [f"{'ferry' if n < 100 else 'note'} w{rng.integers(10**9)}x" for n in range(600)]
    parts = {"umap_model": PCA(30), "hdbscan_model": KMeans(9, random_state=0)}
    model = CommunityTopic(language="en", similarity_threshold_merging=None, **parts)
    fit = model.fit(texts, embeddings).fitted_
    table = model.get_topic_stability(seeds=2).set_index("Topic")
    assert table.loc[model.topics_[0], ["Stability", "Found"]].tolist() == [pytest.approx(1), 2]
    assert table["Stability"].median() < 0.5
    assert (model.fitted_, model.random_state, model.hdbscan_model.random_state) == (fit, 0, 0)
    with pytest.raises(CommtopicError, match="seeds is 0"):
        model.get_topic_stability(seeds=0)


def test_the_figures_draw_the_tables_intervals_and_keep_markup_as_text(marked_up):
    model, sides = marked_up.model, [marked_up.text, "plain\x01"] * 200
    table = model.compare_groups(sides).query("Group == 'plain\x01'").set_index("Topic")
    plain = model.visualize_groups(sides, topics=[2, 0]).data[1]
    assert list(plain.x) == table["Share"][[2, 0]].tolist()
    assert np.allclose(np.add(plain.x, plain.error_x.array), table["High"][[2, 0]])

    contents = model.get_view().contents("", "UTC", by=sides)
    figure = ElementTree.fromstring(group_figure(contents.groups, contents.titles))
    assert {shape.tag.partition("}")[2] for shape in figure} == {"rect", "path", "text"}
    assert any(text.startswith("</script>") for text in figure.itertext())
    lines = [re.fullmatch(r"M(\S+) \S+H(\S+)", shape.get("d", "")) for shape in figure]
    lengths = [float(line[2]) - float(line[1]) for line in lines if line][1::2]
    widths = (table["High"] - table["Low"])[contents.groups.by_difference()]
    assert np.corrcoef(lengths, widths)[0, 1] > 0.999


def test_the_brief_says_what_each_group_has_more_of(model, tweets, tmp_path):
    sides = np.where(tweets["community"] == 0, "bakers", "others")
    lead = model.compare_groups(sides).query("Group == 'bakers'").nlargest(1, "Difference").iloc[0]
    bakers = written(model, tmp_path, by=sides)[1].partition("### bakers")[2]
    assert f"\n\n- **{lead['Label']}** (topic {lead['Topic']}): {lead['Share']:.1%}" in bakers


@pytest.mark.parametrize("by", ["community:3", "file"])
def test_an_anonymous_report_and_brief_have_no_handle_link_or_id(fit, tweets, by, tmp_path):
    tweets = tweets[:600].assign(file=["user_0001.csv", "user_0002.csv"] * 300)
    tweets["text"] += " #User_0003 user_0004 https://x.com/someone/status/123 @stranger"
    inputs = Inputs([("owner.csv", CHECKSUM)], {"not author=hidden_one": 3})
    model = changed(fit(tweets, n_clusters=20), inputs=inputs)
    model.set_topic_labels({0: "Fans of @user_0005", 1: "USER_0006 again"})
    model = changed(model, topics=replace(model.fitted_.topics, summaries={0: "By user_0007"}))
    private = r"(?i)user_\d|x\.com|someone|stranger|owner\.csv|hidden_one|(?<![.\d])\d{18}"
    options = {"by": by, "title": "Topics in owner.csv, author=user_0008"}
    for document in written(model, tmp_path, **options):
        assert len(set(re.findall(private, document.lower()))) >= 6
    for document in written(model, tmp_path, anonymous=True, **options):
        assert re.findall(private, document) == []
        assert "Topics in [file 1], author=[account 1]" in document
        assert CHECKSUM in document


@pytest.mark.parametrize(
    ("text", "anonymous"),
    [
        ("@Ann_B and ann_b, #ANN_B", "[account 1] and [account 1], #[account 1]"),
        ("ann_b_tweets, joann_b", "[account 1]_tweets, joann_b"),
        ("author=@ann_b, author=absent", "author=[account 1], author=[account 2]"),
        ("ask Jo Bloggs", "ask [account 1]"),
        ("＠ann_bさん", "[account 1]さん"),
        ("@a@b.social @c.bsky.social d.bsky.social", "[account 1] [account 2] [link]"),
        ("write to me@example.org.", "write to [account 1]."),
        ("see t.co/x, http://t.co… www.a.org", "see [link] [link]… [link]"),
        ("the health bill by @health", "the health bill by [account 1]"),
        ("a link\0ann_b", "a [account 1] [account 2]"),
    ],
)
def test_a_handle_goes_in_every_form_and_a_common_word_stays(text, anonymous):
    authors = ["ann_b", "Jo Bloggs", "health", "the", "link", *[None] * 25]
    posts = pd.DataFrame({"author": authors, "text": [f"health news {n}" for n in range(30)]})
    assert Anonymizer(Corpus(posts), []).text(text) == anonymous
