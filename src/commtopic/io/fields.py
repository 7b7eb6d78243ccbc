"""The names that tools give to each field of a post.

Commas part a field's choices, and the first choice that a table has is used. The names within one
choice fill each other's gaps, row by row. A dot goes down into a nested record.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from commtopic.errors import CommtopicError, require_choice
from commtopic.io.schema import SCHEMA


def _in_fullest_tweet(v1_path: str, v2_path: str) -> str:
    """A retweet's own text is cut, and so is a long tweet's. The whole is further down."""
    v1_places = ("retweeted_status.extended_tweet.", "retweeted_status.", "extended_tweet.")
    v2_original = "referenced_tweets.retweeted."
    v2_places = (f"{v2_original}note_tweet.", v2_original, "note_tweet.")
    paths = [place + v1_path for place in v1_places] + [place + v2_path for place in v2_places]
    return " ".join(paths)


FIELDS = {
    "id": "tweet_id, id_str status_id rest_id id uri, post_id, message_id",
    "author": """author, user.screen_name author.username user.username author.handle account.acct
        author.screen_name user.handle, screen_name, from_user, from_user_name, author_handle,
        handle, username, acct, twitter_handle, user_handle, user, author_name, account""",
    "text": f"""retweet_text rt_text retweeted_tweet.raw_content retweeted_tweet.content
        reblog.content repost_of.record.text retweeted_status.extended_tweet.full_text
        retweeted_status.full_text {_in_fullest_tweet("text", "text")} extended_tweet.full_text
        full_text text record.text raw_content, tweet_text, post_text, content, tweet, body,
        message, post, tweets, original_tweet, rendered_content, texto, texte, comment, caption""",
    "created_at": """created_at record.created_at indexed_at, created, datetime, timestamp, date,
        created_utc, created_time, created_date, date_created, posted_at, published_at,
        unix_timestamp, utc, time, fecha, datum""",
    "lang": "lang record.langs, language",
    "retweet_of_author": """retweet_of_author, retweeted_status.user.screen_name
        referenced_tweets.retweeted.author.username retweeted_tweet.user.username
        reblog.account.acct repost_of.author.handle, retweet_screen_name, retweeted_username,
        retweeted_screen_name, retweeted_user, retweet_or_quote_screen_name, retweeted_author""",
    "retweet_of_id": """retweet_of_id, retweeted_status.id_str retweeted_status.id
        referenced_tweets.retweeted.id retweeted_tweet.id reblog.id repost_of.uri,
        retweet_status_id, retweet_or_quote_id, retweeted_id, retweet_tweetid""",
    "reply_to_id": """reply_to_id, in_reply_to_status_id_str in_reply_to_status_id
        referenced_tweets.replied_to.id in_reply_to_tweet_id in_reply_to_id
        record.reply.parent.uri, reply_to_status_id, reply_to_sid, in_response_to_tweet_id,
        parent_id""",
    "reply_to_author": """reply_to_author, in_reply_to_screen_name in_reply_to_user.username
        referenced_tweets.replied_to.author.username in_reply_to_acct, reply_to_screen_name,
        reply_to_sn, to_user_name, replied_user""",
    "conversation_id": "conversation_id_str conversation_id record.reply.root.uri, thread_id",
    "mentions": f"""reblog.mentions mentions,
        {_in_fullest_tweet("entities.user_mentions", "entities.mentions")}
        entities.user_mentions entities.mentions entities_str.user_mentions,
        retweeted_tweet.mentioned_users mentioned_users, mentions_screen_name, user_mentions""",
    "hashtags": f"""retweeted_tweet.hashtags hashtags,
        {_in_fullest_tweet("entities.hashtags", "entities.hashtags")}
        entities.hashtags entities_str.hashtags""",
    # The rest only help to work out the fields above.
    "author_id": """user.id_str author_id user.id author.did account.id, from_user_id_str,
        from_user_id""",
    "retweet_of_author_id": """retweeted_user_id referenced_tweets.retweeted.author_id
        retweeted_status.user.id_str retweet_user_id""",
    "reply_to_author_id": """in_reply_to_user_id_str in_reply_to_user_id in_reply_to_account_id
        reply_to_user_id""",
    "is_retweet": "is_retweet, is_repost, tweet_type, retweeted_tweet",
    "is_reply": "is_reply",
    "edit_ids": """edit_history_tweet_ids edit_history.edit_tweet_ids
        edit_info.edit.edit_control_initial.edit_tweet_ids edit_info.initial.edit_tweet_ids
        ext_edit_control.edit.edit_control_initial.edit_tweet_ids
        ext_edit_control.initial.edit_tweet_ids
        edit_control.edit_control_initial.edit_tweet_ids edit_control.edit_tweet_ids""",
    "link": "status_url, tweet_url, permalink, link, url",
    "day": "date",
    "clock": "time",
}

# In a table that was flattened, the post's fields may still carry the name of their wrapper.
_WRAPPERS = ("", "tweet", "post", "data", "status")


@lru_cache(maxsize=10_000)
def loose(name: str) -> str:
    """A name without its case, spaces and punctuation: `Tweet Id` is `tweet_id`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def paths_in(choices: Iterable[str]) -> list[str]:
    """Every name in these choices."""
    return " ".join(choices).replace(",", " ").split()


@lru_cache(maxsize=256)
def match_fields(
    names: tuple[str, ...], special: tuple[tuple[str, str], ...] = ()
) -> dict[str, list[str]]:
    """The columns that hold each field, with a layout's `special` choices tried first."""
    if set(SCHEMA) <= set(names):
        return {field: [field] for field in SCHEMA}
    spelt = {loose(name): name for name in reversed(names)}
    spelt |= {loose(name): name for name in names if name in SCHEMA}
    matched: dict[str, list[str]] = {}
    for wrapper in _WRAPPERS:
        for field, choices in (*special, *FIELDS.items()):
            for choice in choices.split(","):
                keys = dict.fromkeys(wrapper + loose(path) for path in choice.split())
                if found := [spelt[key] for key in keys if key in spelt]:
                    matched.setdefault(field, found)
    return matched


def match_chosen(names: Iterable[str], chosen: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that the user chose for some fields."""
    names = list(names)
    for field in chosen:
        require_choice("the field to set a column for", field, SCHEMA.names())
    return {field: [find_column(names, name)] for field, name in chosen.items()}


def find_column(names: list[str], wanted: str) -> str:
    """The column that the user means, however they spell it."""
    alike = [name for name in names if loose(name) == loose(wanted)]
    if not alike:
        raise CommtopicError(f"there is no column {wanted!r}; the columns are {listed(names)}")
    return wanted if wanted in alike else alike[0]


def listed(values: Iterable[object], most: int = 30) -> str:
    """Some values, for a message."""
    shown = [str(value)[:40] for value in values if not str(value).startswith("__note_")]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
