"""Models from the Hugging Face Hub, which is asked only for what is not in its local cache."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

from commtopic.errors import CommtopicError

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUANTIZED_MODEL = "Xenova/all-MiniLM-L6-v2"
# Pinned, since a saved model works only with the encoder that it was fitted with.
REVISIONS = {
    ENGLISH_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    QUANTIZED_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9",
}


def repository_of(name: str) -> str:
    """sentence-transformers takes a name with no publisher for one of its own."""
    return name if "/" in name else f"sentence-transformers/{name}"


def is_our_model(model: object) -> bool:
    """Whether this names one of the two default models, with or without their publisher."""
    return isinstance(model, str) and repository_of(model) in (ENGLISH_MODEL, MULTILINGUAL_MODEL)


def no_telemetry() -> AbstractContextManager[object]:
    """The client's telemetry makes a request even for a local file. It reads its variable only
    on import, which the user may have done already."""
    return patch("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)


def quantized_file(file: str) -> Path:
    """A file of the int8 model."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = REVISIONS[QUANTIZED_MODEL]
    if isinstance(cached := try_to_load_from_cache(QUANTIZED_MODEL, file, revision=revision), str):
        return Path(cached)
    try:
        with no_telemetry():
            return Path(hf_hub_download(QUANTIZED_MODEL, file, revision=revision))
    except OSError as error:
        raise CommtopicError(
            f"could not download the encoder {QUANTIZED_MODEL} from huggingface.co; "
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
