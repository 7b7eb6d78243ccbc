"""What a person reads: the HTML reports and the notebook summary."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files

import msgspec

from commtopic.progress import printable
from commtopic.report.contents import Contents
from commtopic.report.formats import counted
from commtopic.report.outline import Outline, colour
from commtopic.report.quotes import readable, shortened
from commtopic.report.scores import Scores

MAX_SUMMARY_QUOTE_LENGTH = 160
_SHARED_SCRIPTS = ("dom", "tooltip", "charts", "post")
_LEFT = 'style="text-align:left"'


def topic_page(contents: Contents) -> str:
    """The topic report, as one HTML file that opens offline."""
    views = ["overview", "detail", "groups", "changes", "map", "communities", "merging", "methods"]
    return _page(contents, [*views, "search", "navigation", "topics"])


def comparison_page(scores: Scores) -> str:
    """The comparison report, as one HTML file that opens offline."""
    return _page(scores, ["flows", "comparison"])


def _page(contents: Contents | Scores, scripts: list[str]) -> str:
    """The data as JSON, with the scripts that show it."""
    script = "\n".join(_asset(f"{name}.js") for name in (*_SHARED_SCRIPTS, *scripts))
    return _asset("page.html").format(
        title=escape(printable(contents.title)),
        style=_asset("page.css"),
        # With "<" escaped, no post can close the script element that holds the data.
        data=msgspec.json.encode(contents).replace(b"<", b"\\u003c").decode(),
        script=script,
        # For the content security policy, which allows this script alone and no requests.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files("commtopic.report") / "assets" / name).read_text(encoding="utf-8")


def summary_html(method: str, n_posts: int, outline: Outline, quotes: dict[int, str]) -> str:
    """The table that a fitted model shows in a notebook: a row for each topic in `quotes`."""
    rows = []
    for topic, quote in quotes.items():
        size, width = outline.sizes[topic], 100 * outline.sizes[topic] / outline.sizes.max()
        bar = f"height:4px;width:{width:.0f}%;background:{colour(outline.themes[topic])}"
        excerpt = shortened(readable(quote), MAX_SUMMARY_QUOTE_LENGTH)
        rows.append(
            f'<tr><td>{topic}</td><td style="min-width:70px">{size:,}<div style="{bar}"></div></td>'
            f"<td {_LEFT}><b>{_html_text(outline.titles[topic])}</b></td>"
            f"<td {_LEFT}>{_html_text(excerpt)}</td></tr>"
        )
    shown = f" (the {len(quotes)} largest below)" if len(quotes) < len(outline) else ""
    # Without these classes, a notebook takes what lies between two cashtags for mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_html_text(method)}</b>: '
        f"{counted(len(outline), 'topic')}{shown} in {n_posts:,} posts; "
        f"{1 - outline.sizes.sum() / n_posts:.1%} are in none.</p>"
        f"<table><thead><tr><th>Topic</th><th>Posts</th><th {_LEFT}>Label</th>"
        f"<th {_LEFT}>Representative</th></tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _html_text(text: str) -> str:
    return f"<bdi>{escape(printable(text))}</bdi>"
