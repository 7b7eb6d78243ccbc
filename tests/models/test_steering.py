"""A codebook, edits and coded posts, through the model's public methods."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from commtopic import CommtopicError, CommunityTopic
from commtopic.datasets import make_tweets
from commtopic.text.corpus import Corpus


@pytest.fixture(scope="module")
def unseen():
    return make_tweets(300, seed=7)


@pytest.fixture(scope="module")
def _coded_once(synthetic_tweets):
    codebook = {"Sport": "football matches", "baking": [], "Sky": ["stars and planets"]}
    return CommunityTopic(zeroshot_topic_list=codebook).fit(synthetic_tweets)


@pytest.fixture
def coded(_coded_once):
    return copy(_coded_once)


@pytest.fixture(scope="module")
def truth(synthetic_tweets):
    names = {"football": "Sport", "baking": "baking", "astronomy": "Sky"}
    return synthetic_tweets["label"].map(names).fillna("none").to_numpy()


def labels(model, topics=None):
    info = model.get_topic_info().set_index("Topic")["Label"]
    return info.reindex(topics or model.topics_).to_numpy()


def topic_of(model, tweets, subject):
    return pd.Series(model.topics_)[tweets["label"].to_numpy() == subject].mode()[0]


def reloaded(model, folder):
    model.save(folder)
    return CommunityTopic.load(folder)


def test_each_entry_is_a_topic_and_the_other_posts_have_their_own(coded, truth, synthetic_tweets):
    assert labels(coded, [0, 1, 2]).tolist() == ["Sport", "baking", "Sky"]
    assert (
        np.mean(np.where(np.isin(coded.topics_, [0, 1, 2]), labels(coded), "none") == truth) > 0.95
    )
    assert adjusted_rand_score(synthetic_tweets["label"], coded.topics_) > 0.85


def test_a_codebook_holds_for_new_posts_after_loading(coded, unseen, tmp_path):
    topics = np.array(reloaded(coded, tmp_path).transform(unseen)[0])
    assert np.mean((topics == 0) == (unseen["label"] == "football")) > 0.97


def test_an_entry_that_matches_nothing_is_reported_and_can_be_taught(fitted_model, caplog):
    before = np.array(fitted_model.topics_)
    fitted_model.apply_codebook(["cryptocurrency fraud"])
    assert "No posts match" in caplog.text
    assert fitted_model.topics_ == before.tolist()
    fitted_model.learn({5: "Cryptocurrency  FRAUD"})
    assert labels(fitted_model)[5] == "cryptocurrency fraud"


def test_an_example_that_is_a_post_is_in_its_entry_and_is_not_scored(
    fitted_model, synthetic_tweets
):
    fitted_model.apply_codebook({"mine": [synthetic_tweets["text"][3]]})
    assert labels(fitted_model)[3] == "mine"
    with pytest.raises(CommtopicError, match="learnt from all"):
        fitted_model.get_coding_accuracy({3: "mine"})


def test_seed_words_are_a_codebook(synthetic_tweets):
    tweets = synthetic_tweets[:500]
    model = CommunityTopic(seed_topic_list=[["dog", "cat", "vet", "puppy"]], nr_topics=4).fit(
        tweets
    )
    assert labels(model, [0]) == "dog, cat, vet"
    assert topic_of(model, tweets, "pets") == 0
    assert max(model.topics_) == 3


@pytest.mark.parametrize(
    ("settings", "embeddings", "message"),
    [
        ({"nr_topics": 2}, None, "codebook alone has 2"),
        ({}, np.ones((20, 4)), "set embedding_model"),
    ],
)
def test_a_codebook_that_cannot_work_is_refused_first(settings, embeddings, message):
    with pytest.raises(CommtopicError, match=message):
        CommunityTopic(zeroshot_topic_list=["a", "b"], **settings).fit([], embeddings)


def test_a_merged_topic_splits_back_and_the_others_are_untouched(fitted_model, tmp_path):
    before, info = np.array(fitted_model.topics_), fitted_model.get_topic_info().set_index("Topic")
    model = reloaded(fitted_model.merge_topics([2, 5]), tmp_path)
    model.split_topic(model.topics_[np.argmax(before == 2)])
    assert adjusted_rand_score(before, model.topics_) == 1
    after = model.get_topic_info().set_index("Topic")
    for topic in set(before) - {-1, 2, 5}:
        now = after.loc[model.topics_[np.argmax(before == topic)]]
        assert now[["Label", "Representation"]].equals(info.loc[topic, ["Label", "Representation"]])


def test_parts_have_their_own_words_and_posts_and_keep_the_users_name(fitted_model):
    fitted_model.set_topic_labels({0: "Mine"})
    n = max(fitted_model.topics_) + 1
    info = fitted_model.split_topic(0, nr_topics=3).get_topic_info().set_index("Topic")
    parts = info.loc[[0, n, n + 1]]
    assert parts["Label"].str.startswith("Mine: ").all()
    assert parts["Label"].nunique() == parts["Representation"].map(tuple).nunique() == 3
    for part in parts.index:
        rows = fitted_model.get_most_relevant_documents(part)
        assert {fitted_model.topics_[row] for row in rows} == {part}


def test_a_topic_splits_finer_than_its_subclusters_given_its_posts(
    fitted_model, synthetic_tweets, tmp_path
):
    model, n = reloaded(fitted_model, tmp_path), max(fitted_model.topics_)
    with pytest.raises(CommtopicError, match="keeps no posts"):
        model.split_topic(1, nr_topics=40)
    assert max(model.split_topic(1, 40, synthetic_tweets).topics_) == n + 39


def test_a_deleted_topic_stays_deleted(fitted_model, synthetic_tweets, unseen, tmp_path):
    pets = topic_of(fitted_model, synthetic_tweets, "pets")
    rows = np.array(fitted_model.topics_) == pets
    model = reloaded(fitted_model.delete_topics([pets]), tmp_path)
    model.merge_similar_topics(0.2).reduce_topics(nr_topics=12)
    assert set(np.array(model.reduce_outliers())[rows]) == {-1}
    assert "new" not in set(model.update(unseen)["Trend"])
    assert np.mean(np.array(model.topics_[-300:])[unseen["label"] == "pets"] == -1) > 0.9


def test_no_threshold_or_number_undoes_an_edit(coded, synthetic_tweets):
    coded.merge_topics([4, 5]).split_topic(topic_of(coded, synthetic_tweets, "football"), 2)
    fit = coded.fitted_
    rows = fit.groups.is_fixed[fit.topics.subcluster_of_post] & (fit.topics.of_post >= 0)
    before, names = np.array(coded.topics_), labels(coded)
    for change in (lambda: coded.merge_similar_topics(0), lambda: coded.reduce_topics(nr_topics=7)):
        after = np.array(change().topics_)
        assert (labels(coded)[rows] == names[rows]).all()
        assert (np.isin(after, after[rows]) == rows).all()
        assert adjusted_rand_score(before[rows], after[rows]) == 1


def test_the_users_own_topics_are_taken_as_they_are(fitted_model, synthetic_tweets, unseen):
    numbers = {subject: n for n, subject in enumerate(sorted(set(unseen["label"])))}
    wanted = synthetic_tweets["label"].map(numbers)
    assert fitted_model.update_topics(topics=wanted).topics_ == wanted.tolist()
    assert np.mean(fitted_model.transform(unseen)[0] == unseen["label"].map(numbers)) > 0.95


def test_a_changed_row_takes_its_copies_along_and_no_other(fitted_model, caplog):
    texts, topics = fitted_model.fitted_.clustering.text_of_post, np.array(fitted_model.topics_)
    copies = texts == np.bincount(texts).argmax()
    given = topics.copy()
    given[np.argmax(copies)] = 500
    fitted_model.update_topics(topics=given)
    assert fitted_model.topics_ == np.where(copies, topics.max() + 1, topics).tolist()
    assert f"{copies.sum() - 1} rows do not get" in caplog.text


def test_outliers_can_be_given_their_nearest_topics(fitted_model):
    fitted_model.update(["qwzx vbnm plkj", ""])
    assert fitted_model.topics_[-2:] == [-1, -1]
    fitted_model.update_topics(topics=fitted_model.reduce_outliers())
    assert np.flatnonzero(np.array(fitted_model.topics_) < 0).tolist() == [2001]


def test_posts_like_the_coded_ones_follow(coded, synthetic_tweets, unseen):
    is_pets = (synthetic_tweets["label"] == "pets").to_numpy()
    rows, before = coded.get_coding_sample(100)["Row"], labels(coded)
    coded.learn({row: "sky" if is_pets[row] else before[row] for row in rows})
    assert np.mean(labels(coded)[is_pets] == "Sky") > 0.8
    assert np.mean(labels(coded)[~is_pets] == before[~is_pets]) > 0.97
    new = labels(coded, coded.transform(unseen[unseen["label"] == "pets"])[0])
    assert np.mean(new == "Sky") > 0.8


def test_codes_that_confirm_the_topics_move_nothing(fitted_model):
    sample, before = fitted_model.get_coding_sample(150), fitted_model.topics_
    assert fitted_model.get_coding_accuracy(sample.assign(Code=sample["Label"]))["Recall"][0] == 1
    assert fitted_model.learn(sample.assign(Code=sample["Topic"])).topics_ == before


def test_what_was_learnt_is_neither_drawn_nor_scored(coded, truth, tmp_path, synthetic_tweets):
    first = coded.get_coding_sample(60)
    codes = {row: truth[row] for row in first["Row"]}
    model = reloaded(coded.learn(dict(list(codes.items())[:40])), tmp_path)
    assert model.get_coding_accuracy(codes)["Coded"][0] == 20
    everything = model.get_coding_sample(5000, synthetic_tweets)
    assert everything["Text"].is_unique
    assert set(first["Text"]) - set(everything["Text"]) == set(first["Text"][:40])


def test_the_interval_allows_for_how_the_sample_was_drawn(coded, truth):
    """The coder disagrees on the small topics alone, of which the sample has over its share."""
    predicted = np.where(np.isin(coded.topics_, [0, 1, 2]), labels(coded), "none")
    codes = np.full(len(truth), "none")
    accuracy, covered, plain = np.mean(predicted == codes), [], []
    for seed in range(100):
        rows = coded.get_coding_sample(80, random_state=seed)["Row"]
        row = coded.get_coding_accuracy(dict.fromkeys(rows, "none")).iloc[0]
        covered.append(row["Recall_low"] <= accuracy <= row["Recall_high"])
        plain.append([row["Recall"], np.mean(predicted[rows] == "none")])
    weighted, unweighted = np.mean(plain, axis=0)
    assert np.mean(covered) >= 0.9
    assert abs(weighted - accuracy) < 0.015 < 0.05 < accuracy - unweighted


def test_a_code_names_every_part_of_a_split_or_merged_topic(coded, truth):
    codes = {row: truth[row] for row in coded.get_coding_sample(100)["Row"]}
    before = coded.get_coding_accuracy(codes)["Recall"][0]
    assert coded.split_topic(0, 2).get_coding_accuracy(codes)["Recall"][0] == before
    assert "baking + Sky" in labels(coded.merge_topics([1, 2]))
    assert coded.get_coding_accuracy(codes)["Recall"][0] >= before


def test_an_earlier_name_still_means_its_posts(coded, truth):
    codes = {row: truth[row] for row in coded.get_coding_sample(100)["Row"]}
    coded.set_topic_labels({0: "Football"})
    coded.delete_topics([1])
    assert coded.get_coding_accuracy(codes)["Recall"][0] > 0.9
    names = set(labels(coded.learn(codes)))
    assert "Football" in names
    assert not names & {"Sport", "baking"}


def test_a_codebooks_own_numbers_are_never_taken_for_topics(fitted_model, synthetic_tweets):
    table = pd.DataFrame({"code": [1, 2, 9], "name": ["football", "baking", "Other"]})
    rows = fitted_model.apply_codebook(table).get_coding_sample(100)["Row"]
    numbers = synthetic_tweets["label"].map({"football": 1, "baking": 2}).fillna(9)
    assert fitted_model.get_coding_accuracy(numbers[rows])["Recall"][0] > 0.9
    with pytest.raises(CommtopicError, match="unknown code '3'"):
        fitted_model.learn({0: 3})


def test_none_does_not_agree_with_every_topic_where_none_is_named(fitted_model):
    rows = fitted_model.get_coding_sample(50)["Row"]
    assert fitted_model.get_coding_accuracy(dict.fromkeys(rows, "none"))["Recall"][0] < 0.1


def test_a_codebook_can_be_given_again_with_an_entry_more_or_changed(coded, synthetic_tweets):
    subjects = synthetic_tweets["label"].to_numpy()
    before = labels(coded.split_topic(0, 2).merge_topics([1, 2]))
    after = labels(coded.apply_codebook(coded.zeroshot_topic_list | {"Mine": "dogs and cats"}))
    assert np.mean(after[subjects == "pets"] == "Mine") > 0.9
    assert (after == before)[np.isin(subjects, ["football", "baking", "astronomy"])].all()
    after = labels(coded.apply_codebook({"Mine": ["trains and buses", "my commute"]}))
    assert np.mean(after[subjects == "commuting"] == "Mine") > 0.9
    assert np.mean(after[subjects == "pets"] == "Mine") < 0.1


def test_an_earlier_number_of_topics_does_not_undo_a_later_edit(fitted_model):
    fitted_model.reduce_topics(nr_topics=3).set_topic_labels(dict(enumerate("abc")))
    before = labels(fitted_model.split_topic(0, 2))
    assert (labels(fitted_model.merge_similar_topics(0.6)) == before).all()


def test_a_sample_from_before_an_update_is_said_to_be(coded, truth, unseen, caplog, tmp_path):
    codes = {row: truth[row] for row in coded.get_coding_sample(100)["Row"]}
    before = coded.get_coding_accuracy(codes)["Recall"][0]
    coded.update(unseen)
    assert coded.get_coding_accuracy(codes)["Recall"][0] == pytest.approx(before, abs=0.02)
    assert "the first 2,000 posts" in caplog.text


def test_a_loaded_model_takes_batches_that_overlap(coded, synthetic_tweets, unseen, tmp_path):
    later = pd.concat([synthetic_tweets[-50:], unseen])
    coded.update(later)
    docs = pd.concat([synthetic_tweets, later])
    assert reloaded(coded, tmp_path).get_coding_sample(9, docs).equals(coded.get_coding_sample(9))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.split_topic(99), "no topic 99"),
        (lambda m: m.split_topic(-1), "from 0 to"),
        (lambda m: m.split_topic(0, nr_topics=1), "at least 2"),
        (lambda m: m.split_topic(0, nr_topics=1500), "different texts"),
        (lambda m: m.delete_topics([1, 99]), "no topic 99"),
        (lambda m: m.delete_topics(set(m.topics_) - {-1}), "every topic"),
        (lambda m: m.update_topics(topics=[1, 2]), "has 2 rows"),
        (lambda m: m.update_topics(topics=[0.5] * 2000), "0.5 in row 0"),
        (lambda m: m.update_topics(topics=[-1] * 2000), "keep at least one"),
        (lambda m: m.learn({0: "Sport", 1: "Sprot"}), "unknown code 'Sprot' .did you mean 'Sport'"),
        (lambda m: m.learn({2000: "Sport"}), "no row"),
        (lambda m: m.learn({0: None, 1: " "}), "no post has a code"),
        (lambda m: m.learn(["Sport"]), "of type list"),
        (lambda m: m.learn(m.get_coding_sample(9)), "no column 'code'"),
        (lambda m: m.learn(m.get_coding_sample(9).assign(code="none", run="x")), "another run"),
        (
            lambda m: m.learn(m.get_coding_sample(9).assign(code="none", Row=range(9))),
            "another run",
        ),
        (lambda m: m.learn(m.get_coding_sample(9).assign(code=1, Topic=99)), "have changed"),
        (lambda m: m.apply_codebook([]), "0 entries"),
        (lambda m: m.apply_codebook({3: "three"}), "needs a name"),
    ],
)
def test_a_wrong_edit_is_refused_and_changes_nothing(coded, change, message):
    before = coded.fitted_
    with pytest.raises(CommtopicError, match=message):
        change(coded)
    assert coded.fitted_ is before


def test_posts_are_found_by_meaning(fitted_model, synthetic_tweets):
    found = fitted_model.find_posts("a telescope", top_n=8)
    assert set(synthetic_tweets["label"][found["Row"]]) == {"astronomy"}
    assert found["Text"].is_unique
    assert found["Similarity"].is_monotonic_decreasing


def random_edit(model, corpus, rng, kind):
    n, topics = max(model.topics_) + 1, np.array(model.topics_)
    a, b = rng.choice(n, 2, replace=False).tolist()
    if kind == "merge":
        model.merge_topics([a, b])
    elif kind == "split" and len(set(corpus.texts.of_post[topics == a])) > 4:
        model.split_topic(a, rng.choice([None, 2, 4]), corpus)
    elif kind == "delete":
        model.delete_topics([a])
    elif kind == "rename":
        model.set_topic_labels({a: f"name {rng.integers(10**6)}"})
    elif kind == "reassign":
        topics[rng.choice(len(topics), rng.choice([1, 300]))] = rng.choice([-1, a, n])
        model.update_topics(corpus, topics=topics)
    elif kind == "learn":
        rows = model.get_coding_sample(12, corpus, random_state=int(rng.integers(99)))["Row"]
        model.learn({row: rng.choice([a, b, "none"]) for row in rows}, corpus)
    elif kind == "codebook":
        model.apply_codebook([rng.choice(["music", "storms", "trains"])], corpus)
    elif kind == "threshold":
        model.merge_similar_topics(rng.choice([0.3, 0.9]))
    elif kind == "count":
        model.reduce_topics(nr_topics=int(rng.integers(6, 20)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_edits_leaves_the_model_whole(
    fitted_model, synthetic_tweets, seed, tmp_path
):
    model, corpus, rng = fitted_model, Corpus(synthetic_tweets), np.random.default_rng(seed)
    kinds = "merge split delete rename reassign learn codebook threshold count update".split()  # noqa: SIM905
    for kind in rng.permutation(kinds):
        if kind == "update":
            later, before = make_tweets(150, seed=seed + 1), model.topics_
            model.update(later.assign(id="later" + later["id"]))
            corpus = corpus.joined(Corpus(later))
            assert model.topics_[: len(before)] == before
        random_edit(model, corpus, rng, kind)
        info = model.get_topic_info().set_index("Topic")
        if rng.random() < 0.5:
            model = reloaded(model, tmp_path)
            assert model.get_topic_info().set_index("Topic").equals(info)

        topics, quotes = np.array(model.topics_), model.get_representative_tweets()
        assert info["Count"].to_dict() == pd.Series(topics).value_counts().to_dict()
        assert info["Label"].is_unique
        assert (topics[quotes["Row"]] == quotes["Topic"]).all()
        assert set(quotes["Topic"]) == set(topics) - {-1}
        placed, probabilities = model.transform(corpus)
        assert placed == model.topics_
        assert ((probabilities > 0) == (topics >= 0)).all()
        assert model.get_theme_info()["Count"].sum() == (topics >= 0).sum()
    model.report(tmp_path / "report.html", corpus)
