"""What a person reads: the HTML reports, the Markdown brief and the notebook summary."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files

import msgspec

from commtopic.progress import printable
from commtopic.report.contents import Carriers, Contents, Topic
from commtopic.report.formats import escape_markdown
from commtopic.report.outline import Outline, colour
from commtopic.report.quotes import Post, readable, shortened
from commtopic.report.scores import Scores
from commtopic.report.timeline import Change

MAX_SUMMARY_QUOTE_LENGTH = 160
_LEFT = 'style="text-align:left"'

# How much the brief lists.
MAX_SUBJECTS = 10
MAX_QUOTES = 3
MAX_ACCOUNTS = 3
MAX_STEPS = 3
MAX_CHANGES_PER_STEP = 8


def topic_page(contents: Contents) -> str:
    """The topic report, as one HTML file that opens offline."""
    views = ["overview", "detail", "changes", "map", "communities", "merging", "search", "topics"]
    return _page(contents, views)


def comparison_page(scores: Scores) -> str:
    """The comparison report, as one HTML file that opens offline."""
    return _page(scores, ["flows", "comparison"])


def _page(contents: Contents | Scores, scripts: list[str]) -> str:
    """The data as JSON, with the scripts that show it."""
    script = "\n".join(_asset(f"{name}.js") for name in ("dom", "charts", "post", *scripts))
    return _asset("page.html").format(
        title=escape(printable(contents.title)),
        style=_asset("page.css"),
        # With "<" escaped, no post can close the script element that holds the data.
        data=msgspec.json.encode(contents).decode().replace("<", "\\u003c"),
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
        f"{_count(len(outline), 'topic')}{shown} in {n_posts:,} posts; "
        f"{1 - outline.sizes.sum() / n_posts:.1%} are in none.</p>"
        f"<table><thead><tr><th>Topic</th><th>Posts</th><th {_LEFT}>Words</th>"
        f"<th {_LEFT}>Representative</th></tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _html_text(text: str) -> str:
    return f"<bdi>{escape(printable(text))}</bdi>"


def brief_of(contents: Contents) -> str:
    """The main subjects, who drives them and what changed, as Markdown to edit."""
    largest = sorted(contents.topics, key=lambda topic: -topic.posts)[:MAX_SUBJECTS]
    blocks = [f"# {escape_markdown(contents.title)}", _overview(contents), *_themes(contents)]
    blocks.append("## Main subjects")
    for topic in largest:
        blocks += _subject(topic, contents)
    return "\n\n".join([*blocks, "## What changed", *_changes(contents)])


def _overview(contents: Contents) -> str:
    totals = contents.collection
    by = f" by {_count(totals.accounts, 'account')}" if totals.accounts else ""
    when = f", {totals.dates} ({escape_markdown(contents.time_zone)})" if totals.dates else ""
    return (
        f"{totals.posts:,} posts{by}{when}. They hold {totals.texts:,} distinct texts, in "
        f"{_count(len(contents.topics), 'topic')}; "
        f"{totals.in_no_topic / totals.posts:.1%} of the posts are in none."
    )


def _themes(contents: Contents) -> Iterator[str]:
    if 1 < len(contents.themes) < len(contents.topics):
        yield "## Themes"
        yield "\n".join(
            f"- **{escape_markdown(theme.title)}**: {theme.posts / contents.collection.posts:.0%} "
            f"of the posts, in {_count(len(theme.topics), 'topic')}"
            for theme in contents.themes[:MAX_SUBJECTS]
        )


def _subject(topic: Topic, contents: Contents) -> Iterator[str]:
    yield f"### {escape_markdown(topic.title)}"
    yield (
        f"Topic {topic.number}: {_count(topic.posts, 'post')} "
        f"({topic.posts / contents.collection.posts:.1%}), {_count(topic.texts, 'distinct text')}."
    )
    yield from (_quote(contents.posts[row]) for row in topic.quotes[:MAX_QUOTES])
    if contents.network and topic.number in contents.network.carriers:
        yield _drivers(contents.network.carriers[topic.number])


def _quote(post: Post) -> str:
    credits = [
        post.author and _handles([post.author]),
        post.date and f"{'retweeted ' * post.retweet}{post.date}",
        f"{post.copies:,} copies" if post.copies > 1 else None,
        f"posted separately by {post.authors:,} accounts" if post.authors > 1 else None,
        post.link and f"[link]({post.link})",
    ]
    credit = " · ".join(filter(None, credits))
    # The quotation mark also keeps a text that starts with "-" or "1." from becoming a list.
    return f"> “{escape_markdown(post.text)}”" + (f"\n>\n> — {credit}" if credit else "")


def _drivers(carriers: Carriers) -> str:
    roles = {
        "Writing most": carriers.writers,
        "Most retweeted": carriers.retweeted,
        "Only retweeting": carriers.amplifiers,
    }
    named = (f"{role}: {_handles(accounts)}." for role, accounts in roles.items() if accounts)
    return " ".join(["**Who drives it.**", carriers.verdict, *named])


def _changes(contents: Contents) -> Iterator[str]:
    changes = contents.changes
    if changes is None:
        yield "The posts have no dates."
        return
    yield changes.summary
    for step in changes.steps[:MAX_STEPS]:
        yield f"### {step.period}, against {step.against.replace('Week', 'the week')}"
        largest = sorted(step.changes, key=lambda change: -abs(change.now - change.before))
        shown = [change for change in step.changes if change in largest[:MAX_CHANGES_PER_STEP]]
        yield "\n".join(_change(change, contents.topics[change.topic]) for change in shown)


def _change(change: Change, topic: Topic) -> str:
    return (
        f"- **{change.trend.capitalize()}:** {escape_markdown(topic.title)} "
        f"(topic {topic.number}), from {change.texts_before:,} to {change.texts_now:,} "
        f"distinct texts ({change.before:.1%} to {change.now:.1%} of all)"
    )


def _handles(accounts: list[str]) -> str:
    return ", ".join(escape_markdown(f"@{account}") for account in accounts[:MAX_ACCOUNTS])


def _count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
