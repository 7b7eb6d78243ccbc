"""Batches on a Ray cluster, which is joined, or started so that it talks to nothing outside."""

import logging
import os
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit
from uuid import uuid4

import polars as pl
import pyarrow as pa
import ray
from pyarrow.parquet import read_metadata
from ray import cloudpickle
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError
from ray.experimental.internal_kv import _internal_kv_del, _internal_kv_put

from commtopic.arrays import slices
from commtopic.errors import CommtopicError
from commtopic.execution.executor import Executor
from commtopic.progress import log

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


MAX_ATTEMPTS = 4
_ROWS_IN_A_PART = 500_000
# Ray gives a worker one core, but the encoder's threads would count all of the machine's.
_ONE_THREAD = {"env_vars": {"LOKY_MAX_CPU_COUNT": "1"}}


class RayExecutor(Executor):
    is_remote = True

    def map(
        self, work: Callable[[Any], Any], batches: Iterable[Any], *, with_model: bool = False
    ) -> Iterator[Any]:
        return map_on_ray(work, batches, with_model)


def map_on_ray(
    work: Callable[[Any], Any], batches: Iterable[Any], with_model: bool
) -> Iterator[Any]:
    """Each batch's result in order, with what it logged or the error that it raised."""
    prefix = f"commtopic/{uuid4().hex}/"
    dataset = _dataset(
        pa.table({"key": [f"{prefix}{number}"], "batch": _boxed(batch)})
        for number, batch in enumerate(batches)
    )
    job = ray.put((work, Path.cwd()))
    options: dict[str, Any] = {"batch_format": "pyarrow", "batch_size": None}
    if with_model:
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0))
        workers = ray.data.ActorPoolStrategy(
            min_size=1, max_size=gpus or int(resources.get("CPU", 1))
        )
        options |= {"num_gpus": 1} if gpus else {"num_cpus": 1, "runtime_env": _ONE_THREAD}
        results = dataset.map_batches(
            _Worker, fn_constructor_args=[job], compute=workers, **options
        )
    else:
        results = dataset.map_batches(lambda block: _Worker(job)(block), **options)
    for row in results.iter_rows():
        result, messages = pickle.loads(row["result"])
        for level, message in messages:
            log.log(level, "%s", message)
        if isinstance(result, CommtopicError):
            raise result
        yield result
    _internal_kv_del(prefix, del_by_prefix=True)


def write_partitioned(table: pl.DataFrame, column: str, folder: Path) -> None:
    """Parquet files in a folder for each value of the column, written by the cluster."""
    parts = (table[part].to_arrow() for part in slices(len(table), _ROWS_IN_A_PART))
    try:
        _dataset(parts).write_parquet(
            str(folder.resolve()),
            partition_cols=[column],
            ray_remote_args={"max_retries": MAX_ATTEMPTS - 1},
        )
    except (NodeDiedError, OutOfMemoryError, WorkerCrashedError) as error:
        raise _workers_lost() from error
    if sum(read_metadata(file).num_rows for file in folder.rglob("*.parquet")) != len(table):
        raise CommtopicError(
            "the cluster's machines wrote the posts to disks of their own; "
            "give --out a folder that they all share"
        )


def _dataset(tables: Iterable[pa.Table]) -> ray.data.Dataset:
    """One at a time into Ray's store, which moves to disk what it has no room for."""
    blocks: list[Any] = [ray.put(table) for table in tables]
    return ray.data.from_arrow_refs(blocks)


def _workers_lost() -> CommtopicError:
    return CommtopicError(
        f"Ray lost the worker of one batch {MAX_ATTEMPTS} times; give the workers more memory, "
        "split a huge file, or run without Ray to see the cause"
    )


def _count_attempt(key: str) -> None:
    """Ray Data would retry for ever a batch that kills its worker, and its limit is deprecated.

    So each attempt leaves a mark in the cluster's key-value store.
    """
    for attempt in range(MAX_ATTEMPTS):
        was_marked = _internal_kv_put(f"{key}/{attempt}", b"", overwrite=False)
        if not was_marked:
            if attempt:
                log.warning("Ray lost a worker, and ran its batch again")
            return
    raise _workers_lost()


class _Worker:
    def __init__(self, job: Any) -> None:
        self._job = job

    def __call__(self, block: pa.Table) -> pa.Table:
        return pa.table({"result": _boxed(self._run(block))})

    @cached_property
    def _work(self) -> Callable[[Any], Any]:
        """Fetched with the first batch, so that a crash here counts as an attempt."""
        work, folder = ray.get(self._job)
        if folder.is_dir():  # Where the machines share it, relative paths mean the same on each.
            os.chdir(folder)
        return work

    def _run(self, block: pa.Table) -> tuple[Any, list[tuple[int, str]]]:
        heard = BufferingHandler(capacity=1_000_000)
        log.setLevel(logging.INFO)
        log.addHandler(heard)
        try:
            _count_attempt(block["key"][0].as_py())
            result = self._work(pickle.loads(block["batch"][0].as_py()))
        except CommtopicError as error:
            result = error
        finally:
            log.removeHandler(heard)
        return result, [(record.levelno, record.getMessage()) for record in heard.buffer]


def _boxed(value: Any) -> pa.Array:
    """A batch travels as one row, so that Ray Data neither splits it nor joins it to another."""
    return pa.array([cloudpickle.dumps(value)], pa.large_binary())
