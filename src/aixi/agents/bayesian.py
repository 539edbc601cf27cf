"""AIξ and the agents that it is compared with. Each is a rule for acting on one posterior."""

import math
from abc import abstractmethod
from collections.abc import Hashable
from inspect import signature
from typing import Any, Self, override

import numpy as np
from gymnasium import Space

from aixi.agents.base import BaseAgent
from aixi.agents.knowledge import Improbability, InformationGain, Surprise, compute_expected_gain
from aixi.core.arrays import Bools, Floats
from aixi.core.discounts import Discount, Geometric, Horizon
from aixi.core.errors import InputError, InputTypeError, make_unknown_name_error
from aixi.core.explanation import Explanation
from aixi.core.model import Percept
from aixi.core.planner import Plan, select_best_action
from aixi.core.world import World, get_named_spaces
from aixi.models.mixture import Family, ParameterSample
from aixi.models.world_classes import build_default_hypothesis_class
from aixi.planners.bayes_adaptive import DEFAULT_BUDGET, BayesAdaptive, CertaintyEquivalent
from aixi.planners.expectimax.planner import Expectimax, Node
from aixi.planners.expectimax.search_graph import Utility

DEFAULT_GAMMA = 0.95
LEARNING_CACHE_SIZE, FROZEN_CACHE_SIZE = 16, 2000
"""The number of action-value vectors cached by model key and mask."""
MIN_FORGONE_BITS = 0.1
"""``explain`` reports a rejected action whose expected information gain is at least this."""


class BayesAgent(BaseAgent):
    """AIξ for your own mixture, with Bayes-adaptive search under a budget.

    AIξ: a = argmaxₐ Q_ξ(h, a), with ξ updated inside the look-ahead.

    ``budget`` is the branches of exact look-ahead in a cycle: see ``BayesAdaptive``. Once frozen,
    this agent and its subclasses all seek reward under the fixed posterior.

    ``explain`` reports that exploration has stopped if, after an effective horizon, a rejected
    action has an expected information gain of at least 0.1 bits and twice that of the chosen one.
    """

    heading = "AIξ: the best action under the posterior"
    utility: Utility | None = None
    exploration_limit: str | None = "AIξ pays only for information that its discount repays"
    """Why the agent can stop exploring for ever, or None if it explores by design."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        model: Family,
        *,
        discount: Discount | float | None = None,
        horizon: int | None = None,
        budget: int = DEFAULT_BUDGET,
        seed: int | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        if not isinstance(model, Family):
            raise InputTypeError(f"the model must be a Mixture or a Family, not {model!r}")
        if horizon is not None and discount is not None:
            raise InputError("give a discount or a horizon, not both")
        if horizon is not None:
            discount = Horizon(horizon)
        elif not isinstance(discount, Discount):
            discount = Geometric(DEFAULT_GAMMA if discount is None else discount)
        self.model, self.discount = model, discount
        self.planner = BayesAdaptive(discount, type(self).utility, budget)
        self._plan_cache: dict[Hashable, Floats] = {}

    @classmethod
    def for_world(cls, world: World[Any], seed: int | None = None, **settings: Any) -> Self:
        """The agent with the environment's default hypothesis class, or with ``model``."""
        parameter_names = list(signature(cls).parameters)[2:]
        for setting in settings.keys() - parameter_names:
            raise make_unknown_name_error(f"setting of {cls.__name__}", setting, parameter_names)
        if "model" not in settings:
            settings["model"] = build_default_hypothesis_class(world)
        return cls(*get_named_spaces(world), seed=seed, **settings)

    @override
    def explain(self) -> Explanation:
        values = self._compute_current_values()
        details = self._get_details() + self._describe_forgone_exploration(values)
        hypotheses = self.model.hypotheses()
        return Explanation.of(self.heading, hypotheses, details, self._labelled(values))

    def list_notices(self) -> list[str]:
        """Return the lines of ``explain`` that say why the agent has stopped exploring, if any."""
        if self.exploration_limit is None:
            return []
        return self._describe_forgone_exploration(self._compute_current_values())

    def _compute_current_values(self) -> Floats:
        return self._compute_plan(self._legal).values if self.in_episode else np.empty(0)

    def _describe_forgone_exploration(self, values: Floats) -> list[str]:
        """Return a notice if a rejected action has twice the information gain of the best one."""
        is_due = (
            self.learning and self.in_episode and self.cycles >= self._compute_effective_horizon()
        )
        if not (self.exploration_limit and is_due):
            return []
        actions = np.flatnonzero(np.isfinite(values)).tolist()
        gains = {action: compute_expected_gain(self.model, action) for action in actions}
        best, informative = int(values.argmax()), max(actions, key=gains.__getitem__)
        is_rejected = not math.isclose(values[informative], values[best])
        if not is_rejected or gains[informative] < max(MIN_FORGONE_BITS, 2 * gains[best]):
            return []
        return [
            f"Notice: the agent does not explore action {self.actions.label(informative)}, though "
            f"its outcome is uncertain ({gains[informative]:.2f} bits of information gain).",
            f"Cause: {self.exploration_limit}, and it values that action at "
            f"{values[informative]:.4g} against {values[best]:.4g}.",
            "The agent thompson explores (--agent thompson), and so does the default agent.",
        ]

    def _get_details(self) -> list[str]:
        if self.model.key() is not None:
            return []
        return ["Not every hypothesis has a key(), so the look-ahead is short."]

    def _compute_plan(self, legal: Bools) -> Plan:
        if self.learning:
            return self.planner.plan(self.model, legal, cycle=self.cycles)
        budget = self.planner.get_fixed_model_budget(self.model)
        fixed = CertaintyEquivalent(self.discount, budget=budget)
        return fixed.plan(self.model, legal, cycle=self.cycles)

    @override
    def _start(self, observation: int) -> None:
        self.model.start(observation)

    @override
    def _act(self, legal: Bools) -> int:
        return select_best_action(self._get_action_values(legal), self.rng)

    def _get_action_values(self, legal: Bools) -> Floats:
        key = self.model.key()
        if key is None or not isinstance(self.discount, Geometric | Horizon):
            return self._compute_plan(legal).values
        key = key, legal.tobytes()
        if key not in self._plan_cache:
            capacity = LEARNING_CACHE_SIZE if self.learning else FROZEN_CACHE_SIZE
            if len(self._plan_cache) >= capacity:
                self._plan_cache.clear()
            self._plan_cache[key] = self._compute_plan(legal).values
        return self._plan_cache[key]

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        self.model.update(action, percept)
        self.model.commit()

    @override
    def _freeze(self) -> None:
        self.model.freeze()
        self._plan_cache.clear()

    def _compute_effective_horizon(self) -> int:
        """Σᵢ γᵢ / γ₀: 1 / (1 − γ) cycles under a geometric discount."""
        return max(round(float(self.discount.weights(self.cycles).sum())), 1)


class SquareKSA(BayesAgent):
    heading = "Square knowledge seeker: values are −ξ of the percepts ahead"
    utility = Improbability()
    exploration_limit = None


class ShannonKSA(BayesAgent):
    heading = "Shannon knowledge seeker: values are bits of surprise"
    utility = Surprise()
    exploration_limit = None


class KullbackLeiblerKSA(BayesAgent):
    heading = "KL knowledge seeker: values are bits of information gain"
    utility = InformationGain()
    exploration_limit = None


class BayesExp(BayesAgent):
    """AIξ, but it seeks knowledge for an effective horizon whenever the gain exceeds εₜ.

    The gain is the expected information gain per cycle, and εₜ = ``threshold`` / √t bits
    (Lattimore and Hutter 2014).
    """

    heading = "BayesExp: AIξ with bursts of exploration"
    exploration_limit = None
    threshold = 0.2
    _exploring_until = 0

    @override
    def _get_details(self) -> list[str]:
        remaining = self._exploring_until - self.cycles
        message = f"Seeking knowledge for {remaining} more cycles."
        return [message] * (remaining > 0 and self.learning) + super()._get_details()

    @override
    def _act(self, legal: Bools) -> int:
        if self.learning:
            planner = BayesAdaptive(self.discount, InformationGain(), self.planner.budget)
            plan = planner.plan(self.model, legal, cycle=self.cycles)
            span = self._compute_effective_horizon()
            exceeds_threshold = plan.value / span > self.threshold / math.sqrt(self.cycles + 1)
            if exceeds_threshold and self.cycles >= self._exploring_until:
                self._exploring_until = self.cycles + span
            if self.cycles < self._exploring_until and plan.value > 1e-9:
                return select_best_action(plan.values, self.rng)
        return super()._act(legal)


class _SingleHypothesisAgent(BayesAgent):
    """Follows the optimal policy of one hypothesis for an effective horizon, while valid."""

    _hypothesis_index = 0
    _parameter_sample: ParameterSample | None = None
    _resample_cycle = 0
    _search_node: Node | None = None
    """The node of the current history in the latest search under that hypothesis."""

    @abstractmethod
    def _select_candidates(self) -> list[tuple[int, ParameterSample | None]]:
        """Hypotheses, each with a sample of its parameters. The highest-valued is followed."""

    @abstractmethod
    def _is_hypothesis_valid(self) -> bool:
        """Return whether the selected hypothesis still meets the selection criterion."""

    def _search_hypothesis(self, index: int, sample: ParameterSample | None, legal: Bools) -> Node:
        with self.model.select_hypothesis(index, sample) as model:
            planner = Expectimax(self.discount, budget=self.planner.get_fixed_model_budget(model))
            tree: Node = planner.plan(model, legal, cycle=self.cycles).tree
        return tree

    @override
    def _get_details(self) -> list[str]:
        remaining = self._resample_cycle - self.cycles
        name = self.model.names[self._hypothesis_index]
        message = f"Following for {remaining} more cycles: {name}"
        return [message] * (remaining > 0 and self.learning) + super()._get_details()

    @override
    def _compute_plan(self, legal: Bools) -> Plan:
        if self._search_node is None or not self.learning:
            return super()._compute_plan(legal)
        return Plan(np.where(legal, self._search_node.values, -np.inf), self._search_node)

    @override
    def _start(self, observation: int) -> None:
        super()._start(observation)
        self._search_node = None
        self._resample_cycle = self._resample_cycle if self._is_hypothesis_valid() else 0

    @override
    def _act(self, legal: Bools) -> int:
        if not self.learning:
            return super()._act(legal)
        if self.cycles >= self._resample_cycle:
            candidates = self._select_candidates()
            searches = ((*pair, self._search_hypothesis(*pair, legal)) for pair in candidates)
            best = max(searches, key=lambda search: search[2].values.max())
            self._hypothesis_index, self._parameter_sample, self._search_node = best
            self._resample_cycle = self.cycles + self._compute_effective_horizon()
        elif self._search_node is None or self._compute_plan(legal).value == -math.inf:
            hypothesis = self._hypothesis_index, self._parameter_sample
            self._search_node = self._search_hypothesis(*hypothesis, legal)
        return select_best_action(self._compute_plan(legal).values, self.rng)

    @override
    def _perceive(self, action: int, percept: Percept, legal: Bools) -> None:
        super()._perceive(action, percept, legal)
        if not self._is_hypothesis_valid():
            self._resample_cycle = 0
        # Reuse the search tree only while over half of its depth remains.
        node = self._search_node if self.cycles + 1 < self._resample_cycle else None
        branches = node.branches(action) if node and node.depth + 2 < node.horizon else []
        self._search_node = next((child for x, _, child in branches if x == percept), None)


class Thompson(_SingleHypothesisAgent):
    """Draw ν from the posterior and follow its optimal policy for an effective horizon.

    This is Leike et al. 2016. It resamples early only if ν assigns a percept probability 0.
    """

    heading = "Thompson sampling: follows a hypothesis drawn from the posterior"
    exploration_limit = None

    @override
    def _is_hypothesis_valid(self) -> bool:
        return bool(self.model.log_weights[self._hypothesis_index] > -math.inf)

    @override
    def _select_candidates(self) -> list[tuple[int, ParameterSample | None]]:
        index = int(self.rng.choice(len(self.model.names), p=self.model.weights))
        return [(index, ParameterSample(self.rng, {}))]


class MDL(_SingleHypothesisAgent):
    """Follow argmin −log w(ν) − log ν(history), the shortest two-part code.

    Free parameters take their observed frequencies, with one pseudo-count of the highest reward,
    so that an untried action looks as good as it can be: a heuristic.
    """

    heading = "MDL: follows the shortest explanation"
    exploration_limit = "MDL follows one hypothesis and gives information no value"
    _uses_optimistic_estimate = True
    """False in an agent saved by aixi 0.1.0, which takes the posterior mean of the parameters."""

    @override
    def _is_hypothesis_valid(self) -> bool:
        return int(self.model.log_weights.argmax()) == self._hypothesis_index

    @override
    def _select_candidates(self) -> list[tuple[int, ParameterSample | None]]:
        estimate = ParameterSample(None, {}) if self._uses_optimistic_estimate else None
        return [(int(self.model.log_weights.argmax()), estimate)]


class Optimistic(_SingleHypothesisAgent):
    """Follow the plausible hypothesis of the highest value (Sunehag and Hutter 2015).

    A hypothesis is plausible while it has ``plausibility`` times the maximum weight. Among more
    than ``candidates`` of them, or with free parameters, that many are drawn: a heuristic.
    """

    heading = "Optimism: follows the plausible hypothesis that promises most"
    exploration_limit = None
    plausibility = 0.1
    candidates = 8

    def _get_plausible_mask(self) -> Bools:
        log_weights = self.model.log_weights
        return np.asarray(log_weights >= log_weights.max() + math.log(self.plausibility))

    @override
    def _is_hypothesis_valid(self) -> bool:
        return bool(self._get_plausible_mask()[self._hypothesis_index])

    @override
    def _select_candidates(self) -> list[tuple[int, ParameterSample | None]]:
        plausible = self.rng.permutation(np.flatnonzero(self._get_plausible_mask()))
        count = self.candidates if self.model.continuous else min(self.candidates, len(plausible))
        return [
            (index, ParameterSample(self.rng, {})) for index in np.resize(plausible, count).tolist()
        ]


bayes = BayesAgent.for_world
thompson = Thompson.for_world
bayes_exp = BayesExp.for_world
mdl = MDL.for_world
optimistic = Optimistic.for_world
square_ksa = SquareKSA.for_world
shannon_ksa = ShannonKSA.for_world
kl_ksa = KullbackLeiblerKSA.for_world
