"""Infer the fields of a table that no known tool wrote, from a sample of its rows.

Columns bear each other out: a tweet's id holds its time, and its link holds its id and author.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any

import polars as pl

from commtopic.io import clues, markup
from commtopic.io.clues import agree, has_part, is_made_of, share
from commtopic.io.columns import FieldReader, nulls, trimmed
from commtopic.io.dates import DATE, MAX_ID_TIME_GAP_HOURS, parse_times, time_in_id
from commtopic.io.schema import SCHEMA, Note, abbreviated_list

_SAMPLE_ROWS = 300
_MOST = 0.9
# A column of fewer different words than this is more likely of labels than of handles.
_MIN_ACCOUNTS = 10
# Most replies and reposts come this soon after their post. An account's id is far older.
_MAX_RESPONSE_DAYS = 7


def infer_fields(
    table: pl.DataFrame, matched: dict[str, list[str]], overrides: Mapping[str, str]
) -> list[str]:
    """Mend and complete `matched`, the columns that names gave, and return what is in doubt."""
    sample = _Sample(table, matched, overrides)
    sample.find_text()
    if "text" in matched:
        sample.find_link()
        sample.find_id()
        sample.find_time()
        sample.find_named_fields()
        sample.find_author()
        sample.find_earlier_posts()
        sample.note_missing()
    return [
        f"{doubt}; name the right column with --column {field}=NAME"
        for field, doubt in sample.doubts.items()
        if field not in overrides
    ]


def _weight_as_text(cells: pl.Series) -> float:
    """Unlike a name or a biography, a post's text seldom recurs, and has mentions and links."""
    return int(cells.unique().str.len_bytes().sum()) * (1 + 2 * share(cells, r"\B[@#]\w|https?:"))


class _Sample:
    """Some rows of a table, spread over it, and the fields that were found so far."""

    def __init__(
        self, table: pl.DataFrame, matched: dict[str, list[str]], overrides: Mapping[str, str]
    ) -> None:
        self._table, self._matched, self._overrides = table, matched, overrides
        self._rows = table.select(pl.exclude(Note.ALL)).gather_every(len(table) // _SAMPLE_ROWS + 1)
        self._cells = {c.name: trimmed(c) for c in self._rows if not c.dtype.is_nested()}
        self._reader = FieldReader(self._rows, matched)
        self._id_times, self._ids = cache(self._read_id_times), cache(self._read_ids)
        self.doubts: dict[str, str] = {}

    def find_text(self) -> None:
        named = self._reader.cells("text")
        weights = {
            name: _weight_as_text(cells) * (10 if has_part(name, clues.TEXT) else 1)
            for name, cells in self._free(never=clues.NOT_TEXT).items()
            if share(cells, clues.PROSE) > 0.5 > share(cells, clues.NOT_PROSE)
        }
        if not share(named, r"\pL") or share(named, rf"^{markup.URL}$") >= _MOST:
            self._choose("text", weights, lambda best, other: weights[other] > weights[best] / 3)
        elif rivals := [name for name in weights if weights[name] > 20 * _weight_as_text(named)]:
            self._note_rivals("text", rivals)

    def find_link(self) -> None:
        """The post's own link, as opposed to one that it shares."""
        self._matched.pop("link", None)
        ids = self._reader.ids("id")
        for name, cells in self._cells.items():
            is_link = share(cells, markup.POST_LINK) >= _MOST and self._is_full(name)
            if not is_link or has_part(name, clues.NOT_OWN_ID) or name in self._matched["text"]:
                continue
            if share(ids, r"^\d{15,}$") < _MOST or agree(ids, cells.str.extract(r".*/(\d{15,})")):
                self._matched.setdefault("link", [name])

    def find_id(self) -> None:
        has_numbered_replies = self._has_shape("reply_to_id", r"^\d{1,14}(\.0)?$")
        if self._has_shape("id", clues.POST_ID) or has_numbered_replies:
            return
        linked = self._reader.ids("link")
        dates = [name for name, cells in self._cells.items() if share(cells, DATE) > 0.5]
        scores = {}
        for name in self._shaped(clues.POST_ID, self._free(never=clues.NOT_OWN_ID)):
            is_linked = agree(self._read("id", name).ids("id"), linked)
            is_dated = any(self._is_near(self._times(day, name), name) for day in dates)
            # An account's id has the same shape, but it recurs.
            is_alone = not linked.count() and self._has_one_for_each_text(name)
            if self._is_full(name) and (is_linked or is_dated or is_alone):
                scores[name] = (is_linked, is_dated, self._cells[name].n_unique())

        def is_rival(best: str, other: str) -> bool:
            return scores[best] == scores[other] and not agree(*map(self._id_times, (best, other)))

        self._choose("id", scores, is_rival)
        if not scores and linked.count() and "id" not in self._overrides:
            self._matched["id"] = self._matched["link"]

    def find_time(self) -> None:
        id_column, named = self._matched.get("id", [""])[0], self._matched.get("created_at", [])
        times, scores, unused = {}, {}, []
        for name, cells in self._free(but="created_at").items():
            is_date = share(cells, DATE) > 0.5
            if not (is_date or share(cells, r"^\d{5}") > 0.5):
                continue
            times[name] = self._times(name, id_column)
            is_near, is_hinted = self._is_near(times[name], id_column), has_part(name, clues.TIME)
            # A number can be anything, so it is a time only by its name or by the ids.
            if not (is_date or is_near or (is_hinted and times[name].count())):
                continue
            if name in named or (self._is_full(name) and not has_part(name, clues.NOT_OWN_TIME)):
                is_exact = self._is_near(times[name], id_column, hours=0.01)
                has_zone = has_part(name, "utc|gmt") or share(cells, r"Z$|:\d\d\S* ?[+-]\d") > 0.5
                has_clock = share(cells, r"\d:\d\d|^\d{10}") > 0.5
                scores[name] = (is_near, name in named, is_exact, is_hinted, has_zone, has_clock)
            else:
                unused.append(name)

        def is_rival(best: str, other: str) -> bool:
            hours = (times[best] - times[other]).dt.total_hours().abs()
            return not scores[best][0] and bool((hours > MAX_ID_TIME_GAP_HOURS).any())

        self._choose("created_at", scores, is_rival)
        is_dated = any(times[name].count() for name in scores)
        if (
            any(score[0] for score in scores.values())
            if is_dated
            else self._has_tweet_ids(id_column)
        ):
            self._matched["tweet_id"] = [id_column]
        elif unused and not scores:
            self.doubts["created_at"] = f"the dates in {abbreviated_list(unused, 5)} are not used"

    def find_named_fields(self) -> None:
        if self._has_shape("id", clues.POST_ID) and not self._has_shape(
            "conversation_id", clues.POST_ID
        ):
            self._matched.pop("conversation_id", None)  # It is the tool's own numbering.
        self._match_names(clues.NAMED_FIELDS)
        for name in self._shaped(clues.POST_KIND, self._free(never=clues.LABEL)):
            if share(self._cells[name], clues.MARKED_KIND):
                self._matched.setdefault("is_retweet", [name])
        if "is_retweet" in self._matched:
            self._match_names(clues.ORIGINAL_FIELDS)
        if self._has_shape("clock", clues.CLOCK) and self._has_shape("created_at", "^[^:]*$"):
            self._matched["day"] = self._matched["created_at"]
        else:
            self._matched.pop("day", None)

    def find_author(self) -> None:
        named, linked = self._matched.get("author", []), self._reader.name("link")
        mentions = markup.names_in_texts(self._reader.cells("text"))["mentions"]
        free = self._free(but="author", never=f"{clues.OTHER_POST}|{clues.LABEL}")
        handles, scores, unused = {}, {}, []
        for name in self._shaped(clues.HANDLE, free):
            cells = handles[name] = self._read("author", name).name("author")
            # A column of addressees or of search terms names accounts too.
            is_subject = mentions.list.contains(cells).sum() > cells.count() / 2
            is_other = share(free[name], clues.NOT_HANDLE) > _MOST or not self._is_full(name)
            if name not in named and (is_subject or is_other):
                continue
            different = cells.str.replace(r"\d+$", "").drop_nulls().unique()
            is_mentioned = different.is_in(mentions.explode().implode()).sum() >= 3
            is_varied = len(different) >= _MIN_ACCOUNTS
            is_likely = is_mentioned or is_varied
            is_hinted = is_made_of(name, clues.AUTHOR)
            score = (
                agree(cells, linked),
                share(free[name], "^@") > _MOST or (is_hinted and has_part(name, "handle|screen")),
                name in named and not is_other,
                is_hinted or name in named,
                is_mentioned and is_varied,
                is_likely and has_part(name, f"^name$|{clues.MEANINGLESS}"),
            )
            if any(score):
                scores[name] = (*score, len(different))
            elif is_likely:
                unused.append(name)

        def is_rival(best: str, other: str) -> bool:
            is_as_likely = scores[best][:2] == scores[other][:2]
            is_numbered = share(handles[other], clues.NOT_HANDLE) > _MOST
            return is_as_likely and not is_numbered and not agree(handles[best], handles[other])

        self._choose("author", scores, is_rival)
        if linked.count() and "author" not in self._overrides:
            # The handle in a link serves better than a display name.
            self._matched["author"] = [
                *(self._matched["author"] if scores else []),
                *self._matched["link"],
            ]
        elif not scores:
            if not self._matched.keys() & {"author", "author_id"}:
                unused += [name for name in free if is_made_of(name, f"name, {clues.AUTHOR}")]
            if unused := [name for name in dict.fromkeys(unused) if self._is_full(name)]:
                self.doubts["author"] = f"the names in {abbreviated_list(unused, 5)} are not used"

    def find_earlier_posts(self) -> None:
        """The ids of the posts that were reposted or replied to, by the texts beside them."""
        texts = self._reader.cells("text")
        own_times = self._id_times(self._matched.get("tweet_id", [""])[0])
        free, unused = self._free(never="user|author|account|quot|media|conversation|root"), []
        for name in self._shaped(clues.POST_ID, free):
            days = (own_times - self._id_times(name)).dt.total_seconds() / 86_400
            if (days <= 0).any() or (days < _MAX_RESPONSE_DAYS).sum() <= days.count() / 2:
                continue
            referring = texts.filter(free[name].is_not_null())
            if share(referring, markup.RETWEET_PREFIX) > 0.7:
                self._matched.setdefault("retweet_of_id", [name])
            elif share(referring, "^@") > 0.7:
                self._matched.setdefault("reply_to_id", [name])
            else:
                unused.append(name)
        missing = [
            field for field in ("retweet_of_id", "reply_to_id") if field not in self._matched
        ]
        for field in missing if unused else []:
            self.doubts[field] = f"the earlier posts in {abbreviated_list(unused, 5)} are not used"

    def note_missing(self) -> None:
        """Name each main field that was not found, if columns with no telling name are left."""
        unnamed = [name for name in self._free() if has_part(name, clues.MEANINGLESS)]
        for field in ("id", "author", "created_at") if len(unnamed) > 1 else ():
            if field not in self._matched:
                doubt = f"none of {abbreviated_list(unnamed, 5)} is clearly the {field}"
                self.doubts.setdefault(field, doubt)

    def _match_names(self, fields: Mapping[str, tuple[str, str]]) -> None:
        for field, (make_ups, shape) in fields.items():
            for name in [name for name in self._free() if is_made_of(name, make_ups)]:
                # These columns can be nearly empty, so the sample may have none of their cells.
                cells = FieldReader(self._table, {field: [name]}).cells(field).drop_nulls()
                if share(cells.head(_SAMPLE_ROWS), shape) > _MOST:
                    self._matched.setdefault(field, [name])

    def _choose(
        self, field: str, scores: Mapping[str, Any], is_rival: Callable[[str, str], bool]
    ) -> None:
        """Take the column with the highest score, and note any other that could serve."""
        if not scores or field in self._overrides:
            return
        best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
        if best not in self._matched.get(field, []):
            self._matched[field] = [best]
        rivals = [name for name in others if name not in self._matched[field]]
        if rivals := [name for name in rivals if is_rival(best, name)]:
            self._note_rivals(field, rivals)

    def _note_rivals(self, field: str, rivals: list[str]) -> None:
        chosen, others = self._matched[field][0], abbreviated_list(rivals, 5)
        self.doubts[field] = f"{field} is read from {chosen}, but could be in {others}"

    def _free(self, but: str = "", never: str = "$.") -> dict[str, pl.Series]:
        """The columns that hold no field `but` this one, and whose names have no such part."""
        fields = self._matched.keys() - {but, "day", "clock"}
        taken = {name for field in fields for name in self._matched[field]}
        names = (name for name in self._cells if name not in taken and not has_part(name, never))
        return {name: self._cells[name] for name in names}

    def _shaped(self, shape: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if share(self._cells[name], shape) >= _MOST]

    def _has_shape(self, field: str, shape: str) -> bool:
        return share(self._reader.cells(field), shape) >= _MOST

    def _is_full(self, name: str) -> bool:
        return self._cells[name].count() >= 0.8 * self._reader.cells("text").count()

    def _has_one_for_each_text(self, name: str) -> bool:
        return self._cells[name].n_unique() >= _MOST * self._reader.cells("text").n_unique()

    def _has_tweet_ids(self, name: str) -> bool:
        """Whether the ids are of tweets, and so hold times. Other sites have long ids too."""
        times = self._id_times(name)
        if not times.count() or (times > datetime.now(UTC)).any():
            return False
        return self._has_one_for_each_text(name) and (
            has_part(name, "tweet|idstr")
            or self._has_shape("link", markup.X_POST_LINK)
            or share(self._reader.cells("text"), r"://t\.co/") > 0
        )

    def _read(self, field: str, name: str) -> FieldReader:
        return FieldReader(self._rows, {field: [name]} if name in self._cells else {})

    def _read_ids(self, name: str) -> pl.Series:
        return self._read("id", name).dating_ids("id")

    def _read_id_times(self, name: str) -> pl.Series:
        if name not in self._cells:
            return nulls(len(self._rows), SCHEMA["created_at"])
        return pl.select(time_in_id(pl.lit(self._ids(name)))).to_series()

    def _times(self, name: str, id_column: str) -> pl.Series:
        cells = self._read("created_at", name).times("created_at")
        return parse_times(cells, self._ids(id_column), name=None)

    def _is_near(
        self, times: pl.Series, id_column: str, hours: float = MAX_ID_TIME_GAP_HOURS
    ) -> bool:
        """Whether most of the times are within some hours of those in the ids."""
        seconds = (times - self._id_times(id_column)).dt.total_seconds().abs()
        return (seconds < hours * 3600).sum() > _MOST * seconds.count()
