"""`commtopic cache`: look at the embedding cache, or clear it."""

from typing import Annotated

import typer


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete every cached embedding.")] = False,
) -> None:
    """Show where embeddings are cached and how much room they take, or clear them."""
    from commtopic.embedding.cache import cache_file, cache_limit, cache_size, clear_cache

    if clear:
        clear_cache()
    typer.echo(f"{cache_file()}: {cache_size() / 1e6:,.0f} of {cache_limit() / 1e6:,.0f} MB")
