"""``aixi.Agent``: a Bayes mixture of model classes, a planner for each, and an exploration rule."""

import copy
import math
from collections.abc import Hashable, Mapping, Sequence
from os import PathLike
from typing import Any, override

import numpy as np
from gymnasium import Env, Space

from aixi.agents.base import BaseAgent
from aixi.agents.default.config import AgentConfig
from aixi.agents.default.exploration import EXPLORATION_RULES, ExplorationRule
from aixi.agents.default.logged_support import LoggedSupport
from aixi.agents.default.loop_guard import LoopGuard
from aixi.agents.default.mixture import UniversalMixture
from aixi.core.arrays import Bools, Floats
from aixi.core.errors import (
    InputError,
    InputTypeError,
    LimitError,
    make_unknown_name_error,
    validate_integer,
)
from aixi.core.explanation import Explanation
from aixi.core.model import Model, Percept
from aixi.core.planner import select_best_action
from aixi.core.plot import Plot
from aixi.models.model_class import ModelClass
lazy from aixi.agents.default.explanation import explain_mixture
lazy from aixi.agents.default.export import export_leading_model

MAX_OBSERVATION_FIELDS = 2500
MAX_ACTION_FIELDS = 32
MAX_REWARD = 1e300


class Agent(BaseAgent):
    """The default agent, which is given nothing but the two spaces.

    It maximises the long-run reward per cycle, or an episode's return where episodes terminate.

    One of your ``hypotheses`` is planned with expectimax when it leads, and is dropped if it
    assigns a percept probability 0.

    Args:
        lifetime: The number of cycles that it will have, Hutter's m. It explores only as far as
            the remaining cycles repay.
        discount: Prefer sooner rewards, by this factor for each cycle. It is planned as 0.9999
            at most.
        horizon: The same as ``discount=1 − 1/horizon``.
        compute: Scales the structure searches.
        hypotheses: Your own models, which are copied, or subclasses of ``ModelClass``, by name.
        features: Your own programs of the feature language, as text, at almost no prior cost.
        programs: Whether programs that print the percepts join the mixture.
        exploration: "information", "thompson", "greedy", or an ``ExplorationRule`` to copy.
        config: Every other tunable value. The keywords above take precedence.
    """

    accepts_any_space = True
    max_action_count = 2**16

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int | None = None,
        *,
        lifetime: int | None = None,
        discount: float | None = None,
        horizon: int | None = None,
        compute: float | None = None,
        hypotheses: Mapping[str, Model | type[ModelClass[Any]]] | None = None,
        features: Sequence[str] = (),
        programs: bool = True,
        exploration: ExplorationRule | str = "information",
        config: AgentConfig | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        observation_fields, action_fields = len(self.observations.sizes), len(self.actions.sizes)
        validate_integer(
            "the number of fields observed", observation_fields, 0, MAX_OBSERVATION_FIELDS
        )
        validate_integer("the number of action fields", action_fields, 1, MAX_ACTION_FIELDS)
        if not isinstance(hypotheses or {}, Mapping):
            raise InputTypeError(
                f"hypotheses must map each name to a model, got {hypotheses!r:.60}"
            )
        if not isinstance(config := config or AgentConfig(), AgentConfig):
            raise InputTypeError(f"config must be an aixi.AgentConfig, got {config!r:.60}")
        settings: dict[str, Any] = {
            "lifetime": lifetime,
            "discount": _resolve_discount(discount, horizon),
            "compute": compute,
            "excluded_classes": None if programs else (*config.excluded_classes, "programs"),
        }
        config = copy.replace(config, **{k: v for k, v in settings.items() if v is not None})
        self.mixture = UniversalMixture(
            self.observations, self.actions, config, hypotheses or {}, features
        )
        self.exploration = _resolve_exploration(exploration)
        self.loop_guard = LoopGuard(config.loop_nats)
        self.logged_support = LoggedSupport(self.observations, self.actions)

    @property
    def code_length(self) -> float:
        """−log₂ ξ of the percepts so far, each predicted before it was seen, in bits."""
        return self.mixture.nats / math.log(2)

    def probability(
        self, action: Any, observation: Any, reward: float, terminated: bool = False
    ) -> float:
        """Return ξ(percept | history, action), where a reward stands for its class.

        All rewards not yet seen form one class. Past 16 distinct rewards, a class is an interval.
        """
        self._require_episode("probability")
        percept = self._percept(observation, reward, terminated)
        index = self.actions.index(action)
        self.mixture.advance_search(self.rng)
        return math.exp(-self.mixture.predict_cycle(index, percept)[0])

    def situation(self) -> Hashable | Floats:
        """Return the leading hypothesis's current state, or its belief over hidden states."""
        self.mixture.advance_search(self.rng)
        return self.mixture.best_policy.problem.get_situation() if self.mixture.is_fitted else None

    def list_plots(self) -> list[Plot]:
        """Return the data for any plots of the leading hypothesis's effects and policy."""
        mixture = self.mixture
        mixture.advance_search(self.rng)
        model = mixture.leading_segment.map_member.model
        return model.list_plots(mixture.best_policy) if mixture.is_fitted else []

    def export_model(
        self, path: str | PathLike[str] | None = None, *, force: bool = False
    ) -> Env[Any, Any]:
        """Return the leading hypothesis as a Gymnasium environment with the agent's spaces.

        A class that cannot be simulated exports the context model instead. An action that was never
        tried in a state keeps that state and pays the lowest reward.

        Args:
            path: Also write it to this .pomdp file, which needs a finite hypothesis.
            force: Replace a file at ``path`` that is not an earlier export.
        """
        self.mixture.advance_search(self.rng)
        return export_leading_model(self.mixture, path, force)

    @override
    def explain(self) -> Explanation:
        self.mixture.advance_search(self.rng)
        explanation = explain_mixture(self.mixture, self._legal if self.in_episode else None)
        return self.logged_support.extend_explanation(explanation)

    @override
    def _start(self, observation: int) -> None:
        self.mixture.advance_search(self.rng)
        self.mixture.start_episode(observation)
        self.logged_support.start_episode(observation)

    @override
    def _act(self, legal: Bools) -> int:
        candidate = self.logged_support.select_action(
            self._select_candidate(legal), legal, self.rng
        )
        if self.logged_support.guard or not (self.actions.is_grid and self.mixture.is_fitted):
            return candidate
        numbers = self.mixture.best_policy.refine_action(candidate)
        return self._refine_action(candidate, numbers, legal)

    def _select_candidate(self, legal: Bools) -> int:
        mixture = self.mixture
        mixture.advance_search(self.rng)
        if not mixture.is_fitted:
            return self._random_action(legal)
        if self.learning:
            scores = self.exploration.score_actions(mixture, legal, self.rng)
            if np.shape(scores) != legal.shape:
                raise InputError(
                    f"the exploration rule must score each of the {len(legal)} actions"
                )
            return select_best_action(np.where(legal, scores, -np.inf), self.rng)
        policy = mixture.best_policy
        values = np.where(legal, policy.compute_action_values(legal), -np.inf)
        state = policy.problem.get_state_key()
        return select_best_action(self.loop_guard.demote_suspended(state, values), self.rng)

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        if abs(percept.reward) > MAX_REWARD:
            raise LimitError(f"the reward is {percept.reward}; the limit is ±{MAX_REWARD}")
        is_logged = self.learning and self._choice is None
        self.logged_support.record_cycle(action, percept, legal, is_logged)
        mixture = self.mixture
        mixture.advance_search(self.rng)
        if self.learning or not mixture.is_fitted:
            mixture.record_cycle(action, percept, legal)
            return
        problem = mixture.best_policy.problem
        state = problem.get_state_key()
        mixture.record_cycle(action, percept, legal)
        outcome = problem.get_state_key(), mixture.table.get_last_symbols()[0]
        candidate, nats = action % self.actions.count, problem.transition_nats
        is_best = percept.reward >= mixture.reward_range[1] > mixture.reward_range[0]
        self.loop_guard.add_transition(state, candidate, outcome, nats, is_best)

    @override
    def _freeze(self) -> None:
        self.mixture.advance_search(self.rng)
        self.mixture.freeze_models()
        self.logged_support.install_guard(self)


def _resolve_discount(discount: float | None, horizon: int | None) -> float | None:
    if horizon is None:
        return discount
    if discount is not None:
        raise InputError("give a discount or a horizon, not both")
    return max(1 - 1 / validate_integer("the horizon", horizon, maximum=10**9), 1e-9)


def _resolve_exploration(exploration: ExplorationRule | str) -> ExplorationRule:
    if isinstance(exploration, str):
        if exploration not in EXPLORATION_RULES:
            raise make_unknown_name_error("exploration rule", exploration, EXPLORATION_RULES)
        return EXPLORATION_RULES[exploration]()
    if isinstance(exploration, type) or not isinstance(exploration, ExplorationRule):
        raise InputTypeError(
            f"exploration must be a name or an object with score_actions(), got {exploration!r:.60}"
        )
    return copy.deepcopy(exploration)
