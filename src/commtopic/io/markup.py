"""The syntax of a post's text: HTML, escapes, links, mentions, hashtags, `RT` and `QT`."""

import ast
import html
import re
import warnings
from functools import cache, reduce
from typing import Literal, TypeAlias

import polars as pl

# These definitions are shared with text cleaning, where any change alters the keys of saved models.
ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}
URL = r"https?://\S*"  # It may be truncated anywhere after the scheme.
USERNAME = r"[A-Za-z0-9_]+"  # ASCII, which matters in scripts that put no space after it.
TAG = r"[#$]\w+"  # A hashtag or a cashtag.
ELLIPSIS = r"(?:…|\.\.\.)"

RETWEET_PREFIX = r"^\s*RT @([\w.@-]+?)[.,]?(?::|\s|$)"
# Some archives append the post that is quoted.
QUOTED_POST = rf"(?s)(?:^|\s)QT @(?<quoted_author>{USERNAME}):?\s+(?<quoted_text>.*)"

# How a file writes its texts.
Markup: TypeAlias = Literal["none", "entities", "backslashes", "html", "bytes"]
HTML_START = r"^<(p|div|span)[ >]"
BYTES_LITERAL = r"""^b('.*'|".*")$"""

_X = r"(?:https?://)?(?:\w+\.)?(?:twitter\.com|x\.com|nitter\.[\w.]+|xcancel\.com)(?:/#!)?"
X_POST_LINK = rf"^(?:{_X})?/(?:i/web|(\w*))/status(?:es)?/(\d+)"
_BLUESKY_PROFILE = r"^https://bsky\.app/profile/([^/]+)"
_MASTODON_PROFILE = r"^https://([^/]+)/(?:@|users/)([\w.-]+)"
POST_LINK = rf"{X_POST_LINK}|{_BLUESKY_PROFILE}/post/\w|{_MASTODON_PROFILE}(?:/statuses)?/\d"
PROFILE_LINK = rf"(?:^{_X}/(\w+)|{_BLUESKY_PROFILE}|{_MASTODON_PROFILE})/?$"
# X finds a post by its id alone, so tools put these in a link where they lack the handle.
_PLACEHOLDERS = ["", "_", "i", "x", "user", "anyuser", "twitter", "undefined", "none", "null"]

_BACKSLASHES = {r"\n": "\n", r"\r": ""}
_R_ESCAPES = re.compile(r"(?:<ed><U\+00[AB]\w><U\+00[89AB]\w>){2}|(?:<U\+[0-9A-F]{4,8}>)+")

_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
_HANDLE = rf"[\w-]+\.bsky\.social|{USERNAME}(?:@{_DOMAIN})?"
_HASHTAG = r"#[\d_]*\pL\w*"  # `#1` is not one.
# An `@` or a `#` inside a link or a numeric entity starts no mention or hashtag.
_NOT_PROSE = rf"{URL}\S|&#\w+;"


def plain_text(text: pl.Series, markup: Markup) -> pl.Series:
    """Undo a layout's `markup`, to give the text as its author wrote it."""
    if markup == "none":
        return text
    if markup == "html":
        # Other tags leave no space, as they occur within hashtags and links.
        text = text.str.replace_all(r"(?i)<br\s*/?>|</(p|li|blockquote|h\d)>", "\n")
        text = text.str.replace_all(r"</?[a-zA-Z][^<>]*>", "")
        return pl.Series([t and html.unescape(t).strip() for t in text], dtype=pl.String)
    if markup == "bytes":
        with warnings.catch_warnings(action="ignore"):  # Python warns of an unknown escape.
            text = pl.Series([t and _decode_bytes(t) for t in text], dtype=pl.String)
    escapes = ENTITIES | {"\r\n": "\n"} | (_BACKSLASHES if markup == "backslashes" else {})
    return decode_r_escapes(text).str.replace_many(escapes)


def is_ascii(text: pl.Expr) -> pl.Expr:
    return text.str.len_bytes() == text.str.len_chars()


def normalised(text: pl.Expr, form: Literal["NFC", "NFKC"] = "NFKC") -> pl.Expr:
    """The text in one of Unicode's normal forms. That is slow, and ASCII is in all of them."""
    return pl.when(~is_ascii(text)).then(text).str.normalize(form).fill_null(text)


def _decode_bytes(text: str) -> str:
    """The text that Python printed as `b'caf\\xc3\\xa9'`."""
    try:
        literal = ast.literal_eval(text) if re.match(BYTES_LITERAL, text) else None
    except (ValueError, SyntaxError, RecursionError):
        return text
    return literal.decode(errors="replace") if isinstance(literal, bytes) else text


def decode_r_escapes(cells: pl.Series) -> pl.Series:
    """Decode R's escapes on Windows: `<U+2026>` for `…`, and surrogate bytes for an emoji."""
    rows = cells.rename("").str.contains("<U+", literal=True).arg_true()
    if rows.is_empty():
        return cells
    return cells.clone().scatter(rows, [_R_ESCAPES.sub(_decode_r, c) for c in cells[rows]])


def _decode_r(match: re.Match[str]) -> str:
    codes = [int(code, 16) for code in re.findall(r"<(?:U\+)?(\w+)>", match[0])]
    if max(codes) > 0x10FFFF:
        return match[0]
    in_bytes = match[0].startswith("<ed>")
    surrogates = (
        bytes(codes).decode(errors="surrogatepass") if in_bytes else "".join(map(chr, codes))
    )
    return surrogates.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def id_in_link(cells: pl.Series) -> pl.Series:
    """The id in each link to a post of X or Bluesky. Other cells are unchanged."""
    on_bluesky = cells.str.replace(
        rf"{_BLUESKY_PROFILE}/post/(\w+).*", "at://$1/app.bsky.feed.post/$2"
    )
    return cells.str.extract(X_POST_LINK, 2).fill_null(on_bluesky)


def account_in_link(cells: pl.Series) -> pl.Series:
    """The account in each link to a post or a profile. Other cells are unchanged."""
    accounts = (
        pl.lit(cells)
        .str.replace(rf"{X_POST_LINK}.*", "$1")
        .str.replace(rf"^{_X}/(\w+)/?$", "$1")
        .str.replace(rf"{_BLUESKY_PROFILE}.*", "$1")
        .str.replace(rf"{_MASTODON_PROFILE}.*", "$2@$1")
    )
    is_account = (accounts == cells) | ~accounts.is_in(_PLACEHOLDERS)
    return pl.select(pl.when(is_account).then(accounts)).to_series()


def retweeted_author(text: pl.Expr) -> pl.Expr:
    """The name in an opening `RT @name`, with or without a colon."""
    return text.str.extract(RETWEET_PREFIX).str.strip_chars("@").str.to_lowercase()


def addressee(text: pl.Expr) -> pl.Expr:
    """The handle with which a reply opens."""
    return text.str.to_lowercase().str.extract(rf"^@({_HANDLE})")


def names_in_texts(texts: pl.Series, site: str = "unknown") -> pl.DataFrame:
    """The `mentions` and the `hashtags` in each text."""
    return reduce(pl.DataFrame.select, _name_steps(site), texts.to_frame("text"))


def hashtags(text: pl.Expr) -> pl.Expr:
    """The hashtags in a text."""
    return _prefixed_words(_prose(_own_words(text)), _HASHTAG)


@cache
def _name_steps(site: str) -> list[list[pl.Expr]]:
    """In steps, so that each is worked out once. Bluesky's handles are domain names."""
    text, handle = pl.col("text"), _DOMAIN if site == "bluesky" else _HANDLE
    patterns = {"mentions": f"@(?:{handle})", "hashtags": _HASHTAG}
    names = [_prefixed_words(text, pattern).alias(name) for name, pattern in patterns.items()]
    return [[_own_words(text)], [_prose(text)], names]


def _own_words(text: pl.Expr) -> pl.Expr:
    return text.fill_null("").str.replace(QUOTED_POST, "")


def _prose(text: pl.Expr) -> pl.Expr:
    return normalised(text).str.to_lowercase().str.replace_all(_NOT_PROSE, " ")


def _prefixed_words(prose: pl.Expr, pattern: str) -> pl.Expr:
    return prose.str.extract_all(rf"(?-u:\B){pattern}").list.eval(pl.element().str.slice(1))
