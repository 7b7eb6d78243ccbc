"""The brief: the main subjects, who drives them and what changed, as Markdown to edit."""

from collections.abc import Iterator

from commtopic.report.changes import Change
from commtopic.report.contents import Contents, Topic
from commtopic.report.markdown import as_text
from commtopic.report.network import Carriers
from commtopic.report.quoting import Post

_SUBJECTS = 10
_QUOTES = 3
_ACCOUNTS = 3
_PERIODS = 3
_CHANGES_IN_A_PERIOD = 8


def brief_of(contents: Contents) -> str:
    largest = sorted(contents.topics, key=lambda topic: -topic.posts)[:_SUBJECTS]
    blocks = [f"# {as_text(contents.title)}", _summary(contents), *_themes(contents)]
    blocks.append("## Main subjects")
    for topic in largest:
        blocks += _subject(topic, contents)
    return "\n\n".join([*blocks, "## What changed", *_changes(contents)])


def _summary(contents: Contents) -> str:
    whole = contents.collection
    by = f" by {_count(whole.accounts, 'account')}" if whole.accounts else ""
    when = f", {whole.dates} ({as_text(contents.time_zone)})" if whole.dates else ""
    return (
        f"{whole.posts:,} posts{by}{when}. They hold {whole.texts:,} distinct texts, in "
        f"{_count(len(contents.topics), 'topic')}; "
        f"{whole.in_no_topic / whole.posts:.1%} of the posts are in none."
    )


def _themes(contents: Contents) -> Iterator[str]:
    if 1 < len(contents.themes) < len(contents.topics):
        yield "## Themes"
        yield "\n".join(
            f"- **{as_text(theme.title)}**: {theme.posts / contents.collection.posts:.0%} "
            f"of the posts, in {_count(len(theme.topics), 'topic')}"
            for theme in contents.themes[:_SUBJECTS]
        )


def _subject(topic: Topic, contents: Contents) -> Iterator[str]:
    yield f"### {as_text(topic.title)}"
    yield (
        f"Topic {topic.number}: {_count(topic.posts, 'post')} "
        f"({topic.posts / contents.collection.posts:.1%}), {_count(topic.texts, 'distinct text')}."
    )
    yield from (_quote(contents.posts[row]) for row in topic.quotes[:_QUOTES])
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
    return f"> “{as_text(post.text)}”" + (f"\n>\n> — {credit}" if credit else "")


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
    for step in changes.steps[:_PERIODS]:
        yield f"### {step.period}, against {step.against.replace('Week', 'the week')}"
        largest = sorted(step.changes, key=lambda change: -abs(change.now - change.before))
        shown = [change for change in step.changes if change in largest[:_CHANGES_IN_A_PERIOD]]
        yield "\n".join(_change(change, contents.topics[change.topic]) for change in shown)


def _change(change: Change, topic: Topic) -> str:
    return (
        f"- **{change.trend.capitalize()}:** {as_text(topic.title)} (topic {topic.number}), "
        f"from {change.texts_before:,} to {change.texts_now:,} distinct texts "
        f"({change.before:.1%} to {change.now:.1%} of all)"
    )


def _handles(accounts: list[str]) -> str:
    return ", ".join(as_text(f"@{account}") for account in accounts[:_ACCOUNTS])


def _count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
