"""BERTopic's `representation_model` objects, run on our topics."""

from dataclasses import replace
from typing import Any

import pandas as pd

from commtopic.errors import CommtopicError
from commtopic.topics.ctfidf import top_words
from commtopic.topics.labels import sample_texts
from commtopic.topics.naming import as_name, with_names, without_handles
from commtopic.topics.table import Topics

# BERTopic gives a representation model at least this many words to choose from.
MIN_CANDIDATES = 30


def representation_steps(representation_model: Any) -> list[Any]:
    """None, one model or a chain of them, as a list."""
    if representation_model is None:
        return []
    is_chain = isinstance(representation_model, list | tuple)
    steps = list(representation_model) if is_chain else [representation_model]
    if any(isinstance(step, type) or not hasattr(step, "extract_topics") for step in steps):
        raise CommtopicError(
            f"representation_model is a {type(representation_model).__name__}; pass an object "
            "from bertopic.representation, such as KeyBERTInspired(), or a list of them. "
            "For a dict of several aspects, use model.to_bertopic().update_topics"
        )
    return steps


def represented(topics: Topics, exported: Any, representation_model: Any) -> Topics:
    """With the words that the models choose, and the names that a text generator writes.

    `exported` is these topics as a BERTopic. The models read the best posts without their handles,
    as some of them call a server.
    """
    redact = without_handles(topics)
    texts = sample_texts(topics.representatives, topics.of_subcluster, len(topics))
    documents = pd.DataFrame(
        {"Document": list(map(redact, texts["clean"])), "Topic": texts["group"].to_numpy()}
    ).assign(ID=range(len(texts)), Image=None)
    scores = exported.c_tf_idf_[-len(topics) :]  # Without the row for -1.
    vocabulary = exported.vectorizer_model.get_feature_names_out()
    candidates = top_words(scores, vocabulary, max(exported.top_n_words, MIN_CANDIDATES))
    words = {
        topic: [(word, score) for word, score in candidates[topic] if redact(word)]
        for topic in sorted(set(texts["group"]))
        if candidates[topic]
    }
    scores, names = scores[list(words)], None
    for step in representation_steps(representation_model):
        result = step.extract_topics(exported, documents, scores, dict(words))
        written = {topic: _written(result[topic]) for topic in words}
        if any(text is not None for text in written.values()):
            names = {topic: as_name(text or "") for topic, text in written.items()}
        words |= {topic: result[topic] for topic, text in written.items() if text is None}

    chosen = [
        [(str(word), float(score)) for word, score in words.get(topic, topics.words[topic]) if word]
        for topic in range(len(topics))
    ]
    described = replace(topics, words=[row[: exported.top_n_words] for row in chosen])
    return described if names is None else with_names(described, names)


def _written(words: list[tuple[str, float]]) -> str | None:
    """A generator's text, which BERTopic passes as a word with a score of exactly 1."""
    return words[0][0] if words and all(score in (0, 1) for _, score in words) else None
