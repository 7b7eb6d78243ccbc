"""The commands that work on a result folder: `edit`, `sample`, `learn`, `update`, `report` and
`search`. Each imports the heavy modules when it runs, so that `--help` is quick."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from commtopic.cli.commands import (
    Anonymous,
    By,
    Codebook,
    Device,
    EmbeddingModel,
    Quiet,
    parse_threshold,
)
from commtopic.cli.inputs import Columns, Files, Since, Until, Where, reading_options
from commtopic.errors import CommtopicError
from commtopic.paths import user_path
from commtopic.progress import log, printable, reporting

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that fit wrote.")]


def _repeatable(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{description} Can be repeated.")


def edit(
    folder: Folder,
    rename: Annotated[list[str] | None, _repeatable("TOPIC=NAME", "Name a topic.")] = None,
    merge: Annotated[list[str] | None, _repeatable("4,7", "Make these topics one.")] = None,
    split: Annotated[
        list[str] | None, _repeatable("TOPIC[=N]", "Split a topic into its parts, or into N.")
    ] = None,
    drop: Annotated[
        list[str] | None, _repeatable("TOPIC", "Put its posts, and later ones like them, in -1.")
    ] = None,
    assign: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Move posts: a table with the columns row and topic."),
    ] = None,
    codebook: Codebook = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="COSINE", help="Another merge threshold, or 'none'.")
    ] = None,
    topics: Annotated[
        str | None,
        typer.Option(metavar="N", help="Have N topics, or 'none' for what the threshold leaves."),
    ] = None,
    embedding_model: EmbeddingModel = None,
    device: Device = None,
    quiet: Quiet = False,
) -> None:
    """Rename, merge, split or drop topics. Every number means the topic that has it now."""
    from commtopic.cli.edits import Edits
    from commtopic.cli.project import changing
    from commtopic.cli.results import show_topics

    if not any((rename, merge, split, drop, assign, codebook, threshold, topics)):
        raise CommtopicError("there is nothing to change; commtopic edit --help lists the edits")
    edits = Edits.parse(rename or [], merge or [], split or [], drop or [], assign)
    with reporting(not quiet), changing(folder, embedding_model, device) as project:
        edits.apply(project)
        if codebook:
            project.community_model.apply_codebook(codebook)
        if threshold is not None:
            model = project.community_model.set_params(nr_topics=None)
            model.merge_similar_topics(parse_threshold(threshold))
        if topics is not None:
            project.community_model.reduce_topics(nr_topics=_parse_count(topics))
    show_topics(project.model)


def sample(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new CSV file for the sample.")],
    n: Annotated[int, typer.Option("-n", min=1, help="How many posts to draw.")] = 200,
    seed: Annotated[int | None, typer.Option(min=0, help="Another draws other posts.")] = None,
    quiet: Quiet = False,
) -> None:
    """Draw posts for you to code in a spreadsheet. Fill in the column `code`, then run `learn`."""
    import polars as pl

    from commtopic.cli.project import reading
    from commtopic.persistence.transaction import transaction
    from commtopic.report.formats import write_csv
    from commtopic.topics.codes import sample_stamp

    out = user_path(out)
    if out.suffix.lower() != ".csv":
        raise CommtopicError(f"--out is {out}, but a sample is a CSV file; end its name in .csv")
    with reporting(not quiet), reading(folder) as project:
        model = project.community_model
        drawn = model.get_coding_sample(n, random_state=seed).rename(columns=str.lower)
        with transaction(out.parent) as change:
            if out.exists():
                raise CommtopicError(f"{out} exists, and may hold your codes; give a new name")
            table = pl.from_pandas(drawn.assign(code=None, run=sample_stamp(model.fitted_)))
            write_csv(table, change.staging / out.name)
            change.commit(out.name)
        log.info(
            f"Wrote {len(drawn):,} posts to {out}; fill in the right label for each, under code"
        )


def learn(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A sample with its codes.")],
    check_only: Annotated[
        bool, typer.Option("--check-only", help="Show the accuracy, and change nothing.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """Show how well the topics agree with your coded sample, and then learn from it."""
    from commtopic.cli.project import changing, reading
    from commtopic.cli.results import show_accuracy
    from commtopic.topics.codes import as_sheet
    from commtopic.topics.sampling import AllLearntError

    with reporting(not quiet), (reading if check_only else changing)(folder) as project:
        model, codes = project.community_model, as_sheet(file, ("row", "code"))
        try:
            show_accuracy(model.get_coding_accuracy(codes))
        except AllLearntError:  # The user may have corrected their codes.
            if check_only:
                raise
            log.warning("These posts were learnt from before, so they give no accuracy")
        if not check_only:
            model.learn(codes)
    if not check_only:
        typer.echo("Learnt from these codes. For the accuracy now, code a new sample.")


def update(
    folder: Folder,
    files: Files,
    embedding_model: EmbeddingModel = None,
    device: Device = None,
    quiet: Quiet = False,
    columns: Columns = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Add files to a result, and say what is new, rising and fading.

    Posts that it already has are skipped. --column and --where are as last time, unless given.
    """
    from commtopic.cli.project import changing
    from commtopic.cli.results import name_source, read_corpus, show_digest

    with reporting(not quiet), changing(folder, embedding_model, device, files) as project:
        model, earlier = project.community_model, project.options
        if where is None and earlier.where:
            log.info(f"Keeping the posts with {printable(', '.join(earlier.where))}, as last time")
        options = replace(earlier, columns=columns or earlier.columns, where=where or earlier.where)
        selection = reading_options(options.columns, options.where, since, until)
        name_source(project.corpus, model.fitted_.inputs)
        digest = model.update(read_corpus(files, project.corpus, **selection))
        project.options = options
    show_digest(digest)


def report(
    folder: Folder,
    by: By = None,
    anonymous: Anonymous = None,
    name_with: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Have this language model name the topics.")
    ] = None,
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Its OpenAI-compatible server. Posts are sent there."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The report's title.")] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of its dates, as in Europe/Paris.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Write a result's files again, from its model. An option holds until you change it."""
    from commtopic.cli.project import changing

    if (name_with is None) != (base_url is None):
        raise CommtopicError(
            "--name-with and --base-url go together, as in "
            "--name-with llama3.2 --base-url http://localhost:11434/v1"
        )
    given: dict[str, Any] = {
        "by": by,
        "anonymous": anonymous,
        "title": title,
        "time_zone": time_zone,
        "is_title_of_inputs": None if title is None else False,
    }
    with reporting(not quiet), changing(folder) as project:
        project.options = replace(
            project.options, **{k: v for k, v in given.items() if v is not None}
        )
        project.options.check(project.corpus)
        if name_with and base_url:
            project.model.name_topics(name_with, base_url=base_url)


def search(
    folder: Folder,
    phrase: Annotated[str, typer.Argument(help="What the posts should be about.")],
    n: Annotated[int, typer.Option("-n", min=1, help="How many posts to show.")] = 10,
    embedding_model: EmbeddingModel = None,
    device: Device = None,
) -> None:
    """Show the topics and the posts that are nearest in meaning to a phrase."""
    from commtopic.cli.project import reading
    from commtopic.cli.results import show_table

    with reporting(False), reading(folder, embedding_model, device) as project:
        model = project.community_model
        info = model.get_topic_info().set_index("Topic", drop=False)
        show_table(info.loc[model.find_topics(phrase)[0], ["Topic", "Count", "Label"]])
        typer.echo()
        show_table(model.find_posts(phrase, n)[["Row", "Topic", "Copies", "Text"]])


def _parse_count(text: str) -> int | None:
    if not (text.isdecimal() or text.lower() == "none"):
        raise CommtopicError(f"--topics is {text!r}; use a whole number, or none")
    return int(text) if text.isdecimal() else None
