"""The English model in 8-bit integers on ONNX Runtime: the quick way on a CPU."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count
from tokenizers import Tokenizer

from commtopic.arrays import Floats, unit_rows
from commtopic.embedding.encoders import surely_fits
from commtopic.embedding.hub import QUANTIZED_MODEL, quantized_file
from commtopic.paths import checksum

_MOST_TOKENS = 256


class QuantizedEncoder:
    """all-MiniLM-L6-v2 with int8 weights."""

    description = "all-MiniLM-L6-v2 (int8) on cpu"
    on_gpu = False

    def __init__(self) -> None:
        # On import it would write a device id and start to report to its maker.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        weights = quantized_file("onnx/model_quantized.onnx")
        self.cache_key: str | None = f"{QUANTIZED_MODEL} int8 {checksum(weights)}"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # It would keep what the longest texts once needed.
        onnxruntime.disable_telemetry_events()  # Windows' event log ignores the variable.
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(quantized_file("tokenizer.json")))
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
