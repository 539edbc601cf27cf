"""Heuristic search value iteration (Smith and Simmons 2004): converging bounds on a POMDP's value.

Each trial descends from the start by the action of the highest upper bound and a percept after
which the bounds are still apart, then applies Bellman's equation to both bounds in reverse order.
"""

import math
import time
from collections import Counter
from collections.abc import Callable
from itertools import product

import numpy as np

from aixi.core.arrays import Floats
from aixi.core.pomdp import POMDP
from aixi.inference.belief import Belief, Successors, compute_successors
from aixi.planners.point_based.alpha_vectors import AlphaVectors
from aixi.planners.point_based.initial_bounds import (
    compute_finite_horizon_bounds,
    compute_infinite_horizon_bounds,
)
from aixi.planners.point_based.lower_bound import LowerBound
from aixi.planners.point_based.partition import Partition
from aixi.planners.point_based.sawtooth import NO_POINT, Sawtooth
from aixi.planners.point_based.selection import draw_child, find_best_action, mask_candidate_actions

MAX_BYTES = 2 * 2**30
MAX_UNPRUNED_POLICY_BYTES = 2**26
"""A larger policy of several blocks keeps only the vectors that the plan from the start uses."""
MAX_CACHED_SUCCESSOR_BYTES = 2**24
MAX_TRIAL_DEPTH = 10_000
SWEEP_BACKUPS_PER_VISIT = 1.5
"""A sweep makes this many backups for each visit of the trials so far."""
MIN_SWEEP_BELIEFS = 4
CALL_OPERATIONS = 30_000
"""The fixed overhead of a visit, in operations of about a nanosecond."""
EPSILON = 1e-13


class _Stage:
    """Both bounds for one number of steps to go, and the beliefs visited there."""

    def __init__(self, blind: Floats, informed: Floats, partition: Partition) -> None:
        self.lower, self.upper = LowerBound(blind, partition), Sawtooth(informed, partition)
        self.nodes: dict[bytes, _Node] = {}


class _Node:
    """A belief with cached child bounds, so that a visit evaluates only new vectors and points."""

    def __init__(self, pomdp: POMDP, belief: Belief, key: bytes, child_count: int) -> None:
        self.belief, self.key, self.point = belief, key, NO_POINT
        self.likeliest_state = int(belief.states[belief.weights.argmax()])
        self.lower, self.upper = -math.inf, math.inf
        self.rewards = np.einsum("s,sa->a", belief.weights, pomdp.expected_rewards[belief.states])
        self.action_uppers = np.full(pomdp.action_count, np.inf)
        self.first_unseen_ids, self.point_versions = np.zeros((2, pomdp.action_count), np.int64)
        self.child_lowers, self.child_uppers = np.full((2, child_count), -np.inf)
        self.child_vectors = np.zeros(child_count, np.int64)


class BeliefSearch:
    """Stage k holds the bounds for k steps to go. Without a horizon, stage 0 follows itself."""

    def __init__(
        self,
        pomdp: POMDP,
        discount: float,
        horizon: int | None,
        seconds: float = math.inf,
        operations: float = math.inf,
        interrupted: Callable[[], bool] | None = None,
    ) -> None:
        self.pomdp, self.discount, self.interrupted = pomdp, discount, interrupted
        self.start_time, self.seconds, self.max_operations = time.monotonic(), seconds, operations
        self.operations = self.bytes = self.policy_bytes = self.vector_count = 0
        self.visits: Counter[bytes | int] = Counter()
        """The visits of each belief by its key, and of each corner by its state."""
        self.visited: dict[bytes, Belief] = {}
        self.cached_successors: dict[_Node, Successors] = {}
        self.cached_bytes = 0
        self.visit_count = self.visits_at_sweep = 0
        self.rng = np.random.default_rng(0)
        self.partition = partition = Partition.from_pomdp(pomdp)
        if horizon is None:
            bounds = [compute_infinite_horizon_bounds(pomdp, discount, self._may_sweep)]
        else:
            bounds = list(compute_finite_horizon_bounds(pomdp, discount, horizon, self._may_sweep))
        self.stages = [_Stage(*pair, partition) for pair in bounds]
        magnitudes = abs(pomdp.rewards[pomdp.rewards != 0])
        self.min_reward_magnitude = float(magnitudes.min()) if len(magnitudes) else 0.0
        self.root_stage = len(self.stages) - 1
        self.root = self._get_or_add_node(self.root_stage, Belief.from_dense(pomdp.start))
        self._back_up(self.root_stage, self.root)

    def get_stop_reason(self, fraction: float = 1.0) -> str:
        """Return the name of a budget of which ``fraction`` is spent, or an empty string."""
        if self.interrupted and self.interrupted():
            return "interrupted"
        if self.operations >= fraction * self.max_operations:
            return "operations"
        if max(self.bytes, self.policy_bytes) >= MAX_BYTES:
            return "memory"
        return "time" if time.monotonic() - self.start_time >= fraction * self.seconds else ""

    def run_trial(self, target_gap: float) -> None:
        """Descend until the bounds are within ``target_gap``, discounted to the root."""
        path, steps, node = [], self.root_stage, self.root
        while True:
            path.append((steps, node))
            self._count_visit(node)
            if steps == 1 or len(path) == MAX_TRIAL_DEPTH or self.get_stop_reason(0.97):
                break
            children = self._get_successors(node)
            self._update_child_bounds(steps, node, children)
            target_gap = target_gap / max(self.discount, EPSILON)
            child = draw_child(
                node.action_uppers,
                children.first_child,
                children.probabilities,
                node.child_lowers,
                node.child_uppers,
                target_gap,
                1 - self.rng.random(),
            )
            if child < 0:
                break
            lower, steps = float(node.child_lowers[child]), max(steps - 1, 0)
            node = self._get_or_add_node(steps, children.belief(child))
            node.lower = max(node.lower, lower)
        for steps, node in reversed(path):
            if node is self.root or not self.get_stop_reason():
                self._back_up(steps, node)
        if len(self.partition.members) > 1 and self._count_bytes(self.vector_count) > MAX_BYTES:
            self.policy_bytes = self._count_bytes(sum(map(len, self._find_used_vectors())))

    def sweep_if_due(self) -> None:
        """Each time that the visits have doubled, run value iteration on the most visited beliefs.

        A trial propagates values along one path, which is too slow for a long effective horizon.
        """
        if self.visit_count < 2 * self.visits_at_sweep:
            return
        self.visits_at_sweep = self.visit_count
        pass_count = self.root_stage or min(math.ceil(2 / (1 - self.discount)), MAX_TRIAL_DEPTH)
        count = int(SWEEP_BACKUPS_PER_VISIT * self.visit_count / pass_count)
        if count < MIN_SWEEP_BELIEFS:
            return
        beliefs = [
            self.visited[key] if isinstance(key, bytes) else _make_corner(key)
            for key, _ in reversed(self.visits.most_common(count))
        ]
        keyed_beliefs = [(belief, _make_belief_key(belief)) for belief in beliefs]
        for steps, (belief, key) in product(range(1, pass_count + 1), keyed_beliefs):
            if self.get_stop_reason():
                break
            stage = min(steps, self.root_stage)
            self._back_up(stage, self._get_or_add_node(stage, belief, key))
        self._back_up(self.root_stage, self.root)

    def extract_policy(self) -> list[AlphaVectors]:
        """Return the vectors of each stage, over all states."""
        is_large = self._count_bytes(self.vector_count) > MAX_UNPRUNED_POLICY_BYTES
        kept_ids = self._find_used_vectors() if is_large else None
        min_reward = float(self.pomdp.expected_rewards.min())
        min_value, policy = 0.0 if self.root_stage else min_reward / (1 - self.discount), []
        for steps, stage in enumerate(self.stages):
            policy.append(
                stage.lower.extract_vectors(kept_ids[steps] if kept_ids else None, min_value)
            )
            min_value = min_reward + self.discount * min_value
        return policy

    def _count_bytes(self, vector_count: int) -> int:
        """Return the size of ``vector_count`` vectors over all states."""
        return 8 * self.pomdp.state_count * vector_count

    def _find_used_vectors(self) -> list[set[int]]:
        """Return, by stage, the ids of the root's best vector and of those that it depends on."""
        used_ids: list[set[int]] = [set() for _ in self.stages]
        steps = self.root_stage
        vector_ids = {self.stages[steps].lower.find_best_id(self.root.belief)}
        while new_ids := self.stages[steps].lower.resolve_ids(vector_ids) - used_ids[steps]:
            used_ids[steps] |= new_ids
            vector_ids = self.stages[steps].lower.get_successor_ids(new_ids)
            steps = max(steps - 1, 0)
        return used_ids

    def _count_visit(self, node: _Node) -> None:
        self.visit_count += 1
        # Its nearest corner counts too: one that is never reached would keep its high bound.
        self.visits[node.likeliest_state] += 1
        self.visits[node.key if len(node.belief.states) > 1 else node.likeliest_state] += 1
        self.visited.setdefault(node.key, node.belief)

    def _may_sweep(self) -> bool:
        allowed = not self.get_stop_reason(1 / 3)
        if allowed:
            self.operations += (
                CALL_OPERATIONS + len(self.pomdp.percept_indices) * self.pomdp.action_count
            )
        return allowed

    def _get_or_add_node(self, steps: int, belief: Belief, key: bytes | None = None) -> _Node:
        key, nodes = key or _make_belief_key(belief), self.stages[steps].nodes
        if key not in nodes:
            children = compute_successors(self.pomdp, belief)
            nodes[key] = _Node(self.pomdp, belief, key, len(children.probabilities))
            self.bytes += 2000 + 5 * len(key) + 24 * len(children.probabilities)
            self._cache_successors(nodes[key], children)
        return nodes[key]

    def _get_successors(self, node: _Node) -> Successors:
        if node not in self.cached_successors:
            self._cache_successors(node, compute_successors(self.pomdp, node.belief))
        return self.cached_successors[node]

    def _cache_successors(self, node: _Node, children: Successors) -> None:
        if self.cached_bytes > MAX_CACHED_SUCCESSOR_BYTES:
            self.cached_successors, self.cached_bytes = {}, 0
        # These two arrays are views of buffers that have an element for each outcome.
        states, weights = children.states.copy(), children.weights.copy()
        self.cached_successors[node] = Successors(*children[:4], states, weights)
        self.cached_bytes += 1000 + 36 * len(states)

    def _update_child_bounds(self, steps: int, node: _Node, children: Successors) -> float:
        """Update the children of the actions that can be optimal; return the upper bound."""
        next_stage = self.stages[max(steps - 1, 0)]
        uppers = node.action_uppers
        self.operations += CALL_OPERATIONS + 10 * len(children.states)
        self.operations += next_stage.upper.tighten_bounds(
            children, node.rewards, self.discount, node.point_versions, node.child_uppers, uppers
        )
        action_mask, upper = mask_candidate_actions(uppers, node.lower)
        self.operations += next_stage.lower.tighten_bounds(
            children, action_mask, node.first_unseen_ids, node.child_lowers, node.child_vectors
        )
        return upper

    def _back_up(self, steps: int, node: _Node) -> None:
        stage, children = self.stages[steps], self._get_successors(node)
        upper = self._update_child_bounds(steps, node, children)
        tolerance = EPSILON * max(abs(upper), self.min_reward_magnitude)
        if upper < node.upper - tolerance:
            self.bytes += 128
            node.upper, node.point = upper, stage.upper.record_bound(node.belief, upper, node.point)
        first_child = children.first_child
        action, lower = find_best_action(
            node.rewards, self.discount, first_child, children.probabilities, node.child_lowers
        )
        if lower > node.lower + tolerance:
            span = slice(first_child[action], first_child[action + 1])
            next_bound = self.stages[max(steps - 1, 0)].lower
            previous_bytes = stage.lower.columns.nbytes
            value = stage.lower.add_backup(
                self.pomdp,
                self.discount,
                node.belief,
                action,
                next_bound,
                children.percept_indices[span],
                node.child_vectors[span],
            )
            self.bytes += stage.lower.columns.nbytes - previous_bytes
            block = self.partition.blocks[node.belief.states[0]]
            row_count = len(self.partition.members[block])
            outcome_count = (
                row_count * len(self.pomdp.percept_indices) // self.pomdp.expected_rewards.size
            )
            self.operations += CALL_OPERATIONS + 3 * outcome_count
            node.lower, self.vector_count = max(node.lower, value), self.vector_count + 1


def _make_corner(state: int) -> Belief:
    return Belief(np.array([state], np.uint32), np.ones(1))


def _make_belief_key(belief: Belief) -> bytes:
    """Equal only if each weight agrees to 36 bits, however small it is: the upper bound carries
    over from one belief to another by their ratios.
    """
    return belief.states.tobytes() + ((belief.weights.view(np.int64) + 2**15) >> 16).tobytes()
