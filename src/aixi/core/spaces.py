"""A Gymnasium space as a row of integer, real and text fields, or as one lossless index."""

import copy
import math
import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from aixi.core.action_grid import ActionGrid, create_action_grid, make_action_limit_error
from aixi.core.action_masks import FlatMask, is_length_ambiguous, parse_mask
from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.derived_attributes import DerivedAttributes
from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.core.space_blocks import (
    Block,
    FieldError,
    FieldValue,
    IntegerBlock,
    Path,
    create_block,
)

MAX_FIELDS = 4096
MAX_ACTIONS = 2**20


class Fields(DerivedAttributes):
    """A space as fields whose codes count from 0, and as the mixed-radix index of those codes.

    The code of a real field is its bits, and that of a text its bytes, so an index loses nothing.
    An action space that is real or huge has a grid of ``count`` candidates, with the first
    indices. Any other action has a larger index, and ``index % count`` is its nearest candidate.

    >>> fields = Fields(spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=-1)]))
    >>> fields.sizes, fields.index((1, 0)), fields.unpack_index(4), fields.value(4)
    ((2, 3), 4, (1, 1), (1, 0))

    Args:
        role: "observation" or "action".
        finite: Whether to reject real and text fields, and to enumerate every action.
        max_action_count: The most candidates that an action space may have.

    Attributes:
        sizes: The number of codes of each field. On a grid, the number of its levels.
        count: The number of members, or of candidates on a grid.
        value_names: The environment's name for each member, if it gives them.
    """

    grid: ActionGrid | None = None
    value_names: tuple[str, ...] = ()

    def __init__(
        self,
        space: Space[Any],
        role: str = "observation",
        *,
        finite: bool = False,
        max_action_count: int = MAX_ACTIONS,
    ) -> None:
        if not isinstance(space, Space):
            raise InputTypeError(f"the {role} space must be a Gymnasium space, not {space!r}")
        self.role = role
        self.blocks: list[Block] = []
        self._layout = self._build_layout(space, ())
        self.description = re.sub(r" at 0x\w+", "", " ".join(str(space).split()))
        self.sizes = tuple(size for block in self.blocks for size in block.sizes)
        if len(self.sizes) > MAX_FIELDS:
            raise LimitError(
                f"the {role} has {len(self.sizes)} fields; the limit is {MAX_FIELDS:,}"
            )
        self._validate_kinds(finite)
        self.count = self._member_count
        if role == "action" and finite and self.count > max_action_count:
            raise make_action_limit_error(max_action_count)
        if role == "action" and not finite:
            self.grid = create_action_grid(self.blocks, max_action_count)
        if self.grid:
            self.sizes, self.count = tuple(map(len, self.grid.levels)), len(self.grid.codes)
        else:
            self.value_names = getattr(space, "value_names", ())
        # Every cycle converts several values, and most spaces are one plain number.
        is_discrete = isinstance(space, spaces.Discrete) and not space.start
        self._is_plain_discrete = is_discrete and not self.grid

    @property
    def space(self) -> Space[Any]:
        """A new Gymnasium space with these fields."""
        return name_values(_create_space(self._layout), self.value_names)

    @property
    def is_grid(self) -> bool:
        return self.grid is not None

    @property
    def has_gridded_integers(self) -> bool:
        """Whether some integer field has values between its levels."""
        return self.grid is not None and bool((self.grid.is_gridded & ~self.is_real).any())

    @property
    def index_limit(self) -> int:
        """An upper bound of the indices, exclusive."""
        return self.count * (self._member_count + 1) if self.grid else self.count

    @cached_property
    def names(self) -> list[str]:
        """A name for each field, such as ``observation['door'][2]``."""
        return [
            self._format_path((*block.path, *position))
            for block in self.blocks
            for position in np.ndindex(block.shape)
        ]

    @cached_property
    def is_real(self) -> Bools:
        return self._flag_fields("real")

    @cached_property
    def is_text(self) -> Bools:
        return self._flag_fields("text")

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest declared value of each field, infinite if there is none."""
        pairs = np.array([pair for block in self.blocks for pair in block.get_bounds()], float)
        lows, highs = pairs.reshape(-1, 2).T
        return lows, highs

    @cached_property
    def arrays(self) -> list[tuple[int, tuple[int, ...]]]:
        """The first field and the shape of each part that is neither a Tuple nor a Dict."""
        return [(part.start, b.shape) for b, part in zip(self.blocks, self._slices, strict=True)]

    @cached_property
    def candidate_codes(self) -> Ints:
        """The code of each field in each candidate action, shape [count, field_count]."""
        if self.grid:
            return self.grid.codes
        strides = self.count // np.cumprod(self.sizes, dtype=int)
        return np.asarray(np.arange(self.count)[:, None] // strides % self.sizes, np.int32)

    @cached_property
    def candidate_numbers(self) -> Floats:
        """The value of each field in each candidate action, shape [count, field_count]."""
        if not self.grid:
            return np.asarray(self.candidate_codes + self.to_numbers(0))
        columns = zip(self.grid.levels, self.candidate_codes.T, strict=True)
        return np.stack([np.array(levels, float)[codes] for levels, codes in columns], axis=1)

    def has_same_fields(self, other: Fields) -> bool:
        """Return whether the spaces have the same fields. A real reading's bounds do not count."""
        return self._list_field_types() == other._list_field_types()

    def index(self, value: Any) -> int:
        """Return the index of a member of the space.

        Raises:
            InputError: ``value`` has the wrong shape, or a field is infinite or out of range.
            InputTypeError: A field has the wrong type.
        """
        if self._is_plain_discrete and type(value) is int and 0 <= value < self.count:
            return value
        try:
            parts = [block.encode_member(part) for block, part in self._split(self._layout, value)]
            return self._join_blocks(parts)
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            text = textwrap.shorten(repr(value), 100, placeholder=" …")
            raise self._make_value_error(f"the {self.role} {text}", error) from None

    def value(self, index: int) -> Any:
        """The inverse of ``index``."""
        if self._is_plain_discrete:
            return int(index)
        parts = zip(self.blocks, self._split_blocks(index), strict=True)
        return _nest_members(self._layout, (block.decode_member(part) for block, part in parts))

    def pack_fields(self, codes: Sequence[int]) -> int:
        """Return the index with these codes: on a grid, that of the nearest candidate."""
        if self.grid:
            return self.grid.find_candidate(codes)
        parts = zip(self.blocks, self._slices, strict=True)
        return self._join_blocks([block.pack_codes(codes[part]) for block, part in parts])

    def unpack_index(self, index: int) -> tuple[int, ...]:
        """Return the code of each field: on a grid, the levels of the nearest candidate."""
        if self._is_plain_discrete:
            return (index,)
        if self.grid:
            return tuple(self.grid.codes[index % self.count].tolist())
        parts = zip(self.blocks, self._split_blocks(index), strict=True)
        return tuple([*block.unpack_codes(part) for block, part in parts])

    def to_values(self, index: int) -> list[Any]:
        """Return the integer, float or string in each field."""
        parts = zip(self.blocks, self._split_blocks(index), strict=True)
        return [*block.list_values(part) for block, part in parts]

    def from_values(self, values: Sequence[FieldValue]) -> int:
        """The inverse of ``to_values``. It raises the errors of ``index``."""
        try:
            return self._join_blocks(self._encode_values(values))
        except FieldError as error:
            raise self._make_value_error(f"the {self.role}", error) from None

    def to_numbers(self, index: int) -> Floats:
        """Return the value of each field, with NaN for a text or a missing reading."""
        if self._is_plain_discrete:
            return np.array([index], float)
        parts = zip(self.blocks, self._split_blocks(index), strict=True)
        return np.concatenate([(), *[block.compute_numbers(part) for block, part in parts]])

    def from_numbers(self, numbers: Sequence[float] | Floats) -> int:
        """Return the index of ``numbers``, rounding each integer field to its nearest value.

        An action's real fields are clipped to their bounds, and rounded to their dtype.
        """
        values: list[Any] = []
        for block, part in zip(self.blocks, self._slices, strict=True):
            array = np.asarray(numbers[part], float)
            if isinstance(block, IntegerBlock):
                for number, low, size in zip(array.tolist(), block.lows, block.sizes, strict=True):
                    values.append(min(max(round(number), low), low + size - 1))
            elif self.role == "action":
                values += array.clip(*[b[part] for b in self.bounds]).astype(block.dtype).tolist()
            else:
                values += array.tolist()
        return self.from_values(values)

    def label(self, index: int) -> str:
        """Return the member with this index as short text: its name, if it has one."""
        if self.value_names:
            return self.value_names[index]
        if self.grid:
            dtypes = [block.dtype for block in self.blocks for _ in block.sizes]
            numbers = zip(self.to_values(index), dtypes, strict=True)
            text = " ".join(str(np.array(number, dtype)) for number, dtype in numbers)
            return text if len(dtypes) == 1 else f"[{text}]"
        return " ".join(str(self.value(index)).split())

    def format_field(self, field: int, code: int) -> str:
        """Return the value that ``code`` stands for in ``field``, as short text."""
        if len(self.sizes) == 1 and self.value_names:
            return self.value_names[code]
        block_index = bisect_right(self._slices, field, key=lambda part: part.start) - 1
        block, position = self.blocks[block_index], field - self._slices[block_index].start
        value = self.grid.levels[field][code] if self.grid else block.decode_field(position, code)
        if isinstance(value, float):
            return "missing" if math.isnan(value) else f"{value:.6g}"
        return repr(value)

    def legal(self, mask: Any) -> Bools:
        """Return one flag for each candidate action; see ``parse_mask``."""
        return parse_mask(self, mask)

    def mark_flat(self, flags: Bools) -> Bools:
        """Return ``flags``, one for each candidate action, as a mask that is not ambiguous."""
        return FlatMask(flags) if self._is_mask_length_ambiguous else flags

    def list_level_offsets(self, field: int) -> Ints:
        """Return how far each code of an integer action field is above the field's lowest value."""
        if not self.grid:
            return np.arange(self.sizes[field])
        levels = self.grid.levels[field]
        return np.array([level - levels[0] for level in levels])

    @cached_property
    def _is_mask_length_ambiguous(self) -> bool:
        return is_length_ambiguous(self)

    @cached_property
    def _member_count(self) -> int:
        return math.prod(block.count for block in self.blocks)

    @cached_property
    def _slices(self) -> list[slice]:
        starts = [0, *accumulate(len(block.sizes) for block in self.blocks)]
        return [slice(*pair) for pair in pairwise(starts)]

    @cached_property
    def _digits(self) -> list[tuple[int, int, int]]:
        """Each block's position, count and, if that is a power of 2, bits; most significant first.

        A text's count is huge, so it goes first, where its leading zeros take no memory.
        """
        ordered = sorted(enumerate(self.blocks), key=lambda pair: pair[1].kind != "text")
        return [
            (
                position,
                block.count,
                block.count.bit_length() - 1 if block.count.bit_count() == 1 else 0,
            )
            for position, block in ordered
        ]

    def _build_layout(self, space: Space[Any], path: Path) -> Any:
        if isinstance(space, spaces.Tuple):
            return tuple(self._build_layout(part, (*path, i)) for i, part in enumerate(space))
        if isinstance(space, spaces.Dict):
            return {key: self._build_layout(part, (*path, key)) for key, part in space.items()}
        name = self._format_path(path)
        if math.prod(space.shape or ()) > MAX_FIELDS:
            raise LimitError(
                f"the {name} has shape {space.shape}; the limit is {MAX_FIELDS:,} fields"
            )
        if (block := create_block(space, path)) is None:
            raise InputError(f"the {name} space {space} is not made of a fixed number of fields")
        self.blocks.append(block)
        return block

    def _validate_kinds(self, finite: bool) -> None:
        for block in self.blocks:
            name = self._format_path(block.path)
            if block.kind == "text" and self.role == "action":
                raise InputError(f"the {name} space is text, but an action must be numeric")
            if block.kind == "text" and finite:
                raise InputError(
                    f"the {name} space is text, but this agent needs a fixed number of integers: "
                    "remove that field, or use the default agent"
                )
            if block.kind == "real" and finite:
                raise InputError(
                    f"the {name} space is continuous, a Box of shape {block.shape}; use the "
                    "default agent, or bin it with `aixi run --bins N` or aixi.binned(env, N)"
                )

    def _flag_fields(self, kind: str) -> Bools:
        return np.array([block.kind == kind for block in self.blocks for _ in block.sizes], bool)

    def _list_field_types(self) -> list[Any]:
        has_bounds = {"integer": True, "real": self.role == "action", "text": False}
        return [
            (block.kind, has_bounds[block.kind] and bounds)
            for block in self.blocks
            for bounds in block.get_bounds()
        ]

    def _format_path(self, path: Path) -> str:
        return self.role + "".join(f"[{step!r}]" for step in path)

    def _make_value_error(self, subject: str, error: Exception) -> Exception:
        description = textwrap.shorten(self.description, 200, placeholder=" …")
        message = f"{subject} is outside its space {description}"
        if isinstance(error, FieldError):
            block, position = error.block, error.position
            indices = () if position is None else np.unravel_index(position, block.shape)
            message += f": {self._format_path((*block.path, *map(int, indices)))} {error}"
        elif isinstance(error, _LayoutError):
            message += f": {self._format_path(error.path)} {error}"
        return (InputTypeError if isinstance(error, TypeError) else InputError)(message)

    def _split(self, layout: Any, value: Any, path: Path = ()) -> list[tuple[Block, Any]]:
        if isinstance(layout, Block):
            return [(layout, value)]
        keys = layout.keys() if isinstance(layout, dict) else range(len(layout))
        if isinstance(layout, dict) and hasattr(value, "keys") and keys != set(value.keys()):
            raise _LayoutError(path, f"has the keys {[*value.keys()]}, not {[*keys]}")
        if len(value) != len(layout):
            raise _LayoutError(path, f"has {len(value)} items, not {len(layout)}")
        return [*self._split(layout[key], value[key], (*path, key)) for key in keys]

    def _encode_values(self, values: Sequence[FieldValue]) -> list[int]:
        parts = zip(self.blocks, self._slices, strict=True)
        return [block.encode_values(values[part]) for block, part in parts]

    def _join_blocks(self, parts: list[int]) -> int:
        index = 0
        for position, count, bit_count in self._digits:
            index = (index << bit_count if bit_count else index * count) + parts[position]
        if self.grid is None:
            return index
        values = []
        for block, part in zip(self.blocks, parts, strict=True):
            values += (block_values := block.list_values(part))
            for position in [i for i, value in enumerate(block_values) if value != value]:
                raise FieldError(block, "is NaN, but an action cannot be missing", position)
        candidate = self.grid.find_nearest(values)
        is_candidate = self.grid.get_values(candidate) == values
        return candidate if is_candidate else candidate + self.count * (index + 1)

    def _split_blocks(self, index: int) -> list[int]:
        index = int(index)
        if self.grid and index < self.count:
            return self._encode_values(self.grid.get_values(index))
        index = index // self.count - 1 if self.grid else index
        parts = [0] * len(self.blocks)
        for position, count, bit_count in self._digits[:0:-1]:
            if bit_count:
                rest = index >> bit_count
                index, parts[position] = rest, index - (rest << bit_count)
            else:
                index, parts[position] = divmod(index, count)
        if parts:
            parts[self._digits[0][0]] = index
        return parts


class _LayoutError(ValueError):
    """A Tuple or Dict member, at ``path``, whose items are not those of the space."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(problem)
        self.path = path


def name_values(space: Space[Any], names: Sequence[object] | None) -> Space[Any]:
    """Return a copy of ``space`` whose ``Fields.label`` gives ``names``, one for each index.

    Names are ignored unless they are distinct and there is one for each member.
    """
    value_names = tuple(map(str, () if names is None else names))
    if not value_names or not len({*value_names}) == len(value_names) == Fields(space).count:
        return space
    named = copy.deepcopy(space)
    named.value_names = value_names  # type: ignore[attr-defined]
    return named


def _create_space(layout: Any) -> Space[Any]:
    if isinstance(layout, Block):
        return layout.create_space()
    if isinstance(layout, dict):
        return spaces.Dict([(key, _create_space(part)) for key, part in layout.items()])
    return spaces.Tuple(map(_create_space, layout))


def _nest_members(layout: Any, members: Iterator[Any]) -> Any:
    if isinstance(layout, Block):
        return next(members)
    if isinstance(layout, dict):
        return {key: _nest_members(part, members) for key, part in layout.items()}
    return tuple(_nest_members(part, members) for part in layout)
