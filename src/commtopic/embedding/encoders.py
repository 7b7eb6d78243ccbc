"""Sentence encoders: int8 on ONNX Runtime, sentence-transformers, or the user's object."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from math import gcd
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, unit_rows
from commtopic.embedding.devices import in_batches_that_fit, resolve_device
from commtopic.embedding.hub import (
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    QUANTIZED_MODEL,
    QUANTIZED_WEIGHTS,
    REVISIONS,
    load_model,
    model_file,
)
from commtopic.embedding.pieces import mapped_weights, word_pieces
from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.process import override_environment
from commtopic.paths import checksum

if TYPE_CHECKING:
    import torch
    from sentence_transformers import SentenceTransformer

# Every stage works on dense vectors, and some on a square matrix of their width.
MAX_SPARSE_COLUMNS = 4096
_MAX_SPECIAL_TOKENS = 8
# The tokens in a batch, and the multiple of tokens that a text is padded to.
_CPU_SHAPE = 512, 8
_GPU_SHAPE = 8192, 16
_UNPADDED_BATCH = 256

# By model and shape: whether a batch of one text is rounded just as a full batch is.
_is_exact_alone: dict[tuple[object, ...], bool] = {}


class Encoder(Protocol):
    """Turns texts into vectors."""

    description: str
    """The model, its precision and its device, for the log."""
    cache_key: str | None
    """Identifies the model's weights and settings; None if its vectors cannot be cached."""

    def fits(self, text: str) -> bool:
        """Whether the model reads the text to its end."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """A vector for each text."""


def load_encoder(
    model: Any, device: str | None, *, is_default: bool = False, executor: Executor = LOCAL
) -> Encoder:
    """The encoder for a model's name, folder or object.

    `is_default` says that the user did not name the model, which allows its int8 copy on a CPU.
    """
    load = partial(_load, model, device, is_default)
    return RemoteEncoder(load, executor) if executor.is_remote else load()


def _load(model: Any, device: str | None, is_default: bool) -> Encoder:
    if isinstance(model, str | Path):
        # A model in a folder is loaded afresh, as it may be trained further between two calls.
        load = _load_by_name.__wrapped__ if Path(model).exists() else _load_by_name
        return load(str(model), device and str(device), resolve_device(device), is_default)
    # Nobody holds a SentenceTransformer without having imported it, and the import takes seconds.
    library = sys.modules.get("sentence_transformers")
    if library and isinstance(model, library.SentenceTransformer):
        return TransformerEncoder(model.to(resolve_device(device)) if device else model)
    return CustomEncoder(model)


@lru_cache(maxsize=2)
def _load_by_name(name: str, device: str | None, resolved: str, is_default: bool) -> Encoder:
    if is_default and name in (ENGLISH_MODEL, MULTILINGUAL_MODEL) and resolved == "cpu":
        return QuantizedEncoder() if name == ENGLISH_MODEL else QuantizedMultilingualEncoder()
    return TransformerEncoder(load_model(name, device, is_default=is_default), name)


class QuantizedEncoder:
    """all-MiniLM-L6-v2 with int8 weights on ONNX Runtime: the default for English on a CPU."""

    name = ENGLISH_MODEL
    max_tokens = 256

    def __init__(self) -> None:
        self.description = f"{self.name.partition('/')[2]} (int8) on cpu"
        self._vocabulary = word_pieces(self.name)
        # Unless this is set when it starts, it writes a device id and reports to its maker.
        with override_environment({"ORT_DISABLE_TELEMETRY": "1"}):
            import onnxruntime

            onnxruntime.disable_telemetry_events()  # Windows' event log ignores the variable.
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            options.enable_cpu_mem_arena = False  # It would keep what the longest texts needed.
            model, key = self._model()
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.cache_key: str | None = key

    def fits(self, text: str) -> bool:
        return (
            _surely_fits(text, self.max_tokens) or len(self._tokenize([text])[0]) <= self.max_tokens
        )

    def encode(self, texts: Sequence[str]) -> Floats:
        # One text at a time: int8 scales are shared by a batch, and would tie a vector to it.
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            return unit_rows(np.stack(list(threads.map(self._encode_one, self._tokenize(texts)))))

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._vocabulary.tokenizer.encode_batch_fast(list(texts))
        return [encoding.ids for encoding in encodings]

    def _encode_one(self, tokens: list[int]) -> Floats:
        inputs = self._inputs(np.array([tokens], dtype=np.int64))
        return self._session.run(None, inputs)[0][0].sum(axis=0)

    def _model(self) -> tuple[Path | bytes, str]:
        """The ONNX model, and its cache key."""
        weights = model_file(QUANTIZED_MODEL, QUANTIZED_WEIGHTS)
        return weights, f"{QUANTIZED_MODEL} int8 {checksum(weights)}"

    def _inputs(self, ids: Ints) -> dict[str, np.ndarray]:
        return {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }


class QuantizedMultilingualEncoder(QuantizedEncoder):
    """The default for other languages on a CPU, quantized from the files that a GPU uses."""

    name = MULTILINGUAL_MODEL
    max_tokens = 128

    def _model(self) -> tuple[Path | bytes, str]:
        from commtopic.embedding.bert import quantized_bert

        weights = mapped_weights(model_file(self.name, "model.safetensors"))
        model = quantized_bert(weights, n_layers=12, n_heads=12)
        return model, f"{self.name} int8 {REVISIONS[self.name]} {sha256(model).hexdigest()}"

    def _inputs(self, ids: Ints) -> dict[str, np.ndarray]:
        return {"pieces": self._vocabulary.vectors(ids)}


class TransformerEncoder:
    """A sentence-transformers model, run so that a text's vector does not depend on its batch.

    Rounding depends on the shape of a batch, so a text's length alone decides that shape.
    """

    def __init__(
        self, model: "SentenceTransformer", name: str = "your SentenceTransformer"
    ) -> None:
        from transformers import PreTrainedTokenizerBase

        self._model = model
        precision = str(next(model.parameters()).dtype).removeprefix("torch.")
        on_gpu = model.device.type != "cpu"
        self._is_cpu_float32 = precision == "float32" and not on_gpu
        self.description = f"{name} ({precision}) on {model.device}"
        shape = _GPU_SHAPE if on_gpu else _CPU_SHAPE
        self.cache_key: str | None = f"{precision} {shape} {_model_checksum(model)}"
        self._batch_tokens, step = shape
        self._prompt = model.prompts.get(model.default_prompt_name or "") or ""
        # Static and bag-of-words models neither pad a text nor cut it.
        self._pads = isinstance(getattr(model, "tokenizer", None), PreTrainedTokenizerBase)
        self._limit = model.max_seq_length if self._pads else None
        self._step = gcd(step, self._limit or step)  # Padding must not pass the limit.

    def fits(self, text: str) -> bool:
        if self._limit is None or _surely_fits(self._prompt + text, self._limit):
            return True
        return self._lengths([text], truncation=False)[0] <= self._limit

    def encode(self, texts: Sequence[str]) -> Floats:
        if self._pads:
            return in_batches_that_fit(partial(self._encode_by_length, texts), self._batch_tokens)
        vectors = in_batches_that_fit(partial(self._encode, list(texts)), _UNPADDED_BATCH)
        return vectors.float().cpu().numpy()

    def _encode_by_length(self, texts: Sequence[str], batch_tokens: int) -> Floats:
        import torch

        self._batch_tokens = batch_tokens
        buckets = defaultdict(list)
        for row, length in enumerate(self._lengths(texts, truncation=True)):
            padding = -length % self._step
            # A batch with no padding at all is given to another attention kernel.
            buckets[length + padding, padding > 0].append(row)
        parts = [
            self._encode_bucket([texts[row] for row in rows], width, is_padded)
            for (width, is_padded), rows in buckets.items()
        ]
        order = np.argsort(np.concatenate(list(buckets.values())))
        return torch.cat(parts).float().cpu().numpy()[order]

    def _encode_bucket(self, texts: list[str], width: int, is_padded: bool) -> "torch.Tensor":
        """Encode texts of one padded width, filling the last batch with copies.

        A single text skips the copies once it has been seen that they change no bit of the result.
        """
        import torch

        options = {"text": {"pad_to_multiple_of": self._step}}
        encode = partial(self._encode, processing_kwargs=options)
        shape = self.cache_key, torch.get_num_threads(), width, is_padded
        if len(texts) == 1 and _is_exact_alone.get(shape):
            return encode(texts, 1)
        size = max(self._batch_tokens // max(width, 1), 1)
        vectors = encode(texts + texts[-1:] * (-len(texts) % size), size)[: len(texts)]
        # In half precision, two kernels could agree by chance.
        if len(texts) == 1 < size and self._is_cpu_float32 and shape not in _is_exact_alone:
            _is_exact_alone[shape] = torch.equal(vectors, encode(texts, 1))
        return vectors

    def _encode(self, texts: list[str], batch_size: int, **options: Any) -> "torch.Tensor":
        # The vectors stay on the device, so the next batch is tokenised while it works.
        return self._model.encode(
            texts, batch_size=batch_size, convert_to_tensor=True, show_progress_bar=False, **options
        )

    def _lengths(self, texts: Sequence[str], truncation: bool) -> list[int]:
        prompted = [self._prompt + text for text in texts]
        tokens = self._model.tokenizer(prompted, truncation=truncation, verbose=False)
        return [len(ids) for ids in tokens["input_ids"]]


def _model_checksum(model: "SentenceTransformer") -> str:
    """A hash of the weights and settings. Unlike a name, it changes with fine-tuning."""
    import torch

    settings = (model, model.truncate_dim, model.max_seq_length, model.prompts)
    digest = sha256(repr((settings, model.default_prompt_name)).encode())
    for weights in model.parameters():
        digest.update(weights.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _surely_fits(text: str, max_tokens: int) -> bool:
    """No token is shorter than a byte, so most posts need not be tokenised twice."""
    return len(text.encode()) + _MAX_SPECIAL_TOKENS <= max_tokens


class CustomEncoder:
    """The user's object, with an `encode` method or a BERTopic backend's `embed`."""

    cache_key: str | None = None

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
    """A proxy for the encoder that each of a cluster's workers loads on its own device."""

    def __init__(self, load: Callable[[], Encoder], executor: Executor) -> None:
        self._load = load
        (identity,) = executor.map(_identify, [load], with_model=True)
        self.description, self.cache_key = identity

    def fits(self, text: str) -> bool:
        return self._encoder.fits(text)

    def encode(self, texts: Sequence[str]) -> Floats:
        return self._encoder.encode(texts)

    @cached_property
    def _encoder(self) -> Encoder:
        return self._load()


def _identify(load: Callable[[], Encoder]) -> tuple[str, str | None]:
    encoder = load()
    return encoder.description, encoder.cache_key


def as_matrix(vectors: Any) -> Floats:
    """Convert an array, sparse matrix, tensor, table, or list or column of vectors to floats."""
    if sparse.issparse(vectors) and vectors.shape[-1] > MAX_SPARSE_COLUMNS:
        raise CommtopicError(
            f"embeddings is a sparse matrix of {vectors.shape[-1]:,} columns, too wide to cluster; "
            "reduce it with sklearn.decomposition.TruncatedSVD(300).fit_transform(embeddings)"
        )
    try:
        array = _as_array(vectors)
        # Floats are left as they are, as they may be on disk.
        return array if array.dtype.kind == "f" else array.astype(np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CommtopicError(
            "embeddings must be an array of numbers, or a vector of the same length for each "
            f"post; embed again any that is missing or stored as text ({error})"
        ) from error


def _as_array(vectors: Any) -> np.ndarray:
    if sparse.issparse(vectors):
        return vectors.astype(np.float32).toarray()
    if (torch := sys.modules.get("torch")) and isinstance(vectors, torch.Tensor):
        return vectors.detach().cpu().float().numpy()
    array = np.asarray(vectors)
    if array.dtype == object and array.size and array.shape[1:] in ((), (1,)):
        # A column of vectors, alone or as a table.
        return np.stack([_as_array(vector).ravel() for vector in array.ravel()])
    return array
