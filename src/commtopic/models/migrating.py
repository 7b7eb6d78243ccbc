"""Today's records from the fields that an earlier format saved."""

from typing import Any

from commtopic.arrays import Floats, Ints
from commtopic.models.packing import Records
from commtopic.topics.clustering import Clustering
from commtopic.topics.compact import Compact
from commtopic.topics.context import Context
from commtopic.topics.cues import Cues


def _clustering_of_format_1(vectors: Floats, **fields: Any) -> Clustering:
    return Clustering(vectors=Compact(vectors), **fields)


def _context_of_format_1(by_hashtag: bool, cues: Ints, of_cue: Floats, **fields: Any) -> Context:
    return Context(cues=Cues(by_hashtag, cues, Compact(of_cue)), hints=None, **fields)


FROM_FORMAT: dict[int, Records] = {
    1: {"Clustering": _clustering_of_format_1, "Context": _context_of_format_1},
}
