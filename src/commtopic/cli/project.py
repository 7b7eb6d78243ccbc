"""A result folder as the user's project: opened, changed, and rewritten whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from commtopic.cli.output import BY_TOPIC, MODEL_FOLDER, OPTIONS, POSTS, POSTS_INDEX, OutputFolder
from commtopic.cli.results import (
    ADDED_COLUMNS,
    Options,
    index_stamp,
    topic_columns,
    without_our_names,
    write_results,
)
from commtopic.errors import CommtopicError
from commtopic.execution.memory import bounded_memory
from commtopic.io.columns import stack
from commtopic.models.base import TopicModel
from commtopic.models.community import CommunityTopic
from commtopic.paths import RESULT_MARK
from commtopic.persistence.corpus_index import CorpusIndex
from commtopic.persistence.storage import saved_kind
from commtopic.persistence.transaction import locked
from commtopic.progress import log, stage
from commtopic.text.corpus import Corpus


@dataclass
class Project:
    model: TopicModel[Any]
    """With its posts, as if it had just been fitted."""
    options: Options
    index: CorpusIndex | None
    """The folder's, if it was made for these posts and this model."""

    @property
    def corpus(self) -> Corpus:
        return self.model.fitted_.corpus

    @property
    def community_model(self) -> CommunityTopic:
        if not isinstance(self.model, CommunityTopic):
            raise CommtopicError(
                "this result is of LDA, whose topics can only be renamed; fit with --model bert"
            )
        return self.model


def load_any(folder: Path, embedding_model: str | None, device: str | None) -> TopicModel[Any]:
    """The saved model, of either kind."""
    kind: type[TopicModel[Any]] = CommunityTopic
    if saved_kind(folder) == "PooledLDA":
        from commtopic.models.lda import PooledLDA  # It imports numba.

        if embedding_model or device:
            raise CommtopicError("LDA takes no --embedding-model or --device; leave them out")
        kind = PooledLDA
    given = {"embedding_model": embedding_model, "device": device}
    settings = {name: value for name, value in given.items() if value}
    return kind.load(folder, verbose=False, calculate_probabilities=False, **settings)


@contextmanager
def reading(
    folder: Path, embedding_model: str | None = None, device: str | None = None
) -> Iterator[Project]:
    """The project, to look at."""
    with bounded_memory():
        with locked(_checked(folder)):
            project = _open(folder, embedding_model, device)
        yield project


@contextmanager
def changing(
    folder: Path,
    embedding_model: str | None = None,
    device: str | None = None,
    inputs: Sequence[Path] = (),
) -> Iterator[Project]:
    """The project, to change. Its files are rewritten if the block ends without an error."""
    output = OutputFolder.prepare(_checked(folder), "fit", inputs, is_change=True)
    with bounded_memory(), output.writing() as staging:
        project = _open(folder, embedding_model, device)
        opened = project.model.fitted_
        yield project
        with stage("Writing"):
            same_model = {MODEL_FOLDER} if project.model.fitted_ is opened else set()
            if project.index and project.index.has_all_of(project.corpus):
                output.kept.add(POSTS_INDEX)
                if same_model and _has_same_posts(output, project):
                    output.kept.update(POSTS)
            write_results(
                project.model, project.options, staging, frozenset(output.kept | same_model)
            )
    log.info(f"Rewrote the results in {folder}")


def _has_same_posts(output: OutputFolder, project: Project) -> bool:
    """Whether the files of posts would be written just as they are, for an indexed project."""
    model: Any = project.model
    written = _scan_posts(output.folder)
    if project.options.by_topic or model.communities is not None:
        return False
    if written.collect_schema().names() != [*project.corpus.table.columns, *ADDED_COLUMNS]:
        return False
    topics = model.fitted_.topics
    columns = pl.DataFrame(topic_columns(topics, topics.of_post, model.probabilities_))
    return columns.equals(written.select(columns.columns).collect()) and output.holds("posts.csv")


def _scan_posts(folder: Path) -> pl.LazyFrame:
    # As a pattern, the name "run[1]" would lead to the posts of "run1".
    return pl.scan_parquet(folder / "posts.parquet", glob=False)


def _checked(folder: Path) -> Path:
    needed = (RESULT_MARK, "posts.parquet", MODEL_FOLDER)
    if missing := [name for name in needed if not (folder / name).exists()]:
        raise CommtopicError(
            f"{folder} is not a result folder, as it has no {missing[-1]}; "
            "give the folder that fit wrote with --out"
        )
    return folder


def _open(folder: Path, embedding_model: str | None, device: str | None) -> Project:
    model = load_any(folder / MODEL_FOLDER, embedding_model, device)
    # Up to 0.2.0 the options were not kept, and the topic was the only column added.
    options, added = Options(by_topic=(folder / BY_TOPIC).exists()), ["topic"]
    try:
        if (folder / OPTIONS).exists():
            options = msgspec.json.decode((folder / OPTIONS).read_bytes(), type=Options)
            added = list(ADDED_COLUMNS)
        else:
            log.warning(
                "This result is from an earlier version, which kept no title or time zone; "
                "set them again with commtopic report --title and --time-zone"
            )
        batches = _scan_posts(folder).drop(added).collect_batches()
        corpus = Corpus(without_our_names(stack(batches)))
    except (msgspec.DecodeError, pl.exceptions.PolarsError) as error:
        raise CommtopicError(
            f"the results in {folder} are damaged ({error}); restore them"
        ) from None
    if index := _index_of(folder, model):
        index.restore(corpus)
    else:
        log.info(f"{folder} has no up-to-date {POSTS_INDEX}, so its posts are cleaned again")
        _require_same_posts(folder, model, corpus)
    model.fitted_ = replace(model.fitted_, corpus=corpus, communities=index and index.communities)
    return Project(model, options, index)


def _index_of(folder: Path, model: TopicModel[Any]) -> CorpusIndex | None:
    """The folder's index, unless the posts or the model are not those that it was made for."""
    if not all(map(OutputFolder(folder, "fit").holds, (POSTS_INDEX, "posts.parquet"))):
        return None
    try:
        index = CorpusIndex.load(folder / POSTS_INDEX)
    except CommtopicError:  # Another release wrote it.
        return None
    return index if index.stamp == index_stamp(model) else None


def _require_same_posts(folder: Path, model: TopicModel[Any], corpus: Corpus) -> None:
    known, text_of_post = model.fitted_.known_texts()
    try:
        known.require_same_posts(corpus.cleaned["key"], text_of_post)
    except CommtopicError:
        raise CommtopicError(
            f"the model in {folder} is not of the posts in its posts.parquet; restore the one "
            "that was saved with them, and add posts with commtopic update"
        ) from None
