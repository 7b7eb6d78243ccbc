"""The `commtopic` command. Its modules import nothing heavy until a command runs."""

import sys
from io import TextIOWrapper

import typer

from commtopic.cli.commands import cache, compare, demo, fit, transform
from commtopic.cli.inputs import inspect
from commtopic.errors import CommtopicError
from commtopic.progress import printable

app = typer.Typer(
    help="Find the topics in a collection of tweets, with the retweet graph as context.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, fit, transform, compare, inspect, cache):
    app.command()(command)


def main() -> None:
    """Run the command. A problem that the user can put right is one line, not a traceback."""
    if isinstance(sys.stdout, TextIOWrapper):
        # Redirected on Windows it is cp1252, which has no emoji. Standard error does this already.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (CommtopicError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
