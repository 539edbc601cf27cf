"""The one handler of SIGINT, SIGTERM and SIGHUP: it raises KeyboardInterrupt, or defers it."""

import _thread
import math
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

from aixi.core.errors import InputError

TERMINATION_SIGNALS = tuple(
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
)
DUPLICATE_SECONDS = 1.0
"""``timeout`` and shells signal both a process and its group, which is one request to stop."""


class _SignalHandler:
    def __init__(self) -> None:
        self.guards: list[InterruptGuard] = []
        self.signal_number: int = signal.SIGINT
        self.signal_time = -math.inf

    def __call__(self, signal_number: int, frame: FrameType | None) -> None:
        now = time.monotonic()
        if signal_number != signal.SIGINT and now - self.signal_time < DUPLICATE_SECONDS:
            return
        self.signal_number, self.signal_time = signal_number, now
        if not any(guard.defer_interrupt() for guard in self.guards):
            raise KeyboardInterrupt

    def repeat_signal(self) -> None:
        self.signal_time = -math.inf
        _thread.interrupt_main(signal.Signals(self.signal_number))


_handler = _SignalHandler()


@contextmanager
def handle_signals(signal_numbers: Iterable[int] = TERMINATION_SIGNALS) -> Iterator[None]:
    """Within the block, make each signal act as Ctrl-C does.

    A signal that is ignored, as under ``nohup``, or that has another handler is left alone.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    previous_handlers = {
        number: signal.signal(number, _handler)
        for number in signal_numbers
        if is_main_thread
        and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
    }
    try:
        yield
    finally:
        for number, previous_handler in previous_handlers.items():
            signal.signal(number, previous_handler)
        if previous_handlers:
            _handler.signal_number, _handler.signal_time = signal.SIGINT, -math.inf


def get_interrupt_status() -> int:
    """Return the exit status for the latest signal: 128 plus its number, as in a shell."""
    return 128 + _handler.signal_number


class InterruptGuard:
    """Inside ``with guard:`` the first signal is deferred to the end of the block; a second is not.

    It acts only within ``install_handler()``, so that a cycle costs no system call.
    """

    def __init__(self) -> None:
        self._is_active = self._is_pending = False
        self.was_aborted = False
        """Whether a block exited with an exception that may have left its work half done."""
        self.timeout_seconds: float | None = None
        """The maximum deferral, for a caller that will not use the agent again."""
        self._timer: threading.Timer | None = None

    @property
    def is_pending(self) -> bool:
        """Whether a signal is deferred."""
        return self._is_pending

    @contextmanager
    def install_handler(self) -> Iterator[None]:
        """Guard against SIGINT, and against the other signals of an outer ``handle_signals``."""
        guards = _handler.guards if threading.current_thread() is threading.main_thread() else []
        guards.append(self)
        try:
            with handle_signals([signal.SIGINT]):
                yield
        finally:
            guards.remove(self)

    def __enter__(self) -> None:
        self._is_active = True

    def __exit__(self, exception_type: type[BaseException] | None, *details: object) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._is_active = False
        is_pending, self._is_pending = self._is_pending, False
        # An InputError, as from a failing environment, is raised before anything changes.
        self.was_aborted |= not (exception_type is None or issubclass(exception_type, InputError))
        if is_pending and exception_type is None:
            raise KeyboardInterrupt

    def defer_interrupt(self) -> bool:
        """Defer a signal to the end of the active block, if possible. Return whether it was."""
        if self._is_pending or not self._is_active:
            return False
        self._is_pending = True
        if self.timeout_seconds is not None:
            self._timer = threading.Timer(self.timeout_seconds, _handler.repeat_signal)
            self._timer.start()
        return True


@contextmanager
def defer_interrupts() -> Iterator[InterruptGuard]:
    """Let the block, such as the writing of results, finish before the first signal acts."""
    guard = InterruptGuard()
    with guard.install_handler(), guard:
        yield guard
