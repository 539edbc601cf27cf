"""Executors for independent jobs: in this process, on the local cores, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

lazy import distributed
lazy from loky import ProcessPoolExecutor, cpu_count  # type: ignore[import-untyped, unused-ignore]

from aixi.core.errors import InputError, require_extra, validate_integer

MAX_WORKERS = 1024
CONNECTION_TIMEOUT_SECONDS = 10
# Each core has a job of its own, so threads within a job would only compete.
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class _InProcessExecutor(Executor):
    """Runs each job as it is submitted."""

    def submit[Result](
        self, job: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            future.set_result(job(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class _ProcessExecutor(Executor):
    """A pool of processes that is killed, not waited for, when it shuts down."""

    def __init__(self, count: int) -> None:
        self._pool = ProcessPoolExecutor(
            count,
            initializer=_initialize_worker,
            initargs=(os.getpid(),),
            env=_SINGLE_THREAD_ENVIRONMENT,
        )

    def submit[Result](
        self, job: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        future: Future[Result] = self._pool.submit(job, *args, **kwargs)
        # loky fails to kill a pool that holds a cancelled job.
        future.cancel = lambda: False  # type: ignore[method-assign]
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(kill_workers=True)


def resolve_worker_count(workers: int | None = None) -> int:
    """Return ``workers`` validated, or else the number of cores that this process may use."""
    if workers is not None:
        return validate_integer("the number of workers", workers, maximum=MAX_WORKERS)
    return int(cpu_count())


def _initialize_worker(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent process handles, and exit when the parent does."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def open_executor(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """A ``concurrent.futures`` executor. Leaving the block ends the jobs that are unfinished.

    With the address of a Dask ``scheduler`` jobs run there. Otherwise they run in ``workers``
    processes, by default one for each core; ``workers=1`` runs each in this process when it is
    submitted. A calling script needs no ``__main__`` guard.
    """
    if scheduler is not None:
        if workers is not None:
            raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
        with _connect_client(scheduler) as client:
            yield client.get_executor(pure=False)
    elif (count := resolve_worker_count(workers)) == 1:
        yield _InProcessExecutor()
    else:
        with _ProcessExecutor(count) as pool:
            yield pool


def _connect_client(address: str) -> Any:
    with require_extra("cluster"):
        client_class = distributed.Client
    try:
        return client_class(address, timeout=CONNECTION_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address!r}: {error}") from None
