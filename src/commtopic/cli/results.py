"""The files of a result folder, and what the commands print about topics."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import polars as pl
from rich.console import Console
from rich.table import Column, Table

from commtopic.arrays import Floats, Ints, group_sizes, slices
from commtopic.cli.output import BY_TOPIC, MODEL_FOLDER, OPTIONS, POSTS, POSTS_INDEX
from commtopic.io.provenance import Inputs
from commtopic.io.reading import Paths, read_inputs
from commtopic.models.base import DEFAULT_TITLE, TopicModel
from commtopic.persistence.corpus_index import CorpusIndex, stamp_of
from commtopic.persistence.documents import write_document
from commtopic.progress import log, printable
from commtopic.report.brief import brief_of
from commtopic.report.formats import write_csv
from commtopic.report.group_figure import group_figure
from commtopic.report.pages import topic_page
from commtopic.report.quotes import shortened
from commtopic.report.timeline import check_time_zone
from commtopic.report.view import View
from commtopic.text.corpus import Corpus
from commtopic.topics.grouping import check_grouping, without_folders
from commtopic.topics.table import Topics
from commtopic.topics.voices import shared_community_of

MAX_TOPICS_SHOWN = 20
ADDED_COLUMNS = ("topic", "topic_label", "topic_probability", "community")
SOURCE_FILE = "source_file"
_ROWS_PER_WRITE = 500_000
_FILE = "the file that commtopic read"


@dataclass(frozen=True)
class Options:
    """How a result's posts are read and its files are written. Later commands keep to them."""

    title: str = DEFAULT_TITLE
    time_zone: str = "UTC"
    by: str | None = None
    anonymous: bool = False
    by_topic: bool = False
    columns: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    is_title_of_inputs: bool = False
    """Whether the title was made of the files' names, which an anonymous report leaves out."""

    def check(self, corpus: Corpus) -> None:
        """Refuse, before the slow work, what the report would."""
        check_time_zone(self.time_zone)
        if by := self.grouping(corpus):
            check_grouping(corpus.table, by)

    def grouping(self, corpus: Corpus) -> str | None:
        """The input's own column `community` is meant before ours, as in Python."""
        if self.by in ADDED_COLUMNS and f"input_{self.by}" in corpus.others:
            return f"input_{self.by}"
        return None if self.by == "none" else self.by


def read_corpus(files: Paths, earlier: Corpus | None = None, **options: Any) -> Corpus:
    """The files' posts. A column of theirs that has the name of one of ours is renamed.

    If the files are several, or follow `earlier` posts, a column names each post's.
    """
    posts, inputs = read_inputs(files, source_column=_FILE, **options)
    if (len(inputs.files) > 1 or earlier) and SOURCE_FILE not in posts:
        paths = posts[_FILE].unique(maintain_order=True).to_list()
        taken = set(
            earlier.others[SOURCE_FILE].unique()
            if earlier and SOURCE_FILE in earlier.others
            else ()
        )
        names = [
            next(new for n in count(1) if (new := name + f" ({n})" * (n > 1)) not in taken)
            for name in without_folders([str(Path(path).absolute()) for path in paths])
        ]
        posts = posts.with_columns(posts[_FILE].replace_strict(paths, names).alias(SOURCE_FILE))
    return Corpus(without_our_names(posts.drop(_FILE)), inputs=inputs)


def name_source(corpus: Corpus, inputs: Inputs) -> None:
    """Give the posts of a single file the column that names it, as more are about to follow."""
    if SOURCE_FILE not in corpus.others:
        name = inputs.files[0][0] if inputs.files else "first batch"
        column = pl.repeat(name, len(corpus), eager=True).alias(SOURCE_FILE)
        corpus.others = pl.DataFrame([*corpus.others, column])


def write_results(
    model: TopicModel[Any], options: Options, folder: Path, kept: frozenset[str] = frozenset()
) -> None:
    """Write the files of a model that has its posts.

    `kept` names those that need no writing, among the model, the index, and both files of posts.
    """
    fit, view = model.fitted_, model.get_view()
    communities = view.get_communities()
    view = replace(view, get_communities=lambda: communities)
    # Native code writes the posts, while Python makes the labels and the report.
    with ThreadPoolExecutor(1) as background:
        probabilities = background.submit(getattr, model, "probabilities_")
        info = model.get_topic_info()  # This makes the labels, which the posts need.

        def posts() -> None:
            columns = topic_columns(fit.topics, fit.topics.of_post, probabilities.result())
            write_posts(fit.corpus, columns, communities, folder, options.by_topic)

        written = probabilities if kept.issuperset(POSTS) else background.submit(posts)
        _write_tables(info, model.get_representative_tweets(), view, folder)
        write_report(view, options, folder)
        (folder / OPTIONS).write_bytes(msgspec.json.format(msgspec.json.encode(options)))
        if MODEL_FOLDER not in kept:
            model.save(folder / MODEL_FOLDER)
        if POSTS_INDEX not in kept:
            found = communities if model.communities is None else None
            CorpusIndex.of(fit.corpus, found, index_stamp(model)).save(folder / POSTS_INDEX)
        written.result()


def index_stamp(model: TopicModel[Any]) -> str:
    """With the settings that decide the communities."""
    return stamp_of(model.fitted_, int(model.random_state), model.communities is None)


def _write_tables(info: pd.DataFrame, quotes: pd.DataFrame, view: View, folder: Path) -> None:
    topics = info.drop(columns="Representative_Docs")
    themes = np.array(view.outline.theme_titles, dtype=object)[view.outline.themes]
    topics["Theme"] = topics["Topic"].map(dict(enumerate(themes)))
    write_csv(pl.from_pandas(topics), folder / "topics.csv")
    write_csv(pl.from_pandas(quotes), folder / "representatives.csv")
    if view.get_digest:
        write_csv(pl.from_pandas(view.get_digest()), folder / "changes.csv")


def write_report(view: View, options: Options, folder: Path) -> None:
    by = options.grouping(view.get_corpus())
    title = DEFAULT_TITLE if options.anonymous and options.is_title_of_inputs else options.title
    contents = view.contents(title, options.time_zone, by=by, anonymous=options.anonymous)
    if groups := contents.groups:
        write_csv(pl.from_pandas(groups.table(contents.titles)), folder / "groups.csv")
        (folder / "groups.svg").write_text(group_figure(groups, contents.titles), "utf-8")
    write_document(folder / "report.html", "topic report", topic_page(contents))
    write_document(folder / "brief.md", "brief", brief_of(contents))


def topic_columns(topics: Topics, of_post: Ints, probabilities: Floats) -> list[pl.Series]:
    labels = pl.Series([topics.label(topic) for topic in range(-1, len(topics))])
    return [
        pl.Series("topic", of_post, pl.Int64),
        labels.gather(of_post + 1).alias("topic_label"),
        pl.Series("topic_probability", probabilities, pl.Float64).round(3),
    ]


def write_posts(
    corpus: Corpus,
    columns: list[pl.Series],
    communities: pl.DataFrame,
    folder: Path,
    by_topic: bool = False,
) -> None:
    """Write the posts with our columns; if `by_topic`, also in a folder for each topic.

    The corpus is `without_our_names`.
    """
    community = shared_community_of(corpus.posts["author"], communities)
    posts = corpus.table.with_columns(*columns, pl.Series("community", community, pl.Int64))
    write_csv(posts, folder / "posts.csv")
    posts.lazy().sink_parquet(folder / "posts.parquet", compression_level=1)
    if by_topic:
        from pyarrow.parquet import write_to_dataset

        for part in slices(len(posts), _ROWS_PER_WRITE):
            rows = posts[part].to_arrow()
            write_to_dataset(rows, folder / BY_TOPIC, ["topic"], max_partitions=len(rows))


def without_our_names(posts: pl.DataFrame) -> pl.DataFrame:
    for taken in [name for name in ADDED_COLUMNS if name in posts]:
        name = f"input_{taken}"
        while name in posts:
            name = f"input_{name}"
        log.warning(f"The input's own column {taken} is written as {name}")
        posts = posts.rename({taken: name})
    return posts


def show_topics(model: TopicModel[Any], of_post: Ints | None = None) -> None:
    """Print the topics with most of these posts or the model's own, and what each is about."""
    topics: Topics = model.fitted_.topics
    of_post = topics.of_post if of_post is None else of_post
    sizes = group_sizes(of_post, len(topics))
    used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    table = Table(
        Column("Topic", justify="right"),
        Column("Posts", justify="right"),
        Column("Label", style="bold", ratio=2, overflow="fold"),
        Column("Words", style="cyan", ratio=2, overflow="fold"),
        Column("Representative", ratio=4, overflow="fold"),
        box=None,
        expand=True,
    )
    for topic in used[:MAX_TOPICS_SHOWN]:
        words = ", ".join(word for word, _ in topics.words[topic][:5])
        quote = shortened("".join(topics.representative_texts(topic)[:1]), 160)
        cells = topic, f"{sizes[topic]:,}", topics.label(topic), words, quote
        table.add_row(*map(printable, cells))
    shown = f" ({MAX_TOPICS_SHOWN} shown)" if len(used) > MAX_TOPICS_SHOWN else ""
    left_out = 1 - sizes.sum() / len(of_post)
    _print(table, f"\n{len(used):,} topics{shown}; {left_out:.1%} of the posts are in none.")


def show_digest(digest: pd.DataFrame) -> None:
    changes = digest.query("Trend != 'steady'")
    if len(changes):
        shown = changes[["Trend", "Topic", "Label", "Count"]].assign(
            Share=changes["Share"].map("{:.1%}".format),
            Before=changes["Previous_share"].map("{:.1%}".format),
        )
        show_table(shown)
    counts = (f"{(digest['Trend'] == t).sum()} {t}" for t in ("new", "rising", "fading", "steady"))
    _print(f"Topics: {', '.join(counts)}.")


def show_accuracy(accuracy: pd.DataFrame) -> None:
    def with_interval(row: pd.Series, name: str) -> str:
        share, low, high = row[[name, f"{name}_low", f"{name}_high"]]
        return "" if pd.isna(share) else f"{share:.0%} ({low:.0%} to {high:.0%})"

    shown = accuracy[["Label", "Coded"]].assign(
        **{
            name: accuracy.apply(with_interval, axis=1, name=name)
            for name in ("Precision", "Recall")
        }
    )
    show_table(shown[1:])
    overall = shown.iloc[0]
    _print(f"\nAccuracy {overall['Recall']}, from {overall['Coded']} posts; intervals are 95%.")


def show_table(rows: pd.DataFrame) -> None:
    table = Table(*(Column(name, overflow="fold") for name in rows), box=None, pad_edge=False)
    for row in rows.itertuples(index=False):
        table.add_row(*map(printable, row))
    _print(table)


def _print(*parts: Table | str) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for part in parts:
        console.print(part)
