"""A saved model's folder: `model.json`, and the safetensors and Parquet files that it lists.

A data file is named after its checksum, so a new one never overwrites one that is in use. Replacing
`model.json` is then the single step that turns the earlier model into the later.
"""

import json
import os
import re
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl
import safetensors.numpy

from commtopic.errors import CommtopicError
from commtopic.models.packing import Parts, pack, unpack

FORMAT = 1
_INDEX = "model.json"
_OUR_FILE = re.compile(r"part-[0-9a-f]{32}\.(?:safetensors|parquet|json)(?:\.partial)?")


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a saved model, or what is left of an attempt."""
    if folder.exists() and not folder.is_dir():
        raise CommtopicError(f"{folder} is a file; save the model to a folder")
    names = [path.name for path in folder.glob("*")]
    if not all(map(_OUR_FILE.fullmatch, names)) and _read_index(folder) is None:
        raise CommtopicError(f"{folder} is not a saved model; choose a new or empty folder")


def write_model(folder: Path, kind: str, state: dict[str, Any]) -> None:
    check_destination(folder)
    parts = Parts()
    packed = json.dumps(pack(state, "model", parts)).encode()
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "state": _store(folder, packed, "json"),
        "arrays": _store(folder, safetensors.numpy.save(parts.arrays), "safetensors"),
    }
    for name, table in parts.tables.items():
        table.write_parquet(buffer := BytesIO())
        files[name] = _store(folder, buffer.getvalue(), "parquet")
    index = {"library": "commtopic", "format": FORMAT, "model": kind, "files": files}
    (folder / _store(folder, json.dumps(index, indent=2).encode(), "json")).replace(folder / _INDEX)
    for path in folder.iterdir():
        if _OUR_FILE.fullmatch(path.name) and path.name not in files.values():
            path.unlink()


def saved_kind(folder: Path) -> str:
    """The name of the class whose model is in the folder."""
    return str(_checked_index(folder).get("model"))


def read_model(folder: Path, records: dict[str, type]) -> dict[str, Any]:
    index = _checked_index(folder)
    try:
        files = {name: _fetch(folder, file) for name, file in index["files"].items()}
        packed, arrays = json.loads(files.pop("state")), safetensors.numpy.load(files.pop("arrays"))
        tables = {name: pl.read_parquet(BytesIO(content)) for name, content in files.items()}
        return dict(unpack(packed, Parts(arrays, tables), records))
    except Exception as error:  # Each of four parsers has errors of its own for a bad file.
        raise damaged(folder, error) from error


def damaged(folder: Path, cause: object) -> CommtopicError:
    return CommtopicError(f"the model in {folder} is damaged ({cause}); copy or save it again")


def _read_index(folder: Path) -> dict[str, Any] | None:
    try:
        index = json.loads((folder / _INDEX).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return index if isinstance(index, dict) and index.get("library") == "commtopic" else None


def _checked_index(folder: Path) -> dict[str, Any]:
    index = _read_index(folder)
    if index is None and (folder / _INDEX).exists():
        raise damaged(folder, f"{_INDEX} is not as commtopic writes it")
    if index is None:
        raise CommtopicError(
            f"{folder} is not a saved model, as it has no {_INDEX}; "
            "give the folder that save wrote, such as result/model"
        )
    if index.get("format") != FORMAT:
        raise CommtopicError(
            f"the model in {folder} has format {index.get('format')!r} and this release reads "
            f"format {FORMAT}; upgrade commtopic to open a newer model"
        )
    return index


def _stem(content: bytes) -> str:
    return f"part-{sha256(content).hexdigest()[:32]}"


def _store(folder: Path, content: bytes, suffix: str) -> str:
    name = f"{_stem(content)}.{suffix}"
    partial = folder / f"{name}.partial"
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(folder / name)
    return name


def _fetch(folder: Path, name: str) -> bytes:
    if not _OUR_FILE.fullmatch(name) or not (folder / name).is_file():
        raise ValueError(f"{name} is missing")
    content = (folder / name).read_bytes()
    if not name.startswith(_stem(content)):
        raise ValueError(f"{name} has changed")
    return content
