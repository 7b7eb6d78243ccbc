"""Results kept between runs, so that a long benchmark can be done in parts."""

import json
import re
from pathlib import Path

import polars as pl
from harness import markdown

DOCS = Path(__file__).parents[1] / "docs"


class Results(dict):
    """Rows by key, in a JSON Lines file that is rewritten as each row comes in."""

    def __init__(self, path):
        self.path = Path(path)
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        super().__init__((tuple(row.pop("key")), row) for row in map(json.loads, lines))

    def __setitem__(self, key, row):
        super().__setitem__(key, {name: _plain(value) for name, value in row.items()})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(f"{json.dumps({'key': k} | r)}\n" for k, r in self.items()))


def add_storing_options(parser, name):
    """The options of a benchmark whose rows are kept in results/NAME.jsonl."""
    parser.add_argument("--results", default=Path(__file__).parent / "results" / f"{name}.jsonl")
    parser.add_argument("--redo", action="store_true", help="measure stored rows again")
    parser.add_argument("--update-docs", action="store_true")


def _plain(value):
    if isinstance(value, float):
        return None if value != value else round(float(value), 4)
    return value


def read_corpus(folder, name):
    """A corpus, without the posts that several searches found."""
    posts = pl.read_parquet(Path(folder, f"{name}.parquet"))
    return posts.filter(pl.col("n_labels") == 1) if "n_labels" in posts.columns else posts


def labelled_nmi(posts, topics):
    """NMI on the posts that have a label. Those in no topic count as one more group."""
    from sklearn.metrics import normalized_mutual_info_score

    labelled = posts.select("label", topic=pl.Series(list(topics))).drop_nulls()
    return normalized_mutual_info_score(labelled["label"], labelled["topic"])


def publish(tables, update_docs, page="comparison-results.md"):
    """Print the tables and, if asked, put each between its markers in the results page."""
    path = DOCS / page
    page = path.read_text() if update_docs else ""
    for name, rows in filter(lambda table: table[1], tables.items()):
        print(f"\n{name}\n\n{markdown(rows)}")
        start, end = f"<!-- {name} -->\n", "<!-- end -->"
        if found := re.search(f"{re.escape(start)}(.*?){end}", page, flags=re.DOTALL):
            page = f"{page[: found.start(1)]}{markdown(rows)}\n{page[found.end(1) :]}"
    if update_docs:
        path.write_text(page)
