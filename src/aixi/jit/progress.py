"""The notice that compilation has begun. It is separate so that it imports without Numba."""

import sys
import threading
from collections.abc import Callable

COMPILER_THREAD = "aixi-compiler"
_CACHED_MESSAGE = "aixi: compiling for this machine; later runs skip this."
_UNCACHED_MESSAGE = (
    "aixi: compiling; to skip this in later runs, set NUMBA_CACHE_DIR to a writable directory."
)


def is_compiling() -> bool:
    """Return whether a compiler thread is running, as it can be after SIGINT ends the wait."""
    return any(thread.name.startswith(COMPILER_THREAD) for thread in threading.enumerate())


class CompileNotice:
    """Prints one message to standard error, if that is a terminal or ``always`` is set.

    Attributes:
        on_cache_miss: Called before a compile whose result will be cached.
    """

    def __init__(self) -> None:
        self.always = False
        self.has_printed = False
        self.on_cache_miss: Callable[[], None] | None = None

    def report_compile(self, is_cached: bool) -> None:
        if is_cached and self.on_cache_miss:
            self.on_cache_miss()
        if not self.has_printed and sys.stderr is not None and (self.always or sys.stderr.isatty()):
            print(_CACHED_MESSAGE if is_cached else _UNCACHED_MESSAGE, file=sys.stderr)
        self.has_printed = True


compile_notice = CompileNotice()
