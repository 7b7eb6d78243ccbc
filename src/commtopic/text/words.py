"""Words: tokenising and counting them, and the languages that decide the stop words."""

import locale
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import stopwordsiso
from scipy import sparse

from commtopic.arrays import Ints, cells, grouping, slices
from commtopic.errors import CommtopicError
from commtopic.execution.threads import map_in_threads
from commtopic.io.markup import TAG
from commtopic.text.stop_words import TWEET_FILLER, stop_words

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

Texts = Sequence[str] | pl.Series

_LETTERS = r"[\p{L}\p{M}\p{N}\u200c\u200d]+"
WORD = rf"[#$]?{_LETTERS}(?:['&_-]{_LETTERS})*"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# Numbers, amounts, times and ordinals; single letters; Japanese particles and verb endings.
NON_WORD = r"^[^\p{L}]*(?:st|nd|rd|th|am|pm)?$|^[^\p{L}]*[^\p{Han}\p{Hangul}]$|^\p{Hiragana}{1,3}$"
SHORT_NAME = r"^\$\p{L}|^#?\d[A-Z]$"  # $T and 5G.
_ELISION = r"^(?:[cdjlmnst]|qu|dell|all|nell)'|'s$"
# "war" is a stop word in German only. A mixed corpus drops it if this share of its uses is German.
_MIN_STOP_SHARE = 1 / 3
_STOP_WORD_SAMPLE_SIZE = 100_000
_BATCH = 10_000


def detect_languages(texts: pl.Series) -> Languages:
    """The languages of an even sample of the texts."""
    sample = texts[:: len(texts) // _LANGUAGE_SAMPLE_SIZE + 1]
    return _languages_in(tuple(_NOT_PROSE.sub(" ", text).lower() for text in sample))


@lru_cache(maxsize=4)
def _languages_in(prose: tuple[str, ...]) -> Languages:
    if _is_plainly_english(prose):
        return {"en": 1.0}
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    # Not the module's shared identifier, which would keep its 100 MB until the process ends.
    detector = LanguageIdentifier.from_model_file(MODEL_FILE)
    guesses = (_confirm_language(detector.classify(text)[0], text) for text in prose)
    votes = Counter(guess for guess in guesses if guess)
    min_votes = max(_MIN_LANGUAGE_TEXTS, _MIN_LANGUAGE_SHARE * votes.total())
    shares = {code: n / votes.total() for code, n in votes.most_common() if n >= min_votes}
    return shares or {"en": 1.0}


def _is_plainly_english(prose: tuple[str, ...]) -> bool:
    """Whether stop words alone show any other language to be rare. The detector is slow to load."""
    codes = ["en", *sorted(stopwordsiso.langs() - {"en"})]
    lists = (pl.DataFrame({"word": [*stop_words(c)], "code": n}) for n, c in enumerate(codes))
    words = (
        pl.Series("word", prose, pl.String)
        .str.split(" ")
        .to_frame()
        .with_row_index()
        .explode("word")
    )
    words = words.unique().filter(pl.col("word").str.len_chars() > 1)
    hits = words.join(pl.concat(lists), on="word")
    places = hits["index"].to_numpy(), hits["code"].to_numpy()
    evidence = cells(np.ones(len(hits)), *places, (len(prose), len(codes))).toarray()
    # Lists overlap, so a text counts only for the languages that have the most of its words.
    is_other = (evidence > evidence[:, :1]) & (evidence == evidence.max(axis=1, keepdims=True))
    commonest = max(is_other.sum(axis=0).max(), sum(map(_is_not_latin, prose)))
    return bool(commonest < _MIN_LANGUAGE_SHARE * np.count_nonzero(evidence[:, 0]))


def _is_not_latin(text: str) -> bool:
    letters = "".join(text.split())
    return not text.isascii() and sum(letter > "\u036f" for letter in letters) > len(letters) / 2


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
def subject_tags() -> pl.Series:
    """Hashtags that are spelt like English stop words."""
    return ("#" + pl.Series(list(stop_words("en").difference(TWEET_FILLER.split())))).implode()


def _confirm_language(guess: str, text: str) -> str | None:
    """The detector's guess, if the text bears it out. Headlines and lists of names mislead it."""
    if _is_not_latin(text):
        return guess
    words = {word for word in text.split() if len(word) > 1}
    evidence = words & stop_words(guess)
    return guess if evidence and len(evidence) >= len(words & stop_words("en")) else None


@dataclass(frozen=True)
class WordCounts:
    """How often each text has each word."""

    keys: list[str]
    """Each word in lower case and without `#`. `#Tennis` and `tennis` are one word."""
    words: list[str]
    """Each word as it is most often written: a tag as it is, any other in lower case."""
    counts: sparse.csr_array
    """Texts × words."""

    def summed(self, groups: Ints, n_groups: int) -> Self:
        """Sum the rows by group, to give groups × words."""
        return replace(self, counts=grouping(groups, n_groups) @ self.counts)

    def stacked(self, later: Self) -> Self:
        """Append another count's rows below these, and its new words as new columns."""
        columns = columns_of(self.keys)
        added = [
            word for key, word in zip(later.keys, later.words, strict=True) if key not in columns
        ]
        new_columns = np.array(
            [columns.setdefault(key, len(columns)) for key in later.keys], dtype=int
        )
        upper = self.counts @ sparse.eye_array(len(self.keys), len(columns), dtype=np.float32)
        counts = sparse.vstack(
            [upper, later.counts @ grouping(new_columns, len(columns)).T], format="csr"
        )
        return type(self)(list(columns), self.words + added, counts)


def count_words(
    texts: Texts, languages: Iterable[str], n_gram_range: tuple[int, int] = (1, 1)
) -> WordCounts:
    """Count the words and phrases of cleaned texts, leaving out the languages' stop words."""
    texts = pl.Series(texts, dtype=pl.String)
    stopped = _stop_words_of(texts, list(dict.fromkeys([*languages, "en"]))).implode()
    return _count_terms(texts, ~pl.col("key").is_in(stopped), n_gram_range)


def count_phrases_of(texts: Texts, keys: Texts, n_gram_range: tuple[int, int]) -> WordCounts:
    """Count words and new phrases, using only the words in the `keys` of an earlier count."""
    kept = _is_in_vocabulary(pl.Series(keys, dtype=pl.String))
    return _count_terms(pl.Series(texts, dtype=pl.String), kept, n_gram_range)


def count_known_words(
    texts: Texts, keys: Texts | Mapping[str, int], n_gram_range: tuple[int, int] = (1, 1)
) -> sparse.csr_array:
    """Texts × words, over the `keys` of an earlier count, or their `columns_of`."""
    columns = keys if isinstance(keys, Mapping) else columns_of(keys)
    texts, kept = pl.Series(texts, dtype=pl.String), pl.lit(True)
    if n_gram_range[1] > 1:  # Phrases run across the words that were left out.
        kept = _is_in_vocabulary(pl.Series(list(columns), dtype=pl.String))

    def count(batch: pl.Series) -> sparse.csr_array:
        tokens, terms = _terms(batch, kept, n_gram_range)
        found = np.array([columns.get(key, -1) for key in terms["key"].to_list()], dtype=int)
        return _count_matrix(tokens, found, (len(batch), len(keys)))

    parts = list(map_in_threads(count, (texts[part] for part in slices(len(texts), _BATCH))))
    return sparse.vstack(parts, format="csr") if parts[1:] else parts[0]


def columns_of(keys: Texts) -> dict[str, int]:
    """The column of each word, for a vocabulary that is looked up many times."""
    return {key: column for column, key in enumerate(keys)}


def count_with(vectorizer: Any, texts: pl.Series) -> WordCounts:
    """Count with a copy of the user's scikit-learn vectorizer."""
    from sklearn.base import clone

    vectorizer = clone(vectorizer)
    try:
        counts = sparse.csr_array(vectorizer.fit_transform(texts.to_list()), dtype=np.float32)
    except ValueError as error:
        raise CommtopicError(f"vectorizer_model failed on the cleaned texts: {error}") from error
    words = vectorizer.get_feature_names_out().tolist()
    return WordCounts(words, words, counts)


def _count_terms(texts: pl.Series, kept: pl.Expr, n_gram_range: tuple[int, int]) -> WordCounts:
    def count(batch: pl.Series) -> tuple[pl.DataFrame, pl.Series, sparse.csr_array]:
        tokens, terms = _terms(batch, kept, n_gram_range)
        terms = terms.with_columns(len=np.bincount(tokens.terms, minlength=len(terms)))
        keys = terms["key"].unique().sort()
        columns = keys.search_sorted(terms["key"]).to_numpy()
        counts = _count_matrix(tokens, columns, (len(batch), len(keys)))
        return terms.group_by("key", "word").sum(), keys, counts

    parts = map_in_threads(count, (texts[part] for part in slices(len(texts), _BATCH)))
    spellings, batch_keys, batches = zip(*parts, strict=True)
    words = (
        pl.concat(spellings)
        .group_by("key", "word")
        .sum()
        .sort("key", "len", "word", descending=[False, True, True])
        .unique("key", keep="first", maintain_order=True)
    )
    for keys, counts in zip(batch_keys, batches, strict=True):
        counts.resize(counts.shape[0], len(words))
        counts.indices[:] = words["key"].search_sorted(keys).to_numpy()[counts.indices]
    counts = sparse.vstack(batches, format="csr")
    return WordCounts(words["key"].to_list(), words["word"].to_list(), counts)


def _is_in_vocabulary(keys: pl.Series) -> pl.Expr:
    return pl.col("key").is_in(keys.str.split(" ").explode().implode())


class _Tokens(NamedTuple):
    """Each use of a term, in order: the number of its text, and its row in a table of terms."""

    texts: Ints
    terms: Ints


def _terms(
    texts: pl.Series, kept: pl.Expr, n_gram_range: tuple[int, int]
) -> tuple[_Tokens, pl.DataFrame]:
    """The texts' words and phrases, and the `key` and the `word` of each."""
    tokens, words = _words(texts, kept)
    if n_gram_range[1] == 1:
        return tokens, words
    phrases = _ngrams(words[tokens.terms].with_columns(text=tokens.texts), n_gram_range)
    return _Tokens(phrases["text"].to_numpy(), np.arange(len(phrases))), phrases.drop("text")


def _words(texts: pl.Series, kept: pl.Expr) -> tuple[_Tokens, pl.DataFrame]:
    """Words are looked for just once in each distinct run of characters between spaces."""
    unspaced = texts.str.contains(UNSPACED).arg_true()
    if len(unspaced):
        spaced = [add_spaces(text.replace("’", "'")) for text in texts.gather(unspaced)]
        texts = texts.clone().scatter(unspaced, spaced)
    runs = texts.str.split(" ").to_frame("run").with_row_index("text").explode("run")
    written, key, spelt, is_word = _word_columns()
    words = (
        runs[["run"]]
        .unique()
        .with_columns(written)
        .explode("written")
        .with_columns(key)
        .with_columns(spelt)
        .filter(is_word, kept)
    )
    numbered = words[["run"]].with_row_index("term")
    tokens = runs.join(numbered, on="run", maintain_order="left_right")
    return _Tokens(tokens["text"].to_numpy(), tokens["term"].to_numpy()), words[["key", "word"]]


@cache
def _word_columns() -> tuple[pl.Expr, pl.Expr, list[pl.Expr], pl.Expr]:
    """From a `run` to the `key` and `word` of its forms, and whether one can name a subject."""
    written, key = pl.col("written"), pl.col("key")
    forms = pl.col("run").str.replace_all("’", "'", literal=True).str.extract_all(WORD)
    # Turkish İ would otherwise keep its dot as a mark of its own.
    lower = (
        written.str.replace_all("İ", "i", literal=True)
        .str.to_lowercase()
        .str.replace_all(_ELISION, "")
    )
    # #WHO and #US are subjects, though "who" and "us" are not.
    untagged = pl.when(key.is_in(subject_tags())).then(key).otherwise(key.str.strip_prefix("#"))
    is_name = written.str.contains(f"^[#$]|{SHORT_NAME}")
    word = pl.when(is_name).then(written.str.strip_suffix("'s")).otherwise(key).alias("word")
    is_word = pl.col("word").str.contains(SHORT_NAME) | ~key.str.contains(NON_WORD)
    return forms.alias("written"), lower.alias("key"), [untagged, word], is_word


def add_spaces(text: str) -> str:
    """Find the words of scripts that are written without spaces, by ICU's dictionaries."""
    from icu4py.breakers import WordBreaker

    spaced = " ".join(WordBreaker(text, "en"))
    return spaced.replace("# ", "#").replace("$ ", "$")


def _ngrams(tokens: pl.DataFrame, n_gram_range: tuple[int, int]) -> pl.DataFrame:
    def ngrams_of(n: int) -> pl.DataFrame:
        if n == 1:
            return tokens
        joined = {
            name: pl.concat_str([pl.col(name).shift(-i) for i in range(n)], separator=" ")
            for name in ("key", "word")
        }
        return tokens.with_columns(**joined).filter(pl.col("text") == pl.col("text").shift(1 - n))

    return pl.concat(ngrams_of(n) for n in range(n_gram_range[0], n_gram_range[1] + 1))


def _count_matrix(tokens: _Tokens, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """`columns` has that of each term, or -1 for one that is not counted."""
    found = columns[tokens.terms]
    texts = tokens.texts[found >= 0]
    return cells(np.ones(len(texts), np.float32), texts, found[found >= 0], shape)


def _stop_words_of(texts: pl.Series, languages: list[str]) -> pl.Series:
    """The languages' stop words, except those that the texts mostly use in another language."""
    keys = pl.Series(sorted(frozenset().union(*map(stop_words, languages))))
    if len(languages) == 1:
        return keys
    counts = count_known_words(texts[:: len(texts) // _STOP_WORD_SAMPLE_SIZE + 1], keys)
    listed = np.column_stack([keys.is_in(list(stop_words(code))) for code in languages])
    language_of_text = (counts @ listed.astype(np.float32)).argmax(axis=1)
    uses = counts.T @ np.eye(len(languages), dtype=np.float32)[language_of_text]
    return keys.filter((uses * listed).sum(axis=1) >= _MIN_STOP_SHARE * uses.sum(axis=1))
