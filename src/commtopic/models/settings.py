"""Checks that run before any slow work."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from pandas.api.types import is_list_like

from commtopic.embedding.devices import resolve_device
from commtopic.errors import CommtopicError, require_count
from commtopic.models.representation import representation_steps
from commtopic.pooling.schemes import check_scheme
from commtopic.progress import log
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts
from commtopic.topics.codebook import Codebook, as_codebook, seeds_as_codebook
from commtopic.topics.table import Topics

MIN_SAMPLE_SIZE = 100


def check_settings(settings: dict[str, Any]) -> None:
    """Refuse any of `CommunityTopic`'s settings that is wrong, or that another would override."""
    check_merging(settings["similarity_threshold_merging"], settings["nr_topics"])
    check_scheme(settings["pooling"], settings["communities"])
    require_count("sample_size", settings["sample_size"], least=MIN_SAMPLE_SIZE)
    require_count("top_n_words", settings["top_n_words"])
    require_count("random_state", settings["random_state"], least=0)
    check_n_gram_range(settings["n_gram_range"])
    if settings["min_topic_size"] is not None:
        require_count("min_topic_size", settings["min_topic_size"], least=2)
    if not isinstance(settings["ray_address"], str | None):
        raise CommtopicError(
            f"ray_address is {settings['ray_address']!r}; use host:port or 'local'"
        )
    if settings["device"] is not None and settings["ray_address"]:
        raise CommtopicError("on Ray each worker uses the GPU that it is given; leave device out")
    if settings["device"] is not None:
        resolve_device(settings["device"])
    for name in ("umap_model", "hdbscan_model", "vectorizer_model"):
        model = settings[name]
        if model is not None and (isinstance(model, type) or not hasattr(model, "fit")):
            raise CommtopicError(f"{name} is {model!r}; pass an object with a fit method")
    representation_steps(settings["representation_model"])
    if settings["hdbscan_model"] is not None and settings["min_topic_size"] is not None:
        log.warning("min_topic_size has no effect: your hdbscan_model sets the size of clusters")
    if settings["vectorizer_model"] is not None and tuple(settings["n_gram_range"]) != (1, 1):
        log.warning("n_gram_range has no effect: your vectorizer_model's ngram_range is used")


def check_merging(threshold: Any, nr_topics: Any) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise CommtopicError(
            f"similarity_threshold_merging is {threshold!r}; "
            "use a cosine from 0 to 1, or None to merge nothing"
        )
    if nr_topics == "auto":
        raise CommtopicError(
            "nr_topics='auto' is not needed; leave it unset, "
            "and similarity_threshold_merging merges similar topics by itself"
        )
    if nr_topics is not None:
        require_count("nr_topics", nr_topics)


def check_n_gram_range(n_gram_range: Any) -> None:
    match n_gram_range:
        case (Integral() as shortest, Integral() as longest) if 1 <= int(shortest) <= int(longest):
            return
    raise CommtopicError(f"n_gram_range is {n_gram_range!r}; use a pair such as (1, 2)")


def merge_sets(topics: Topics, topics_to_merge: Any) -> list[list[int]]:
    """`[1, 2]` or `[[1, 2], [3, 4]]`, as the latter."""
    items = list(topics_to_merge) if isinstance(topics_to_merge, Iterable) else []
    nested = items if all(isinstance(item, Iterable) for item in items) else [items]
    sets = [[topics.checked(topic) for topic in members] for members in nested]
    if not sets or any(not members or -1 in members for members in sets):
        raise CommtopicError(
            "topics_to_merge needs topics from 0 up, as [1, 2] or [[1, 2], [3, 4]]"
        )
    return sets


def listed_topics(topics: Topics, listed: Any, setting: str) -> list[int]:
    """Some of the topics, from a list or one number."""
    numbers = {topics.checked(t) for t in (listed if is_list_like(listed) else [listed])}
    if not numbers or -1 in numbers:
        raise CommtopicError(f"{setting} is {listed!r}; give topics from 0 to {len(topics) - 1}")
    return sorted(numbers)


def checked_codebook(settings: dict[str, Any], has_embeddings: bool = False) -> Codebook:
    """The entries of `zeroshot_topic_list` and `seed_topic_list`; empty if there is neither."""
    entries, seeds = settings["zeroshot_topic_list"], settings["seed_topic_list"]
    if entries is not None and seeds is not None:
        raise CommtopicError("give zeroshot_topic_list or seed_topic_list, not both")
    codebook = Codebook() if entries is None else as_codebook(entries)
    codebook = codebook if seeds is None else seeds_as_codebook(seeds)
    if codebook and has_embeddings and settings["embedding_model"] is None:
        raise CommtopicError(
            "a codebook must be embedded as the posts were; set embedding_model to the encoder "
            "that made your embeddings"
        )
    if codebook and (settings["nr_topics"] or math.inf) <= len(codebook):
        raise CommtopicError(
            f"nr_topics is {settings['nr_topics']}, but the codebook alone has {len(codebook)} "
            "entries; ask for more, as the other posts need topics too, or leave it unset"
        )
    return codebook


def require_enough_texts(corpus: Corpus, min_texts: int = 10) -> None:
    if len(corpus.texts) < min_texts:
        raise CommtopicError(
            f"finding topics needs at least {min_texts} distinct texts, but the input has "
            f"{len(corpus.texts):,} in {len(corpus):,} posts; add posts (copies count once)"
        )
    log.info(f"{len(corpus):,} posts have {len(corpus.texts):,} distinct texts")


def require_words(words: WordCounts) -> WordCounts:
    if not words.keys:
        raise CommtopicError(
            "the posts have no words but stop words and numbers, so no topic could be named; "
            "check that the right column is read as the text"
        )
    return words
