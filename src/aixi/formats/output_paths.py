"""The one check of output paths, made before anything is computed or written."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from aixi.core.errors import InputError, InputTypeError

type PathLike = str | os.PathLike[str]
type FilePredicate = Callable[[Path], bool]

_PREFIX_BYTES = 2**20


def make_prefix_matcher(pattern: bytes) -> FilePredicate:
    """Return a test of whether a file starts with ``pattern``, after any byte order mark."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(_PREFIX_BYTES).removeprefix(b"\xef\xbb\xbf")))

    return matches


is_saved_agent = make_prefix_matcher(rb"(?s)PK\x03\x04.{26}(aixi\.json|nodes\.json|arrays/0\.npy)")
is_history_file = make_prefix_matcher(
    rb'cycle,episode,.*,reward,"?next_.*,terminated,truncated(,allowed)?\r?\n'
)
is_alpha_file = make_prefix_matcher(rb"(# \d+ steps to go\n)?\d+\n-?\d+(\.\d|e[-+])[-+.e\d ]*\n\n")
is_exported_pomdp = make_prefix_matcher(
    rb"discount: \S+\nvalues: \w+\nstates: .*\nactions: .*\nobservations: .*\n"
    rb"start: .*\nT: \S+ : \S+ "
)


class Output(NamedTuple):
    """A file that is about to be written. A ``path`` of None is skipped."""

    path: PathLike | None
    is_replaceable: FilePredicate | None = None
    """Recognises the writer's own earlier output, which is replaced without ``force``."""
    creates_directory: bool = False
    """Whether the writer creates missing parent directories."""


def validate_output_paths(
    outputs: Iterable[Output],
    inputs: Iterable[PathLike | None] = (),
    *,
    force: bool = False,
    new_directory: Path | None = None,
) -> None:
    """Raise InputError unless every output can be written without a loss of data.

    Args:
        outputs: The files to be written. An empty file, a pipe or a device is always accepted.
        inputs: The files that are read. They are never replaced, even with ``force``.
        force: Replace files that are not the writer's own earlier output.
        new_directory: A directory that the caller creates before it writes.
    """
    used_paths = [Path(path) for path in inputs if path]
    for output in outputs:
        if output.path is None:
            continue
        if not isinstance(output.path, str | os.PathLike):
            raise InputTypeError(f"an output path must be a str or a Path, not {output.path!r}")
        path = Path(output.path)
        if path.exists() and not (path.is_file() or path.is_dir()):
            continue
        if any(is_same_file(path, used_path) for used_path in used_paths):
            raise InputError(f"{path} is named twice, so one use would overwrite the other")
        used_paths.append(path)
        is_inside = new_directory is not None and is_same_file(path.parent, new_directory)
        _validate_writable(path, output.creates_directory or is_inside)
        if force or not path.exists() or not path.stat().st_size:
            continue
        if not (output.is_replaceable and output.is_replaceable(path)):
            content = "a saved agent" if is_saved_agent(path) else "other data"
            raise InputError(
                f"{path} already exists and holds {content}, which would be lost: choose another "
                "path, or overwrite it with --force (in Python, force=True)"
            )


def is_same_file(first: Path, second: Path) -> bool:
    """Return whether two paths name one file, through any links. It need not exist."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def _validate_writable(path: Path, creates_directory: bool) -> None:
    directory = path.resolve().parent
    while creates_directory and not directory.exists():
        directory = directory.parent
    if creates_directory and not directory.is_dir():
        raise InputError(f"{directory} must be a directory, but it is a file")
    if path.is_dir() or not directory.is_dir():
        raise InputError(f"{path} must name a file in a directory that exists")
    # An atomic write creates a temporary file in the directory.
    if not all(os.access(item, os.W_OK) for item in (path, directory) if item.exists()):
        raise InputError(f"{path} cannot be written: permission denied")
