"""One HTML file that opens offline: the data as JSON, and the scripts that show it."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any

import msgspec

from commtopic.progress import printable

_SHARED = ("dom.js", "charts.js", "post.js")
_TOPIC_VIEWS = (
    "overview",
    "detail",
    "changes",
    "map",
    "communities",
    "merging",
    "search",
    "topics",
)


def topic_page(contents: Any) -> str:
    return _page(contents, [f"{view}.js" for view in _TOPIC_VIEWS])


def comparison_page(contents: Any) -> str:
    return _page(contents, ["flows.js", "comparison.js"])


def _page(contents: Any, scripts: list[str]) -> str:
    script = "\n".join(map(_asset, (*_SHARED, *scripts)))
    return _asset("page.html").format(
        title=escape(printable(contents.title)),
        style=_asset("page.css"),
        # With no "<" in it, no text can end the element that holds it.
        data=msgspec.json.encode(contents).decode().replace("<", "\\u003c"),
        script=script,
        # The browser runs this script and no other, and fetches nothing.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files("commtopic.report") / "assets" / name).read_text(encoding="utf-8")
