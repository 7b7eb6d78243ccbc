"""Pages and briefs end in a checksum, so that only one that nobody has edited is replaced."""

from hashlib import sha256
from os import PathLike
from pathlib import Path

from commtopic.errors import CommtopicError
from commtopic.paths import user_path

_MARK = "<!-- Written by commtopic "


def write_signed(path: str | PathLike[str], text: str) -> Path:
    path = check_replaceable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_signed(f"{text.rstrip()}\n\n"), encoding="utf-8")
    return path


def check_replaceable(path: str | PathLike[str]) -> Path:
    path = user_path(path)
    if path.is_dir():
        raise CommtopicError(f"{path} is a folder; name a file, such as {path / 'report.html'}")
    if path.exists():
        text = path.read_text(encoding="utf-8", errors="replace")
        if text != _signed(text.rpartition(_MARK)[0]):
            raise CommtopicError(
                f"{path} has been edited, or was not written by commtopic; "
                "rename it, or write somewhere else"
            )
    return path


def _signed(text: str) -> str:
    return f"{text}{_MARK}{sha256(text.encode()).hexdigest()[:12]} -->\n"
