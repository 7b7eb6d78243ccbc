"""Choosing the sentence encoder for a model name and a device."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Protocol

from commtopic.arrays import Floats
from commtopic.embedding.devices import resolve_device
from commtopic.embedding.hub import ENGLISH_MODEL, MULTILINGUAL_MODEL, is_our_model
from commtopic.embedding.matrix import as_matrix
from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor
from commtopic.text.language import Languages, is_english

__all__ = [
    "ENGLISH_MODEL",
    "MULTILINGUAL_MODEL",
    "Encoder",
    "choose_encoder",
    "default_model",
    "forget_encoders",
    "is_our_model",
    "resolve_device",
    "surely_fits",
]

_MOST_SPECIAL_TOKENS = 8


class Encoder(Protocol):
    """Turns texts into vectors."""

    description: str
    """The model, its precision and its device, for the log."""
    cache_key: str | None
    """Tells its vectors from every other encoder's; None where nothing can."""
    on_gpu: bool

    def fits(self, text: str) -> bool:
        """Whether the model reads the text to its end."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """A vector for each text."""


class ForeignEncoder:
    """The user's own object, with an `encode` method or a BERTopic backend's `embed`."""

    cache_key: str | None = None
    on_gpu = False

    def __init__(self, model: Any) -> None:
        method = getattr(model, "encode", None) or getattr(model, "embed", None)
        if not callable(method):
            raise CommtopicError(
                f"embedding_model is a {type(model).__name__}; pass a model's name, "
                "a SentenceTransformer, or an object with an encode(texts) method"
            )
        self._method = method
        self.description = f"your {type(model).__name__}, uncached"

    def fits(self, text: str) -> bool:
        return True

    def encode(self, texts: Sequence[str]) -> Floats:
        return as_matrix(self._method(list(texts)))


class RemoteEncoder:
    """Stands for the encoder that each of a cluster's workers loads, on its own device."""

    def __init__(self, load: Callable[[], Encoder], executor: Executor) -> None:
        self._load = load
        (identity,) = executor.map(_identify, [load], with_model=True)
        self.description, self.cache_key, self.on_gpu = identity

    def fits(self, text: str) -> bool:
        return self._encoder.fits(text)

    def encode(self, texts: Sequence[str]) -> Floats:
        return self._encoder.encode(texts)

    @cached_property
    def _encoder(self) -> Encoder:
        return self._load()


def _identify(load: Callable[[], Encoder]) -> tuple[str, str | None, bool]:
    encoder = load()
    return encoder.description, encoder.cache_key, encoder.on_gpu


def surely_fits(text: str, most_tokens: int) -> bool:
    """No token is shorter than a byte, so most posts need not be tokenised twice."""
    return len(text.encode()) + _MOST_SPECIAL_TOKENS <= most_tokens


def default_model(language: object, languages: Languages) -> str:
    """Our model for the user's `language` setting and the corpus's languages."""
    english = is_english(languages) and str(language) != "multilingual"
    return ENGLISH_MODEL if english else MULTILINGUAL_MODEL


def choose_encoder(
    model: Any, device: str | None, *, ours: bool, executor: Executor = LOCAL
) -> Encoder:
    """Load `model`, a name or an object. `ours` says that we chose it, not the user."""
    load = partial(_load, model, device, ours)
    return RemoteEncoder(load, executor) if executor.is_remote else load()


def _load(model: Any, device: str | None, ours: bool) -> Encoder:
    if isinstance(model, str | Path):
        # A folder's model may be trained further between two calls.
        load = _by_name.__wrapped__ if Path(model).exists() else _by_name
        return load(str(model), device and str(device), resolve_device(device), ours)
    # Nobody holds a SentenceTransformer without having imported it, and the import takes seconds.
    library = sys.modules.get("sentence_transformers")
    if library and isinstance(model, library.SentenceTransformer):
        from commtopic.embedding.transformer import TransformerEncoder

        return TransformerEncoder(model.to(resolve_device(device)) if device else model)
    return ForeignEncoder(model)


@lru_cache(maxsize=2)
def _by_name(name: str, device: str | None, resolved: str, ours: bool) -> Encoder:
    if ours and name == ENGLISH_MODEL and resolved == "cpu":
        from commtopic.embedding.quantized import QuantizedEncoder

        return QuantizedEncoder()
    from commtopic.embedding.transformer import TransformerEncoder, load_model

    return TransformerEncoder(load_model(name, device, ours=ours), name)


def forget_encoders() -> None:
    """Let go of the models that were loaded by name."""
    _by_name.cache_clear()
