"""`commtopic compare`: LDA or BERT, and which pooling, on these posts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from commtopic.cli.fit import Device, EmbeddingModel, Language, Quiet, one_or_several
from commtopic.cli.reading import Columns, Files, Since, Until, Where, read_files
from commtopic.errors import CommtopicError, require_choice

if TYPE_CHECKING:
    import polars as pl

_FILE = "source file"


def _label_option(*flags: str, **details: Any) -> Any:
    return typer.Option(*flags, **details, rich_help_panel="Labels")


def compare(
    files: Files,
    label: Annotated[
        str | None, _label_option(metavar="COLUMN", help="The column that holds the labels.")
    ] = None,
    query: Annotated[
        list[str] | None,
        _label_option(metavar="WORD", help="A word or tag that was searched for. Repeat it."),
    ] = None,
    label_by_file: Annotated[
        bool, _label_option("--label-by-file", help="A post's label is the name of its file.")
    ] = False,
    mask: Annotated[
        bool | None,
        _label_option(help="Remove the labels' own words from the posts. Queries are, by default."),
    ] = None,
    mask_word: Annotated[
        list[str] | None,
        _label_option(metavar="WORD", help="Remove this too. '$*' is every cashtag."),
    ] = None,
    split: Annotated[
        str, _label_option(help="time, label (by time within each label) or auto.")
    ] = "auto",
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND[:POOLING]",
            help="lda, bert or bertopic, as in lda:hashtag. Repeat it. By default lda and bert.",
        ),
    ] = None,
    topics: Annotated[int, typer.Option(min=2, help="The number of topics of every model.")] = 10,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="How many to run. By default 1, or 2 with no labels.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a report and tables here.")
    ] = None,
    language: Language = None,
    embedding_model: EmbeddingModel = None,
    device: Device = None,
    quiet: Quiet = False,
    columns: Columns = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Compare LDA with BERT, and one pooling with another, on files of posts."""
    from commtopic.cli.comparison_results import show_comparison, write_comparison
    from commtopic.cli.output import OutputFolder
    from commtopic.evaluation.comparison import Comparison
    from commtopic.progress import log, reporting

    if sum(map(bool, (label, query, label_by_file))) > 1:
        raise CommtopicError("use only one of --label, --query and --label-by-file")
    if mask is False and mask_word:
        raise CommtopicError("--no-mask and --mask-word contradict each other; use one of them")
    models = _models(model or ["lda", "bert"], one_or_several(language), embedding_model, device)
    output = OutputFolder(out, "compare", files) if out else None
    with reporting(not quiet):
        if label_by_file:
            posts, label = _read_by_file(files, columns, where, since, until), _FILE
        else:
            posts = read_files(files, columns, where, since, until)
        comparison = Comparison(
            posts,
            label,
            queries=query,
            mask=mask_word or mask,
            models=models,
            nr_topics=topics,
            seeds=seeds,
            split=split,
        )
        if output:
            with output.writing() as folder:
                write_comparison(comparison, folder)
            log.info(f"Wrote the results to {output.folder}")
        show_comparison(comparison)


def _models(
    options: list[str], language: Any, embedding_model: str | None, device: str | None
) -> list[Any]:
    from commtopic.evaluation.contenders import BERT_POOLINGS
    from commtopic.models.community import CommunityTopic
    from commtopic.models.lda import PooledLDA
    from commtopic.pooling.schemes import SCHEMES

    encoding: dict[str, Any] = {"embedding_model": embedding_model, "device": device}
    models: list[Any] = []
    for option in options:
        kind, _, pooling = option.partition(":")
        require_choice("--model", kind, ("lda", "bert", "bertopic"))
        if kind == "lda":
            schemes = [pooling] if pooling else SCHEMES
            models += [PooledLDA(pooling=p, language=language) for p in schemes]
        elif kind == "bert":
            poolings = [pooling] if pooling else BERT_POOLINGS
            models += [CommunityTopic(pooling=p, language=language, **encoding) for p in poolings]
        elif pooling:
            raise CommtopicError(f"--model is {option!r}, but stock BERTopic has no pooling")
        else:
            from bertopic import BERTopic

            models.append(BERTopic(embedding_model=embedding_model))
    return models


def _read_by_file(files: Files, *selection: Any) -> "pl.DataFrame":
    """The posts, each labelled with its file's name. One that several searches found has none."""
    import polars as pl

    from commtopic.io.schema import SCHEMA

    # Read together, a post that is in two files would be kept under the first one's name.
    tables = [read_files([file], *selection, source_column=_FILE) for file in files]  # type: ignore[misc]
    posts = pl.concat(table.select(*SCHEMA, _FILE) for table in tables)
    names = {path: Path(path).name.partition(".")[0] for path in posts[_FILE].unique()}
    name = pl.col(_FILE).replace(names) if len(set(names.values())) == len(names) else _FILE
    found_once = pl.col("id").is_null() | pl.struct("id", "text").is_unique()
    return posts.with_columns(pl.when(found_once).then(name).alias(_FILE))
