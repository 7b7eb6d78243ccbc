"""Any sentence-transformers model, on any device."""

from collections.abc import Sequence
from functools import partial
from hashlib import sha256

import torch
from sentence_transformers import SentenceTransformer
from transformers.utils import logging as transformers_log

from commtopic.arrays import Floats
from commtopic.batches.shrinking import in_batches_that_fit
from commtopic.embedding.encoders import surely_fits
from commtopic.errors import CommtopicError


class TransformerEncoder:
    """A model by name, in half precision on a GPU, or the user's own in its own precision."""

    def __init__(self, model: str | SentenceTransformer, device: str | None) -> None:
        name = model if isinstance(model, str) else "your SentenceTransformer"
        self._model = _load(model, device) if isinstance(model, str) else model.to(device)
        precision = str(next(self._model.parameters()).dtype).removeprefix("torch.")
        self.on_gpu = self._model.device.type != "cpu"
        self._batch_size = 256 if self.on_gpu else 64
        self.description = f"{name} ({precision}) on {self._model.device}"
        self.cache_key: str | None = f"{precision} {_checksum(self._model)}"

    def fits(self, text: str) -> bool:
        limit = self._model.max_seq_length
        if not isinstance(limit, int) or surely_fits(text, limit):  # Static ones have no limit.
            return True
        tokens = self._model.tokenizer(text, truncation=False, verbose=False)["input_ids"]
        return len(tokens) <= limit

    def encode(self, texts: Sequence[str]) -> Floats:
        return in_batches_that_fit(partial(self._encode, list(texts)), self._batch_size)

    def _encode(self, texts: list[str], batch_size: int) -> Floats:
        self._batch_size = batch_size
        # The vectors stay on the device, so nothing waits for it: the next batch is tokenised
        # while it works. The texts are sorted by length, so a batch holds little padding.
        vectors = self._model.encode(
            texts, batch_size=batch_size, convert_to_tensor=True, show_progress_bar=False
        )
        return vectors.float().cpu().numpy()


def _load(name: str, device: str | None) -> SentenceTransformer:
    had_bars = transformers_log.is_progress_bar_enabled()
    transformers_log.disable_progress_bar()
    try:
        model = SentenceTransformer(name, device=device)
    except (OSError, ValueError) as error:
        raise CommtopicError(
            f"could not load the embedding model {name!r}; check its spelling and your "
            f"connection to huggingface.co ({str(error).splitlines()[0]})"
        ) from error
    finally:
        if had_bars:
            transformers_log.enable_progress_bar()
    return model if device == "cpu" else model.half()


def _checksum(model: SentenceTransformer) -> str:
    """A hash of the weights and settings. A name would outlive fine-tuning; this does not."""
    settings = (model, model.truncate_dim, model.max_seq_length, model.prompts)
    digest = sha256(repr((settings, model.default_prompt_name)).encode())
    for weights in model.parameters():
        digest.update(weights.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
