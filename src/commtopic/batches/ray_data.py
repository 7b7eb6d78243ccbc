"""Batches on a Ray cluster. Ray Data schedules them, and runs again what a lost worker held."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import ray
from pyarrow.parquet import read_metadata
from ray import cloudpickle
from ray.exceptions import NodeDiedError, OutOfMemoryError, RayActorError, WorkerCrashedError

from commtopic.batches.slicing import slices
from commtopic.errors import CommtopicError
from commtopic.progress import log

_ROWS_IN_A_PART = 500_000
# Ray Data's default is no limit, so a batch that kills its worker would run for ever.
MAX_RETRIES = 3
# Ray gives a worker one core, but the encoder's threads would count all of the machine's.
_ONE_THREAD = {"env_vars": {"LOKY_MAX_CPU_COUNT": "1"}}


def map_on_ray(
    work: Callable[[Any], Any], batches: Iterable[Any], with_model: bool
) -> Iterator[Any]:
    """Each batch's result in order, with what it logged or the error that it raised."""
    dataset, job = (
        _dataset(pa.table({"batch": _boxed(batch)}) for batch in batches),
        ray.put((work, Path.cwd())),
    )
    options: dict[str, Any] = {"batch_format": "pyarrow", "batch_size": None}
    if with_model:
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0))
        workers = ray.data.ActorPoolStrategy(
            min_size=1, max_size=gpus or int(resources.get("CPU", 1))
        )
        options |= {"num_gpus": 1} if gpus else {"num_cpus": 1, "runtime_env": _ONE_THREAD}
        results = dataset.map_batches(
            _Worker,
            fn_constructor_args=[job],
            compute=workers,
            max_task_retries=MAX_RETRIES,
            **options,
        )
    else:
        results = dataset.map_batches(
            lambda block: _Worker(job)(block), max_retries=MAX_RETRIES, **options
        )
    with _lost_workers_explained():
        yield from map(_unboxed, results.iter_rows())


def write_partitioned(table: pl.DataFrame, column: str, folder: Path) -> None:
    """Parquet files in a folder for each value of the column, written by the cluster."""
    parts = (table[part].to_arrow() for part in slices(len(table), _ROWS_IN_A_PART))
    with _lost_workers_explained():
        _dataset(parts).write_parquet(
            str(folder.resolve()),
            partition_cols=[column],
            ray_remote_args={"max_retries": MAX_RETRIES},
        )
    if sum(read_metadata(file).num_rows for file in folder.rglob("*.parquet")) != len(table):
        raise CommtopicError(
            "the cluster's machines wrote the posts to disks of their own; "
            "give --out a folder that they all share"
        )


@contextmanager
def _lost_workers_explained() -> Iterator[None]:
    try:
        yield
    except (NodeDiedError, OutOfMemoryError, RayActorError, WorkerCrashedError) as error:
        raise CommtopicError(
            f"Ray lost the worker of one batch {MAX_RETRIES + 1} times ({type(error).__name__}); "
            "give the workers more memory, split a huge file, or run without Ray to see the cause"
        ) from error


def _dataset(tables: Iterable[pa.Table]) -> ray.data.Dataset:
    """One at a time into Ray's store, which moves to disk what it has no room for."""
    blocks: list[Any] = [ray.put(table) for table in tables]
    return ray.data.from_arrow_refs(blocks)


class _Worker:
    def __init__(self, job: Any) -> None:
        self._job = job

    @cached_property
    def _work(self) -> Callable[[Any], Any]:
        """Fetched with the first batch, as Ray would restart a crashing constructor for ever."""
        work, folder = ray.get(self._job)
        if folder.is_dir():  # Where the machines share it, relative paths mean the same on each.
            os.chdir(folder)
        return work

    def __call__(self, block: pa.Table) -> pa.Table:
        work, batch = self._work, pickle.loads(block["batch"][0].as_py())
        heard = BufferingHandler(capacity=1_000_000)
        log.setLevel(logging.INFO)
        log.addHandler(heard)
        try:
            result = work(batch)
        except CommtopicError as error:
            result = error
        finally:
            log.removeHandler(heard)
        messages = [(record.levelno, record.getMessage()) for record in heard.buffer]
        return pa.table({"result": _boxed((result, messages))})


def _boxed(value: Any) -> pa.Array:
    """A batch travels as one row, so that Ray Data neither splits it nor joins it to another."""
    return pa.array([cloudpickle.dumps(value)], pa.large_binary())


def _unboxed(row: dict[str, Any]) -> Any:
    result, messages = pickle.loads(row["result"])
    for level, message in messages:
        log.log(level, "%s", message)
    if isinstance(result, CommtopicError):
        raise result
    return result
