"""Decorators for compiled code. Only ``kernel`` and ``kernel_with`` import Numba, when applied."""

from collections.abc import Callable
from typing import Any, cast

from aixi.jit.registry import inline_registry
lazy from aixi.jit.compiler import create_dispatcher

REORDERED_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}
"""``fastmath`` flags that let sums vectorise, while infinities and NaN keep their meaning."""


def kernel_with[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return a ``kernel`` decorator that passes ``options`` to ``numba.njit``."""
    return lambda function: create_dispatcher(function, **options)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile ``function`` at its first call, and cache the machine code on disk."""
    return cast(Function, create_dispatcher(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline ``function``, which must not allocate, into kernels. Python calls it unchanged."""
    inline_registry.add_function(function, function)
    return function


def inline_as[Function: Callable[..., Any]](
    implementation: Callable[..., Any],
) -> Callable[[Function], Function]:
    """Return an ``inline`` decorator under which kernels call ``implementation`` instead.

    Use it where Python needs a NumPy expression and a kernel needs a loop that does not allocate.
    """

    def register_function(function: Function) -> Function:
        inline_registry.add_function(function, implementation)
        return function

    return register_function
