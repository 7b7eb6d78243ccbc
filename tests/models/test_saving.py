import json
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commtopic import CommtopicError, CommunityTopic, PooledLDA
from commtopic.datasets import make_tweets
from commtopic.persistence import storage


def everything(model, new):
    seen = [model.topics_, model.get_topics(), model.transform(new), model.probabilities_]
    seen += [model.get_topic_info().to_dict(), model.get_representative_tweets(n=10).to_dict()]
    if isinstance(model, CommunityTopic):
        model.merge_similar_topics(0.05)
        seen += [model.topics_, model.get_representative_tweets(n=10).to_dict()]
        seen += [model.get_most_relevant_documents(0), model.pool_embeddings_.to_dict()]
    return seen


@pytest.mark.parametrize("kind", [CommunityTopic, PooledLDA])
@pytest.mark.slow
def test_a_model_is_the_same_in_a_new_process(kind, synthetic_tweets, tmp_path):
    model, new = kind().fit(synthetic_tweets), make_tweets(100, seed=9)
    model.set_topic_labels({0: "First"})
    model.save(tmp_path / "model")
    script = f"""
import pickle, runpy, sys
test = runpy.run_path({__file__!r})
model = test[{kind.__name__!r}].load(sys.argv[1])
sys.stdout.buffer.write(pickle.dumps(test["everything"](model, test["make_tweets"](100, seed=9))))
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"])
    np.testing.assert_equal(pickle.loads(output), everything(model, new))


@pytest.mark.parametrize("kind", [CommunityTopic, PooledLDA])
@pytest.mark.parametrize("version", range(1, storage.FORMAT + 1))
def test_every_format_opens_whole(version, kind):
    """These folders were saved by the release that brought each format. Never write them again."""
    folder = Path(__file__).parent / f"format_{version}"
    expected = json.loads((folder / "expected.json").read_text())[kind.__name__]
    model = kind.load(folder / kind.__name__)
    assert model.topics_ == expected["topics"]
    assert model.get_topic_info()["Name"].tolist() == expected["names"]
    assert model.get_representative_tweets()["Text"].tolist() == expected["quotes"]
    assert model.transform(expected["texts"])[0] == expected["transformed"]


def test_format_4_keeps_the_users_work():
    folder = Path(__file__).parent / "format_4"
    expected = json.loads((folder / "expected.json").read_text())["CommunityTopic"]
    model = CommunityTopic.load(folder / "CommunityTopic")
    assert model.get_topic_info()["Label"].tolist() == expected["labels"]
    accuracy = model.get_coding_accuracy(dict(expected["codes"]))
    assert accuracy[["Coded", "Recall"]].iloc[0].tolist() == pytest.approx(expected["accuracy"])
    assert "commtopic 0.3.0" in model.get_methods()
    assert "1 split" in model.get_methods()


def test_a_model_of_format_1_can_be_saved_again(tmp_path):
    model = CommunityTopic.load(Path(__file__).parent / "format_1" / "CommunityTopic")
    model.update(make_tweets(200, seed=2, n_topics=4))
    model.save(tmp_path)
    new = make_tweets(50, seed=3)
    np.testing.assert_equal(everything(CommunityTopic.load(tmp_path), new), everything(model, new))


def test_a_saved_model_holds_neither_the_collection_nor_its_columns(synthetic_tweets, tmp_path):
    CommunityTopic().fit(synthetic_tweets.assign(email="hidden@example.org")).save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".parquet", ".safetensors"}
    pools, table = sorted(map(pd.read_parquet, tmp_path.glob("*.parquet")), key=np.size)
    n_clusters, n_subclusters = table[["cluster", "subcluster"]].nunique()
    assert table["Text"].count() <= 20 * n_clusters + 2 * n_subclusters
    assert table["Text"].count() < 500
    others = b"".join(p.read_bytes() for p in tmp_path.iterdir() if p.suffix != ".parquet")
    assert b"example.org" not in others + (table.to_csv() + pools.to_csv()).encode()
    assert synthetic_tweets["author"][0].encode() not in others
    loaded = CommunityTopic.load(tmp_path)
    with pytest.raises(CommtopicError, match="keeps no posts"):
        loaded.get_community_info()
    assert len(loaded.get_community_info(synthetic_tweets)) >= 10


class LetterEncoder:
    def encode(self, texts):
        return np.array([[text.count(letter) for letter in "abcdefghilmnoprstu"] for text in texts])


def test_any_encoder_but_ours_must_be_passed_in(synthetic_tweets, tmp_path):
    model, new = CommunityTopic(embedding_model=LetterEncoder()), ["A brand new text"]
    model.fit(synthetic_tweets).save(tmp_path)
    with pytest.raises(CommtopicError, match="embedding_model"):
        CommunityTopic.load(tmp_path).transform(new)
    loaded = CommunityTopic.load(tmp_path, embedding_model=LetterEncoder())
    assert loaded.transform(new)[0] == model.transform(new)[0]


def test_another_encoder_of_the_same_width_is_refused(synthetic_tweets, tmp_path):
    class OtherEncoder:
        def encode(self, texts):
            return np.array([[text.count(c) for c in " zyxwvkjqESTAIOTWC"] for text in texts]) + 0.1

    CommunityTopic(embedding_model=LetterEncoder()).fit(synthetic_tweets).save(tmp_path)
    with pytest.raises(CommtopicError, match="another encoder"):
        CommunityTopic.load(tmp_path, embedding_model=OtherEncoder()).transform(["A new text"])


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_model_can_do_all_that_a_new_one_can(version, caplog):
    model = CommunityTopic.load(Path(__file__).parent / f"format_{version}" / "CommunityTopic")
    topics = model.topics_
    assert model.probabilities_.shape == (len(topics),)
    assert len(model.pool_embeddings_) > 1
    assert max(model.reduce_topics(nr_topics=2).topics_) == 1
    assert model.reduce_topics(nr_topics=None).topics_ == topics
    assert model.transform(["zxqv wkrtp jjhgf bnmqw"])[0] == [-1]
    for seed in (5, 6):
        model.update(make_tweets(100, seed=seed, n_topics=3))
    assert caplog.text.count("counts twice") == 2
    assert model.topics_[: len(topics)] == topics


def test_a_saved_file_cannot_choose_the_encoder(fitted_model, tmp_path):
    fit = replace(fitted_model.fitted_, default_encoder="x/y")
    state = {"settings": {"embedding_model": "x/y"}, "fitted": fit}
    storage.write_model(tmp_path, "CommunityTopic", state)
    with pytest.raises(CommtopicError, match="your own embeddings or encoder"):
        CommunityTopic.load(tmp_path).transform(["A brand new text"])


@pytest.mark.slow
def test_a_process_killed_at_any_step_of_saving_leaves_a_whole_model(fitted_model, tmp_path):
    earlier = fitted_model.topics_
    fitted_model.save(tmp_path / "earlier")
    later = fitted_model.reduce_topics(nr_topics=3).topics_
    fitted_model.save(tmp_path / "later")
    script = """
import itertools, os, shutil, signal, sys
from commtopic import CommunityTopic
os.chdir(sys.argv[1])
model = CommunityTopic.load("later")
steps = itertools.count()
# The folder as it is before each change to it is what a kill at that moment would leave.
def watch(event, arguments):
    if event in ("open", "os.rename", "os.remove") and str(arguments[0]).startswith("earlier/"):
        shutil.copytree("./earlier", f"step_{next(steps):02}")
    if event == "os.remove":
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
model.save("earlier")
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -9
    left = [CommunityTopic.load(folder).topics_ for folder in sorted(tmp_path.glob("step_*"))]
    n_earlier = left.index(later)
    assert n_earlier > 6
    assert left == [earlier] * n_earlier + [later] * (len(left) - n_earlier)
    fitted_model.save(tmp_path / "earlier")
    assert len(list((tmp_path / "earlier").iterdir())) == 5


def test_saving_deletes_nothing_that_it_did_not_write(fitted_model, tmp_path):
    (tmp_path / "model.json").write_text('{"of": "another tool"}')
    with pytest.raises(CommtopicError, match="not a saved model"):
        fitted_model.save(tmp_path)
    fitted_model.save(tmp_path / "model")
    (tmp_path / "model" / "notes.json").write_text("mine")
    fitted_model.reduce_topics(nr_topics=2).save(tmp_path / "model")
    assert (tmp_path / "model" / "notes.json").read_text() == "mine"


def test_a_damaged_newer_or_other_model_is_named(fitted_model, tmp_path):
    with pytest.raises(CommtopicError, match="not a saved model"):
        CommunityTopic.load(tmp_path)
    fitted_model.save(tmp_path)
    with pytest.raises(CommtopicError, match=r"CommunityTopic\.load"):
        PooledLDA.load(tmp_path)
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[:-9] + b"x" * 9)
        with pytest.raises(CommtopicError, match="damaged"):
            CommunityTopic.load(tmp_path)
        path.write_bytes(whole)
    index = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(index | {"format": 99}))
    with pytest.raises(CommtopicError, match="upgrade commtopic"):
        CommunityTopic.load(tmp_path)
