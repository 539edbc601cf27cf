"""Inexpensive tests for a history that no short deterministic program generates."""

from aixi.core.model import Percept

MAX_PREFIX_CYCLES = 12
MAX_PREFIXES = 4096
MAX_PERCEPTS_PER_ACTION = 4
MISPREDICTION_SCALE = 1.5
"""The misprediction threshold is this × the number of actions tried × √cycle_count."""


class NoiseTest:
    """One exact test and two heuristics. ``is_noise_likely`` is whether either heuristic holds.

    The heuristics count the distinct percepts after each action, and the mispredictions: percepts
    that are not the most frequent one after the same previous cycle and action. Mispredictions
    grow linearly with the cycles in noise, but as their square root where run lengths increase.
    """

    def __init__(self) -> None:
        self.is_noise_likely = False
        self._percept_after_prefix: dict[tuple[int, ...], Percept] = {}
        self._action_prefix: tuple[int, ...] = ()
        self._percepts_by_action: dict[int, set[Percept]] = {}
        self._has_many_percepts = False
        self._counts: dict[tuple[object, ...], dict[Percept, int]] = {}
        self._last_cycle: tuple[object, ...] = ()
        self._cycle_count = self._misprediction_count = 0

    def start_episode(self) -> None:
        self._action_prefix = self._last_cycle = ()

    def observe_cycle(self, action: int, percept: Percept) -> bool:
        """Record a cycle. Return whether the same initial actions once gave a different percept."""
        percepts = self._percepts_by_action.setdefault(action, set())
        percepts.add(percept)
        self._has_many_percepts |= len(percepts) > MAX_PERCEPTS_PER_ACTION

        counts = self._counts.setdefault((self._last_cycle, action), {})
        count = counts.get(percept, 0)
        self._misprediction_count += count < max(counts.values(), default=0)
        counts[percept] = count + 1
        self._last_cycle = action, percept
        self._cycle_count += 1
        threshold = MISPREDICTION_SCALE * len(self._percepts_by_action) * self._cycle_count**0.5
        self.is_noise_likely = self._has_many_percepts or self._misprediction_count > threshold

        if len(self._action_prefix) == MAX_PREFIX_CYCLES:
            return False
        self._action_prefix += (action,)
        if len(self._percept_after_prefix) < MAX_PREFIXES:
            self._percept_after_prefix.setdefault(self._action_prefix, percept)
        return self._percept_after_prefix.get(self._action_prefix, percept) != percept
