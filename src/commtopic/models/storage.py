"""A saved model's folder: `model.json`, and the safetensors and Parquet files that it lists.

A data file is named after its checksum, so a new one never overwrites one that is in use. Replacing
`model.json` is then the single step that turns the earlier model into the later.
"""

import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import Any
from uuid import uuid4

import polars as pl
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from commtopic.errors import CommtopicError
from commtopic.models.packing import Parts, Records, pack, unpack
from commtopic.paths import checksum

FORMAT = 2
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
    packed = json.dumps(pack(state, "model", parts))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        files = {
            "state": _store(folder, "json", lambda path: path.write_text(packed)),
            "arrays": _store(folder, "safetensors", partial(save_file, parts.arrays)),
        }
        files |= {n: _store(folder, "parquet", t.write_parquet) for n, t in parts.tables.items()}
        index = {"library": "commtopic", "format": FORMAT, "model": kind, "files": files}
        listed = _store(folder, "json", lambda path: path.write_text(json.dumps(index, indent=2)))
        (folder / listed).replace(folder / _INDEX)
    except (OSError, SafetensorError, pl.exceptions.PolarsError) as error:
        raise CommtopicError(
            f"cannot save the model in {folder} ({error}); make room, or choose another folder"
        ) from error
    finally:
        _remove_unlisted(folder)


def saved_kind(folder: Path) -> str:
    """The name of the class whose model is in the folder."""
    return str(_checked_index(folder).get("model"))


def saved_format(folder: Path) -> int:
    return int(_checked_index(folder)["format"])


def read_model(folder: Path, records: Records) -> dict[str, Any]:
    index = _checked_index(folder)
    try:
        files = {name: _checked_file(folder, file) for name, file in index["files"].items()}
        packed, arrays = json.loads(files.pop("state").read_bytes()), load_file(files.pop("arrays"))
        tables = {name: pl.read_parquet(path.read_bytes()) for name, path in files.items()}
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
    if index.get("format") not in range(1, FORMAT + 1):
        raise CommtopicError(
            f"the model in {folder} has format {index.get('format')!r} and this release reads "
            f"up to format {FORMAT}; upgrade commtopic to open a newer model"
        )
    return index


def _stem(path: Path) -> str:
    return f"part-{checksum(path)[:32]}"


def _store(folder: Path, suffix: str, write: Callable[[Path], object]) -> str:
    # In a folder of its own, since safetensors puts a private, temporary file beside its target.
    unfinished = folder / f"part-{uuid4().hex}.{suffix}.partial" / "part"
    unfinished.parent.mkdir()
    unfinished.touch()
    usual_mode = unfinished.stat().st_mode
    write(unfinished)
    unfinished.chmod(usual_mode)
    with unfinished.open("rb+") as file:
        os.fsync(file.fileno())
    return unfinished.replace(folder / f"{_stem(unfinished)}.{suffix}").name


def _remove_unlisted(folder: Path) -> None:
    """Delete the files of the earlier model, or else those of the attempt that failed."""
    listed = str((_read_index(folder) or {}).get("files"))
    for path in folder.iterdir():
        if _OUR_FILE.fullmatch(path.name) and path.name not in listed:
            rmtree(path) if path.is_dir() else path.unlink()


def _checked_file(folder: Path, name: str) -> Path:
    if not _OUR_FILE.fullmatch(name) or not (folder / name).is_file():
        raise ValueError(f"{name} is missing")
    if not name.startswith(_stem(folder / name)):
        raise ValueError(f"{name} has changed")
    return folder / name
