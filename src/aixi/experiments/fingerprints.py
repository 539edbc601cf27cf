"""Digests of what a run of users' code depends on, which decide whether its result is reused.

``fingerprint_object`` covers the live objects that a factory reaches, before a run.
``track_dependencies`` covers the modules, files and libraries that the run then loads.
"""

import hashlib
import os
import pickle
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, override

import gymnasium

type Dependencies = dict[str, dict[str, str | None]]
"""``files`` maps a path to its digest, and ``libraries`` a distribution to its version."""

_SYSTEM_DIRECTORIES = tuple(
    os.path.join(directory, "")
    for directory in (
        *(sysconfig.get_path("stdlib"), Path(__file__).parents[1]),
        *("/dev", "/proc", "/sys"),
    )
)
_LIBRARY_OR_CACHE = re.compile(
    r"(?i)[\\/]((site|dist)-packages|__pycache__|\.?caches?[\\/]numba)[\\/]"
)
_MIN_CACHED_BYTES = 2**20


class Fingerprint(NamedTuple):
    digest: str
    named_files: frozenset[str]
    """The files that some text in the code names. Compiled code can read them unobserved."""


def _is_user_path(path: str) -> bool:
    cache_directory = os.environ.get("NUMBA_CACHE_DIR")
    excluded = (*_SYSTEM_DIRECTORIES, *filter(None, [cache_directory]))
    return not path.startswith(excluded) and not _LIBRARY_OR_CACHE.search(path)


def _is_user_module(name: str | None) -> bool:
    """A module that is not in ``sys.modules`` is a file that was run, as for ``file.py:name``."""
    if name == "__main__" or name not in sys.modules:
        return True
    path = getattr(sys.modules[name], "__dict__", {}).get("__file__")
    return isinstance(path, str) and _is_user_path(path)


def compute_file_digest(path: str | Path) -> str | None:
    """Return the SHA-256 digest of a regular file, or None if there is none to read."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            status = os.stat(path)
            # Two writes of a small file can have one timestamp, so only large files are cached.
            hash_file = (
                _hash_file if status.st_size >= _MIN_CACHED_BYTES else _hash_file.__wrapped__
            )
            return hash_file(os.path.abspath(path), status.st_size, status.st_ctime_ns)
    return None


@cache
def _hash_file(path: str, size: int, change_time: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _DefinitionPickler(pickle.Pickler):
    """Pickles users' functions, classes and modules by value, and those of libraries by name."""

    def __init__(self, digest: Any) -> None:
        super().__init__(SimpleNamespace(write=digest.update))
        self.pending: list[Any] = []
        self.named_files: set[str] = set()
        self._indices: dict[int, tuple[int, Any]] = {}

    @override
    def persistent_id(self, item: Any) -> Any:
        if isinstance(item, str):  # It may name a file, a registration or an environment variable.
            if "." in item and os.path.isfile(item):
                self.named_files.add(os.path.abspath(item))
            if registration := gymnasium.registry.get(item):
                self._add_definition(registration, lambda spec: [vars(spec)])
            is_name = item.isidentifier() and item.isascii() and item != "_"
            return ascii((item, os.environ.get(item) if is_name else None)).encode()
        if isinstance(item, set | frozenset):
            return sorted(item, key=repr)
        if isinstance(item, CodeType):
            return [item.co_code, item.co_consts, item.co_names]
        if isinstance(item, MappingProxyType):
            return dict(item)
        if isinstance(item, property):
            return [item.fget, item.fset]
        if isinstance(item, staticmethod | classmethod):
            return [item.__func__]
        if isinstance(item, FunctionType | type | ModuleType):
            module = item.__name__ if isinstance(item, ModuleType) else item.__module__
            if not _is_user_module(module):
                return [module, getattr(item, "__qualname__", None)]
            return self._add_definition(item, _list_members)
        return None

    def _add_definition(self, item: Any, list_members: Callable[[Any], list[Any]]) -> int:
        """Queue the members of ``item`` the first time that it is met, and return its number."""
        if id(item) not in self._indices:
            self._indices[id(item)] = len(self._indices), item
            self.pending += list_members(item)
        return self._indices[id(item)][0]


def _list_members(definition: Any) -> list[Any]:
    """Return the values that determine the behaviour of a function, class or module."""
    if isinstance(definition, FunctionType):
        names = _list_names(definition.__code__)
        members = [definition.__code__, definition.__defaults__, definition.__kwdefaults__]
        for cell in definition.__closure__ or ():
            with suppress(ValueError):  # The cell is empty.
                members.append(cell.cell_contents)
        namespace = definition.__globals__
        return members + [(name, namespace[name]) for name in names if name in namespace]
    attributes = [
        (name, value)
        for name, value in vars(definition).items()
        if not name.startswith("__") or isinstance(value, FunctionType)
    ]
    return [getattr(definition, "__bases__", ()), *attributes]


def _list_names(code: CodeType) -> list[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for inner in nested for name in _list_names(inner))]


def fingerprint_object(value: object) -> Fingerprint:
    """Return a digest of ``value`` and of the users' code, globals and closures that it reaches.

    An object that cannot be pickled, such as a lock, counts by its class and attributes.
    """
    digest = hashlib.sha256()
    pickler = _DefinitionPickler(digest)
    pickler.pending.append(value)
    expanded: dict[int, Any] = {}
    while pickler.pending:
        item = pickler.pending.pop()
        try:
            pickler.dump(item)
        except Exception:
            if id(item) not in expanded:
                expanded[id(item)] = item
                pickler.pending += [type(item), *_list_parts(item)]
    return Fingerprint(digest.hexdigest(), frozenset(pickler.named_files))


def _list_parts(item: Any) -> list[Any]:
    if isinstance(item, dict):
        return list(item.items())
    if isinstance(item, list | tuple):
        return list(item)
    if isinstance(item, partial):
        return [item.func, item.args, item.keywords]
    return list(getattr(item, "__dict__", {}).items())


class _FileAccessLog:
    """An audit hook. It keeps earlier runs' paths, because a module may cache what it read."""

    def __init__(self) -> None:
        self.read_paths: set[str] = set()
        self.written_paths: set[str] = set()
        self.active_count = 0

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.active_count or event not in ("open", "sqlite3.connect", "subprocess.Popen"):
            return
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        paths = arguments[1] if event == "subprocess.Popen" else arguments[:1]
        for path in paths:
            if isinstance(path, str | bytes | os.PathLike):
                with suppress(OSError, ValueError):
                    absolute_path = os.path.abspath(os.fsdecode(path))
                    (self.written_paths if is_write else self.read_paths).add(absolute_path)


@cache
def _install_access_log() -> _FileAccessLog:
    sys.addaudithook(log := _FileAccessLog())
    return log


@cache
def _get_module_digest(path: str, spec_id: int) -> str | None:
    """The digest when the module was first seen: a later edit does not change a loaded module."""
    return compute_file_digest(path)


_get_distributions = cache(metadata.packages_distributions)


@cache
def _get_version(distribution: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return None


@contextmanager
def track_dependencies(named_files: Iterable[str]) -> Iterator[Dependencies]:
    """Yield a dictionary that is filled, when the block ends, with what this process has loaded."""
    log, dependencies = _install_access_log(), dict[str, dict[str, str | None]]()
    log.active_count += 1
    try:
        yield dependencies
    finally:
        log.active_count -= 1
    paths = filter(_is_user_path, {*log.read_paths, *named_files} - log.written_paths)
    files = {path: compute_file_digest(path) for path in paths}
    libraries: dict[str, Any] = {}
    for name, module in sys.modules.copy().items():
        if name in ("__main__", "__mp_main__"):  # Its definitions are in the object digest.
            continue
        if _is_user_module(name):
            path = os.path.abspath(str(module.__file__))
            files[path] = _get_module_digest(path, id(module.__spec__))
        else:
            libraries |= {key: _get_version(key) for key in _get_distributions().get(name, ())}
    dependencies |= {"files": files, "libraries": libraries}


def are_dependencies_unchanged(dependencies: Mapping[str, Mapping[str, str | None]]) -> bool:
    files, libraries = dependencies["files"].items(), dependencies["libraries"].items()
    return all(compute_file_digest(path) == digest for path, digest in files) and all(
        _get_version(name) == version for name, version in libraries
    )
