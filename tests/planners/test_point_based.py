from itertools import product

import numpy as np
import pytest

from aixi.core.discounts import Horizon
from aixi.core.errors import InputError
from aixi.core.pomdp import POMDP
from aixi.environments.tiger import Tiger
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.point_based import hsvi, partition
from aixi.planners.point_based.solver import solve


def build_pomdp(joint, rewards, start):
    """From joint[state, action, state′, percept] and rewards[state, action]."""
    state, action, after, percept_index = cells = joint.nonzero()
    starts = np.searchsorted(state * joint.shape[1] + action, np.arange(rewards.size + 1))
    sizes = joint.shape[1], joint.shape[3]
    return POMDP(*sizes, starts, after, percept_index, joint[cells], rewards[state, action], start)


def sample_pomdp_arrays(seed):
    rng = np.random.default_rng(seed)
    joint = rng.dirichlet(np.full(8, 0.3), (4, 2)).round(1) + np.eye(8)[rng.integers(8)] * 1e-3
    joint = (joint / joint.sum(axis=2, keepdims=True)).reshape(4, 2, 4, 2)
    return joint, rng.normal(size=(4, 2)), rng.dirichlet(np.ones(4))


def compute_brute_force_value(joint, rewards, mass, discount, depth, choose=None):
    """The best value of an unnormalised belief, or the value of the policy ``choose``."""
    if depth == 0 or not mass.any():
        return 0.0
    return max(
        mass @ rewards[:, action]
        + discount
        * sum(
            compute_brute_force_value(joint, rewards, after, discount, depth - 1, choose)
            for after in np.einsum("s,sto->ot", mass, joint[:, action])
        )
        for action in ([choose(mass, depth)] if choose else range(joint.shape[1]))
    )


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("discount", [0, 0.8, 1])
def test_finite_horizon_bounds_match_brute_force(seed, discount):
    joint, rewards, start = arrays = sample_pomdp_arrays(seed)
    exact = compute_brute_force_value(*arrays, discount, 5)
    for operations in (0, 10**6, None):
        found = solve(
            build_pomdp(*arrays), discount, 5, seconds=None, operations=operations, precision=0
        )
        earned = compute_brute_force_value(joint, rewards, start, discount, 5, found.action)
        assert found.lower - 1e-9 <= earned <= exact + 1e-9 <= found.upper + 2e-9
    assert found.upper - found.lower < 1e-7


@pytest.mark.parametrize("seed", range(8))
def test_infinite_horizon_bounds_are_valid_and_tighten(seed):
    joint, rewards, start = arrays = sample_pomdp_arrays(seed)
    near, tail = compute_brute_force_value(*arrays, 0.3, 6), 0.3**6 / 0.7 * abs(rewards).max()
    gaps = []
    for operations in (0, 10**5, 10**7):
        found = solve(build_pomdp(*arrays), 0.3, seconds=None, operations=operations)
        assert found.lower - tail <= near <= found.upper + tail
        assert (
            compute_brute_force_value(joint, rewards, start, 0.3, 6, found.action)
            >= found.lower - tail
        )
        gaps.append(found.upper - found.lower)
    assert gaps[0] > gaps[1] > gaps[2]


def sample_mixed_observability_arrays(seed):
    """Three positions of two hidden states each. The percept determines the next position."""
    rng = np.random.default_rng(seed)
    joint = np.zeros((3, 2, 2, 3, 2, 2))
    for position, action in np.ndindex(3, 2):
        masses = rng.dirichlet(np.full(4, 0.5), 2).reshape(2, 2, 2)
        for percept, next_position in enumerate(rng.permutation(3)[:2]):
            joint[position, :, action, next_position, :, percept] = masses[:, :, percept]
    order = rng.permutation(6)
    joint = joint.reshape(6, 2, 6, 2)[order][:, :, order]
    return joint, rng.normal(size=(6, 2)), np.array([0.4, 0.6, 0, 0, 0, 0])[order]


@pytest.fixture(params=["unpruned", "pruned"])
def partition_small_models(request, monkeypatch):
    monkeypatch.setattr(partition, "MIN_PARTITIONED_STATES", 1)
    if request.param == "pruned":
        monkeypatch.setattr(hsvi, "MAX_UNPRUNED_POLICY_BYTES", 0)


def find_blocks_by_fixed_point(joint, start):
    blocks = {frozenset(np.flatnonzero(start))}
    while True:
        previous_blocks = blocks
        for block, cell in product(previous_blocks, np.ndindex(joint.shape[1], joint.shape[3])):
            support = frozenset(np.flatnonzero(joint[list(block), cell[0], :, cell[1]].sum(axis=0)))
            overlapping = {other for other in blocks if other & support}
            blocks = blocks - overlapping | {support.union(*overlapping)} - {frozenset()}
        if blocks == previous_blocks:
            unreachable = frozenset(range(len(start))).difference(*blocks)
            return blocks | {unreachable} - {frozenset()}


def test_partition_matches_fixed_point_iteration(monkeypatch):
    monkeypatch.setattr(partition, "MIN_PARTITIONED_STATES", 1)
    rng, block_counts = np.random.default_rng(0), set()
    for _ in range(60):
        joint, start = np.zeros((12, 2, 12, 4)), rng.multinomial(2, np.full(12, 1 / 12)) / 2
        for state, action, _ in np.ndindex(12, 2, 2):
            joint[state, action, rng.integers(12), rng.integers(4)] += 0.5
        pomdp = build_pomdp(joint, np.zeros((12, 2)), start)
        actual = {frozenset(states) for states in partition.Partition.from_pomdp(pomdp).members}
        assert actual == find_blocks_by_fixed_point(joint, start)
        block_counts.add(len(actual))
    assert len(block_counts) > 2


@pytest.mark.usefixtures("partition_small_models")
@pytest.mark.parametrize("seed", range(4))
def test_partitioned_finite_horizon_bounds_match_brute_force(seed):
    joint, rewards, start = arrays = sample_mixed_observability_arrays(seed)
    pomdp, exact = build_pomdp(*arrays), compute_brute_force_value(*arrays, 0.9, 5)
    assert len(partition.Partition.from_pomdp(pomdp).members) == 3
    for operations in (0, 10**6, None):
        found = solve(pomdp, 0.9, 5, seconds=None, operations=operations, precision=0)
        earned = compute_brute_force_value(*arrays, 0.9, 5, found.action)
        assert found.lower - 1e-9 <= earned <= exact + 1e-9 <= found.upper + 2e-9
    assert found.upper - found.lower < 1e-7
    # The vectors are lower bounds at a belief that spans the blocks too.
    uniform = np.full(len(start), 1 / len(start))
    earned = compute_brute_force_value(joint, rewards, uniform, 0.9, 5, found.action)
    assert (uniform @ found.policy[-1].columns).max() <= earned + 1e-9


@pytest.mark.usefixtures("partition_small_models")
@pytest.mark.parametrize("seed", range(4))
def test_partitioned_infinite_horizon_bounds_match_one_block(seed, monkeypatch):
    joint, rewards, start = arrays = sample_mixed_observability_arrays(seed)
    actual = solve(build_pomdp(*arrays), 0.8, seconds=None, precision=1e-3)
    monkeypatch.setattr(partition, "MAX_PASSES", 0)
    assert len(partition.Partition.from_pomdp(build_pomdp(*arrays)).members) == 1
    expected = solve(build_pomdp(*arrays), 0.8, seconds=None, precision=1e-3)
    assert max(actual.lower, expected.lower) <= min(actual.upper, expected.upper) + 1e-9
    assert actual.upper - actual.lower <= 1e-3 * abs(actual.lower) + 1e-9
    # The policy earns the bound if no vector exceeds a backup of the set, at any belief.
    vectors = actual.policy[0]
    for belief in (start, *np.random.default_rng(seed).dirichlet(np.full(6, 0.1), 50)):
        action = actual.action(belief)
        masses = np.einsum("s,sto->ot", belief, joint[:, action])
        backup = belief @ rewards[:, action] + 0.8 * (masses @ vectors.columns).max(axis=1).sum()
        assert (belief @ vectors.columns).max() <= backup + 1e-9


def test_search_stops_when_the_policy_exceeds_the_memory_limit(monkeypatch):
    arrays = sample_mixed_observability_arrays(0)
    monkeypatch.setattr(partition, "MIN_PARTITIONED_STATES", 1)
    monkeypatch.setattr(hsvi.BeliefSearch, "_count_bytes", lambda _, count: count * 2**29)
    found = solve(build_pomdp(*arrays), 0.8, seconds=None, precision=0)
    assert found.stopped == "memory" and found.lower < found.upper


def make_tiger_pomdp(*penalties):
    joint = np.full((2, 3 + len(penalties), 2, 2), 0.25)
    joint[:, 0] = np.eye(2)[..., None] * [[0.85, 0.15], [0.15, 0.85]]
    return build_pomdp(
        joint, np.array([[-1.0, -100, 10, *penalties], [-1, 10, -100, *penalties]]), np.full(2, 0.5)
    )


@pytest.mark.parametrize("penalties", [[], [-1e9], [-1e15]])
def test_tiger_bounds_converge_with_and_without_large_penalty(penalties):
    found = solve(make_tiger_pomdp(*penalties), 0.95, seconds=None, precision=1e-7)
    assert (found.lower, found.upper) == pytest.approx((19.37137, 19.37137), abs=1e-5)
    assert [found.action(np.array([p, 1 - p])) for p in (0.01, 0.5, 0.99)] == [1, 0, 2]


def test_long_undiscounted_horizon_converges_to_expectimax():
    exact = Expectimax(Horizon(100)).plan(WorldModel(Tiger()), np.ones(3, bool)).value
    found = solve(make_tiger_pomdp(), 1, 100, seconds=None, operations=10**9)
    assert found.stopped == "converged" and found.lower - 1e-7 <= exact <= found.upper + 1e-7


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"discount": 1}, "needs a horizon"),
        ({"discount": 1.5}, "between 0 and 1"),
        ({"discount": 1, "horizon": 10**6}, "limit"),
        ({"discount": 0.5, "seconds": -1}, "negative"),
    ],
)
def test_invalid_settings_raise(settings, cause):
    with pytest.raises(InputError, match=cause):
        solve(make_tiger_pomdp(), **settings)
