"""A topic is a subject, never a crowd or a language; and -1 means that no topic fits."""

import string
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score

from commtopic import CommunityTopic
from commtopic.datasets import make_tweets

# Synthetic: on each subject, how a post starts and how it ends, in English and in Spanish.
BILINGUAL = {
    "football": [
        "The goalkeeper|Our striker|The referee|The football team;saved a penalty|scored a goal"
        "|lost the match|won the league",
        "El portero|Nuestro delantero|El árbitro|El equipo de fútbol;paró un penalti|marcó un gol"
        "|perdió el partido|ganó la liga",
    ],
    "health": [
        "The doctor|A nurse|The hospital|The surgeon;treated the patients|gave me the vaccine"
        "|has no medicine|cured the infection",
        "El médico|Una enfermera|El hospital|El cirujano;trató a los pacientes|me puso la vacuna"
        "|no tiene medicinas|curó la infección",
    ],
    "weather": [
        "The storm|Heavy rain|The snow|A strong wind;flooded the streets|will bring cold weather"
        "|came with thunder|left dark clouds",
        "La tormenta|La lluvia|La nieve|Un viento fuerte;inundó las calles|traerá mucho frío"
        "|llegó con truenos|dejó nubes oscuras",
    ],
    "money": [
        "The bank|The stock market|Inflation|The economy;raised interest rates|ate my savings"
        "|worries investors|drove up prices",
        "El banco|La bolsa|La inflación|La economía;subió los intereses|se comió mis ahorros"
        "|preocupa a los inversores|subió los precios",
    ],
}
WHEN = [["today", "again", "this morning", "last night", "on Monday", "at last"], ["hoy"]]


def random_words(n, seed=0):
    rng, letters = np.random.default_rng(seed), list(string.ascii_lowercase)
    return ["".join(rng.choice(letters, rng.integers(3, 10))) for _ in range(n)]


def random_posts(words, n):
    rng = np.random.default_rng(1)
    return [" ".join(rng.choice(words, rng.integers(4, 12))) for _ in range(n)]


def nmi(posts, model):
    labelled = posts["label"].notna().to_numpy()
    return normalized_mutual_info_score(posts["label"][labelled], np.array(model.topics_)[labelled])


def test_camps_that_retweet_apart_share_the_topics_that_they_both_discuss():
    posts = make_tweets(2000).query("retweet_of_author.isna()")[["text", "label"]]
    rng = np.random.default_rng(0)
    camp = rng.choice(["left", "right"], len(posts))
    posts["text"] += np.where(camp == "left", " #ForThePeople", " #FreedomFirst")
    posts["author"] = camp + rng.integers(30, size=len(posts)).astype(str)
    fans = camp + rng.integers(30, size=len(posts)).astype(str)
    retweets = posts.assign(author=fans, retweet_of_author=posts["author"])
    posts = pd.concat([posts, retweets], ignore_index=True)
    model = CommunityTopic(nr_topics=10).fit(posts)
    assert model.context_weight_ == 0
    assert nmi(posts, model) > 0.85
    of_camps = pd.crosstab(np.array(model.topics_), np.tile(camp, 2), normalize="index")
    assert of_camps.drop(index=-1, errors="ignore").max(axis=None) < 0.7


def test_congress_gets_its_stories_and_no_giant_topic(shared):
    posts = pd.read_parquet(shared / "subjects" / "congress.parquet")
    model = CommunityTopic().fit(posts.drop(columns=["label", "camp"]))
    assert nmi(posts, model) > 0.77
    assert model.topics_.count(-1) < 0.1 * len(posts)
    for threshold in (0.5, 0.3):
        assert model.merge_similar_topics(threshold).topic_sizes_[0] < 0.15 * len(posts)


def test_there_can_be_more_topics_than_clusters(shared):
    posts = pd.read_parquet(shared / "subjects" / "tweet89.parquet")
    model = CommunityTopic(nr_topics=89).fit(posts["text"])
    assert max(model.topics_) == 88
    assert nmi(posts, model) > 0.89
    assert max(model.reduce_topics(nr_topics=None).topics_) < 60


def test_reducing_goes_up_too_also_after_loading(fitted_model, synthetic_tweets, tmp_path, caplog):
    fitted_model.save(tmp_path)
    model = CommunityTopic.load(tmp_path).reduce_topics(nr_topics=40)
    assert model.topics_ == fitted_model.reduce_topics(nr_topics=40).topics_
    assert model.transform(synthetic_tweets)[0] == model.topics_
    quotes = model.get_representative_tweets()
    assert set(quotes["Topic"]) == set(range(40))
    assert quotes["Topic"].tolist() == [model.topics_[row] for row in quotes["Row"]]
    model.reduce_topics(nr_topics=250)
    assert "fit again with nr_topics=250" in caplog.text
    assert max(model.fit(synthetic_tweets).topics_) == 249


def test_merging_after_reducing_keeps_the_merge_but_not_the_reduction(fitted_model):
    reduced = np.array(fitted_model.reduce_topics(nr_topics=6).topics_)
    assert max(fitted_model.merge_topics([4, 5]).topics_) == 4
    again = np.array(fitted_model.reduce_topics(nr_topics=None).topics_)
    assert again.max() > 5
    assert len(set(again[reduced >= 4])) == 1


@pytest.mark.parametrize(
    "words", [{"vectorizer_model": CountVectorizer(max_features=30)}, {"n_gram_range": (2, 3)}]
)
def test_the_choice_of_words_does_not_change_the_topics(words, fitted_model, synthetic_tweets):
    model = CommunityTopic(**words).fit(synthetic_tweets)
    assert model.topics_ == fitted_model.topics_
    assert model.get_topics() != fitted_model.get_topics()
    fitted_model.update_topics(**words).merge_similar_topics(0.2)
    assert model.merge_similar_topics(0.2).topics_ == fitted_model.topics_


def test_random_letters_fit_no_topic(fitted_model):
    assert fitted_model.transform(random_posts(random_words(2000), 200))[0].count(-1) >= 180
    assert fitted_model.transform(make_tweets(200, seed=4))[0].count(-1) <= 4


def test_another_collections_posts_fit_no_topic(shared):
    model = CommunityTopic().fit(pd.read_parquet(shared / "corpora" / "sciconf.parquet"))
    airline = pd.read_parquet(shared / "subjects" / "airline.parquet")[::10]
    assert model.transform(airline)[0].count(-1) >= 0.9 * len(airline)
    assert model.transform(random_posts(random_words(2000), 200))[0].count(-1) >= 180
    assert model.topics_.count(-1) < 0.1 * len(model.topics_)


def test_random_words_are_said_to_have_no_structure(synthetic_tweets, caplog):
    CommunityTopic().fit(synthetic_tweets[:400])
    assert "no real structure" not in caplog.text
    words = CountVectorizer().fit(synthetic_tweets["text"]).get_feature_names_out()
    CommunityTopic().fit(random_posts(words, 400))
    assert "no real structure" in caplog.text


@pytest.mark.slow
def test_a_minority_language_joins_the_topics_of_its_subjects():
    rows = [
        (" ".join(words), subject, language)
        for subject, phrases in BILINGUAL.items()
        for language in (0, 1)
        for words in product(*(p.split("|") for p in phrases[language].split(";")), WHEN[language])
    ]
    posts = pd.DataFrame(rows, columns=["text", "label", "is_spanish"])
    assert round(posts["is_spanish"].mean(), 2) == 0.14
    model = CommunityTopic().fit(posts["text"])
    spanish = pd.Series(model.topics_)[posts["is_spanish"] == 1]
    assert spanish.value_counts(normalize=True).max() <= 0.3
    assert nmi(posts, model.reduce_topics(nr_topics=4)) > 0.9


@pytest.mark.parametrize("n", [30, 800])
def test_new_posts_of_the_fitted_kind_are_seldom_in_no_topic(n, shared):
    posts = pd.read_parquet(shared / "subjects" / "airline.parquet").sample(n + 300, random_state=0)
    assert CommunityTopic().fit(posts[:n]).transform(posts[n:])[0].count(-1) <= 30


def test_every_topic_of_a_sampled_fit_has_a_representative(synthetic_tweets):
    model = CommunityTopic(sample_size=300, nr_topics=100).fit(synthetic_tweets)
    assert set(model.get_representative_tweets(n=1)["Topic"]) == set(range(100))


def test_each_text_may_be_a_cluster_by_itself(synthetic_tweets):
    texts = synthetic_tweets.query("retweet_of_author.isna()")["text"][:10].tolist()
    model = CommunityTopic(hdbscan_model=KMeans(10), similarity_threshold_merging=None).fit(texts)
    assert sorted(model.topics_) == list(range(10))
