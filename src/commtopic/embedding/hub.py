"""Loading models. The Hugging Face Hub is asked only for what is not in its local cache."""

import os
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from commtopic.embedding.devices import resolve_device, warn_of_unusable_gpu
from commtopic.errors import CommtopicError
from commtopic.execution.process import override_attribute

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUANTIZED_MODEL = "Xenova/all-MiniLM-L6-v2"
QUANTIZED_WEIGHTS = "onnx/model_quantized.onnx"
# Pinned, since a saved model works only with the encoder that it was fitted with.
REVISIONS = {
    ENGLISH_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    QUANTIZED_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9",
}


def repository_of(name: str) -> str:
    """The full name on the Hub. With no publisher, it is one of sentence-transformers' models."""
    return name if "/" in name else f"sentence-transformers/{name}"


def is_default_model(model: object) -> bool:
    """Whether this names one of the two default models, with or without their publisher."""
    return isinstance(model, str) and repository_of(model) in (ENGLISH_MODEL, MULTILINGUAL_MODEL)


def no_telemetry() -> AbstractContextManager[object]:
    """Turn off the Hub client's telemetry, which makes a request even for a local file."""
    from huggingface_hub import constants

    # The environment variable is read only on import, which the user may have done already.
    return override_attribute(constants, "HF_HUB_DISABLE_TELEMETRY", True)


def model_file(repository: str, file: str) -> Path:
    """The local path of a file of one of the pinned models, downloaded if need be."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = REVISIONS[repository]
    # Where sentence-transformers keeps it, so that one download serves a CPU and a GPU.
    folder = os.environ.get("SENTENCE_TRANSFORMERS_HOME") if is_default_model(repository) else None
    if isinstance(cached := try_to_load_from_cache(repository, file, folder, revision), str):
        return Path(cached)
    try:
        with no_telemetry():
            return Path(hf_hub_download(repository, file, revision=revision, cache_dir=folder))
    except OSError as error:
        raise CommtopicError(
            f"could not download the encoder {repository} from huggingface.co; "
            "connect once, or give embedding_model the folder of a model that you have"
        ) from error


def is_cached(name: str, revision: str | None) -> bool:
    """Whether sentence-transformers has fetched this model before.

    From the files that `transformers` alone leaves, it would build a model with a guessed pooling.
    """
    from huggingface_hub import try_to_load_from_cache

    folder = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    for repository in (repository_of(name), name):
        # Each is a path, a mark that the repository has no such file, or None if never asked for.
        modules, tokenizer = (
            try_to_load_from_cache(repository, file, folder, revision)
            for file in ("modules.json", "tokenizer.json")
        )
        if isinstance(modules, str) or (modules is not None and tokenizer is not None):
            return True
    return False


def load_model(name: str, device: str | None, *, is_default: bool) -> "SentenceTransformer":
    """Load a model by its name or folder. With no `device`, on a GPU that has room for it.

    `is_default` says that the user did not name the model, so it must be the pinned revision.
    """
    import torch

    model, chosen = _load_on_cpu(name, is_default), resolve_device(device)
    if chosen == "cpu":
        return model
    try:
        # Other models may overflow in half precision, on some texts only, so no trial can tell.
        return (model.half() if _is_pinned(name) else model).to(chosen)
    except torch.OutOfMemoryError as error:
        if device is not None:
            raise CommtopicError(
                f"{chosen} has no room for {name}; free it, or use device='cpu'"
            ) from error
    warn_of_unusable_gpu(f"it has no room for {name}")
    del model  # Part of it is on the GPU, and it may have been rounded.
    return _load_on_cpu(name, is_default)


def _is_pinned(name: str) -> bool:
    return is_default_model(name) and not Path(name).exists()


def _load_on_cpu(name: str, is_default: bool) -> "SentenceTransformer":
    from transformers.utils import logging as transformers_log

    had_bars = transformers_log.is_progress_bar_enabled()
    transformers_log.disable_progress_bar()
    try:
        with no_telemetry():
            return _load_local_first(name, is_default)
    except (OSError, ValueError) as error:
        raise CommtopicError(
            f"could not load the embedding model {name!r}; check its spelling and your "
            f"connection to huggingface.co ({str(error).splitlines()[0]})"
        ) from error
    finally:
        if had_bars:
            transformers_log.enable_progress_bar()


def _load_local_first(name: str, is_default: bool) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer

    load = partial(SentenceTransformer, name, device="cpu")
    if Path(name).exists():
        return load(local_files_only=True)
    pinned = REVISIONS[repository_of(name)] if _is_pinned(name) else None
    # A user who names a model gets their cached copy, of whatever revision.
    for revision in dict.fromkeys([pinned] if is_default else [None, pinned]):
        if is_cached(name, revision):
            with suppress(OSError, TypeError, ValueError):  # Its download was cut short.
                return load(revision=revision, local_files_only=True)
    return load(revision=pinned, local_files_only=False)
