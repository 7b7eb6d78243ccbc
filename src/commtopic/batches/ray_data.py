"""Batches on a Ray cluster. Ray Data schedules them, and runs again what a lost worker held."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl
import pyarrow as pa
import ray
from pyarrow.parquet import read_metadata
from ray import cloudpickle
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError
from ray.experimental.internal_kv import _internal_kv_del, _internal_kv_put

from commtopic.batches.running import Executor
from commtopic.batches.slicing import slices
from commtopic.errors import CommtopicError
from commtopic.progress import log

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
