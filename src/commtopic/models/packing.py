"""A model's state as JSON, arrays and tables, and back. No code is stored, and none is run."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

Records = dict[str, Callable[..., Any]]
"""What makes each kind of record from its saved fields."""


@dataclass
class Parts:
    """What JSON is no good for, by name."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)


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
        case pl.DataFrame():
            parts.tables[name] = value
            return {"table": name}
        case sparse.csr_array():
            return {
                "sparse": pack([value.data, value.indices, value.indptr, value.shape], name, parts)
            }
        case list():
            return [pack(item, f"{name}.{i}", parts) for i, item in enumerate(value)]
        case tuple():
            return {"tuple": pack(list(value), name, parts)}
        case dict():
            return {"dict": [[key, pack(v, f"{name}.{key}", parts)] for key, v in value.items()]}
        case _ if is_dataclass(value):
            content = {f.name: getattr(value, f.name) for f in fields(value)}
            return {"record": type(value).__name__, **pack(content, name, parts)}
    raise TypeError(f"{name} is a {type(value).__name__}, which cannot be saved")


def unpack(packed: Any, parts: Parts, records: Records) -> Any:
    """The inverse of `pack`. It makes no object but the `records`."""
    match packed:
        case list():
            return [unpack(item, parts, records) for item in packed]
        case {"record": kind, "dict": pairs}:
            return records[kind](**unpack({"dict": pairs}, parts, records))
        case {"dict": pairs}:
            return {key: unpack(value, parts, records) for key, value in pairs}
        case {"array": name}:
            return parts.arrays[name]
        case {"table": name}:
            return parts.tables[name]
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
