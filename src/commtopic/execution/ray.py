"""Running batches on a Ray cluster: an existing one, or a new one that listens on loopback."""

import logging
import os
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager, nullcontext
from copy import deepcopy
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import exceptions
from ray._private import ray_constants

from commtopic.errors import CommtopicError
from commtopic.execution.process import override_attribute, override_environment
from commtopic.progress import log

MAX_ATTEMPTS = 4
_CONNECT_TIMEOUT_SECONDS = 10
_PENDING_BATCHES_PER_CORE = 4
_WORKER_LOST = (
    exceptions.LocalRayletDiedError,
    exceptions.NodeDiedError,
    exceptions.ObjectLostError,
    exceptions.OutOfMemoryError,
    exceptions.RayActorError,
    exceptions.WorkerCrashedError,
)
_PRIVATE_CLUSTER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this is what binds it to loopback.
}
# Even with reporting off, Ray asks the cloud providers' metadata addresses where it is running.
# With a proxy that names no host, those requests fail before they open a socket.
_NO_PLAIN_HTTP = {"http_proxy": "http://", "no_proxy": "localhost,127.0.0.1"}
# Ray gives a worker one core, but the encoder would start a thread for each of the machine's.
_ONE_CORE = {"num_cpus": 1, "runtime_env": {"env_vars": {"LOKY_MAX_CPU_COUNT": "1"}}}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster, or start a "local" one. A connection that the user made is left open."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            if sys.platform != "win32":
                import resource

                # `ray.init` raises the limit on open files.
                limits = resource.getrlimit(resource.RLIMIT_NOFILE)
                stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
            stack.callback(ray.shutdown)
            _start() if address == "local" else _join(address)
        yield


@contextmanager
def on_loopback() -> Iterator[None]:
    """Nodes that are started within the block listen on loopback, and report to nobody."""
    with (
        override_environment(_PRIVATE_CLUSTER | _NO_PLAIN_HTTP),
        # Ray read this from the environment when it was imported, and has no public setting for it.
        override_attribute(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _start() -> None:
    # The workers may have a model to download, so they get the user's proxy back.
    proxy = {
        name: os.environ.get(name, os.environ.get(name.upper(), "")) for name in _NO_PLAIN_HTTP
    }
    # Ray also redirects `breakpoint()`, which is undone once it has started.
    with on_loopback(), override_environment({"PYTHONBREAKPOINT": ""}):
        ray.init(
            "local",
            include_dashboard=False,
            runtime_env={"env_vars": proxy},
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    try:
        if (head := urlsplit(address if "//" in address else f"//{address}")).port:
            # Ray itself would go on trying for many minutes.
            socket.create_connection((head.hostname, head.port), _CONNECT_TIMEOUT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise CommtopicError(
            f"cannot reach Ray at {address!r} ({error}); give the head's host:port, or 'local'"
        ) from error


def map_batches(
    work: Callable[[Any], Any], batches: Iterable[Any], with_model: bool
) -> Iterator[Any]:
    """Each batch's result in order: from Ray tasks, or `with_model` from a pool of actors."""
    job = ray.put((work, Path.cwd()))
    max_pending = _PENDING_BATCHES_PER_CORE * ray.cluster_resources().get("CPU", 1)
    pending: deque[tuple[Any, Any]] = deque()
    with _actor_pool(job) if with_model else nullcontext(partial(_task.remote, job)) as submit:
        # In a list, a reference is not fetched until the worker has entered the working folder.
        for batch in ([ray.put(batch)] for batch in batches):
            pending.append((submit(batch), batch))
            if len(pending) > max_pending:
                yield _wait_for(*pending.popleft(), submit)
        while pending:
            yield _wait_for(*pending.popleft(), submit)


def _wait_for(call: Any, batch: Any, submit: Callable[[Any], Any]) -> Any:
    """Return a batch's result or raise its error, after repeating what the worker logged.

    The batch is retried here because Ray's `max_retries` would not tell the user of a lost worker.
    """
    for attempt in range(MAX_ATTEMPTS):
        try:
            result, messages = ray.get(submit(batch) if attempt else call)
            break
        except _WORKER_LOST as error:
            if attempt == MAX_ATTEMPTS - 1:
                raise _workers_lost() from error
    if attempt:
        log.warning("Ray lost a worker, and ran its batch again")
    for level, message in messages:
        log.log(level, "%s", message)
    if isinstance(result, CommtopicError):
        raise result
    return deepcopy(result)  # Its arrays are read-only views of Ray's object store.


def _run_batch(job: tuple[Callable[[Any], Any], Path], batch: Any) -> tuple[Any, list[Any]]:
    """On a worker: the result or the `CommtopicError`, and each log message with its level."""
    work, folder = job
    records = BufferingHandler(capacity=1_000_000)
    log.setLevel(logging.INFO)
    log.addHandler(records)
    try:
        # Where the machines share the folder, a relative path means the same on each.
        with chdir(folder) if folder.is_dir() else nullcontext():
            result = work(deepcopy(ray.get(batch[0])))  # Copied to be writable, as above.
    except CommtopicError as error:
        result = error
    finally:
        log.removeHandler(records)
    return result, [(record.levelno, record.getMessage()) for record in records.buffer]


_task = ray.remote(max_retries=0)(_run_batch)


class _Actor:
    """Unpacks the job once, so that its model stays loaded between batches."""

    _job: Any = None

    def run(self, jobs: list[Any], batch: Any) -> tuple[Any, list[Any]]:
        # In a list, or Ray would unpack the job again for each call.
        self._job = self._job or ray.get(jobs[0])
        return _run_batch(self._job, batch)

    def ping(self) -> None:
        """Returns once the actor has started and finished its earlier calls."""


@contextmanager
def _actor_pool(job: Any) -> Iterator[Callable[[Any], Any]]:
    """Yield a function that gives a batch to an idle actor: up to one for each GPU, or else core.

    `ray.util.ActorPool` would also give batches to dead actors, and to those that never get room.
    """
    resources = ray.cluster_resources()
    max_actors = resources.get("GPU") or resources.get("CPU", 1)
    options: dict[str, Any] = {"num_gpus": 1} if resources.get("GPU") else _ONE_CORE
    actor_class: Any = ray.remote(**options)(_Actor)
    actors: dict[Any, Any] = {}  # By their latest ping.

    def submit(batch: Any) -> Any:
        while True:
            if len(actors) < max_actors and not ray.wait(list(actors), timeout=0)[0]:
                actor = actor_class.remote()
                actors[actor.ping.remote()] = actor
            (ping,), _ = ray.wait(list(actors))
            actor = actors.pop(ping)
            try:
                ray.get(ping)
            except _WORKER_LOST as error:
                if getattr(error, "actor_init_failed", False):
                    raise
            else:
                call = actor.run.remote([job], batch)
                actors[actor.ping.remote()] = actor
                return call

    try:
        yield submit
    finally:
        if ray.is_initialized():  # After a shutdown, any call to Ray would start a new cluster.
            for actor in actors.values():
                ray.kill(actor)


def _workers_lost() -> CommtopicError:
    return CommtopicError(
        f"Ray lost the worker of one batch {MAX_ATTEMPTS} times; give the workers more memory, "
        "split a huge file, or run without Ray to see the cause"
    )
