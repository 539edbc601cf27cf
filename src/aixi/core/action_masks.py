"""The conventions by which environments say which actions are legal."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from gymnasium import Env, Wrapper

from aixi.core.arrays import Bools, Ints
from aixi.core.errors import InputError
from aixi.core.space_blocks import Block, IntegerBlock

MASK_KEY, MASK_METHOD = "action_mask", "action_masks"


class ActionFields(Protocol):
    """The part of ``Fields`` that masks depend on."""

    blocks: list[Block]
    count: int
    description: str

    @property
    def is_grid(self) -> bool: ...

    @property
    def candidate_codes(self) -> Ints: ...

    def list_level_offsets(self, field: int) -> Ints: ...


class FlatMask(np.ndarray[Any, Any]):
    """A mask that has one flag for each action, where its length would also fit one for each value.

    That is so for ``MultiDiscrete([2, 2])``, which has 2 × 2 actions and 2 + 2 values.
    """

    def __new__(cls, flags: Any) -> Self:
        return np.asarray(flags).view(cls)


def find_action_mask(
    env: Env[Any, Any], observation: Any, info: dict[str, Any], actions: ActionFields
) -> Bools | None:
    """Return the flag of each action in the current state of ``env``, or None if it has no mask.

    The first of these is used: ``info["action_mask"]`` (Gymnasium), ``observation["action_mask"]``
    (PettingZoo) and ``env.action_masks()`` (sb3-contrib).
    """
    if (mask := copy_observed_mask(observation, info).get(MASK_KEY)) is not None:
        return parse_mask(actions, mask)
    layer: Any = env
    while (method := getattr(layer, MASK_METHOD, None)) is None:
        if not isinstance(layer, Wrapper):
            return None
        layer = layer.env
    mask = method() if callable(method) else method
    return None if mask is None else parse_mask(actions, mask, is_concatenated=True)


def get_observed_mask(observation: Any) -> Any:
    """Return a copy of the mask in a Dict ``observation``, or None if it has none."""
    return copy.deepcopy(observation.get(MASK_KEY)) if isinstance(observation, dict) else None


def copy_observed_mask(observation: Any, info: dict[str, Any]) -> dict[str, Any]:
    """Return ``info``, with the mask of a Dict ``observation`` if it has none of its own."""
    mask = get_observed_mask(observation) if info.get(MASK_KEY) is None else None
    return info if mask is None else info | {MASK_KEY: mask}


def parse_mask(actions: ActionFields, mask: Any, is_concatenated: bool = False) -> Bools:
    """Return one flag for each candidate action.

    Args:
        mask: In Gymnasium's form for the space, a flag for each action, or a flag for each value
            of each field in turn.
        is_concatenated: Whether the last form is meant where the length fits both of the last two.

    Raises:
        InputError: ``mask`` has none of these forms, is ambiguous, or allows no action.
    """
    try:
        flags = _parse_any_form(actions, mask, is_concatenated)
    except InputError:
        raise
    except ValueError, TypeError, LookupError:
        raise InputError(
            f"the mask must give a 0 or 1 for each action of {actions.description}"
        ) from None
    if not flags.any():
        scope = f" among the {actions.count} candidates of the grid" * actions.is_grid
        raise InputError(f"the mask is empty: it allows no action{scope}")
    return flags


def is_length_ambiguous(actions: ActionFields) -> bool:
    """Return whether a flag for each action makes as many flags as one for each value."""
    return len(sizes := _list_sizes(actions)) > 1 and sum(sizes) == actions.count


def _list_sizes(actions: ActionFields) -> list[int]:
    return [size for block in actions.blocks for size in block.sizes]


def _parse_any_form(actions: ActionFields, mask: Any, is_concatenated: bool) -> Bools:
    if (
        type(mask) is np.ndarray
        and mask.dtype == bool
        and mask.shape == (actions.count,)
        and not is_length_ambiguous(actions)
    ):
        return mask.copy()
    is_vector = not isinstance(mask, Mapping) and np.ndim(mask[0]) == 0 and mask[0] is not None
    is_flat = is_vector and len(mask) == actions.count
    if is_flat and (isinstance(mask, FlatMask) or not is_length_ambiguous(actions)):
        return _parse_flags(mask)
    sizes = _list_sizes(actions)
    if is_vector and len(mask) == sum(sizes):
        flags = _parse_flags(mask)
        combined = _combine_rows(actions, np.split(flags, np.cumsum(sizes[:-1], dtype=int)))
        if is_flat and not is_concatenated and not np.array_equal(combined, flags):
            raise InputError(
                f"the mask is ambiguous for {actions.description}: its {len(flags)} flags could be "
                "one for each action or one for each value of each field; give a tuple with an "
                "array for each field, or aixi.FlatMask(flags) for the former"
            )
        return combined
    rows = []
    for block in actions.blocks:
        part = mask
        for key in block.path:
            part = None if part is None else part[key]
        rows += _parse_block_mask(block, part)
    return _combine_rows(actions, rows)


def _parse_block_mask(block: Block, mask: Any) -> list[Bools | None]:
    """Return the values of each field that Gymnasium's ``mask`` allows, or None for all."""
    if mask is None:
        return [None] * len(block.sizes)
    if isinstance(block, IntegerBlock) and block.binary:  # 0 and 1 force the bit; 2 leaves it free.
        if not np.isin(mask, (0, 1, 2)).all():
            raise ValueError
        return [np.array([flag != 1, flag != 0]) for flag in np.ravel(mask)]
    rows = [mask]
    for _ in block.shape:
        rows = [part for row in rows for part in row]
    return [_parse_flags(row) for row in rows]


def _combine_rows(actions: ActionFields, rows: Sequence[Bools | None]) -> Bools:
    flags = np.ones(actions.count, bool)
    for field, (row, size) in enumerate(zip(rows, _list_sizes(actions), strict=True)):
        if row is None:
            continue
        if len(row) != size:
            raise ValueError
        if len(rows) > 1 and not row.any():  # Gymnasium gives such a field its first value.
            row = np.arange(size) == 0
        flags &= row[actions.list_level_offsets(field)][actions.candidate_codes[:, field]]
    return flags


def _parse_flags(mask: Any) -> Bools:
    array = np.asarray(mask)
    flags = array.astype(bool)
    if array.ndim != 1 or (flags != array).any():
        raise ValueError
    return flags
