"""The ``aixi`` program: finds the command, and turns each failure into one line."""

import atexit
import gc
import io
import os
import pkgutil
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import aixi
from aixi.cli import commands
from aixi.core.errors import AixiError
from aixi.core.text import escape_unprintable
from aixi.experiments.interrupts import get_interrupt_status, handle_signals
from aixi.jit.errors import JitDisabledError
from aixi.jit.progress import compile_notice, is_compiling

_UNEXPECTED_STATUS = 70
_SIGINT_STATUS = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"aixi {aixi.__version__}")
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Universal artificial intelligence that runs. Begin with: aixi run tiger"""


def _build_application(arguments: list[str]) -> typer.Typer:
    application = typer.Typer(add_completion=False, rich_markup_mode=None)
    application.callback()(_handle_global_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in names if name == arguments[0]] or names:
        module = import_module(f"{commands.__name__}.{name}")
        settings = getattr(module, "CONTEXT_SETTINGS", None)
        command_class = getattr(module, "COMMAND_CLASS", None)
        application.command(name, cls=command_class, context_settings=settings)(module.command)
    return application


def _prepare_process() -> None:
    compile_notice.always = True
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Imports make many objects and little garbage, and none needs collecting at the exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _flush_output() -> None:
    if sys.stdout is None:
        return
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again at the exit, and print an error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _report_error(message: str, status: int) -> int:
    print(f"aixi: {escape_unprintable(' '.join(message.split()))}", file=sys.stderr)
    return status


def _describe_unexpected_error(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"unexpected {type(error).__name__}: {error} ({Path(frame.filename).name}, "
        f"line {frame.lineno}); set AIXI_TRACEBACK=1 to see the calls"
    )


def _run_command(arguments: list[str]) -> int:
    try:
        try:
            program = typer.main.get_command(_build_application(arguments))
            return program.main(arguments, prog_name="aixi", standalone_mode=False) or 0
        except Exception:
            if os.environ.get("AIXI_TRACEBACK"):
                traceback.print_exc()
            raise
        finally:
            _flush_output()
    except KeyboardInterrupt, typer.Abort:
        return _report_error("interrupted", _SIGINT_STATUS)
    except typer.TyperException as error:
        return _report_error(error.format_message(), 2)
    except (AixiError, JitDisabledError, UnicodeError) as error:
        return _report_error(str(error), 1)
    except BrokenPipeError:  # The reader closed the pipe, as with `| head`.
        return 1
    except OSError as error:
        return _report_error(
            f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
        )
    except MemoryError as error:
        return _report_error(f"out of memory. {error}", 1)
    except Exception as error:
        return _report_error(_describe_unexpected_error(error), _UNEXPECTED_STATUS)


def main(arguments: list[str] | None = None) -> None:
    _prepare_process()
    with handle_signals():
        status = _run_command((sys.argv[1:] if arguments is None else arguments) or ["--help"])
        status = get_interrupt_status() if status == _SIGINT_STATUS else status
    if is_compiling():  # An ordinary exit would wait for the compile that Ctrl-C left running.
        os._exit(status)
    sys.exit(status)
