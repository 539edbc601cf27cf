"""Compiles kernels on a second core. LLVM holds a global lock, so that takes a second process."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from aixi.jit.progress import compile_notice
lazy from aixi.jit.compiler import trace_kernel_calls


@contextmanager
def compile_in_background(function: Callable[..., object], *arguments: Any) -> Iterator[None]:
    """If the block compiles a kernel, let a worker process compile the ones that it needs later.

    ``function(*arguments)`` must be a tiny job that calls the same kernels as the block. The worker
    runs it as plain Python, and then compiles its kernels into the cache from last to first, while
    the block proceeds from first to last. If the worker fails, the block compiles them all.
    """

    def start_worker() -> None:
        compile_notice.on_cache_miss = None
        with suppress(OSError):
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            cleanup.callback(worker.wait)
            cleanup.callback(worker.kill)
            assert worker.stdin
            with worker.stdin:
                pickle.dump((function, arguments), worker.stdin)

    with ExitStack() as cleanup:
        compile_notice.on_cache_miss = start_worker if (os.process_cpu_count() or 1) > 1 else None
        cleanup.callback(setattr, compile_notice, "on_cache_miss", None)
        yield


def compile_in_reverse(function: Callable[..., object], arguments: tuple[Any, ...]) -> None:
    with trace_kernel_calls() as calls:
        function(*arguments)
    for dispatcher, signature in reversed(calls):
        dispatcher.compile(signature)


if __name__ == "__main__":
    gc.disable()
    compile_in_reverse(*pickle.load(sys.stdin.buffer))
