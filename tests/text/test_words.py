import polars as pl
import pytest

from commtopic import CommtopicError
from commtopic.text.stop_words import stop_words
from commtopic.text.words import (
    _is_plainly_english,
    count_known_words,
    count_words,
    detect_languages,
    is_english,
    named_languages,
)

ENGLISH = ["The war has been going on for years and nobody knows when it will end"] * 20
GERMAN = ["Das Wetter war gestern sehr schön und die Kinder haben im Garten gespielt"] * 20


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        (
            "El niño y la élection #MeToo $AAPL $T",
            "es",
            {"niño", "élection", "#MeToo", "$AAPL", "$T"},
        ),
        ("L'élection d'Artagnan", "fr", {"élection", "artagnan"}),
        ("It’s the nation's 2nd RNA-seq run at 10am, rt amp", "en", {"nation", "rna-seq", "run"}),
        ("क्रिकेट का मौसम है", "hi", {"क्रिकेट", "मौसम"}),
        ("الانتخابات في مَدينة", "ar", {"الانتخابات", "مَدينة"}),
        ("東京で地震がありました", "ja", {"東京", "地震"}),
        ("我们讨论经济的发展", "zh", {"讨论", "经济", "发展"}),
        ("วอลเลย์บอลหญิง", "th", {"วอลเลย์บอล", "หญิง"}),
        ("#WHO on 5G, and who else #rt", "en", {"#WHO", "5G"}),
        ("el trabajo y el empleo", "es", {"trabajo", "empleo"}),
        ("İstanbul seçim", "tr", {"istanbul", "seçim"}),
    ],
)
def test_words_are_whole_and_as_people_wrote_them(text, language, words):
    assert set(count_words([text], [language]).words) == words


def test_a_tag_and_its_word_are_counted_together_in_the_commoner_spelling():
    counted = count_words(["#Tennis rain", "#Tennis Rain", "tennis #rain"], ["en"])
    assert dict(zip(counted.words, counted.counts.sum(axis=0), strict=True)) == {
        "#Tennis": 3,
        "rain": 3,
    }


def test_phrases_stay_within_a_text():
    counted = count_words(["red wine", "blue cheese"], ["en"], (2, 2))
    assert counted.words == ["blue cheese", "red wine"]
    again = count_known_words(["the red wine", "red"], counted.keys, (2, 2))
    assert again.toarray().tolist() == [[0, 1], [0, 0]]


def test_one_languages_stop_word_survives_as_anothers_subject():
    assert "war" in count_words(ENGLISH + GERMAN[:3], ["en", "de"]).words
    assert "war" not in count_words(ENGLISH[:3] + GERMAN, ["de", "en"]).words
    assert not {"das", "und", "the"} & set(count_words(ENGLISH + GERMAN[:3], ["en", "de"]).words)


def test_stacked_counts_keep_each_word_in_one_column():
    both = count_words(["rain wind"], ["en"]).stacked(count_words(["hail rain rain"], ["en"]))
    assert both.words == ["rain", "wind", "hail"]
    assert both.counts.toarray().tolist() == [[1, 1, 0], [2, 0, 1]]


@pytest.mark.slow
def test_the_corpus_decides_its_languages():
    assert is_english(detect_languages(ENGLISH))
    assert detect_languages(ENGLISH + GERMAN * 3) == {"de": 0.75, "en": 0.25}
    assert detect_languages(["東京で大きな地震がありました"] * 5) == {"ja": 1}


def test_a_language_is_named_by_its_code_or_in_english():
    assert list(named_languages(["es", "German", "english", "zh"])) == ["es", "de", "en", "zh"]
    with pytest.raises(CommtopicError, match="klingon"):
        named_languages("klingon")


@pytest.mark.parametrize(("n_german", "expected"), [(0, ["en"]), (1, ["en"]), (4, ["en", "de"])])
def test_a_small_minority_language_is_not_taken_for_plain_english(n_german, expected):
    assert list(detect_languages(pl.Series(ENGLISH * 10 + GERMAN[:n_german]))) == expected


def test_the_english_stop_words_are_scikit_learns_but_for_subjects():
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    assert ENGLISH_STOP_WORDS - stop_words("en") == {"bill", "fire", "interest"}


@pytest.mark.parametrize(("n_german", "is_plain"), [(9, True), (11, False)])
def test_the_detector_is_spared_only_if_each_other_language_is_rare(n_german, is_plain):
    prose = ENGLISH * 50 + GERMAN[:n_german] + ["東京で大きな地震がありました"] * 9
    assert _is_plainly_english(tuple(text.lower() for text in prose)) == is_plain
