"""The `commtopic` command. Its modules import nothing heavy until a command runs."""

import atexit
import gc
import sys
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated

import typer

from commtopic.cli.commands import cache, compare, demo, fit, transform
from commtopic.cli.inputs import inspect
from commtopic.cli.steering import edit, learn, report, sample, search, update
from commtopic.errors import CommtopicError
from commtopic.execution.process import limit_heaps
from commtopic.progress import printable

app = typer.Typer(
    help="Find the topics in a collection of tweets, with the retweet graph as context.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo,
    fit,
    edit,
    sample,
    learn,
    update,
    report,
    search,
    transform,
    compare,
    inspect,
    cache,
):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"commtopic {version('commtopic')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. A problem that the user can put right is one line, not a traceback."""
    # Imports make many objects and little garbage, so looking for it only costs time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    limit_heaps()
    if isinstance(sys.stdout, TextIOWrapper):
        # Redirected on Windows it is cp1252, which has no emoji. Standard error does this already.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (CommtopicError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
