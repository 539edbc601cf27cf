"""A queue that holds ``@inline`` functions until Numba is imported."""

import threading
from collections.abc import Callable
from typing import Any

type _Function = Callable[..., Any]


class InlineRegistry:
    """Passes each (function, implementation) pair to a callback, once that is connected."""

    def __init__(self) -> None:
        self._pending: list[tuple[_Function, _Function]] = []
        self._callback: Callable[[_Function, _Function], None] | None = None
        self._lock = threading.RLock()

    def add_function(self, function: _Function, implementation: _Function) -> None:
        with self._lock:
            self._pending.append((function, implementation))
            self._flush_pending()

    def set_callback(self, callback: Callable[[_Function, _Function], None]) -> None:
        with self._lock:
            self._callback = callback
            self._flush_pending()

    def _flush_pending(self) -> None:
        while self._callback and self._pending:
            self._callback(*self._pending.pop())


inline_registry = InlineRegistry()
