"""The commands `demo`, `fit`, `transform`, `compare` and `cache`.

Each imports the heavy modules when it runs, so that `--help` is quick.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from commtopic.cli.inputs import Columns, Files, Since, Until, Where, reading_options
from commtopic.errors import CommtopicError, require_choice
from commtopic.execution.executor import open_executor
from commtopic.execution.process import override_attribute
from commtopic.progress import log, reporting, stage

if TYPE_CHECKING:
    import polars as pl

    from commtopic.cli.output import OutputFolder
    from commtopic.cli.results import Options
    from commtopic.models.base import TopicModel
    from commtopic.text.corpus import Corpus

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no log and no progress bars.")]
Language = Annotated[
    list[str] | None, typer.Option(help="A language of the posts. By default they decide.")
]
EmbeddingModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="A sentence-transformers model.")
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, mps. By default the best.")]
Codebook = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your own topics: a table of names, descriptions, examples."),
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="Compare groups: a column, source_file, community, community:2 (camps), or none.",
    ),
]
Anonymous = Annotated[
    bool | None, typer.Option(help="Leave handles and links out of the report and the brief.")
]

_FILE_LABEL = "source file"

_label_option = partial(typer.Option, rich_help_panel="Labels")


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the results to this folder.")
    ] = None,
    posts: Annotated[int, typer.Option(min=100, help="How many tweets to make.")] = 3000,
) -> None:
    """Find the topics in built-in synthetic tweets."""
    from commtopic.cli.output import OutputFolder
    from commtopic.cli.results import Options
    from commtopic.datasets import make_tweets
    from commtopic.execution.memory import bounded_memory
    from commtopic.models.community import CommunityTopic
    from commtopic.text.corpus import Corpus

    output = OutputFolder.prepare(out, "fit") if out else None
    with reporting(True), bounded_memory():
        log.info(f"Making {posts:,} synthetic tweets")
        options = Options(title="Topics in synthetic tweets")
        corpus = Corpus(make_tweets(posts).rename(columns={"community": "input_community"}))
        _fit_and_write(CommunityTopic(), corpus, output, options)


def fit(
    files: Files,
    out: Out,
    kind: Annotated[
        str, typer.Option("--model", help="bert for CommunityTopic, or lda for PooledLDA.")
    ] = "bert",
    threshold: Annotated[
        str,
        typer.Option(
            metavar="COSINE", help="Merge clusters whose words are more alike than this, or 'none'."
        ),
    ] = "0.5",
    topics: Annotated[
        int | None, typer.Option(min=1, help="Have this many topics. For LDA, 10 by default.")
    ] = None,
    codebook: Codebook = None,
    by: By = None,
    anonymous: Anonymous = None,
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
    estimate: Annotated[
        bool, typer.Option(help="Estimate most embeddings, or have the encoder read every text.")
    ] = True,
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
    from commtopic.cli.results import Options, read_corpus
    from commtopic.cluster.sample import SAMPLE_SIZE
    from commtopic.embedding.cache import resumable
    from commtopic.models.community import CommunityTopic
    from commtopic.report.timeline import check_time_zone
    from commtopic.topics.codebook import as_codebook

    check_time_zone(time_zone)
    require_choice("--model", kind, ("bert", "lda"))
    model: TopicModel[Any]
    if kind == "lda":
        from commtopic.models.lda import PooledLDA

        if threshold != "0.5" or any(
            (codebook, min_topic_size, sample_size, embedding_model, device)
        ):
            raise CommtopicError(
                "LDA takes no --threshold, --codebook, --min-topic-size, --sample-size, "
                "--embedding-model or --device; leave them out, or use --model bert"
            )
        model = PooledLDA(nr_topics=topics) if topics else PooledLDA()
    else:
        model = CommunityTopic(
            similarity_threshold_merging=parse_threshold(threshold),
            nr_topics=topics,
            zeroshot_topic_list=codebook and as_codebook(codebook),
            min_topic_size=min_topic_size,
            embedding_model=embedding_model,
            estimate_embeddings=estimate,
            device=device,
            ray_address=ray,
            sample_size=SAMPLE_SIZE if sample_size is None else sample_size,
        )
    model.set_params(pooling=pooling, language=_parse_languages(language), random_state=seed)
    output = OutputFolder.prepare(out, "fit", files)
    source = files[0].resolve().name + " and other files" * (len(files) > 1)
    with reporting(not quiet), open_executor(ray) as executor, resumable():
        selection = reading_options(columns, where, since, until)
        corpus = read_corpus(files, executor=executor, **selection)
        options = Options(
            title=title or ", ".join([f"Topics in {source}", *(where or [])]),
            time_zone=time_zone,
            by=by,
            anonymous=bool(anonymous),
            by_topic=executor.is_remote,
            columns=columns or [],
            where=where or [],
            is_title_of_inputs=not title,
        )
        options.check(corpus)
        _fit_and_write(model, corpus, output, options)


def transform(
    model: Annotated[Path, typer.Argument(help="A saved model's folder, such as result/model.")],
    files: Files,
    out: Out,
    embedding_model: EmbeddingModel = None,
    device: Device = None,
    quiet: Quiet = False,
    columns: Columns = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Give new posts the topics of a saved model."""
    import numpy as np

    from commtopic.cli.output import OutputFolder
    from commtopic.cli.project import load_any
    from commtopic.cli.results import read_corpus, show_topics, topic_columns, write_posts
    from commtopic.execution.memory import bounded_memory
    from commtopic.pooling.communities import communities_of

    fitted = load_any(model, embedding_model, device)
    output = OutputFolder.prepare(out, "transform", files)
    with reporting(not quiet), bounded_memory():
        corpus = read_corpus(files, **reading_options(columns, where, since, until))
        topics, probabilities = fitted.transform(corpus)
        of_post = np.array(topics)
        added = topic_columns(fitted.fitted_.topics, of_post, probabilities)
        communities = communities_of(corpus.posts, fitted.communities, fitted.random_state)
        with output.writing() as folder:
            write_posts(corpus, added, communities, folder)
        log.info(f"Wrote the results to {out}")
    show_topics(fitted, of_post)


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
    from commtopic.cli.comparison import show_comparison, write_comparison
    from commtopic.cli.output import OutputFolder
    from commtopic.evaluation.comparison import Comparison
    from commtopic.execution.memory import bounded_memory
    from commtopic.io.reading import read_table

    if sum(map(bool, (label, query, label_by_file))) > 1:
        raise CommtopicError("use only one of --label, --query and --label-by-file")
    if mask is False and mask_word:
        raise CommtopicError("--no-mask and --mask-word contradict each other; use one of them")
    models = _parse_models(
        model or ["lda", "bert"], _parse_languages(language), embedding_model, device
    )
    output = OutputFolder.prepare(out, "compare", files) if out else None
    with reporting(not quiet), bounded_memory():
        read = _read_by_file if label_by_file else read_table
        posts = read(files, **reading_options(columns, where, since, until))
        comparison = Comparison(
            posts,
            _FILE_LABEL if label_by_file else label,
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


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete every cached embedding.")] = False,
) -> None:
    """Show where embeddings are cached and how much room they take, or clear them."""
    from commtopic.embedding.cache import cache_file, cache_limit, cache_size, clear_cache

    if clear:
        clear_cache()
    typer.echo(f"{cache_file()}: {cache_size() / 1e6:,.0f} of {cache_limit() / 1e6:,.0f} MB")


def _fit_and_write(
    model: "TopicModel[Any]",
    corpus: "Corpus",
    output: "OutputFolder | None",
    options: "Options",
) -> None:
    from commtopic.cli.results import show_topics, write_results
    from commtopic.execution.memory import trim_heap

    model.fit(corpus)
    if output:
        trim_heap()
        with stage("Writing"), output.writing() as folder:
            write_results(model, options, folder)
        log.info(f"Wrote the results to {output.folder}; start with report.html")
    show_topics(model)


def _parse_languages(languages: Language) -> str | list[str] | None:
    return languages[0] if languages and len(languages) == 1 else languages or None


def parse_threshold(text: str) -> float | None:
    try:
        return None if text.lower() in ("none", "off") else float(text)
    except ValueError:
        raise CommtopicError(
            f"--threshold is {text!r}; use a number from 0 to 1, or none"
        ) from None


def _parse_models(
    options: list[str], language: Any, embedding_model: str | None, device: str | None
) -> list[Any]:
    """The unfitted models that the `--model` options of `compare` name."""
    from commtopic.evaluation.comparison import BERT_POOLINGS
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


def _read_by_file(files: Files, **options: Any) -> "pl.DataFrame":
    """The posts, each labelled with its file's name. A post in two of the files has no label."""
    import polars as pl

    from commtopic.io.reading import read_table
    from commtopic.io.schema import SCHEMA

    def read(files: Files) -> pl.DataFrame:
        return read_table(files, source_column=_FILE_LABEL, **options).select(*SCHEMA, _FILE_LABEL)

    # The files are read together, as one may delete or edit a post in another. That keeps a
    # repeated post under its first file, so reading them in reverse gives it a different one.
    posts = in_reverse = read(files)
    if len(files) > 1:
        with override_attribute(log, "disabled", True):  # The messages would be the same again.
            in_reverse = read(files[::-1])
    key = pl.struct("id", "text", _FILE_LABEL).hash()
    in_one_file = key.is_in(in_reverse.select(key).to_series().implode())
    names = {path: Path(path).name.partition(".")[0] for path in posts[_FILE_LABEL].unique()}
    label = pl.col(_FILE_LABEL)
    if len(set(names.values())) == len(names):
        label = label.replace(names)
    return posts.with_columns(pl.when(in_one_file).then(label).alias(_FILE_LABEL))
