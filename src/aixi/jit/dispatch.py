"""Method calls on named tuples inside kernels, so that one source serves many models.

A compiled model is a ``NamedTuple`` of arrays and numbers with ordinary methods. A kernel that
calls those methods is compiled once for each such class, with their bodies inlined. Run as plain
Python, the same kernel takes any object that has the methods.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numba import types
from numba.extending import overload_method

from aixi.jit.compiler import INLINE_OPTIONS


def compiled_protocol[Class: type](protocol: Class) -> Class:
    """Let kernels call each public method of ``protocol`` on any NamedTuple that defines it.

    Such a method takes positional arguments, allocates nothing, and calls only ``@inline``
    helpers and the methods of compiled protocols.
    """
    for name, member in vars(protocol).items():
        if callable(member) and not name.startswith("_"):
            _register_method(member)
    return protocol


def _register_method(method: Callable[..., Any]) -> None:
    @wraps(method)  # Numba binds a call's arguments by this signature.
    def select_implementation(instance: Any, *arguments: Any) -> Any:
        return getattr(instance.instance_class, method.__name__, None)

    overload_method(
        types.BaseNamedTuple, method.__name__, jit_options=dict(INLINE_OPTIONS), strict=False
    )(select_implementation)
