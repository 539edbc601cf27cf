"""The one module that configures Numba. Importing it registers every ``@inline`` function."""

import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import Any

import numba
from numba.core import event

from aixi.jit.code_library import use_kernel_libraries
from aixi.jit.compile_cache import KernelCache
from aixi.jit.progress import COMPILER_THREAD, compile_notice
from aixi.jit.registry import inline_registry

_KERNEL_OPTIONS = frozendict(error_model="numpy", nogil=True, no_cfunc_wrapper=True)
# Without reference counting a call has no overhead, but the function cannot allocate.
INLINE_OPTIONS = frozendict(error_model="numpy", forceinline=True, _nrt=False)
_POLL_SECONDS = 0.05
_tracers: list[Callable[..., Any]] = []


def _run_interruptibly(compile_function: Callable[..., Any], *arguments: Any) -> Any:
    """Compile or load a kernel on another thread, so that this one handles SIGINT at once.

    LLVM runs for seconds without checking for signals, and its callbacks swallow exceptions.
    """
    # During an import, the other thread would wait for this one's lock on the module.
    is_importing = any(
        frame.f_globals.get("__name__") == "importlib._bootstrap"
        for frame, _ in traceback.walk_stack(None)
    )
    if is_importing or threading.current_thread() is not threading.main_thread():
        return compile_function(*arguments)
    pool = ThreadPoolExecutor(1, COMPILER_THREAD)
    future = pool.submit(compile_function, *arguments)
    pool.shutdown(wait=False)
    while not future.done():
        wait([future], _POLL_SECONDS)
    pool.shutdown()
    return future.result()


@contextmanager
def trace_kernel_calls() -> Iterator[dict[tuple[Any, tuple[Any, ...]], None]]:
    """Run uncompiled kernels as plain Python, and collect each dispatcher and signature in order.

    Integer overflow and rounding can differ from compiled code, so discard the block's results.
    """
    calls: dict[tuple[Any, tuple[Any, ...]], None] = {}
    call_stack: list[Any] = []

    def interpret_kernel(dispatcher: Any, *arguments: Any) -> Any:
        if not call_stack:
            calls[dispatcher, tuple(map(dispatcher.typeof_pyval, arguments))] = None
        call_stack.append(dispatcher)
        try:
            return dispatcher.py_func(*arguments)
        finally:
            call_stack.pop()

    _tracers.append(interpret_kernel)
    try:
        yield calls
    finally:
        _tracers.pop()


def _resolve_call(dispatcher: Any, *arguments: Any) -> Any:
    """Return the function that runs a kernel on argument types that it has not met."""
    if _tracers:
        return partial(_tracers[-1], dispatcher)
    return _run_interruptibly(type(dispatcher)._compile_for_args, dispatcher, *arguments)


def create_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """Return ``numba.njit(**options)(function)`` with a disk cache and interruptible compiles."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(**(_KERNEL_OPTIONS | options))(function)
    dispatcher._compiler.compile = use_kernel_libraries()(dispatcher._compiler.compile)
    dispatcher._compile_for_args = partial(_resolve_call, dispatcher)
    with suppress(RuntimeError):  # No cache directory is writable, so each process compiles.
        dispatcher._cache = KernelCache(function)
    return dispatcher


def _register_inline(function: Callable[..., Any], implementation: Callable[..., Any]) -> None:
    @wraps(implementation)  # Numba binds a call's arguments by this signature.
    def select_implementation(*arguments: Any, **keywords: Any) -> Any:
        return implementation

    overload = numba.extending.overload(function, jit_options=dict(INLINE_OPTIONS), strict=False)
    overload(select_implementation)


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, start_event: Any) -> None:
        dispatcher = start_event.data["dispatcher"]
        if getattr(dispatcher._compile_for_args, "func", None) is _resolve_call:
            compile_notice.report_compile(is_cached=isinstance(dispatcher._cache, KernelCache))

    def on_end(self, end_event: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
inline_registry.set_callback(_register_inline)
