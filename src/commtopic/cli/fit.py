"""`commtopic fit` and `commtopic demo`: from posts to topics."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from commtopic.cli.reading import Columns, Files, Since, Until, Where, read_files
from commtopic.errors import CommtopicError, require_choice
from commtopic.execution.memory import trim_heap

if TYPE_CHECKING:
    import polars as pl

    from commtopic.cli.output import OutputFolder
    from commtopic.models.base import TopicModel

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no log and no progress bars.")]
Language = Annotated[
    list[str] | None, typer.Option(help="A language of the posts. By default they decide.")
]
EmbeddingModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="A sentence-transformers model.")
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, mps. By default the best.")]


def fit(
    files: Files,
    out: Out,
    kind: Annotated[
        str, typer.Option("--model", help="bert for CommunityTopic, or lda for PooledLDA.")
    ] = "bert",
    threshold: Annotated[
        str,
        typer.Option(
            metavar="COSINE", help="Merge topics whose words are more alike than this, or 'none'."
        ),
    ] = "0.5",
    topics: Annotated[
        int | None, typer.Option(min=1, help="Have this many topics. For LDA, 10 by default.")
    ] = None,
    pooling: Annotated[
        str,
        typer.Option(help="community, author, hashtag, conversation, network or unpooled."),
    ] = "community",
    min_topic_size: Annotated[
        int | None, typer.Option(min=2, help="The fewest distinct texts in a cluster.")
    ] = None,
    sample_size: Annotated[
        int | None,
        typer.Option(help="Find topics on at most this many distinct texts. 100,000 by default."),
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Ray cluster; 'local' starts one."),
    ] = None,
    language: Language = None,
    embedding_model: EmbeddingModel = None,
    device: Device = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of every random choice.")] = 0,
    title: Annotated[
        str | None, typer.Option(help="The report's title. By default it names the files.")
    ] = None,
    time_zone: Annotated[
        str, typer.Option(metavar="ZONE", help="Of the report's dates, as in Europe/Paris.")
    ] = "UTC",
    quiet: Quiet = False,
    columns: Columns = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Find the topics in files of posts."""
    from commtopic.cli.output import OutputFolder
    from commtopic.cluster.sample import SAMPLE_SIZE
    from commtopic.embedding.cache import resumable
    from commtopic.execution.connect import open_executor
    from commtopic.models.community import CommunityTopic
    from commtopic.progress import reporting
    from commtopic.report.timeline import check_time_zone

    check_time_zone(time_zone)
    require_choice("--model", kind, ("bert", "lda"))
    model: TopicModel
    if kind == "lda":
        from commtopic.models.lda import PooledLDA

        if threshold != "0.5" or min_topic_size or sample_size or embedding_model or device:
            raise CommtopicError(
                "LDA takes no --threshold, --min-topic-size, --sample-size, --embedding-model or "
                "--device; leave them out, or use --model bert"
            )
        model = PooledLDA(nr_topics=topics) if topics else PooledLDA()
    else:
        model = CommunityTopic(
            similarity_threshold_merging=_parse_threshold(threshold),
            nr_topics=topics,
            min_topic_size=min_topic_size,
            embedding_model=embedding_model,
            device=device,
            ray_address=ray,
            sample_size=SAMPLE_SIZE if sample_size is None else sample_size,
        )
    model.set_params(pooling=pooling, language=one_or_several(language), random_state=seed)
    output = OutputFolder(out, "fit", files)
    source = files[0].resolve().name + " and other files" * (len(files) > 1)
    title = title or ", ".join([f"Topics in {source}", *(where or [])])
    with reporting(not quiet), open_executor(ray) as executor, resumable():
        posts = read_files(files, columns, where, since, until, executor=executor)
        _run(model, posts, output, title, time_zone, by_topic=executor.is_remote)


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the results to this folder.")
    ] = None,
    posts: Annotated[int, typer.Option(min=100, help="How many tweets to make.")] = 3000,
) -> None:
    """Find the topics in built-in synthetic tweets."""
    from commtopic.cli.output import OutputFolder
    from commtopic.datasets import make_tweets
    from commtopic.io.table import as_table
    from commtopic.models.community import CommunityTopic
    from commtopic.progress import log, reporting

    output = OutputFolder(out, "fit") if out else None
    with reporting(True):
        log.info(f"Making {posts:,} synthetic tweets")
        _run(CommunityTopic(), as_table(make_tweets(posts)), output, "Topics in synthetic tweets")


def one_or_several(languages: Language) -> str | list[str] | None:
    return languages[0] if languages and len(languages) == 1 else languages or None


def _run(
    model: "TopicModel",
    posts: "pl.DataFrame",
    output: "OutputFolder | None",
    title: str,
    time_zone: str = "UTC",
    by_topic: bool = False,
) -> None:
    from commtopic.cli.output import MODEL_FOLDER
    from commtopic.cli.results import show_topics, write_fit, write_report
    from commtopic.progress import log, stage

    model.fit(posts)
    if output:
        trim_heap()
        with stage("Writing"), output.writing() as folder:
            write_fit(model, posts, folder, by_topic)
            write_report(model, folder, title, time_zone)
            model.save(folder / MODEL_FOLDER)
        log.info(f"Wrote the results to {output.folder}; start with report.html")
    show_topics(model, model.topics_)


def _parse_threshold(text: str) -> float | None:
    try:
        return None if text.lower() in ("none", "off") else float(text)
    except ValueError:
        raise CommtopicError(
            f"--threshold is {text!r}; use a number from 0 to 1, or none"
        ) from None
