"""The English model in 8-bit integers on ONNX Runtime: the quick way on a CPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from joblib import cpu_count
from tokenizers import Tokenizer

from commtopic.arrays import Floats, unit_rows
from commtopic.embedding.encoders import surely_fits
from commtopic.errors import CommtopicError
from commtopic.paths import checksum

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MOST_TOKENS = 256


class QuantizedEncoder:
    """all-MiniLM-L6-v2 with int8 weights."""

    description = "all-MiniLM-L6-v2 (int8) on cpu"
    on_gpu = False

    def __init__(self) -> None:
        weights = _download("onnx/model_quantized.onnx")
        self.cache_key: str | None = f"{_REPOSITORY} int8 {checksum(weights)}"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # It would keep what the longest texts once needed.
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(_download("tokenizer.json")))
        # The file pads and cuts every text to 128 tokens.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def fits(self, text: str) -> bool:
        return surely_fits(text, _MOST_TOKENS) or len(self._tokenize([text])[0]) <= _MOST_TOKENS

    def encode(self, texts: Sequence[str]) -> Floats:
        # One text at a time: int8 scales are shared by a batch, and would tie a vector to it.
        with ThreadPoolExecutor(cpu_count()) as threads:
            return unit_rows(np.stack(list(threads.map(self._encode_one, self._tokenize(texts)))))

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(texts))]

    def _encode_one(self, tokens: list[int]) -> Floats:
        ids = np.array([tokens], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return self._session.run(None, inputs)[0][0].sum(axis=0)


def _download(file: str) -> Path:
    cached = try_to_load_from_cache(_REPOSITORY, file)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(_REPOSITORY, file))
    except OSError as error:
        raise CommtopicError(
            f"could not download the encoder {_REPOSITORY} from huggingface.co; "
            "connect once, or give embedding_model the folder of a model that you have"
        ) from error
