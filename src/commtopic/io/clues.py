"""Clues to what a column holds: the shapes of its cells, and the words in its name."""

import re
from functools import lru_cache

import polars as pl

from commtopic.io.dates import DATE
from commtopic.io.markup import POST_LINK, PROFILE_LINK, URL
from commtopic.io.schema import normalise_name

POST_ID = (
    r"^\D{0,30}(2005:)?\d{15,20}\W?0?$|^\d{1,3}([,. ]\d{3}){5,6}$|^\d[.,]\d+[eE]\+1\d$"
    rf"|^at://|{POST_LINK}"
)
HANDLE = rf"^@?(?-u:[\w.-]+)(@[\w.-]+)?$|^did:|{PROFILE_LINK}"
# These have the characters of a handle: numbers, flags, short codes and hashes.
NOT_HANDLE = r"(?i)^([\d.,e+x:t-]+|true|false|.{0,2}|[^./@:]{17,})$"
CLOCK = r"^\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?$"
PROSE = r"\pL\S*\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Thai}]{5}"
NOT_PROSE = rf"""^(\[?\{{|\[['"]|c\(|<a )|^(\W*{URL})+$|{DATE}"""
POST_KIND = r"(?i)^(tweet|post|original|organic|re(tweet|post)|rt$|share|repl[yi]|quot|mention)"
MARKED_KIND = r"(?i)^(re(tweet|post)(ed)?|rt|reply)$"
_FLAG = r"(?i)^(true|false|t|f|yes|no|[01](\.0)?)$"

# Parts of names, as `normalise_name` gives them.
TEXT = "text|tweet|content|message|body|post|sentence|snippet|caption"
TIME = "date|time|creat|publish|posted|utc|epoch|^day$"
LABEL = "label|topic|categ|class|intent|query|keyword|search|tags?$|sentiment|communit|mention"
OTHER_POST = "retweet|repost|reblog|^rt|quot|repl[yi]|parent|original|^to(?!ot)"
NOT_TEXT = f"{LABEL}|descr|bio|locat|place|name|summary|note|reason|source|quot|repl[yi]|parent"
NOT_OWN_ID = f"{OTHER_POST}|conversation|thread|root|media|pinned|user|author|account|owner"
NOT_OWN_TIME = (
    f"{OTHER_POST}|user|author|account|profile|join|birth|collect|scrap|crawl|fetch|retriev"
    "|download|insert|import|export|added|updat|edit|modif|index|judg|poll"
)
MEANINGLESS = r"^(?!id$)([a-z]{1,2}|col|column|var|field|unnamed)?\d*$"

# A name that consists of these words alone says what it holds. `author_party` does not.
_WORDS = {
    "account": """user author account profile owner creator sender poster handle screen nick from
        writer usuario usuário autor autore auteur utilisateur nutzer benutzer pengguna vertex1""",
    "by": "by",
    "original": "original",
    "name": "name display",
    "id": "id did uri",
    "link": "url link",
    "is": "is flag",
    "repost": "retweet repost rt",
    "reposted": "retweeted reposted reblogged",
    "reply": "reply replying replied response parent to",
    "thread": "conversation thread root",
    "language": "lang langs language idioma langue sprache",
    "clock": "time hour hora heure uhrzeit",
    "": """twitter tweet status post posted message bsky bluesky x in of at str data legacy info
        details code iso created source""",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_WORD = re.compile("|".join(sorted(_KINDS, key=len, reverse=True)))

AUTHOR = "account, account name, account by, by, account link"
# Fields that take both a name of one of these make-ups, and cells of this shape.
NAMED_FIELDS = {
    "author_id": ("account id", r"^(x?\d+|did:\S+)$"),
    "lang": ("language", r"^\W*[a-z]{2,3}(-\w+)*\W*$"),
    "is_retweet": ("repost, is repost, is reposted", _FLAG),
    "is_reply": ("is reply", _FLAG),
    "retweet_of_id": ("repost id, reposted id, repost link, reposted link", POST_ID),
    "retweet_of_author": (
        "repost account, reposted account, repost account name, reposted account name",
        HANDLE,
    ),
    "reposter": ("reposted by, reposted by account, reposted by account name", HANDLE),
    "reply_to_id": ("reply, reply id, reply link", POST_ID),
    "reply_to_author": ("reply account, reply account name", HANDLE),
    "conversation_id": ("thread id, reply thread id", POST_ID),
    "clock": ("clock", CLOCK),
}
# These may be filled on any post, so they serve only beside a column that marks the reposts.
ORIGINAL_FIELDS = {
    "retweet_of_id": ("original id, original link", POST_ID),
    "retweet_of_author": ("original account, original account name", HANDLE),
}


def is_made_of(name: str, make_ups: str) -> bool:
    """Whether the name's kinds of word are exactly those of one of the comma-separated lists."""
    return any(_kinds_of_word(name) == set(kinds.split()) for kinds in make_ups.split(","))


@lru_cache(maxsize=10_000)
def _kinds_of_word(name: str) -> set[str]:
    words = _WORD.findall(normalise_name(name))
    is_whole = "".join(words) == normalise_name(name)
    return {_KINDS[word] for word in words} - {""} if is_whole else set()


def has_part(name: str, parts: str) -> bool:
    """Whether the name has one of these parts."""
    return bool(re.search(parts, normalise_name(name)))


def share(cells: pl.Series, shape: str) -> float:
    """The share of the filled cells that have this shape."""
    return int(cells.str.contains(shape).sum()) / max(cells.count(), 1)


def agree(first: pl.Series, second: pl.Series) -> bool:
    """Whether two columns are alike in most of the rows that both fill."""
    is_alike = first == second
    return is_alike.sum() > is_alike.count() / 2
