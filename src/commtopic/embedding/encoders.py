"""Choosing the sentence encoder for a model name and a device."""

import sys
from collections.abc import Callable, Sequence
from ctypes.util import find_library
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from commtopic.arrays import Floats
from commtopic.batches.running import map_batches, on_ray
from commtopic.errors import CommtopicError
from commtopic.posts.language import Languages, is_english

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_SPECIAL_TOKENS = 8
_DRIVERS = ("nvidiactl", "kfd", "dxg")  # NVIDIA's, AMD's, and that of Linux under Windows.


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
        return np.asarray(self._method(list(texts)))


class RemoteEncoder:
    """Stands for the encoder that each of a cluster's workers loads, on its own device."""

    def __init__(self, load: Callable[[], Encoder]) -> None:
        self._load = load
        (identity,) = map_batches(_identify, [load], with_model=True)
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


def is_our_model(model: object) -> bool:
    """Whether this names one of the two default models, with or without their publisher."""
    names = (ENGLISH_MODEL, MULTILINGUAL_MODEL)
    return isinstance(model, str) and (model in names or f"sentence-transformers/{model}" in names)


def default_model(language: object, languages: Languages) -> str:
    """Our model for the user's `language` setting and the corpus's languages."""
    english = is_english(languages) and str(language) != "multilingual"
    return ENGLISH_MODEL if english else MULTILINGUAL_MODEL


def choose_encoder(model: Any, device: str | None, *, ours: bool) -> Encoder:
    """Load `model`, a name or an object. `ours` says that we chose it, not the user."""
    load = partial(_load, model, device, ours)
    return RemoteEncoder(load) if on_ray.get() else load()


def _load(model: Any, device: str | None, ours: bool) -> Encoder:
    if isinstance(model, str | Path):
        # A folder's model may be trained further between two calls.
        load = _by_name.__wrapped__ if Path(model).exists() else _by_name
        return load(str(model), resolve_device(device), ours)
    # Nobody holds a SentenceTransformer without having imported it, and the import takes seconds.
    library = sys.modules.get("sentence_transformers")
    if library and isinstance(model, library.SentenceTransformer):
        from commtopic.embedding.transformer import TransformerEncoder

        return TransformerEncoder(model, device and resolve_device(device))
    return ForeignEncoder(model)


@lru_cache(maxsize=2)
def _by_name(name: str, device: str, ours: bool) -> Encoder:
    if ours and name == ENGLISH_MODEL and device == "cpu":
        from commtopic.embedding.quantized import QuantizedEncoder

        return QuantizedEncoder()
    from commtopic.embedding.transformer import TransformerEncoder

    return TransformerEncoder(name, device)


def forget_encoders() -> None:
    """Let go of the models that were loaded by name."""
    _by_name.cache_clear()


def resolve_device(device: str | None) -> str:
    """The torch device to use: the one asked for, which must exist, or else the best there is."""
    if device == "cpu" or (device is None and not _may_have_a_gpu()):
        return "cpu"
    import torch

    gpu = torch.accelerator.current_accelerator(check_available=True)
    if device is None:
        return gpu.type if gpu else "cpu"
    gpus = [f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count())] if gpu else []
    if str(device) not in gpus and f"{device}:0" not in gpus:
        raise CommtopicError(
            f"device {str(device)!r} is not available to PyTorch here; "
            f"use {' or '.join(map(repr, ['cpu', *gpus]))}, or leave it unset"
        )
    return str(device)


def _may_have_a_gpu() -> bool:
    """Whether a GPU driver is running. Asking torch costs seconds and hundreds of megabytes."""
    if sys.platform == "darwin" or "torch" in sys.modules:
        return True
    if sys.platform == "win32":
        return find_library("nvcuda") is not None
    return any(Path("/dev", driver).exists() for driver in _DRIVERS)
