"""The syntax of a post's text: HTML, escapes, links, mentions, hashtags and `RT @name:`."""

import html
import re

import polars as pl

# These definitions are shared with text cleaning, where any change alters the keys of saved models.
ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}
URL = r"https?://\S*"  # It may be truncated anywhere after the scheme.
USERNAME = r"[A-Za-z0-9_]+"  # ASCII, which matters in scripts that put no space after it.
TAG = r"[#$]\w+"  # A hashtag or a cashtag.
ELLIPSIS = r"(?:…|\.\.\.)"
RETWEET_PREFIX = r"^\s*RT @([\w.@-]+):"

_BACKSLASHES = {r"\n": "\n", r"\r": ""}
_R_ESCAPES = re.compile(r"(?:<ed><U\+00[AB]\w><U\+00[89AB]\w>){2}|(?:<U\+[0-9A-F]{4,8}>)+")

_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
_HANDLE = rf"[\w-]+\.bsky\.social|{USERNAME}(?:@{_DOMAIN})?"
# An `@` or a `#` inside a link or a numeric entity starts no mention or hashtag.
_NOT_PROSE = rf"{URL}\S|&#\w+;"


def plain_text(text: pl.Series, markup: str) -> pl.Series:
    """Undo a layout's `markup`, to give the text as its author wrote it."""
    if markup == "none":
        return text
    if markup == "html":
        # Other tags leave no space, as they occur within hashtags and links.
        text = text.str.replace_all(r"(?i)<br\s*/?>|</(p|li|blockquote|h\d)>", "\n")
        text = text.str.replace_all(r"</?[a-zA-Z][^<>]*>", "")
        return pl.Series([t and html.unescape(t).strip() for t in text], dtype=pl.String)
    escapes = ENTITIES | {"\r\n": "\n"} | (_BACKSLASHES if markup == "backslashes" else {})
    return decode_r_escapes(text).str.replace_many(escapes)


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


def retweeted_author(text: pl.Expr) -> pl.Expr:
    """The name in an opening `RT @name:`."""
    return text.str.extract(RETWEET_PREFIX).str.strip_chars("@").str.to_lowercase()


def addressee(text: pl.Expr) -> pl.Expr:
    """The handle with which a reply opens."""
    return text.str.to_lowercase().str.extract(rf"^@({_HANDLE})")


def mentions(text: pl.Expr, site: str) -> pl.Expr:
    """The handles in a text. Those of Bluesky are domain names."""
    return _prefixed_words(text, "@", _DOMAIN if site == "bluesky" else _HANDLE)


def hashtags(text: pl.Expr) -> pl.Expr:
    """The hashtags in a text. `#1` is not one."""
    return _prefixed_words(text, "#", r"[\d_]*\pL\w*")


def _prefixed_words(text: pl.Expr, prefix: str, word: str) -> pl.Expr:
    prose = (
        text.fill_null("").str.normalize("NFKC").str.to_lowercase().str.replace_all(_NOT_PROSE, " ")
    )
    words = prose.str.extract_all(rf"(?-u:\B){prefix}(?:{word})")
    return words.list.eval(pl.element().str.slice(1))
