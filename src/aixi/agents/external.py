"""Adapters for users' agents and policies, which take and return the environment's own values."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from inspect import signature
from typing import Any, Self, override

import numpy as np
from gymnasium import Space, spaces

from aixi.agents.base import BaseAgent
from aixi.core.arrays import Bools
from aixi.core.errors import InputError, InputTypeError
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.core.spaces import Fields

_AGENT_METHODS = ("start", "act", "perceive")


class UnrecordedFields(Fields):
    """Stands for a space that ``Fields`` cannot index, such as an image: every index is 0."""

    def __init__(self) -> None:
        super().__init__(spaces.Discrete(1))

    @override
    def index(self, value: Any) -> int:
        return 0


class _RawObservationAgent(BaseAgent):
    """Keeps the latest observation as it was given, in ``observation``."""

    accepts_any_space = True

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], seed: int | None = None
    ) -> None:
        try:
            observations = Fields(observation_space)
        except InputError:
            observations = UnrecordedFields()
        super().__init__(spaces.Discrete(1), action_space, seed)
        self.observations = observations
        self.observation: Any = None
        self._next_observation: Any = None

    @override
    def start(self, observation: Any) -> None:
        self._next_observation = observation
        super().start(observation)

    @override
    def perceive(
        self,
        action: Any,
        observation: Any,
        reward: float,
        terminated: bool = False,
        mask: Any = None,
    ) -> None:
        self._next_observation = observation
        super().perceive(action, observation, reward, terminated, mask)

    @override
    def _start(self, observation: int) -> None:
        self._accept_observation()

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        self._accept_observation()

    @override
    def _act(self, legal: Bools) -> int:
        mask = None if legal is self._all_actions else np.array(legal, np.int8)
        return self.actions.index(self._select_raw_action(mask))

    @abstractmethod
    def _select_raw_action(self, mask: Any) -> Any:
        """``mask`` is None, or has an int8 flag for each action."""

    def _accept_observation(self) -> None:
        # A copy, because the environment may reuse its array and the user's code may keep it.
        self.observation, self._next_observation = copy.deepcopy(self._next_observation), None


class ExternalAgent(_RawObservationAgent):
    """Any object with ``start``, ``act`` and ``perceive`` as an agent, with raw observations.

    ``frozen`` needs the object to have a ``frozen()`` method or a ``learning`` attribute.

    The methods are ``start(observation)``, ``act()`` and ``perceive(action, observation, reward,
    terminated)``. If ``act`` takes an argument, it gets None or an int8 flag for each action.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        delegate: Any,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.delegate = delegate
        self._takes_mask = bool(signature(delegate.act).parameters)

    @override
    def explain(self) -> Explanation:
        explain = getattr(self.delegate, "explain", None)
        text = explain() if explain else f"{type(self.delegate).__name__}, an external agent"
        return text if isinstance(text, Explanation) else Explanation.of(str(text))

    @override
    def _start(self, observation: int) -> None:
        super()._start(observation)
        self.delegate.start(self.observation)

    @override
    def _select_raw_action(self, mask: Any) -> Any:
        return self.delegate.act(mask) if self._takes_mask else self.delegate.act()

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        super()._perceive(action, percept, legal)
        raw_action = self.actions.value(action)
        self.delegate.perceive(raw_action, self.observation, percept.reward, percept.terminated)

    @override
    def _freeze(self) -> None:
        require_freezable(self)
        if hasattr(self.delegate, "frozen"):
            self.delegate = self.delegate.frozen()
        else:
            self.delegate.learning = False


def is_freezable(agent: BaseAgent) -> bool:
    return not isinstance(agent, ExternalAgent) or bool(
        {"frozen", "learning"} & {*dir(agent.delegate)}
    )


def require_freezable(agent: BaseAgent) -> None:
    """Raise InputError if ``agent.frozen()`` could not stop the agent's learning."""
    if isinstance(agent, ExternalAgent) and not is_freezable(agent):
        raise InputError(
            f"{type(agent.delegate).__name__} cannot be frozen for evaluation: give it a "
            "frozen() method, or a `learning` attribute that it obeys"
        )


class PolicyAgent(_RawObservationAgent):
    """A fixed policy as an agent, for use as a baseline.

    Args:
        policy: A function from an observation to an action, which also gets the mask or None if
            it has a parameter ``mask``. Or a model with Stable-Baselines3's ``predict``, which may
            be recurrent or take ``action_masks``.
        deterministic: Passed to ``predict``.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        policy: Any,
        seed: int | None = None,
        *,
        deterministic: bool = True,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        if not _is_policy(policy):
            raise InputTypeError(f"policy must be callable or have predict(), not {policy!r:.60}")
        self.policy, self.deterministic, self.learning = policy, deterministic, False
        self._parameters = _list_parameters(getattr(policy, "predict", policy))
        self._state: Any = None
        self._next_state: Any = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if hasattr(self.policy, "predict"):  # A model is large, and its state is kept here.
            memo[id(self.policy)] = self.policy
        duplicate = copy.copy(self)
        vars(duplicate).update(copy.deepcopy(vars(self), memo))
        return duplicate

    @override
    def explain(self) -> Explanation:
        name = getattr(self.policy, "__name__", type(self.policy).__name__)
        return Explanation.of(f"The fixed policy {name}; nothing is learned")

    @override
    def _start(self, observation: int) -> None:
        super()._start(observation)
        self._state = self._next_state = None

    @override
    def _select_raw_action(self, mask: Any) -> Any:
        if not hasattr(self.policy, "predict"):
            return self.policy(self.observation, **self._select_keywords(mask=mask))
        keywords = self._select_keywords(
            state=self._state,
            episode_start=np.array([self._state is None]),
            deterministic=self.deterministic,
            action_masks=None if mask is None else self._concatenate_mask(mask),
        )
        action, self._next_state = self.policy.predict(self.observation, **keywords)
        return action

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        super()._perceive(action, percept, legal)
        self._state = self._next_state

    def _select_keywords(self, **keywords: Any) -> dict[str, Any]:
        return {name: value for name, value in keywords.items() if name in self._parameters}

    def _concatenate_mask(self, mask: Any) -> Bools:
        """Return sb3-contrib's form: a flag for each value of each field in turn."""
        columns = zip(self.actions.sizes, self.actions.candidate_codes[mask > 0].T, strict=True)
        return np.concatenate([np.isin(np.arange(size), codes) for size, codes in columns])


def _is_policy(candidate: object) -> bool:
    return not isinstance(candidate, type) and (
        callable(candidate) or hasattr(candidate, "predict")
    )


def _list_parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(signature(function).parameters)
    except ValueError:  # Some compiled functions have no signature.
        return []


def adapt_agent(
    candidate: Any, observation_space: Space[Any], action_space: Space[Any], seed: int | None = None
) -> BaseAgent:
    """Return ``candidate`` itself, or else an ``ExternalAgent`` or a ``PolicyAgent`` of it."""
    if isinstance(candidate, BaseAgent):
        return candidate
    if not isinstance(candidate, type) and all(hasattr(candidate, m) for m in _AGENT_METHODS):
        return ExternalAgent(observation_space, action_space, candidate, seed)
    if _is_policy(candidate):
        return PolicyAgent(observation_space, action_space, candidate, seed)
    raise InputTypeError(
        "the agent must be an instance of BaseAgent, an object with start(), act() and perceive(), "
        f"a function of the observation or a model with predict(), not {candidate!r:.60}"
    )
