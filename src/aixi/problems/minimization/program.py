"""A user's program as a function of its settings."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from aixi.core.errors import AixiError, InputError, validate_finite_float
from aixi.problems.minimization.output_parser import parse_quantity
from aixi.problems.minimization.units import Quantity

TAIL_BYTES = 4096
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class CallError(AixiError):
    """A run of the program that gave no value."""


class Program:
    """Runs ``command`` without a shell. Its value is the number on the last line that it prints.

    ``{name}`` in an argument stands for that setting. Any other is added as ``--name=value``.
    """

    def __init__(self, command: Sequence[str], timeout: float | None = None) -> None:
        if shutil.which(command[0]) is None:
            hint = (
                "; write ./ before a file in this directory" if os.path.isfile(command[0]) else ""
            )
            hint = hint or "; give each argument separately, without quotes" * (" " in command[0])
            raise InputError(f"{command[0]!r} is not a program that can be run{hint}")
        if timeout is not None and validate_finite_float("the timeout", timeout) <= 0:
            raise InputError(f"the timeout must be positive, not {timeout}")
        self.command, self.timeout = list(command), timeout

    def build_arguments(self, point: dict[str, Any]) -> list[str]:
        program, *templates = self.command
        substituted = {name for argument in templates for name in _PLACEHOLDER.findall(argument)}
        return [
            program,
            *(
                _PLACEHOLDER.sub(lambda m: str(point.get(m[1], m[0])), argument)
                for argument in templates
            ),
            *(f"--{name}={value}" for name, value in point.items() if name not in substituted),
        ]

    def run_trial(self, point: dict[str, Any]) -> Quantity:
        """Run the program at ``point`` and return what it printed.

        Raises:
            CallError: It failed, timed out, or did not end its output with one number.
            InputError: That number is ambiguous.
        """
        # Unlike pipes, files never fill up or stay open while a grandchild process runs.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = None
            try:
                with _defer_signals():
                    process = _start_process(self.build_arguments(point), output, errors)
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                raise CallError(f"no result within {self.timeout:g} s") from None
            finally:
                if process is not None:
                    _kill_process_group(process)
            if status:
                raise CallError(f"exit status {status}: {_read_last_line(errors)}".rstrip(": "))
            line = _read_last_line(output)
        if (quantity := parse_quantity(line)) is None:
            raise CallError(f"the last line printed must hold exactly one number: {line[-80:]!r}")
        return quantity


def _start_process(
    arguments: list[str], output: IO[bytes], errors: IO[bytes]
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            process_group=0 if os.name == "posix" else None,
        )
    except OSError as error:
        raise CallError(f"the program did not start: {error}") from None


@contextmanager
def _defer_signals() -> Iterator[None]:
    """Run Python's signal handlers after the block. An exception in ``Popen`` orphans the child."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                handlers[number] = signal.signal(number, lambda n, _: received.append(n))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received_number in received:
            signal.raise_signal(received_number)


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """Kill ``process`` and its process group if it is still running."""
    if process.poll() is None:
        if os.name == "posix":
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _read_last_line(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
    text = _ANSI_ESCAPE.sub("", file.read().decode(errors="replace"))
    return (text.strip().splitlines() or [""])[-1]
