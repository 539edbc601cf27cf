"""The policy of a continuous problem: a short lookahead on an interpolated value function."""

from typing import override

import numpy as np

from aixi.core.arrays import Bools, Floats
from aixi.core.blas_threads import limit_blas_threads
from aixi.core.continuous_problem import ContinuousProblem
from aixi.core.policy import Policy
from aixi.planners.continuous.simulation import draw_noise, repeat_actions, sample_states
from aixi.planners.continuous.value_iteration import NodeGraph, ValueFunction

DEFAULT_DISCOUNT = 0.995
MIN_WORK, WORK_PER_CYCLE, WORK_PER_SQUARED_DIMENSION, MAX_WORK = 2e4, 3e3, 2e5, 8e6
"""The multiplications in a sweep of value iteration, which grow with the history and the state."""
SAMPLE_WORK_FRACTION = 0.25
NOVELTY_BONUS, NOVELTY_CYCLES = 10.0, 3000
"""The reward for an unvisited state, in reward ranges. After those cycles it falls as 1/t²."""
RANDOM_CYCLES = 50
"""An exploring action in cycle t is random with probability 1/(1 + (t/RANDOM_CYCLES)²)."""
MYOPIC_SPREAD, SEQUENTIAL_SPREAD = 0.8, 0.3
"""The scale of posterior draws. Where actions have after-effects, the extreme draw decides."""
MAX_LOOKAHEAD_ROWS, MAX_LOOKAHEAD_SAMPLES = 400, 12
ERROR_SAMPLE_COUNT = 8
REFINEMENT_OFFSETS = (0.0, -0.2, 0.2, -0.4, 0.4)
"""In grid steps. All are nearer to their candidate than to any other."""
FINE_GRID_STEPS = 20
"""An action field whose range has this many grid steps is not refined."""


class ContinuousPolicy(Policy):
    """Fitted value iteration, then at each cycle one simulated step of every action.

    Beyond the sampled problems that an exploration rule follows, exploration is heuristic, in three
    parts. The outcome's model is drawn from its posterior at each cycle. Early actions are random,
    since no posterior covers effects that the search for structure has not proposed. And while no
    state is known to be better than another, the policy seeks states unlike those visited.

    Attributes:
        values: The value of a state, or None if the actions cannot change it.
        novelty_values: The value with a bonus for novelty, while the problem has no goal.
    """

    problem: ContinuousProblem

    @limit_blas_threads()
    def __init__(
        self,
        problem: ContinuousProblem,
        discount: float | None,
        prior: object,
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.discount = problem, discount or DEFAULT_DISCOUNT
        self.seed, self.repeat_count = int(rng.integers(2**63)), 1
        sample_count = min(
            max(MAX_LOOKAHEAD_ROWS // len(problem.actions), 2), MAX_LOOKAHEAD_SAMPLES
        )
        self.noise = draw_noise(1, sample_count, problem.noise_width, rng)
        self.values: ValueFunction | None = None
        self.novelty_values: ValueFunction | None = None
        if problem.is_myopic:
            return
        states, visited = sample_states(problem, rng), problem.embed_states(problem.visited_states)
        metric: Floats = np.eye(visited.shape[1])
        work = min(WORK_PER_CYCLE * problem.cycle_count, WORK_PER_SQUARED_DIMENSION * metric.size)
        work = MIN_WORK + min(work, MAX_WORK) * (SAMPLE_WORK_FRACTION if problem.is_sample else 1)
        if problem.has_goal and problem.noise_width and len(metric) > 1:
            coarse = NodeGraph(problem, states, metric, work / 4, self.discount, rng)
            metric = coarse.iterate_values().adapt_metric()
        graph = NodeGraph(problem, states, metric, work, self.discount, rng)
        self.repeat_count = graph.repeat_count
        if problem.has_goal:
            self.values = graph.iterate_values()
        else:
            bonus = NOVELTY_BONUS * min(NOVELTY_CYCLES / problem.cycle_count, 1) ** 2
            self.novelty_values = graph.iterate_values(bonus * graph.compute_novelty(visited))

    @override
    def compute_action_values(self, legal: Bools) -> Floats:
        return self._look_ahead(self.problem, self.values, self.problem.actions)

    @override
    def compute_value_errors(self, legal: Bools) -> Floats:
        """Return the spread of Q over draws of the outcome's model, for the next step only."""
        problem, rng = self.problem, np.random.default_rng(self.seed)
        samples = [problem.draw_sample(1.0, rng) for _ in range(ERROR_SAMPLE_COUNT)]
        values = [self._look_ahead(sample, self.values, problem.actions) for sample in samples]
        return np.asarray(np.std(values, axis=0, ddof=1))

    @override
    def compute_exploration_values(self, legal: Bools, horizon: float) -> Floats:
        problem, cycle_count = self.problem, self.problem.cycle_count
        rng, fraction = (
            np.random.default_rng([self.seed, cycle_count]),
            min(horizon / cycle_count, 1),
        )
        is_solved = problem.is_myopic and not problem.has_goal
        if not is_solved and rng.random() * (1 + (cycle_count / RANDOM_CYCLES) ** 2) < fraction:
            return problem.scale.unit * rng.random(len(legal))
        spread = MYOPIC_SPREAD if self.values is None else SEQUENTIAL_SPREAD
        sample = problem.draw_sample(spread * fraction**0.5, rng)
        return self._look_ahead(sample, self.novelty_values or self.values, problem.actions)

    @override
    def refine_action(self, action: int) -> Floats | None:
        """Search each coarsely gridded field around the candidate, with the others fixed."""
        problem, actions = self.problem, self.problem.actions
        steps = problem.action_steps * (
            FINE_GRID_STEPS * problem.action_steps > np.ptp(actions, axis=0)
        )
        if not steps.any():
            return None
        trials = actions[action] + np.multiply.outer(REFINEMENT_OFFSETS, np.diag(steps))
        trials = trials.clip(actions.min(axis=0), actions.max(axis=0))
        values = self._look_ahead(problem, self.values, trials.reshape(-1, len(steps)))
        best, fields = values.reshape(-1, len(steps)).argmax(axis=0), np.arange(len(steps))
        return problem.decode_action(action, trials[best, fields, fields] - actions[action])

    @limit_blas_threads()
    def _look_ahead(
        self, problem: ContinuousProblem, function: ValueFunction | None, actions: Floats
    ) -> Floats:
        states = np.repeat(problem.state[None], len(actions), axis=0)
        noise = np.repeat(self.noise, len(actions), axis=0) if problem.noise_width else None
        values, discounts, next_states = repeat_actions(
            problem, states, actions, noise, self.discount, self.repeat_count
        )
        if function is not None:
            coordinates = problem.embed_states(next_states.reshape(-1, len(problem.state)))
            next_values = function.compute_values(coordinates).reshape(len(actions), -1)
            values += discounts * next_values.sum(axis=1) / next_values.shape[1]
        return values * problem.scale.unit
