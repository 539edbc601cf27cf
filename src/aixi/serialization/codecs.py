"""The types from Python and from libraries that a saved file can hold, and how each is rebuilt."""

from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta, timezone
from fractions import Fraction
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from gymnasium import spaces
lazy from scipy import sparse

type Serializer = Callable[[Any], Iterable[Any]]


class Codec(NamedTuple):
    serialize: Serializer
    """Returns the simpler values, its parts, from which a value can be rebuilt."""
    build: Callable[..., Any]
    """Takes the parts, or nothing if there is a ``fill``."""
    fill: Callable[[Any, list[Any]], object] | None = None
    """Puts the parts into a container that already exists, so that it can hold itself."""


def flatten_items(mapping: Mapping[Any, Any]) -> Iterable[Any]:
    return chain.from_iterable(mapping.items())


def pair_items(parts: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
    return zip(parts[::2], parts[1::2], strict=True)


def _fill_mapping(mapping: dict[Any, Any], parts: list[Any]) -> None:
    for key, value in pair_items(parts):
        mapping[key] = value


_DEFAULT_FACTORIES = {"int": int, "float": float, "list": list, "dict": dict, "set": set}
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
_MAX_GENERATOR_WORDS = 624


def _get_factory_name(mapping: defaultdict[Any, Any]) -> str:
    return {factory: name for name, factory in _DEFAULT_FACTORIES.items()}[mapping.default_factory]  # type: ignore[index]


def _fill_defaultdict(mapping: defaultdict[Any, Any], parts: list[Any]) -> None:
    mapping.default_factory = _DEFAULT_FACTORIES[parts[0]]
    _fill_mapping(mapping, parts[1:])


def _serialize_generator(rng: np.random.Generator) -> list[Any]:
    return [rng.bit_generator.state, getattr(rng.bit_generator.seed_seq, "state", {"entropy": 0})]


def _build_generator(state: dict[str, Any], seeds: dict[str, Any]) -> np.random.Generator:
    kind = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    # NumPy checks neither buffer index, and takes time quadratic in the pool size.
    indices = state["state"].get("pos", 0), state.get("buffer_pos", 0), seeds.get("pool_size", 0)
    if not all(0 <= index <= _MAX_GENERATOR_WORDS for index in indices):
        raise ValueError(f"an index in the state of a {kind} generator is out of range")
    bits = getattr(np.random, kind)(np.random.SeedSequence(**seeds))
    bits.state = state
    return np.random.Generator(bits)


def _build_array(code: str, items: Any) -> array[Any]:
    return array(code, items.astype(code, copy=False).tobytes())


def _serialize_sparse(matrix: Any) -> list[Any]:
    indices = matrix.coords if matrix.format == "coo" else (matrix.indices, matrix.indptr)
    return [matrix.shape, matrix.data, *indices]


def _make_sparse_codec(name: str) -> Codec:
    def build(shape: tuple[int, ...], values: Any, *indices: Any) -> Any:
        content = (values, indices) if name.startswith("coo") else (values, *indices)
        matrix = getattr(sparse, name)(content, shape=shape)
        if matrix.format != "coo":  # Only that constructor checks the range of its indices.
            matrix.check_format(full_check=True)
        return matrix

    return Codec(_serialize_sparse, build)


def _make_time_codec(cls: type[datetime | time]) -> Codec:
    return Codec(
        lambda value: [value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold],
        lambda text, zone, fold: cls.fromisoformat(text).replace(tzinfo=zone, fold=fold),
    )


_CODECS_BY_TYPE: dict[type, Codec] = {
    list: Codec(iter, list, list.extend),
    set: Codec(iter, set, set.update),
    dict: Codec(flatten_items, dict, _fill_mapping),
    OrderedDict: Codec(flatten_items, OrderedDict, _fill_mapping),
    Counter: Codec(flatten_items, Counter, _fill_mapping),
    defaultdict: Codec(
        lambda d: [_get_factory_name(d), *flatten_items(d)], defaultdict, _fill_defaultdict
    ),
    deque: Codec(lambda d: [d.maxlen, *d], deque, lambda d, parts: d.__init__(parts[1:], parts[0])),
    tuple: Codec(iter, lambda *items: items),
    frozendict: Codec(flatten_items, lambda *parts: frozendict(pair_items(parts))),
    frozenset: Codec(iter, lambda *items: frozenset(items)),
    int: Codec(lambda number: [hex(number)], lambda text: int(text, 16)),
    float: Codec(lambda number: [repr(number)], float),
    Fraction: Codec(
        Fraction.as_integer_ratio,
        lambda numerator, denominator: Fraction(numerator + 0, denominator + 0),
    ),
    range: Codec(attrgetter("start", "stop", "step"), range),
    date: Codec(lambda day: [day.isoformat()], date.fromisoformat),
    datetime: _make_time_codec(datetime),
    time: _make_time_codec(time),
    timedelta: Codec(attrgetter("days", "seconds", "microseconds"), timedelta),
    timezone: Codec(lambda zone: zone.__getinitargs__(), timezone),
    ZoneInfo: Codec(lambda zone: [zone.key], ZoneInfo),
    bytes: Codec(lambda raw: [np.frombuffer(raw, np.uint8)], np.ndarray.tobytes),
    bytearray: Codec(lambda raw: [bytes(raw)], lambda raw: bytearray(memoryview(raw))),
    array: Codec(lambda items: [items.typecode, np.array(items)], _build_array),
    np.random.Generator: Codec(_serialize_generator, _build_generator),
    spaces.Discrete: Codec(
        lambda space: [int(space.n), int(space.start)],
        lambda count, start: spaces.Discrete(count, start=start),
    ),
    spaces.MultiDiscrete: Codec(
        lambda space: [space.nvec, space.start],
        lambda counts, start: spaces.MultiDiscrete(counts, counts.dtype, start=start),
    ),
    spaces.MultiBinary: Codec(lambda space: [space.n], lambda shape: spaces.MultiBinary(shape)),
    spaces.Box: Codec(
        lambda box: [box.low, box.high], lambda low, high: spaces.Box(low, high, dtype=low.dtype)
    ),
    spaces.Text: Codec(
        lambda space: [space.min_length, space.max_length, "".join(space.character_list)],
        lambda minimum, maximum, charset: spaces.Text(maximum, min_length=minimum, charset=charset),
    ),
    spaces.Tuple: Codec(lambda space: space.spaces, lambda *parts: spaces.Tuple(parts)),
    spaces.Dict: Codec(
        lambda space: flatten_items(space.spaces),
        lambda *parts: spaces.Dict(list(pair_items(parts))),
    ),
}
_SPARSE_KINDS = [
    f"{layout}_{form}" for layout in ("csr", "csc", "coo") for form in ("array", "matrix")
]

CODECS = {cls.__name__: codec for cls, codec in _CODECS_BY_TYPE.items()}
CODECS |= {name: _make_sparse_codec(name) for name in _SPARSE_KINDS}
CODECS["scalar"] = Codec(lambda number: [np.array(number)], lambda item: item[()])


def get_builtin_kind(cls: type) -> str | None:
    """Return the key in ``CODECS`` for values of this type."""
    is_sparse = cls.__module__.startswith("scipy.sparse") and cls.__name__ in _SPARSE_KINDS
    if cls in _CODECS_BY_TYPE or is_sparse:
        return cls.__name__
    return "scalar" if issubclass(cls, np.generic) else None
