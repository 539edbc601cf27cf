"""The step-by-step interface that every agent shares."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import Space

from aixi.core.action_masks import get_observed_mask
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, InputTypeError, validate_finite_float, validate_integer
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.core.planner import select_best_action
from aixi.core.spaces import MAX_ACTIONS, Fields
lazy from aixi.formats.output_paths import Output, is_saved_agent, validate_output_paths
lazy from aixi.serialization.archive import PathOrFile, get_source_name, read_archive, write_archive


class BaseAgent(ABC):
    """The base class of every agent, which validates inputs and passes subclasses their indices.

    An agent's attributes are plain data, so that it can be copied and saved, and ``rng`` is its
    only source of randomness. While ``learning`` is false it must neither learn nor explore.

    A subclass implements ``_start``, ``_act``, ``_perceive`` and ``explain``.
    """

    accepts_any_space: ClassVar[bool] = False
    """Whether fields may be real or text, and the actions a grid; see ``Fields``."""
    max_action_count: ClassVar[int] = MAX_ACTIONS
    _observed_mask: Any = None

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], seed: int | None = None
    ) -> None:
        finite = not self.accepts_any_space
        self.observations = Fields(observation_space, "observation", finite=finite)
        self.actions = Fields(
            action_space, "action", finite=finite, max_action_count=self.max_action_count
        )
        entropy = None if seed is None else validate_integer("the seed", seed, minimum=0)
        # A child stream, or an environment given the same seed would draw the same numbers.
        self.rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(1,)))
        self.cycles = 0
        self.learning = True
        self.in_episode = False
        self._all_actions = np.ones(self.actions.count, bool)
        self._legal: Bools = self._all_actions
        self._choice: int | None = None

    def start(self, observation: Any) -> None:
        """Begin an episode. The learned state is kept."""
        self._start(self.observations.index(observation))
        self.in_episode, self._observed_mask = True, get_observed_mask(observation)
        self._legal, self._choice = self._all_actions, None

    def act(self, mask: Any = None) -> Any:
        """Return the action for this cycle. Repeated calls with one ``mask`` return the same.

        ``mask`` defaults to the ``"action_mask"`` entry of a Dict observation, if there is one.
        """
        self._require_episode("act")
        mask = self._observed_mask if mask is None else mask
        legal = self._all_actions if mask is None else self.actions.legal(mask)
        if self._choice is None or not np.array_equal(legal, self._legal):
            self._choice, self._legal = self._act(legal), legal
        return self.actions.value(self._choice)

    def perceive(
        self,
        action: Any,
        observation: Any,
        reward: float,
        terminated: bool = False,
        mask: Any = None,
    ) -> None:
        """Complete a cycle with the action taken, by the agent or not, and the percept.

        ``mask`` is the one under which the action was chosen: by default, that of ``act``.
        """
        self._require_episode("perceive")
        index, percept = self.actions.index(action), self._percept(observation, reward, terminated)
        legal = self._legal if mask is None else self.actions.legal(mask)
        if mask is not None and index < len(legal) and not legal[index]:
            raise InputError(f"the mask forbids the action {self.actions.label(index)}")
        self._perceive(index, percept, legal)
        self.cycles += 1
        self.in_episode, self._observed_mask = not terminated, get_observed_mask(observation)
        self._legal, self._choice = self._all_actions, None

    def frozen(self) -> Self:
        """Return a copy that tracks its state but neither learns nor explores."""
        frozen_agent = copy.deepcopy(self)
        frozen_agent.learning, frozen_agent._choice = False, None
        frozen_agent._freeze()
        return frozen_agent

    def save(self, path: PathOrFile, *, force: bool = False) -> None:
        """Write the agent to a path or a binary file object, for ``aixi.load`` to resume exactly.

        A file at a path is replaced atomically, so a failure keeps the old one. One that is
        not a saved agent is replaced only with ``force``.

        Raises:
            InputTypeError: An attribute is not plain data, such as a function.
        """
        if isinstance(path, str | PathLike):
            validate_output_paths([Output(path, is_saved_agent)], force=force)
        write_archive(path, {"agent": self, "run": None})

    @abstractmethod
    def explain(self) -> Explanation:
        """Return the hypotheses and action values, without changing future behaviour."""

    @abstractmethod
    def _start(self, observation: int) -> None: ...

    @abstractmethod
    def _act(self, legal: Bools) -> int: ...

    @abstractmethod
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None: ...

    def _freeze(self) -> None:  # noqa: B027
        """Called on the copy that ``frozen`` returns."""

    def _require_episode(self, method_name: str) -> None:
        if not self.in_episode:
            raise InputError(
                f"no episode is in progress: call start(observation) before {method_name}"
            )

    def _percept(self, observation: Any, reward: float, terminated: bool) -> Percept:
        if getattr(terminated, "size", 1) != 1 or terminated not in (True, False):
            raise InputTypeError(f"terminated must be True or False, not {terminated!r}")
        index = self.observations.index(observation)
        return Percept(index, validate_finite_float("the reward", reward), bool(terminated))

    def _random_action(self, legal: Bools) -> int:
        return select_best_action(legal.astype(float), self.rng)

    def _refine_action(
        self, candidate: int, numbers: Sequence[float] | Floats | None, legal: Bools
    ) -> int:
        """Return the action with ``numbers``, or ``candidate`` if the mask might forbid that."""
        if numbers is None or (self.actions.has_gridded_integers and not legal.all()):
            return candidate
        index = self.actions.from_numbers(numbers)
        return index if legal[index % len(legal)] else candidate

    def _labelled(self, values: Floats) -> dict[str, float]:
        """Return the finite action values, keyed by action label."""
        finite = np.flatnonzero(np.isfinite(values))
        return {self.actions.label(int(action)): float(values[action]) for action in finite}


def load(path: PathOrFile, classes: Iterable[type] = ()) -> BaseAgent:
    """Return a saved agent exactly as it was, random state included.

    Args:
        path: A path, or a binary file object, which is read to its end.
        classes: Your own classes that the file may hold. Otherwise only aixi's are rebuilt.

    Raises:
        InputError: The file is damaged, edited or from a newer version, or holds another class.
    """
    return load_with_run(path, classes)[0]


def load_with_run(path: PathOrFile, classes: Iterable[type] = ()) -> tuple[BaseAgent, Any]:
    """Return a saved agent, and the unvalidated run that a checkpoint stores with it, or None."""
    content = read_archive(path, classes)
    if not isinstance(content.get("agent"), BaseAgent):
        raise InputError(f"{get_source_name(path)} holds no agent")
    return content["agent"], content.get("run")
