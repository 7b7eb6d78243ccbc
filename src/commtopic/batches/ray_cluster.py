"""Joining a Ray cluster, or starting one that talks to nothing outside this machine."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from commtopic.errors import CommtopicError

_SECONDS_TO_ANSWER = 10
_SILENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this is what binds it to loopback.
}
# Even with reporting off, Ray asks the cloud providers' metadata addresses where it is running.
# With a proxy that names no host, those requests fail before they open a socket.
_NO_PLAIN_HTTP = {"http_proxy": "http://", "no_proxy": "localhost,127.0.0.1"}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster, or start a "local" one. A connection of the user's own is left open."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            _start() if address == "local" else _join(address)
        settings = ray.data.DataContext.get_current().copy()
        settings.execution_options.preserve_order = True
        settings.enable_progress_bars = settings.print_on_execution_start = False
        stack.enter_context(ray.data.DataContext.current(settings))
        stack.enter_context(patch.object(logging.getLogger("ray.data"), "handlers", []))
        yield


@contextmanager
def on_loopback() -> Iterator[None]:
    """The nodes that are started within the block listen on loopback, and report to nobody."""
    with (
        patch.dict(os.environ, _SILENT | _NO_PLAIN_HTTP),
        # Ray read this one from the environment when it was imported.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _start() -> None:
    # The workers may have a model to download, so they get the user's own proxy back.
    usual = {
        name: os.environ.get(name, os.environ.get(name.upper(), "")) for name in _NO_PLAIN_HTTP
    }
    with on_loopback():
        ray.init(
            "local",
            include_dashboard=False,
            runtime_env={"env_vars": usual},
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    try:
        if (head := urlsplit(address if "//" in address else f"//{address}")).port:
            # Ray itself would go on trying for many minutes.
            socket.create_connection((head.hostname, head.port), _SECONDS_TO_ANSWER).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise CommtopicError(
            f"cannot reach Ray at {address!r} ({error}); give the head's host:port, or 'local'"
        ) from error
