"""`commtopic transform`: label new posts with a saved model."""

from pathlib import Path
from typing import Annotated

import typer

from commtopic.cli.fit import Device, EmbeddingModel, Out, Quiet
from commtopic.cli.reading import Columns, Files, Since, Until, Where, read_files
from commtopic.errors import CommtopicError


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
    from commtopic.cli.output import OutputFolder
    from commtopic.cli.results import show_topics, write_posts
    from commtopic.models.community import CommunityTopic
    from commtopic.models.lda import PooledLDA
    from commtopic.persistence.storage import saved_kind
    from commtopic.progress import log, reporting

    is_lda = saved_kind(model) == PooledLDA.__name__
    if is_lda and (embedding_model or device):
        raise CommtopicError("LDA takes no --embedding-model or --device; leave them out")
    chosen = {"embedding_model": embedding_model, "device": device}
    settings = {name: value for name, value in chosen.items() if value}
    fitted = (PooledLDA if is_lda else CommunityTopic).load(model, verbose=False, **settings)
    output = OutputFolder(out, "transform", files)
    with reporting(not quiet):
        posts = read_files(files, columns, where, since, until)
        topics, _ = fitted.transform(posts)
        with output.writing() as folder:
            write_posts(posts, topics, folder)
        log.info(f"Wrote the results to {out}")
    show_topics(fitted, topics)
