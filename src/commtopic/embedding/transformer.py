"""Any sentence-transformers model, on any device."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from math import gcd
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import PreTrainedTokenizerBase
from transformers.utils import logging as transformers_log

from commtopic.arrays import Floats
from commtopic.embedding.devices import resolve_device, warn_of_unusable_gpu
from commtopic.embedding.encoders import surely_fits
from commtopic.embedding.hub import REVISIONS, is_cached, is_our_model, no_telemetry, repository_of
from commtopic.embedding.shrinking import in_batches_that_fit
from commtopic.errors import CommtopicError

# The tokens in a batch, and the multiple of tokens that a text is padded to.
_CPU_SHAPE = 512, 8
_GPU_SHAPE = 8192, 16
_UNPADDED_BATCH = 256


class TransformerEncoder:
    """A model whose vector for a text does not depend on the other texts.

    Rounding depends on the shape of a batch, so a text's length alone decides that shape.
    """

    def __init__(self, model: SentenceTransformer, name: str = "your SentenceTransformer") -> None:
        self._model = model
        precision = str(next(model.parameters()).dtype).removeprefix("torch.")
        self.on_gpu = model.device.type != "cpu"
        self.description = f"{name} ({precision}) on {model.device}"
        shape = _GPU_SHAPE if self.on_gpu else _CPU_SHAPE
        self.cache_key: str | None = f"{precision} {shape} {_checksum(model)}"
        self._batch_tokens, step = shape
        self._prompt = model.prompts.get(model.default_prompt_name or "") or ""
        # Static and bag-of-words models neither pad a text nor cut it.
        self._pads = isinstance(getattr(model, "tokenizer", None), PreTrainedTokenizerBase)
        self._limit = model.max_seq_length if self._pads else None
        self._step = gcd(step, self._limit or step)  # Padding must not pass the limit.

    def fits(self, text: str) -> bool:
        if self._limit is None or surely_fits(self._prompt + text, self._limit):
            return True
        return self._lengths([text], truncation=False)[0] <= self._limit

    def encode(self, texts: Sequence[str]) -> Floats:
        if self._pads:
            return in_batches_that_fit(partial(self._encode_by_length, texts), self._batch_tokens)
        vectors = in_batches_that_fit(partial(self._encode, list(texts)), _UNPADDED_BATCH)
        return vectors.float().cpu().numpy()

    def _encode_by_length(self, texts: Sequence[str], batch_tokens: int) -> Floats:
        self._batch_tokens = batch_tokens
        buckets = defaultdict(list)
        for row, length in enumerate(self._lengths(texts, truncation=True)):
            padding = -length % self._step
            # A batch with no padding at all is given to another attention kernel.
            buckets[length + padding, padding > 0].append(row)
        options = {"text": {"pad_to_multiple_of": self._step}}
        parts = []
        for (width, _), rows in buckets.items():
            size = max(batch_tokens // max(width, 1), 1)
            filled = [texts[row] for row in rows + rows[-1:] * (-len(rows) % size)]
            parts.append(self._encode(filled, size, processing_kwargs=options)[: len(rows)])
        order = np.argsort(np.concatenate(list(buckets.values())))
        return torch.cat(parts).float().cpu().numpy()[order]

    def _encode(self, texts: list[str], batch_size: int, **options: Any) -> torch.Tensor:
        # The vectors stay on the device, so the next batch is tokenised while it works.
        return self._model.encode(
            texts, batch_size=batch_size, convert_to_tensor=True, show_progress_bar=False, **options
        )

    def _lengths(self, texts: Sequence[str], truncation: bool) -> list[int]:
        prompted = [self._prompt + text for text in texts]
        tokens = self._model.tokenizer(prompted, truncation=truncation, verbose=False)
        return [len(ids) for ids in tokens["input_ids"]]


def load_model(name: str, device: str | None, *, ours: bool) -> SentenceTransformer:
    """A model by its name or folder. With no `device`, on a GPU that has room for it."""
    model, chosen = _load_on_cpu(name, ours), resolve_device(device)
    if chosen == "cpu":
        return model
    try:
        # Others may overflow in half precision, and on some texts only, so no trial can tell.
        return (model.half() if _is_default(name) else model).to(chosen)
    except torch.OutOfMemoryError as error:
        if device is not None:
            raise CommtopicError(
                f"{chosen} has no room for {name}; free it, or use device='cpu'"
            ) from error
    warn_of_unusable_gpu(f"it has no room for {name}")
    del model  # Part of it is on the GPU, and it may have been rounded.
    return _load_on_cpu(name, ours)


def _is_default(name: str) -> bool:
    return is_our_model(name) and not Path(name).exists()


def _load_on_cpu(name: str, ours: bool) -> SentenceTransformer:
    had_bars = transformers_log.is_progress_bar_enabled()
    transformers_log.disable_progress_bar()
    try:
        with no_telemetry():
            return _load_local_first(name, ours)
    except (OSError, ValueError) as error:
        raise CommtopicError(
            f"could not load the embedding model {name!r}; check its spelling and your "
            f"connection to huggingface.co ({str(error).splitlines()[0]})"
        ) from error
    finally:
        if had_bars:
            transformers_log.enable_progress_bar()


def _load_local_first(name: str, ours: bool) -> SentenceTransformer:
    load = partial(SentenceTransformer, name, device="cpu")
    if Path(name).exists():
        return load(local_files_only=True)
    pinned = REVISIONS[repository_of(name)] if _is_default(name) else None
    # Whoever names a model gets the copy that they have, of whatever revision.
    for revision in dict.fromkeys([pinned] if ours else [None, pinned]):
        if is_cached(name, revision):
            with suppress(OSError, TypeError, ValueError):  # Its download was cut short.
                return load(revision=revision, local_files_only=True)
    return load(revision=pinned, local_files_only=False)


def _checksum(model: SentenceTransformer) -> str:
    """A hash of the weights and settings. A name would outlive fine-tuning; this does not."""
    settings = (model, model.truncate_dim, model.max_seq_length, model.prompts)
    digest = sha256(repr((settings, model.default_prompt_name)).encode())
    for weights in model.parameters():
        digest.update(weights.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
