"""Write reports, briefs and graphs without overwriting anyone's work.

Each ends in a signature, a comment with its kind and checksum. It is replaced only by another of
its kind, and only if nobody has edited it.
"""

import bz2
import gzip
import os
import re
import zlib
from hashlib import sha256
from os import PathLike
from pathlib import Path
from shutil import copymode
from typing import Any, Literal

from commtopic.errors import CommtopicError
from commtopic.paths import user_path
from commtopic.persistence.transaction import not_replaceable, transaction

Kind = Literal["topic report", "comparison report", "brief", "retweet graph"]

_START = b"<!-- Written by commtopic "
_SIGNATURE = re.compile(rb"(?:\((?P<kind>[a-z ]+)\) )?(?P<digest>[0-9a-f]{12}) -->\r?\n")
_CODECS: dict[str, Any] = {".gz": gzip, ".gzip": gzip, ".bz2": bz2}


def write_document(path: str | PathLike[str], kind: Kind, text: str) -> Path:
    """Write the text and its signature, compressed if the name ends in `.gz` or `.bz2`."""
    path = check_replaceable(path, kind)
    body = f"{text.rstrip()}\n\n".encode()
    content = body + _START + f"({kind}) {_digest(body)} -->\n".encode()
    if codec := _CODECS.get(path.suffix):
        content = codec.compress(content)
    target = path.resolve()  # Write through a link, not over it.
    with transaction(target.parent) as change:
        staged = change.staging / target.name
        staged.write_bytes(content)
        if check_replaceable(path, kind).exists():
            copymode(target, staged)
        change.commit(target.name)
    return path


def check_replaceable(path: str | PathLike[str], kind: Kind) -> Path:
    """The path, if a document of this kind can be written there with nothing lost."""
    path = user_path(path)
    if path.is_dir():
        raise CommtopicError(f"{path} is a folder; name a file for the {kind}")
    if not path.exists():
        return path
    if not path.is_file() or not os.access(path, os.W_OK):
        raise CommtopicError(f"{path} is read-only or not a regular file; write somewhere else")
    earlier = _kind_of(path) if path.stat().st_size else kind
    if earlier is None:
        raise not_replaceable(path)
    if earlier != kind:
        raise CommtopicError(f"{path} holds a {earlier}; give the {kind} another name")
    return path


def _kind_of(path: Path) -> str | None:
    """The kind in a file's signature. None if it has no signature, or was edited."""
    content = path.read_bytes()
    if codec := _CODECS.get(path.suffix):
        try:
            content = codec.decompress(content)
        except (OSError, EOFError, ValueError, zlib.error):
            return None
    body, _, end = content.rpartition(_START)
    signature = _SIGNATURE.fullmatch(end)
    if not signature or signature["digest"].decode() != _digest(body):
        return None
    return signature["kind"].decode() if signature["kind"] else _kind_in_0_2(body)


def _kind_in_0_2(body: bytes) -> Kind:
    """Tell the kind from the content, as signatures up to 0.2.0 do not name it."""
    if not body.startswith(b"<!doctype html>"):
        return "brief"
    return "comparison report" if b'],"rivalry":' in body else "topic report"


def _digest(body: bytes) -> str:
    """A checksum that survives a change of line endings by Git or Windows."""
    return sha256(body.replace(b"\r\n", b"\n")).hexdigest()[:12]
