"""Plain data as a flat list of JSON nodes and a list of arrays, with shared references kept.

A value is a JSON scalar, or ``[n]`` for node n. A node is ``[kind, value, value, …]``. The last
node is a list that holds the root. Nothing recurses, so depth has no limit.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from aixi.core.errors import InputTypeError
from aixi.serialization.codecs import CODECS, Codec, Serializer, get_builtin_kind
from aixi.serialization.instances import EXTRA_PREFIX, InstanceReader, make_instance_serializer
from aixi.serialization.schemas import find_lineage, load_schemas

SMALL_ARRAY_BYTES = 1 << 16
"""Smaller arrays of one type are stored end to end, as an archive's entries are slow."""
_MAX_EXACT_INTEGER = 2**53
_UNBUILT = sentinel("_UNBUILT")


class Graph(NamedTuple):
    nodes: list[list[Any]]
    arrays: list[Any]
    versions: dict[str, int] | None
    """The schema version of each tag in the nodes. None means that they have format 1."""


class _ArrayStore:
    """Assigns each array to a range of a stored one-dimensional array, and rebuilds it."""

    def __init__(self, stored: list[Any]) -> None:
        self.stored = stored
        self._pools: dict[Any, tuple[int, int]] = {}

    def serialize_array(self, array: Any) -> tuple[str, list[Any]]:
        if array.dtype.hasobject:
            return "objects", [array.shape, *array.flat]
        owner = array.base
        layout = [array.flags.writeable, *array.shape]
        if type(owner) is np.ndarray and owner.flags.forc and array.size:
            offset = array.ctypes.data - owner.ctypes.data
            prototype = None if array.dtype == owner.dtype else np.empty(0, array.dtype)
            return "view", [owner, prototype, offset, array.strides, *layout]
        order = "F" if array.flags.fnc else "C"
        pool = (array.dtype, array.nbytes > SMALL_ARRAY_BYTES and len(self.stored) + 1)
        index, start = self._pools.get(pool, (len(self.stored), 0))
        if index == len(self.stored):
            self.stored.append([])
        self.stored[index].append(array.ravel(order))
        self._pools[pool] = index, start + array.size
        return "ndarray", [index, start, order, *layout]

    def concatenate_pools(self) -> list[Any]:
        return [p[0] if len(p) == 1 else np.concatenate(p, dtype=p[0].dtype) for p in self.stored]

    def build_array(self, index: int, start: int, order: Any, writeable: bool, *shape: int) -> Any:
        items = self.stored[index][start : start + math.prod(shape)]
        array = items.reshape(shape, order=order).copy(order)
        if items.nbytes > SMALL_ARRAY_BYTES:
            self.stored[index] = None  # It had an entry to itself, whose memory can go.
        array.flags.writeable = _validate_flag(writeable)
        return array


def _validate_flag(flag: object) -> bool:
    if not isinstance(flag, bool):
        raise ValueError(f"an array's writeable flag is {flag!r}")
    return flag


def _build_view(
    owner: Any, prototype: Any, offset: int, strides: Any, writeable: bool, *shape: int
) -> Any:
    dtype = (owner if prototype is None else prototype).dtype
    if dtype.hasobject or owner.dtype.hasobject:
        raise ValueError("a view may hold only numbers")
    view = np.ndarray(shape, dtype, owner, offset, strides)
    view.flags.writeable &= _validate_flag(writeable)
    return view


def _build_object_array(shape: tuple[int, ...], *items: Any) -> Any:
    return np.fromiter(items, object, len(items)).reshape(shape)


class _Encoder:
    def __init__(self) -> None:
        self.arrays = _ArrayStore([])
        self.versions: dict[str, int] = {}
        self._serializers: dict[type, tuple[str, Serializer]] = {}

    def serialize_value(self, value: Any) -> tuple[str, Iterable[Any]]:
        """Return the kind and the parts of ``value``. Raises KeyError if it cannot be saved."""
        cls: type = type(value)
        if cls is np.ndarray:
            return self.arrays.serialize_array(value)
        if cls not in self._serializers:
            kind = get_builtin_kind(cls)
            found = (kind, CODECS[kind].serialize) if kind else make_instance_serializer(cls)
            if found is None:
                raise KeyError(cls)
            self._serializers[cls] = found
            self.versions |= {schema.tag: schema.version for schema in find_lineage(cls)}
        kind, serialize = self._serializers[cls]
        return kind, serialize(value)


def encode_graph(root: Any) -> Graph:
    """Return the nodes of ``root``, each after those that it holds unless they form a cycle."""
    encoder = _Encoder()
    nodes: list[list[Any]] = []
    # Holding each value keeps its id from being used again.
    references: dict[int, tuple[list[int], Any]] = {}
    stack: list[tuple[list[Any], Iterator[Any], list[int]]] = [(["list"], iter([root]), [])]
    while stack:
        node, parts, own_reference = stack[-1]
        for part in parts:
            cls = type(part)
            if (
                (cls is int and -_MAX_EXACT_INTEGER < part < _MAX_EXACT_INTEGER)
                or (cls is float and math.isfinite(part))
                or cls in (str, bool)
                or part is None
            ):
                node.append(part)
            elif id(part) in references:
                node.append(references[id(part)][0])
            else:
                try:
                    name, inner = encoder.serialize_value(part)
                except KeyError:
                    raise _make_unsaveable_error(cls, [entry[0] for entry in stack]) from None
                reference: list[int] = []
                references[id(part)] = reference, part
                node.append(reference)
                stack.append(([name], iter(inner), reference))
                break
        else:
            own_reference.append(len(nodes))
            nodes.append(node)
            stack.pop()
    return Graph(nodes, encoder.arrays.concatenate_pools(), encoder.versions)


def _make_unsaveable_error(cls: type, ancestors: list[list[Any]]) -> InputTypeError:
    """Name the innermost instance that holds the value, and its attribute."""
    location = ""
    for kind, *values in ancestors:
        class_path = getattr(load_schemas().get(kind), "class_path", kind)
        if ":" in class_path:
            names = [value.lstrip(EXTRA_PREFIX) for value in values[-2:] if isinstance(value, str)]
            location = f" in {'.'.join([class_path.partition(':')[2], *names[-1:]])}"
    return InputTypeError(f"the {cls.__name__}{location} cannot be saved, as it is not plain data")


def decode_graph(graph: Graph, classes: Iterable[type] = ()) -> Any:
    """Return the validated root. A malformed graph raises one of Python's built-in errors."""
    reader = InstanceReader(graph.versions, classes)
    codecs = CODECS | {
        "ndarray": Codec(iter, _ArrayStore(graph.arrays).build_array),
        "view": Codec(iter, _build_view),
        "objects": Codec(iter, _build_object_array),
    }
    for kind in dict.fromkeys(node[0] for node in graph.nodes):
        if kind not in codecs:
            codecs[kind] = reader.make_codec(kind)
    built: list[Any] = [
        codecs[node[0]].build() if codecs[node[0]].fill else _UNBUILT for node in graph.nodes
    ]
    pending = list(range(len(built)))
    while pending:
        deferred = []
        for index in pending:
            kind, *values = graph.nodes[index]
            parts = [built[value[0]] if type(value) is list else value for value in values]
            codec = codecs[kind]
            if any(part is _UNBUILT for part in parts):
                deferred.append(index)
            elif codec.fill:
                codec.fill(built[index], parts)
            else:
                built[index] = codec.build(*parts)
        if len(deferred) == len(pending):
            raise ValueError("an immutable value contains itself")
        pending = deferred
    reader.validate_instances()
    return built[-1][0]
