"""The saved-agent file, a zip of JSON and NumPy arrays: see docs/reference/formats.md."""

import hashlib
import io
import json
import zlib
from collections.abc import Iterable
from importlib.metadata import version
from os import PathLike
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.formats.atomic import open_atomic
from aixi.serialization.object_graph import Graph, decode_graph, encode_graph

type PathOrFile = str | PathLike[str] | IO[bytes]

FORMAT_NAME, FORMAT_VERSION = "aixi saved agent", 2
MAX_BYTES = 2**35
_HEADER_ENTRY, _NODES_ENTRY = "aixi.json", "nodes.json"
CORRUPTION_ERRORS = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError, OSError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError),
)


def write_archive(target: PathOrFile, content: dict[str, Any]) -> None:
    """Write plain data to a path, atomically, or to a binary file object.

    Raises:
        InputTypeError: ``content`` is not plain data. Nothing has been written.
    """
    write_graph(target, encode_graph(content))


def write_graph(target: PathOrFile, graph: Graph) -> None:
    if isinstance(target, str | PathLike):
        with open_atomic(target) as file:
            _write_zip(file, graph)
    else:
        _require_binary_file(target, "write")
        _write_zip(buffer := io.BytesIO(), graph)  # The target need not be seekable.
        target.write(buffer.getvalue())


def read_archive(source: PathOrFile, classes: Iterable[type] = ()) -> dict[str, Any]:
    """Return the validated content of a path, or of the rest of a binary file object.

    Raises:
        InputError: The file is damaged, edited, foreign or from a newer version, or it holds a
            class that is neither declared in ``schemas.toml`` nor listed in ``classes``.
    """
    name = get_source_name(source)
    with _open_source(source) as file:
        if (signature := file.read(2)) != b"PK":
            raise InputError(f"{name} is {'not a saved agent' if signature else 'empty'}")
        try:
            return dict(decode_graph(read_graph(file), classes))
        except InputTypeError:
            raise
        except InputError as error:
            raise type(error)(f"{name} cannot be loaded: {error}") from None
        except CORRUPTION_ERRORS as error:
            raise InputError(f"{name} is truncated or damaged ({error})") from None
        except MemoryError:
            raise LimitError(f"{name} needs more memory than is available") from None


def get_source_name(source: PathOrFile) -> str:
    """Return how error messages refer to ``source``."""
    is_path = isinstance(source, str | PathLike)
    return str(source if is_path else getattr(source, "name", "the file object"))


def _open_source(source: PathOrFile) -> IO[bytes]:
    if isinstance(source, str | PathLike):
        return open(source, "rb")
    _require_binary_file(source, "read")
    return io.BytesIO(source.read())


def _require_binary_file(file: object, method: str) -> None:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise InputTypeError(
            f"path must be a path or a file object in binary mode, not {type(file).__name__}"
        )


class _DigestingStream:
    """Adds the bytes that are read from or written to ``entry`` to ``digest``."""

    def __init__(self, entry: IO[bytes], digest: Any) -> None:
        self._entry, self._digest = entry, digest

    def read(self, size: int = -1) -> bytes:
        self._digest.update(data := self._entry.read(size))
        return data

    def write(self, data: bytes) -> int:
        self._digest.update(data)
        return self._entry.write(data)


def _start_digest(versions: dict[str, int] | None) -> Any:
    return hashlib.sha256(json.dumps(versions, sort_keys=True).encode())


def _write_zip(file: IO[bytes], graph: Graph) -> None:
    digest = _start_digest(graph.versions)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for index, array in enumerate(graph.arrays):
            with archive.open(f"arrays/{index}.npy", "w", force_zip64=True) as entry:
                np.save(_DigestingStream(entry, digest), array, allow_pickle=False)
        digest.update(nodes_json := json.dumps(graph.nodes, separators=(",", ":")).encode())
        header = {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            "aixi": version("aixi"),
            "arrays": len(graph.arrays),
            "schemas": graph.versions,
            "sha256": digest.hexdigest(),
        }
        for name, data in (_NODES_ENTRY, nodes_json), (_HEADER_ENTRY, json.dumps(header).encode()):
            with archive.open(name, "w", force_zip64=True) as entry:
                entry.write(data)


def read_graph(file: IO[bytes]) -> Graph:
    """Return the nodes and arrays of an archive whose checksums and digest match."""
    with ZipFile(file) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise LimitError(f"it unpacks to more than {MAX_BYTES >> 30} GiB, the limit")
        has_header = _HEADER_ENTRY in archive.namelist()
        header = json.loads(archive.read(_HEADER_ENTRY)) if has_header else {}
        if header.get("format") != FORMAT_NAME:
            raise InputError("it is a zip archive, but not a saved agent")
        if header["version"] > FORMAT_VERSION:
            raise InputError(
                f"it has a newer format, version {header['version']} from aixi {header['aixi']}; "
                f"aixi {version('aixi')} reads up to version {FORMAT_VERSION}"
            )
        versions = None if header["version"] == 1 else dict(header["schemas"])
        arrays, digest = [], _start_digest(versions)
        for index in range(header["arrays"]):
            with archive.open(f"arrays/{index}.npy") as entry:
                stream = _DigestingStream(entry, digest)
                arrays.append(np.lib.format.read_array(stream, allow_pickle=False))
                if entry.read(1):  # Reaching the end of the entry verifies its CRC.
                    raise ValueError(f"array {index} is longer than its header says")
        digest.update(nodes_json := archive.read(_NODES_ENTRY))
    if versions is not None and header["sha256"] != digest.hexdigest():
        raise ValueError("the content does not match its SHA-256 digest")
    return Graph(json.loads(nodes_json), arrays, versions)
