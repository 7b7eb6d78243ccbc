"""Undo what sites and tools do to a post's text, and find the names in it."""

import html
import re

import polars as pl

_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}
_BACKSLASHES = {r"\n": "\n", r"\r": ""}
_R_ESCAPES = re.compile(r"(?:<ed><U\+00[AB]\w><U\+00[89AB]\w>){2}|(?:<U\+[0-9A-F]{4,8}>)+")

_HANDLE = r"[\w-]+\.bsky\.social|[a-z0-9_]+(?:@[\w-]+(?:\.[\w-]+)+)?"
_DOMAIN = r"[\w-]+(?:\.[\w-]+)+"
_LINK = r"https?://\S+|&#\w+;"


def plain_text(text: pl.Series, markup: str) -> pl.Series:
    """The text as its author wrote it."""
    if markup == "none":
        return text
    if markup == "html":
        # Other tags leave no space, as they occur within hashtags and links.
        text = text.str.replace_all(r"(?i)<br\s*/?>|</(p|li|blockquote|h\d)>", "\n")
        text = text.str.replace_all(r"</?[a-zA-Z][^<>]*>", "")
        return pl.Series([t and html.unescape(t).strip() for t in text], dtype=pl.String)
    escapes = _ENTITIES | {"\r\n": "\n"} | (_BACKSLASHES if markup == "backslashes" else {})
    return decode_r_escapes(text).str.replace_many(escapes)


def decode_r_escapes(cells: pl.Series) -> pl.Series:
    """R on Windows writes `…` as `<U+2026>`, and an emoji as the bytes of its two halves."""
    places = cells.rename("").str.contains("<U+", literal=True).arg_true()
    if places.is_empty():
        return cells
    return cells.clone().scatter(places, [_R_ESCAPES.sub(_decode_r, c) for c in cells[places]])


def _decode_r(match: re.Match[str]) -> str:
    codes = [int(code, 16) for code in re.findall(r"<(?:U\+)?(\w+)>", match[0])]
    if max(codes) > 0x10FFFF:
        return match[0]
    in_bytes = match[0].startswith("<ed>")
    halves = bytes(codes).decode(errors="surrogatepass") if in_bytes else "".join(map(chr, codes))
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def retweeted_author(text: pl.Expr) -> pl.Expr:
    """The name in an opening `RT @name:`."""
    return text.str.extract(r"^\s*RT @([\w.@-]+):").str.to_lowercase()


def addressee(text: pl.Expr) -> pl.Expr:
    """The handle with which a reply opens."""
    return text.str.to_lowercase().str.extract(rf"^@({_HANDLE})")


def mentions(text: pl.Expr, site: str) -> pl.Expr:
    """The handles in a text. Those of Bluesky are domain names."""
    return _signed_words(text, "@", _DOMAIN if site == "bluesky" else _HANDLE)


def hashtags(text: pl.Expr) -> pl.Expr:
    """The hashtags in a text. `#1` is not one."""
    return _signed_words(text, "#", r"[\d_]*\pL\w*")


def _signed_words(text: pl.Expr, sign: str, word: str) -> pl.Expr:
    prose = text.fill_null("").str.normalize("NFKC").str.to_lowercase().str.replace_all(_LINK, " ")
    words = prose.str.extract_all(rf"(?-u:\B){sign}(?:{word})")
    return words.list.eval(pl.element().str.slice(1))
