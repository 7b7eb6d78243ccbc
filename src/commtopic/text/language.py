"""Which languages a corpus is in, and their stop words."""

import locale
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

import polars as pl
import stopwordsiso

from commtopic.errors import CommtopicError
from commtopic.io.markup import TAG

Languages = dict[str, float]
"""The share of the texts in each language that is not rare, by ISO 639-1 code, commonest first."""

_LANGUAGE_SAMPLE_SIZE = 3000
# Below this share a language is too rare to have topics, or is the detector's error.
_MIN_LANGUAGE_SHARE = 0.01
_MIN_LANGUAGE_TEXTS = 3
_MIN_ENGLISH_SHARE = 0.85
# The English encoder puts all the texts of another language together, whatever they are about.
_MAX_OTHER_SHARE = 0.03
_NOT_PROSE = re.compile(rf"{TAG}|[\d\W_]+")

_TWEET_FILLER = "rt mt qt amp via http https htt www im ive dont cant"
_ENGLISH_FILLER = """
    ain't aren't can't couldn't did didn't does doesn't doing don't going gonna got hadn't hasn't
    haven't having he'd he'll i'd i'll i'm i've isn't it'll just let like really said says shall
    she'd she'll shouldn't theirs they'd they'll they're they've use used using vs wasn't we'd we'll
    we're we've weren't won't wouldn't you'd you'll you're you've
"""
# The published stop lists have these words, but each can be the subject of a news story.
_NOT_STOP_WORDS = {
    "en": "bill fire interest",
    "es": "empleo trabajo",
    "pt": "povo sistema trabalho",
    "fr": "droite état",
    "de": "gott menschen recht",
    "it": "governo lavoro ministro mondo paese vita",
}


def detect_languages(texts: pl.Series) -> Languages:
    """The languages of an even sample of the texts."""
    sample = texts[:: len(texts) // _LANGUAGE_SAMPLE_SIZE + 1]
    return _languages_in(tuple(_NOT_PROSE.sub(" ", text).lower() for text in sample))


@lru_cache(maxsize=4)
def _languages_in(prose: tuple[str, ...]) -> Languages:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    # Not the module's shared identifier, which would keep its 100 MB until the process ends.
    detector = LanguageIdentifier.from_model_file(MODEL_FILE)
    guesses = (_confirm_language(detector.classify(text)[0], text) for text in prose)
    votes = Counter(guess for guess in guesses if guess)
    min_votes = max(_MIN_LANGUAGE_TEXTS, _MIN_LANGUAGE_SHARE * votes.total())
    shares = {code: n / votes.total() for code, n in votes.most_common() if n >= min_votes}
    return shares or {"en": 1.0}


def named_languages(language: str | Sequence[str]) -> Languages:
    """The languages that the user names, by code or in English."""
    names = [language] if isinstance(language, str) else list(language)
    codes = [re.split("[_.]", locale.normalize(str(name).lower()))[0] for name in names]
    codes = [n if stopwordsiso.has_lang(n) else c for n, c in zip(names, codes, strict=True)]
    if not codes or not all(map(stopwordsiso.has_lang, codes)):
        raise CommtopicError(
            f"language is {language!r}; leave it unset, or use 'multilingual' "
            f"or one or more of {', '.join(sorted(stopwordsiso.langs()))}"
        )
    return {code: 1 / len(codes) for code in codes}


def is_english(languages: Languages) -> bool:
    """Whether the texts are English enough for the English-only encoder."""
    largest_other = max((share for code, share in languages.items() if code != "en"), default=0)
    return languages.get("en", 0) >= _MIN_ENGLISH_SHARE and largest_other < _MAX_OTHER_SHARE


@cache
def stop_words(language: str) -> frozenset[str]:
    """A language's stop words, with the filler of tweets, such as `rt` and `via`."""
    if language == "en":
        # The ISO list for English would take "ai", "research", "world" and hundreds like them.
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        listed = ENGLISH_STOP_WORDS.union(_ENGLISH_FILLER.split())
    else:
        listed = frozenset(stopwordsiso.stopwords(language))
    return listed.union(_TWEET_FILLER.split()).difference(_NOT_STOP_WORDS.get(language, "").split())


@cache
def subject_tags() -> pl.Series:
    """Hashtags that are spelt like English stop words."""
    return ("#" + pl.Series(list(stop_words("en").difference(_TWEET_FILLER.split())))).implode()


def _confirm_language(guess: str, text: str) -> str | None:
    """The detector's guess, if the text bears it out. Headlines and lists of names mislead it."""
    letters = "".join(text.split())
    if sum(letter > "\u036f" for letter in letters) > len(letters) / 2:  # Not the Latin script.
        return guess
    words = {word for word in text.split() if len(word) > 1}
    evidence = words & stop_words(guess)
    return guess if evidence and len(evidence) >= len(words & stop_words("en")) else None
