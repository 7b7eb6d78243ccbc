"""The summary that a fitted model shows in a notebook."""

from html import escape

from commtopic.progress import printable
from commtopic.report.outline import Outline, colour
from commtopic.report.quoting import readable, shortened

_LONGEST_QUOTE = 160
_LEFT = 'style="text-align:left"'


def summary_html(method: str, n_posts: int, outline: Outline, quotes: dict[int, str]) -> str:
    """`quotes` has the best representative of each topic to show."""
    rows = []
    for topic, quote in quotes.items():
        size, width = outline.sizes[topic], 100 * outline.sizes[topic] / outline.sizes.max()
        bar = f"height:4px;width:{width:.0f}%;background:{colour(outline.themes[topic])}"
        rows.append(
            f'<tr><td>{topic}</td><td style="min-width:70px">{size:,}<div style="{bar}"></div></td>'
            f"<td {_LEFT}><b>{_text(outline.titles[topic])}</b></td>"
            f"<td {_LEFT}>{_text(shortened(readable(quote), _LONGEST_QUOTE))}</td></tr>"
        )
    shown = f" (the {len(quotes)} largest below)" if len(quotes) < len(outline) else ""
    # Without these classes, a notebook takes what lies between two cashtags for mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_text(method)}</b>: '
        f"{len(outline):,} topic{'s' * (len(outline) > 1)}{shown} in {n_posts:,} posts; "
        f"{1 - outline.sizes.sum() / n_posts:.1%} are in none.</p>"
        f"<table><thead><tr><th>Topic</th><th>Posts</th><th {_LEFT}>Words</th>"
        f"<th {_LEFT}>Representative</th></tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _text(text: str) -> str:
    return f"<bdi>{escape(printable(text))}</bdi>"
