"""The class of short deterministic programs, searched with a budget of steps for each cycle."""

import copy
import math
from collections.abc import Hashable
from typing import override

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.decision_problems import (
    ENDED,
    UNEXPLORED,
    UNSPECIFIED,
    DeterministicProblem,
    StateGraph,
)
from aixi.core.model import Percept
from aixi.machines import instructions as op
from aixi.machines.enumerator import MAX_BOUND
from aixi.machines.machine import COUNTER_MACHINE
from aixi.models.features.feature_set import FeatureSet
from aixi.models.incremental import IncrementalModel
from aixi.models.model_class import Description, FitRound
from aixi.models.program_mixture.noise_tests import NoiseTest
from aixi.models.program_mixture.pool import MAX_HISTORY, ProgramPool

MAX_ACTIONS = 32
MAX_SEARCH_STEPS = 100_000_000
MAX_STEPS_PER_CYCLE = 24
POOL_CAPACITY = 64
SEARCH_STEPS_PER_CYCLE = 10_000
SEARCH_INTERVAL_CYCLES = 10
ADVANCE_CYCLES = 200
"""The search borrows this many cycles' steps early on, when it matters most."""
PRIOR_PENALTY_NATS = 4.0
PLANNED_PROGRAM_COUNT, MAX_GRAPH_STATES, MAX_GRAPH_DEPTH = 3, 400, 128


class ProgramModel(IncrementalModel):
    """ξ = Σ 2^−l(q) over the programs found so far that print the whole history.

    A program does not see an episode's initial observation. The class withdraws for good once
    the history shows noise, or the search has used its steps.
    """

    def __init__(self, features: FeatureSet, first_row: int = 0) -> None:
        super().__init__(features, first_row)
        action_count = self.table.actions.count
        self.has_withdrawn = first_row > 0 or action_count > MAX_ACTIONS
        self.pool = ProgramPool(
            COUNTER_MACHINE, min(action_count, MAX_ACTIONS), MAX_STEPS_PER_CYCLE, POOL_CAPACITY
        )
        self.noise_test = NoiseTest()
        self.searched_length = 0
        self.has_found_program = False

    @override
    def get_name(self) -> str:
        return "programs"

    @override
    def continue_search(self, compute: float) -> None:
        pool = self.pool
        if pool.length < self.searched_length + SEARCH_INTERVAL_CYCLES:
            return
        if not self._is_exhausted() and not pool.has_converged():
            budget_factor = 1 + ADVANCE_CYCLES / (pool.length + 2 * SEARCH_INTERVAL_CYCLES)
            steps = int(compute * SEARCH_STEPS_PER_CYCLE * SEARCH_INTERVAL_CYCLES * budget_factor)
            bits = pool.bits
            pool.resume_search(min(steps, MAX_SEARCH_STEPS - pool.steps), MAX_BOUND)
            self.has_found_program |= pool.bits < bits - 1
        self.searched_length = pool.length

    @property
    @override
    def needs_refit(self) -> bool:
        return self.has_found_program

    @override
    def install_fit(self, fit: bool, fit_round: FitRound) -> Floats:
        self.fit, self.has_found_program = fit, False
        naming_nats = len(self.pool.percepts) * (math.log(2) + self.table.observation_nats)
        nats = PRIOR_PENALTY_NATS + self.pool.bits * math.log(2) + naming_nats
        return np.array(self.encode_jointly(nats))

    @override
    def compute_code_lengths(
        self, action: int, percept: Percept, symbols: list[int]
    ) -> list[float]:
        pool, probability = self.pool, 0.0
        if len(pool.rows) and percept in pool.symbols:
            rows = pool.extend_programs(pool.rows, action, op.ANY, pool.bound, len(pool.percepts))
            is_match = rows[:, op.OUTPUT] == pool.symbols[percept]
            probability = np.exp2(pool.bits - rows[is_match, op.BITS]).sum()
        return self.encode_jointly(-math.log(probability) if probability else math.inf)

    @override
    def observe_row(self, is_learning: bool) -> None:
        table, pool = self.table, self.pool
        if table.episode_steps[table.row_count - 1] == 0:
            pool.start_episode()
            self.noise_test.start_episode()
            return
        action, percept = table.get_last_cycle()
        pool.record_cycle(action, percept)
        is_noisy = self.noise_test.observe_cycle(action, percept)
        is_unlikely = self.noise_test.is_noise_likely or self._is_exhausted() or not is_learning
        self.has_withdrawn |= is_noisy or (pool.bits == math.inf and is_unlikely)

    @override
    def get_tracker_state(self) -> tuple[ProgramPool, NoiseTest, bool]:
        pool = copy.copy(self.pool)  # A cycle replaces its rows, and only appends to its history.
        pool.percepts, pool.symbols = pool.percepts.copy(), pool.symbols.copy()
        return pool, copy.deepcopy(self.noise_test), self.has_withdrawn

    @override
    def set_tracker_state(self, state: tuple[ProgramPool, NoiseTest, bool]) -> None:
        self.pool, self.noise_test, self.has_withdrawn = state

    @override
    def build_problem(self) -> ProgramProblem:
        return ProgramProblem(self.pool, self.table.actions.count)

    @override
    def describe_problem(self, problem: ProgramProblem) -> Description:
        pool = problem.pool
        if not len(pool.rows):
            return Description(["No program found explains the history."])
        program = pool.format_program(pool.rows[0])
        legend = pool.format_legend(self.table.observations, self.table.actions)
        return Description([f"The leading program: {program} (percept {legend})"])

    def _is_exhausted(self) -> bool:
        return self.pool.steps >= MAX_SEARCH_STEPS or self.pool.length > MAX_HISTORY


class ProgramProblem(DeterministicProblem):
    """The machine states of the leading programs of ``pool``, which its owner updates."""

    def __init__(self, pool: ProgramPool, action_count: int) -> None:
        self.pool, self.action_count = pool, action_count

    @override
    def observe_row(self, is_learning: bool) -> None:
        pass

    @override
    def get_weighted_states(self) -> list[tuple[Hashable, float]]:
        if not len(self.pool.rows):
            return []
        weights = self.pool.weights[:PLANNED_PROGRAM_COUNT]
        weights = weights[weights >= weights[0] / 2]
        keys = map(self._get_key, self.pool.rows)
        return list(zip(keys, (weights / weights.sum()).tolist(), strict=False))

    @override
    def build_graph(self, state_key: Hashable) -> StateGraph:
        pool, action_count = self.pool, self.action_count
        frontier = [next(row for row in pool.rows if self._get_key(row) == state_key)]
        indices, level_ends = {state_key: 0}, [0]
        next_states: list[list[int]] = []
        rewards: list[list[float]] = []
        while frontier and len(level_ends) <= MAX_GRAPH_DEPTH and len(rewards) < MAX_GRAPH_STATES:
            rows, frontier = np.array(frontier), []
            rows[:, op.PATH_HASH] = np.arange(len(rewards), len(rewards) + len(rows))
            next_states += [[UNSPECIFIED] * action_count for _ in rows]
            rewards += [[0.0] * action_count for _ in rows]
            for action in range(action_count):
                for row in pool.extend_programs(rows, action, op.ANY, bound=-1):
                    percept, next_state = pool.percepts[row[op.OUTPUT]], ENDED
                    if not percept.terminated:
                        new_index = len(indices)
                        next_state = indices.setdefault(self._get_key(row), new_index)
                        frontier += [row] * (next_state == new_index)
                    next_states[row[op.PATH_HASH]][action] = next_state
                    rewards[row[op.PATH_HASH]][action] = percept.reward
            level_ends.append(len(rewards))
        successors = np.array(next_states).T
        successors[successors >= len(rewards)] = UNEXPLORED
        interior_count = level_ends[max(len(level_ends) // 2, 1)] if frontier else len(rewards)
        known_rewards = [percept.reward for percept in pool.percepts]
        reward_range = min(known_rewards), max(known_rewards)
        interior_keys = list(indices)[:interior_count]
        return StateGraph(successors, np.array(rewards).T, interior_keys, reward_range)

    def _get_key(self, row: Ints) -> Hashable:
        """A plan is valid only for the percepts known when it was made, so they are in the key."""
        return len(self.pool.percepts), row[op.HIGHEST :].tobytes()
