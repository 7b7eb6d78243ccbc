"""The brief: a report's main findings, as Markdown to edit."""

from collections.abc import Iterator
from itertools import groupby, islice

from commtopic.report.contents import Contents, Topic
from commtopic.report.formats import counted, escape_markdown
from commtopic.report.network import Carriers
from commtopic.report.quotes import Post
from commtopic.report.timeline import Change, Step
from commtopic.topics.groups import Group, Share

MAX_SUBJECTS = 10
MAX_QUOTES = 3
MAX_WORDS = 6
MAX_ACCOUNTS = 3
MAX_STEPS = 3
MAX_CHANGES_PER_STEP = 8
MAX_GROUP_TOPICS = 3
MAX_DIFFERENCES = 5


def brief_of(contents: Contents) -> str:
    """The main subjects, who drives them, how groups differ, what changed, and the methods."""
    largest = sorted(contents.topics, key=lambda topic: -topic.posts)[:MAX_SUBJECTS]
    blocks = [f"# {escape_markdown(contents.title)}", _overview(contents), *_themes(contents)]
    if contents.update:
        blocks += ["## The latest update", *_step(contents.update, contents)]
    blocks.append("## Main subjects")
    for topic in largest:
        blocks += _subject(topic, contents)
    blocks += [*_groups(contents), "## What changed", *_changes(contents), *_methods(contents)]
    return "\n\n".join(blocks)


def _overview(contents: Contents) -> str:
    totals = contents.collection
    by = f" by {counted(totals.accounts, 'account')}" if totals.accounts else ""
    when = f", {totals.dates} ({escape_markdown(contents.time_zone)})" if totals.dates else ""
    return (
        f"{totals.posts:,} posts{by}{when}. They hold {totals.texts:,} distinct texts, in "
        f"{counted(len(contents.topics), 'topic')}; "
        f"{totals.in_no_topic / totals.posts:.1%} of the posts are in none."
    )


def _themes(contents: Contents) -> Iterator[str]:
    if 1 < len(contents.themes) < len(contents.topics):
        yield "## Themes"
        yield "\n".join(
            f"- **{escape_markdown(theme.title)}**: {theme.posts / contents.collection.posts:.0%} "
            f"of the posts, in {counted(len(theme.topics), 'topic')}"
            for theme in contents.themes[:MAX_SUBJECTS]
        )


def _subject(topic: Topic, contents: Contents) -> Iterator[str]:
    yield f"### {escape_markdown(topic.title)}"
    if topic.summary:
        yield f"In short: {escape_markdown(topic.summary)}"
    yield (
        f"Topic {topic.number}: {counted(topic.posts, 'post')} "
        f"({topic.posts / contents.collection.posts:.1%}), {counted(topic.texts, 'distinct text')}."
        f" Top words: {escape_markdown(', '.join(topic.words[:MAX_WORDS])) or 'none'}."
    )
    yield from (_quote(contents.posts[row], contents) for row in topic.quotes[:MAX_QUOTES])
    if contents.network and topic.number in contents.network.carriers:
        yield _drivers(contents.network.carriers[topic.number], contents)


def _quote(post: Post, contents: Contents) -> str:
    credits = [
        post.author and _handle(post.author, contents),
        post.date and f"{'retweeted ' * post.retweet}{post.date}",
        f"{post.copies:,} copies" if post.copies > 1 else None,
        f"posted separately by {post.authors:,} accounts" if post.authors > 1 else None,
        post.link and f"[link]({post.link})",
    ]
    credit = " · ".join(filter(None, credits))
    # The quotation mark also keeps a text that starts with "-" or "1." from becoming a list.
    return f"> “{escape_markdown(post.text)}”" + (f"\n>\n> — {credit}" if credit else "")


def _drivers(carriers: Carriers, contents: Contents) -> str:
    sentences = ["**Who drives it.**", carriers.verdict]
    for role, voices in groupby(carriers.voices, key=lambda voice: voice.role):
        named = (f"{_handle(voice.account, contents)} ({voice.posts:,})" for voice in voices)
        sentences.append(f"{role}: {', '.join(islice(named, MAX_ACCOUNTS))}.")
    return " ".join(sentences)


def _groups(contents: Contents) -> Iterator[str]:
    if (comparison := contents.groups) is None:
        return
    yield f"## By {escape_markdown(comparison.by)}"
    yield (
        "Under each group are the topics that take clearly more of its posts than of the others'. "
        "The 95% intervals take an account as the unit, and allow for the number of comparisons."
    )
    for group in comparison.groups:
        yield f"### {escape_markdown(group.name)}"
        yield (
            f"{counted(group.posts, 'post')} by {counted(group.accounts, 'account')}. "
            f"Its largest topics: {_largest(group, contents) or 'none'}."
        )
        yield "\n".join(_leads(group, contents)) or "No topic is clearly more common in this group."


def _largest(group: Group, contents: Contents) -> str:
    pairs = sorted(zip(group.shares, contents.titles, strict=True), key=lambda p: -p[0].share)
    named = [f"{escape_markdown(title)} ({s.share:.1%})" for s, title in pairs if s.count]
    return "; ".join(named[:MAX_GROUP_TOPICS])


def _leads(group: Group, contents: Contents) -> list[str]:
    pairs = sorted(zip(group.shares, contents.topics, strict=True), key=lambda p: -p[0].difference)
    return [_lead(*pair) for pair in pairs if pair[0].difference_low > 0][:MAX_DIFFERENCES]


def _lead(share: Share, topic: Topic) -> str:
    words = f" Its own words here: {escape_markdown(', '.join(share.words))}." * bool(share.words)
    return (
        f"- **{escape_markdown(topic.title)}** (topic {topic.number}): {share.share:.1%} of its "
        f"posts, {100 * share.difference:.1f} points more "
        f"({100 * share.difference_low:.1f} to {100 * share.difference_high:.1f}).{words}"
    )


def _changes(contents: Contents) -> Iterator[str]:
    changes = contents.changes
    if changes is None:
        yield "The posts have no dates."
        return
    yield changes.finding
    for step in changes.steps[:MAX_STEPS]:
        yield from _step(step, contents)


def _step(step: Step, contents: Contents) -> Iterator[str]:
    yield f"### {step.period}, against {step.against.replace('Week', 'the week')}"
    largest = sorted(step.changes, key=lambda change: -abs(change.now - change.before))
    shown = [change for change in step.changes if change in largest[:MAX_CHANGES_PER_STEP]]
    lines = (_change(change, contents.topics[change.topic]) for change in shown)
    yield "\n".join(lines) or "Nothing is new, rising or fading."


def _change(change: Change, topic: Topic) -> str:
    return (
        f"- **{change.trend.capitalize()}:** {escape_markdown(topic.title)} "
        f"(topic {topic.number}), from {change.texts_before:,} to {change.texts_now:,} "
        f"distinct texts ({change.before:.1%} to {change.now:.1%} of all)"
    )


def _methods(contents: Contents) -> Iterator[str]:
    yield "## Methods"
    yield escape_markdown(contents.methods.paragraph)
    yield "\n".join(f"- **{name}:** {escape_markdown(v)}" for name, v in contents.methods.facts)


def _handle(account: str, contents: Contents) -> str:
    return escape_markdown(account if contents.anonymous else f"@{account}")
