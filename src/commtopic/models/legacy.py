"""Up to 0.2.0, a result folder kept no record of which model `fit` had saved in it."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

from commtopic.arrays import look_up
from commtopic.errors import CommtopicError
from commtopic.models.storage import read_model, saved_format

_LAST_UNRECORDED_FORMAT = 2


def is_model_of_table(folder: Path, topics_csv: Path) -> bool:
    """Whether such a model has the sizes and the words in `fit`'s table, and no labels."""
    if not topics_csv.exists() or saved_format(folder) > _LAST_UNRECORDED_FORMAT:
        return False
    try:
        # As plain dicts: the fields of these formats are fixed, and today's classes are not.
        topics = read_model(folder, defaultdict(lambda: dict))["fitted"]["_topics"]
    except CommtopicError:
        return False
    sizes = Counter(look_up(topics["of_cluster"], topics["cluster_of_post"]).tolist())
    words = ["".join(word for word, _ in scored) for scored in topics["words"]]
    saved = {topic: (sizes[topic], _letters(text)) for topic, text in enumerate(words)}
    if sizes[-1]:
        saved[-1] = (sizes[-1], "")
    with topics_csv.open(encoding="utf-8-sig", newline="") as file:
        listed = {
            int(row["Topic"]): (int(row["Count"]), _letters(row["Representation"]))
            for row in csv.DictReader(file)
        }
    return saved == listed and not topics["labels"]


def _letters(words: str) -> str:
    """The table adds commas between words, and apostrophes before what looks like a formula."""
    return "".join(filter(str.isalnum, words))
