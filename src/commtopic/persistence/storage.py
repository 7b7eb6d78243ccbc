"""A saved model's folder: `model.json`, and the safetensors and Parquet files that it lists.

A data file is named after its checksum, so a new one never overwrites one that is in use. Replacing
`model.json` is then the single step that turns the earlier model into the later.
"""

import json
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from shutil import copymode, rmtree
from typing import Any, TypeVar

import numpy as np
import polars as pl
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from scipy import sparse

from commtopic.errors import CommtopicError
from commtopic.paths import checksum
from commtopic.persistence.transaction import (
    Transaction,
    cannot_write,
    is_temporary,
    sync,
    transaction,
)

Records = dict[str, Callable[..., Any]]
"""What makes each kind of record from its saved fields."""


@dataclass
class Parts:
    """What JSON is no good for, by name."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    tables: dict[str, Any] = field(default_factory=dict)
    """Each a table, or when saving, a `Deferred` one."""


@dataclass(frozen=True)
class Deferred:
    """A table that is slow to make. It is made while the arrays are being written."""

    make: Callable[[], pl.DataFrame]


def pack(value: Any, name: str, parts: Parts) -> Any:
    """The value as JSON, in which an object `{kind: ...}` stands for anything but plain data."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray():
            parts.arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        case pl.DataFrame() | Deferred():
            parts.tables[name] = value
            return {"table": name}
        case pl.Series():
            return {"series": pack(value.to_frame(), name, parts)}
        case sparse.csr_array():
            return {
                "sparse": pack([value.data, value.indices, value.indptr, value.shape], name, parts)
            }
        case list() if _is_plain(value):
            return value
        case list():
            return [pack(item, f"{name}.{i}", parts) for i, item in enumerate(value)]
        case tuple():
            return {"tuple": pack(list(value), name, parts)}
        case dict():
            return {"dict": [[key, pack(v, f"{name}.{key}", parts)] for key, v in value.items()]}
        case _ if is_dataclass(value):
            content = {
                f.name: getattr(value, f.name)
                for f in fields(value)
                if f.metadata.get("saved", True)
            }
            return {"record": type(value).__name__, **pack(content, name, parts)}
    raise TypeError(f"{name} is a {type(value).__name__}, which cannot be saved")


def unpack(packed: Any, parts: Parts, records: Records) -> Any:
    """The inverse of `pack`. It makes no object but the `records`."""
    match packed:
        case list() if not _is_plain(packed):
            return [unpack(item, parts, records) for item in packed]
        case {"record": kind, "dict": pairs}:
            return records[kind](**unpack({"dict": pairs}, parts, records))
        case {"dict": pairs}:
            return {key: unpack(value, parts, records) for key, value in pairs}
        case {"array": name}:
            return parts.arrays[name]
        case {"table": name}:
            return parts.tables[name]
        case {"series": table}:
            return unpack(table, parts, records).to_series()
        case {"tuple": items}:
            return tuple(unpack(items, parts, records))
        case {"sparse": items}:
            *arrays, shape = unpack(items, parts, records)
            matrix = sparse.csr_array(tuple(arrays), shape=shape)
            matrix.check_format(full_check=True)  # SciPy would follow a bad index out of bounds.
            return matrix
        case dict():
            raise ValueError(f"unknown kind of value {list(packed)}")
    return packed


def _is_plain(values: list[Any]) -> bool:
    """A vocabulary is long, and needs no look at each item."""
    return set(map(type, values)) <= {str, int, float}


FORMAT = 4
INDEX = "model.json"
_INDEX_START = '{"library":"commtopic"'
# A save of 0.2.0 that was killed left a folder that ends in .partial.
_OUR_FILE = re.compile(r"part-[0-9a-f]{32}\.(?:safetensors|parquet|json)(?:\.partial)?")

T = TypeVar("T")


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a saved model, whole or damaged."""
    if folder.exists() and not folder.is_dir():
        raise CommtopicError(f"{folder} is a file; save the model to a folder")
    if not (all(map(is_temporary, folder.glob("*"))) or _holds_model(folder)):
        raise CommtopicError(f"{folder} is not a saved model; choose a new or empty folder")


def write_model(folder: Path, kind: str, state: dict[str, Any]) -> None:
    check_destination(folder)
    parts = Parts()
    packed = pack(state, "model", parts)
    with transaction(folder) as change:
        try:
            files = _store(change.staging, packed, parts)
        except (SafetensorError, pl.exceptions.PolarsError) as error:
            raise cannot_write(folder, error) from error
        index = {"library": "commtopic", "format": FORMAT, "model": kind, "files": files}
        (change.staging / INDEX).write_text(json.dumps(index, indent=2))
        commit_model(change)


def commit_model(change: Transaction, within: str = ".", replaced: Iterable[str] = ()) -> None:
    """Commit a transaction that has a model staged `within` it. Hold that folder's lock too."""
    try:
        for path in list((change.staging / within).glob("part-*")):
            change.add(f"{within}/{path.name}")
        change.commit(f"{within}/{INDEX}", replaced)
    finally:
        _remove_unlisted(change.folder / within)


def read_unchanged(folder: Path, read: Callable[[], T]) -> T:
    """Call `read` again if a save overtook it. With no lock, a read-only folder can be read."""
    while True:
        version = _version(folder)
        try:
            result = read()
        except (CommtopicError, OSError):
            if _version(folder) == version:
                raise
        else:
            if _version(folder) == version:
                return result


def saved_kind(folder: Path) -> str:
    """The name of the class whose model is in the folder."""
    return str(_checked_index(folder).get("model"))


def saved_format(folder: Path) -> int:
    return int(_checked_index(folder)["format"])


def read_model(folder: Path, records: Records) -> dict[str, Any]:
    index = _checked_index(folder)
    try:
        files = {name: _listed_file(folder, file) for name, file in index["files"].items()}
        largest = files.pop("arrays")
        with ThreadPoolExecutor(1) as background:  # Hashing it takes longer than all the rest.
            checked = background.submit(_unchanged, largest)
            try:
                contents = {name: _unchanged(path).read_bytes() for name, path in files.items()}
                packed, arrays = json.loads(contents.pop("state")), load_file(largest)
                tables = {name: pl.read_parquet(content) for name, content in contents.items()}
                return dict(unpack(packed, Parts(arrays, tables), records))
            finally:
                checked.result()
    except Exception as error:  # Each of four parsers has errors of its own for a bad file.
        raise damaged(folder, error) from error


def damaged(folder: Path, cause: object) -> CommtopicError:
    return CommtopicError(f"the model in {folder} is damaged ({cause}); copy or save it again")


def read_index(folder: Path) -> dict[str, Any] | None:
    try:
        index = json.loads((folder / INDEX).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return index if isinstance(index, dict) and index.get("library") == "commtopic" else None


def _holds_model(folder: Path) -> bool:
    """Also one whose index is missing, cut or garbled; but not beside another tool's model.json."""
    has_parts = any(_OUR_FILE.fullmatch(path.name) for path in folder.glob("part-*"))
    if not (folder / INDEX).is_file():
        return has_parts
    content = (folder / INDEX).read_bytes()
    try:
        json.loads(content)
    except ValueError:
        start = "".join(content.decode(errors="replace").split())[: len(_INDEX_START)]
        return has_parts or _INDEX_START.startswith(start)
    return read_index(folder) is not None


def _version(folder: Path) -> object:
    """It differs after each save, even of the same model."""
    try:
        status = (folder / INDEX).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _checked_index(folder: Path) -> dict[str, Any]:
    index = read_index(folder)
    if index is None and (folder / INDEX).exists() and _holds_model(folder):
        raise damaged(folder, f"{INDEX} is not as commtopic writes it")
    if index is None:
        raise CommtopicError(
            f"{folder} is not a saved model, as it has no {INDEX} of commtopic's; "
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


def _store(folder: Path, packed: Any, parts: Parts) -> dict[str, str]:
    """Write the data files, and return their names."""
    paths = {"state": folder / "state.json", "arrays": folder / "arrays.safetensors"}
    paths |= {name: folder / f"{number}.parquet" for number, name in enumerate(parts.tables)}
    arrays = paths["arrays"]
    with ThreadPoolExecutor(2) as background:
        written = background.submit(save_file, parts.arrays, arrays)

        def once_written(step: Callable[[Path], T]) -> T:
            written.result()
            return step(arrays)

        stem, synced = background.submit(once_written, _stem), background.submit(once_written, sync)
        paths["state"].write_text(json.dumps(packed))
        for name, table in parts.tables.items():
            made = table.make() if isinstance(table, Deferred) else table
            made.write_parquet(paths[name], compression_level=1)
        synced.result()
    copymode(paths["state"], arrays)  # safetensors makes its file private.
    stems = {path: stem.result() if path == arrays else _stem(path) for path in paths.values()}
    return {name: path.replace(path.with_stem(stems[path])).name for name, path in paths.items()}


def _remove_unlisted(folder: Path) -> None:
    """Delete the files of the earlier model, or else those of the attempt that failed."""
    listed = str((read_index(folder) or {}).get("files"))
    for path in list(folder.iterdir()):
        if _OUR_FILE.fullmatch(path.name) and path.name not in listed:
            with suppress(PermissionError):  # On Windows a reader has it open; the next save will.
                rmtree(path) if path.is_dir() else path.unlink()


def _listed_file(folder: Path, name: str) -> Path:
    if not _OUR_FILE.fullmatch(name) or not (folder / name).is_file():
        raise ValueError(f"{name} is missing")
    return folder / name


def _unchanged(path: Path) -> Path:
    if not path.name.startswith(_stem(path)):
        raise ValueError(f"{path.name} has changed")
    return path
