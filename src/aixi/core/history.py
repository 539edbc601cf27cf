"""The interaction history a₁ o₁ r₁ a₂ o₂ r₂ …, divided into episodes."""

from array import array
from collections.abc import Iterator, MutableSequence
from typing import Any, NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.markup import format_html_table
from aixi.core.spaces import Fields

_TERMINATED, _TRUNCATED, _EPISODE_START = 1, 2, 4
_EPISODE_END = _TERMINATED | _TRUNCATED


class Cycle(NamedTuple):
    """One cycle, with observations and actions as indices: see ``Fields.index``."""

    initial_observation: int | None
    """The observation that began the episode, if this is its first cycle."""
    action: int
    observation: int
    reward: float
    terminated: bool = False
    truncated: bool = False
    legal: Bools | None = None
    """The mask under which the action was chosen."""


def _create_index_array(fields: Fields) -> MutableSequence[int]:
    """Return an empty array of the narrowest type that holds every index of a space."""
    for typecode in "BHIQ":
        if fields.index_limit <= 256 ** array(typecode).itemsize:
            return array(typecode)
    return []


def _decode_members(fields: Fields, indices: MutableSequence[int]) -> Any:
    """Decode ``indices`` to an array with a row for each; to a list for a Tuple, Dict or Text."""
    members = {index: fields.value(index) for index in {0, *indices}}
    if isinstance(members[0], tuple | dict | str):
        return [members[index] for index in indices]
    rows = {index: row for row, index in enumerate(members)}
    return np.array(list(members.values()))[[rows[index] for index in indices]]


class History:
    """The actions, observations, rewards and episodes of a run.

    ``observations[t]`` and ``rewards[t]`` are what followed ``actions[t]``.

    A cycle takes 11 bytes where the spaces are small. Each property access allocates an array, so
    read it outside a loop. Iterating gives each ``Cycle``.
    """

    def __init__(self, observation_fields: Fields, action_fields: Fields) -> None:
        self.observation_fields, self.action_fields = observation_fields, action_fields
        self._actions = _create_index_array(action_fields)
        self._observations = _create_index_array(observation_fields)
        self._rewards = array("d")
        self._flags = array("B")
        self._initial_observations = _create_index_array(observation_fields)
        self._masks: dict[bytes, int] = {}
        self._mask_indices = array("i")

    def append(self, cycle: Cycle) -> None:
        initial_observation, action, observation, reward, terminated, truncated, legal = cycle
        if initial_observation is not None:
            self._initial_observations.append(initial_observation)
        if legal is not None:
            self._mask_indices.extend([-1] * (len(self) - len(self._mask_indices)))
            self._mask_indices.append(self._masks.setdefault(legal.tobytes(), len(self._masks)))
        self._actions.append(action)
        self._observations.append(observation)
        self._rewards.append(reward)
        end_flags = _TERMINATED * terminated + _TRUNCATED * truncated
        self._flags.append(end_flags + _EPISODE_START * (initial_observation is not None))

    def __len__(self) -> int:
        return len(self._rewards)

    def __iter__(self) -> Iterator[Cycle]:
        initial_observations = iter(self._initial_observations)
        mask_indices = iter(self._mask_indices)
        mark_flat = self.action_fields.mark_flat
        masks = [*(mark_flat(np.frombuffer(mask, bool)) for mask in self._masks), None]
        for action, observation, reward, flags in zip(
            self._actions, self._observations, self._rewards, self._flags, strict=True
        ):
            initial_observation = next(initial_observations) if flags & _EPISODE_START else None
            legal = masks[next(mask_indices, -1)]
            terminated, truncated = flags & _TERMINATED > 0, flags & _TRUNCATED > 0
            yield Cycle(
                initial_observation, action, observation, reward, terminated, truncated, legal
            )

    def get_last_outcome(self) -> tuple[int, float, bool]:
        """Return the last action's index, its reward, and whether its episode ended there."""
        return self._actions[-1], self._rewards[-1], self._flags[-1] & _EPISODE_END > 0

    def __repr__(self) -> str:
        return f"<History of {len(self):,} cycles, mean reward {self.mean_reward:.4g}>"

    def _repr_html_(self) -> str:
        parts = [part for part in np.array_split(self.rewards, 10) if len(part)]
        ends = np.cumsum([len(part) for part in parts]).tolist()
        rows = [(end, float(part.mean())) for end, part in zip(ends, parts, strict=True)]
        return format_html_table(["up to cycle", "mean reward"], [*rows, ("all", self.mean_reward)])

    @property
    def actions(self) -> Any:
        return _decode_members(self.action_fields, self._actions)

    @property
    def observations(self) -> Any:
        return _decode_members(self.observation_fields, self._observations)

    @property
    def openings(self) -> Any:
        """The observation that began each episode."""
        return _decode_members(self.observation_fields, self._initial_observations)

    @property
    def rewards(self) -> Floats:
        return np.array(self._rewards)

    @property
    def terminated(self) -> Bools:
        return self._test_flags(_TERMINATED)

    @property
    def truncated(self) -> Bools:
        return self._test_flags(_TRUNCATED)

    @property
    def has_masks(self) -> bool:
        """Whether any action was chosen under a mask."""
        return bool(self._masks)

    @property
    def mean_reward(self) -> float:
        return self.compute_recent_reward(len(self))

    def compute_recent_reward(self, cycles: int) -> float:
        """The mean of the last ``cycles`` rewards, or NaN if there are none."""
        recent = self._rewards[max(len(self) - cycles, 0) :]
        return float(np.mean(recent)) if recent else np.nan

    @property
    def episode_returns(self) -> Floats:
        """The total reward of each episode that the environment ended, by either flag."""
        episodes = np.cumsum(self._test_flags(_EPISODE_START))
        totals = np.bincount(episodes, self.rewards)
        return np.asarray(totals[episodes[self._test_flags(_EPISODE_END)]], float)

    def _test_flags(self, bits: int) -> Bools:
        return np.asarray(np.array(self._flags, np.uint8) & bits > 0)
