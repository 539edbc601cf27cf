"""A cache of compiled kernels that is never stale, survives I/O errors and is process-safe.

Numba's own index ignores callees in other files, and two processes can race to number its
entries. Here an entry is one checksummed file, named by a digest of all its inputs.
"""

import ast
import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from aixi.jit.code_library import use_kernel_libraries

_SOURCE_ROOT = Path(__file__).parents[2]
_CHECKSUM_BYTES = 32
_scans: dict[Path, tuple[str, set[Path]]] = {}


def _compute_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _read_entry(path: Path) -> bytes | None:
    """Return the payload of a cache file, or None if it is missing or corrupt."""
    with suppress(OSError):
        content = path.read_bytes()
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() == checksum:
            return payload
    return None


def _write_entry(path: Path, payload: bytes) -> None:
    temporary_path = path.with_suffix(f".{os.getpid()}")
    temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
    temporary_path.replace(path)


@cache
def _resolve_import(name: str) -> tuple[Path, ...]:
    """Return the source files that ``module`` or ``module:member`` refers to."""
    module, _, member = name.partition(":")
    if member:
        paths = _resolve_import(module)
        if paths and paths[-1].name != "__init__.py":  # Only a package has submodules.
            return paths
        return paths + _resolve_import(f"{module}.{member}")
    stem = _SOURCE_ROOT.joinpath(*module.split("."))
    return tuple(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")))


def _parse_imports(path: Path, text: bytes) -> list[str]:
    """Return each import from this package, as ``module`` or ``module:member``."""
    names: list[str] = []
    for node in _walk_statements(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            if node.level and path.is_relative_to(_SOURCE_ROOT):
                package = path.relative_to(_SOURCE_ROOT).parts[: -node.level]
                module = ".".join([*package, module]).rstrip(".")
            names += [f"{module}:{alias.name}" for alias in node.names]
    return [name for name in names if name.startswith("aixi")]


def _scan_source(path: Path, cache_directory: Path) -> tuple[str, set[Path]]:
    """Return the digest of a file's text, and the files of this package that it imports.

    Parsing would dominate a warm start, so the import list is stored with the digest.
    """
    if path not in _scans:
        text = path.read_bytes()
        digest = hashlib.sha256(text).hexdigest()
        entry = cache_directory / f"{path.stem}.{_compute_digest(str(path))}.imports"
        stored_digest, *names = (_read_entry(entry) or b"").decode().split(" ")
        if stored_digest != digest:
            names = _parse_imports(path, text)
            with suppress(OSError):
                _write_entry(entry, " ".join([digest, *names]).encode())
        _scans[path] = digest, {*_resolve_import(name) for name in names}
    return _scans[path]


def _walk_statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield every nested statement. Skipping expressions makes this faster than ``ast.walk``."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, field, ()):
            yield statement
            yield from _walk_statements(statement)


@cache
def _compute_source_digest(path: Path, cache_directory: Path) -> str:
    """Return a digest of a file and of its transitive imports from this package."""
    visited, pending = {path}, [path] if path.is_file() else []
    digests = []
    while pending:
        digest, imports = _scan_source(pending.pop(), cache_directory)
        digests.append(digest)
        pending += imports - visited
        visited |= imports
    return _compute_digest(sorted(digests))


def _iterate_class_digests(numba_type: Any, cache_directory: Path) -> Iterator[str]:
    """Yield digests of the files whose methods are compiled in through an argument's type."""
    if isinstance(numba_type, numba.types.BaseNamedTuple):
        module = sys.modules[numba_type.instance_class.__module__]
        yield _compute_source_digest(Path(getattr(module, "__file__", None) or ""), cache_directory)
    if isinstance(numba_type, tuple | numba.types.BaseTuple):
        for member in numba_type:
            yield from _iterate_class_digests(member, cache_directory)


class _CacheEntries:
    """The cache files of one function. Numba calls ``load``, ``save`` and ``flush``."""

    def __init__(self, directory: Path, function: Any) -> None:
        self.directory = directory
        self.stem = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"
        # An entry names its module, and one file can be imported under two names.
        self.module = _compute_digest(function.__module__)[:6]
        self.version = _compute_source_digest(Path(function.__code__.co_filename), directory)

    def _get_path(self, key: str) -> Path:
        return self.directory / f"{self.stem}.{self.version}.{self.module}{key}.kernel"

    def load(self, key: str) -> Any:
        payload = _read_entry(self._get_path(key))
        return None if payload is None else pickle.loads(payload)

    def save(self, key: str, compiled: Any) -> None:
        _write_entry(self._get_path(key), dumps(compiled))
        for entry in self.directory.glob(f"{self.stem}.*.kernel"):
            if self.version not in entry.name:
                entry.unlink(missing_ok=True)

    def flush(self) -> None:
        """Do nothing: an entry's name already says whether it is current."""


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache directory and its serialiser, over checksummed entries."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _CacheEntries(Path(self._cache_path), function)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        versions = (numba.__version__, sys.version, codegen.magic_tuple(), numba.config.BOUNDSCHECK)
        arguments = getattr(signature, "args", signature)
        class_digests = list(_iterate_class_digests(arguments, Path(self._cache_path)))
        return _compute_digest(str(arguments), class_digests, versions)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load all that a compile needs, which takes a third of a second.
        rtsys.initialize(context)
        with suppress(ImportError, AttributeError), use_kernel_libraries():  # A class has moved.
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full or read-only disk only costs a compile next time.
            super().save_overload(signature, compiled)
