"""The default models' word pieces: splitting texts into them, and their input embeddings."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, numbered, slices
from commtopic.embedding.hub import (
    ENGLISH_MODEL,
    QUANTIZED_MODEL,
    QUANTIZED_WEIGHTS,
    model_file,
    repository_of,
)

Mapped = np.memmap[Any, Any]

_TABLE = "embeddings.word_embeddings.weight"
# The table in the pinned ONNX file. Importing onnx to find it would take half a second.
_QUANTIZED_OFFSET, _QUANTIZED_SHAPE = 288_599, (30522, 384)
_QUANTIZED_ZERO, _QUANTIZED_SCALE = 128, 0.0082305884
_BATCH_SIZE = 200_000
_WORDS_PER_RUN = 1000


@dataclass(frozen=True)
class SplitTexts:
    """The distinct pieces of each text. A sparse matrix would take four times the memory."""

    pieces: Ints
    starts: Ints
    n_pieces: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: Ints) -> Self:
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, lengths.cumsum())
        places = np.arange(starts[-1]) + (self.starts[rows] - starts[:-1]).repeat(lengths)
        return type(self)(self.pieces[places], starts, self.n_pieces)

    def matrix(self, rows: Ints) -> sparse.csr_array:
        """These texts × pieces, with 1 where a text has a piece."""
        texts = self[rows]
        ones = np.ones(len(texts.pieces), dtype=np.float32)
        return sparse.csr_array((ones, texts.pieces, texts.starts), (len(rows), self.n_pieces))

    def compacted(self) -> tuple[Self, Ints]:
        """With only the pieces that occur, numbered from 0 up; and what each number was."""
        is_used = np.zeros(self.n_pieces, dtype=bool)
        is_used[self.pieces] = True
        numbers, used = numbered(is_used).astype(self.pieces.dtype), np.flatnonzero(is_used)
        return type(self)(numbers[self.pieces], self.starts, len(used)), used


class WordPieces:
    """A default model's vocabulary. It is the same on every device, and needs no torch."""

    def __init__(self, model: str) -> None:
        from tokenizers import Tokenizer

        model = repository_of(model)
        self._repository = QUANTIZED_MODEL if model == ENGLISH_MODEL else model
        self.tokenizer = Tokenizer.from_file(str(model_file(self._repository, "tokenizer.json")))
        # The file pads and cuts every text to 128 tokens.
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()

    def __len__(self) -> int:
        return len(self._table[0])

    def vectors(self, pieces: Ints) -> Floats:
        """What the encoder's first layer gets for each piece."""
        table, zero, scale = self._table
        vectors = _read_rows(table, pieces).astype(np.float32, copy=False)
        vectors -= zero
        vectors *= scale
        return vectors

    def split(self, texts: pl.Series) -> SplitTexts:
        pieces, lengths = [], []
        for part in slices(len(texts), _BATCH_SIZE):
            counts = self._count(texts[part])
            pieces.append(counts.indices.astype(np.min_scalar_type(len(self))))
            lengths.append(np.diff(counts.indptr))
        starts = np.append(0, np.concatenate(lengths).cumsum())
        return SplitTexts(np.concatenate(pieces), starts, len(self))

    def _count(self, texts: pl.Series) -> sparse.csr_array:
        """Texts × pieces. No piece spans a space, so each distinct word is tokenised only once."""
        words = texts.rename("word").str.split(" ")
        distinct = words.explode().unique().drop_nulls()
        numbers = words.explode().drop_nulls().cast(pl.Enum(distinct)).to_physical()
        of_texts = _lists(words.list.len().to_numpy(), numbers.to_numpy(), len(distinct))
        counts = of_texts @ self._of_words(distinct.to_list())
        counts.sort_indices()  # Sums are then rounded alike, whatever else is in the batch.
        return counts

    def _of_words(self, words: list[str]) -> sparse.csr_array:
        """Words × pieces. They are passed in runs, as each input costs more than a word does."""
        runs = [words[part] for part in slices(len(words), _WORDS_PER_RUN)]
        encodings = self.tokenizer.encode_batch(
            runs, is_pretokenized=True, add_special_tokens=False
        )
        pieces = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
        lengths = [
            np.bincount(np.array(encoding.word_ids, dtype=np.int32), minlength=len(run))
            for run, encoding in zip(runs, encodings, strict=True)
        ]
        return _lists(np.concatenate(lengths), pieces, len(self))

    @cached_property
    def _table(self) -> tuple[Mapped, float, float]:
        """Pieces × dimensions as stored, and the zero point and scale that decode it."""
        if self._repository != QUANTIZED_MODEL:
            return mapped_weights(model_file(self._repository, "model.safetensors"))[_TABLE], 0, 1
        file = model_file(QUANTIZED_MODEL, QUANTIZED_WEIGHTS)
        table = np.memmap(file, np.uint8, "r", _QUANTIZED_OFFSET, _QUANTIZED_SHAPE)
        return table, _QUANTIZED_ZERO, _QUANTIZED_SCALE


@lru_cache(maxsize=2)
def word_pieces(model: str) -> WordPieces:
    return WordPieces(model)


def mapped_weights(file: Path) -> dict[str, Mapped]:
    """A safetensors file's float32 tensors, left on disk: most rows of a table are never used."""
    with file.open("rb") as content:
        entries = json.loads(content.read(int.from_bytes(content.read(8), "little")))
        start = content.tell()
    return {
        name: np.memmap(file, "<f4", "r", start + entry["data_offsets"][0], tuple(entry["shape"]))
        for name, entry in entries.items()
        if entry.get("dtype") == "F32"
    }


def _read_rows(table: Mapped, rows: Ints) -> np.ndarray:
    """`table[rows]`. Indexing would bring the pages around each row into memory: nearly all."""
    values = np.empty((rows.size, table.shape[1]), table.dtype)
    with Path(str(table.filename)).open("rb", buffering=0) as file:
        for row, value in zip(rows.ravel().tolist(), values, strict=True):
            file.seek(table.offset + row * value.nbytes)
            file.readinto(value)
    return values.reshape(*rows.shape, table.shape[1])


def _lists(lengths: Ints, items: Ints, n_items: int) -> sparse.csr_array:
    """Lists × items, from the lists' lengths and their items end to end."""
    starts = np.append(0, lengths.cumsum(dtype=np.int64))
    cells = np.ones(len(items), dtype=bool), items, starts
    return sparse.csr_array(cells, (len(lengths), n_items))
