import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp
from scipy.stats import chisquare

from aixi.core.errors import ImpossiblePerceptError, LimitError
from aixi.core.model import Percept
from aixi.jit.decorators import kernel
from aixi.models.ctw.model import FactoredCTW
from aixi.models.ctw.percept_code import PerceptCode


def log_kt(zeros, ones):
    return (
        gammaln(zeros + 0.5) + gammaln(ones + 0.5) - gammaln(zeros + ones + 1) - math.log(math.pi)
    )


def suffix_trees(depth, context=()):
    """Every suffix tree, as its leaves and the length of its code."""
    yield [context], int(depth > 0)
    if depth:
        sides = [list(suffix_trees(depth - 1, (*context, bit))) for bit in (0, 1)]
        for (left, left_bits), (right, right_bits) in itertools.product(*sides):
            yield left + right, 1 + left_bits + right_bits


def log_estimate(samples, context):
    bits = [bit for sample_context, bit in samples if sample_context[: len(context)] == context]
    return log_kt(bits.count(0), bits.count(1))


def compute_brute_force_mixture(samples, depth):
    return logsumexp(
        [
            sum(log_estimate(samples, leaf) for leaf in leaves) - bits * math.log(2)
            for leaves, bits in suffix_trees(depth)
        ]
    )


def compute_recursive_ctw(samples, depth, level=0):
    here = log_estimate(samples, ())
    if level == depth or not samples:
        return here
    sides = [[sample for sample in samples if sample[0][level] == bit] for bit in (0, 1)]
    return np.logaddexp(
        here, sum(compute_recursive_ctw(side, depth, level + 1) for side in sides)
    ) - math.log(2)


def sample_correlated_cycles(count, observations, seed):
    rng, observation = np.random.default_rng(seed), 0
    for _ in range(count):
        action = int(rng.random() < 0.1)
        observation = (observation + action + int(rng.random() < 0.05)) % observations
        yield action, Percept(observation, float(observation == 0))


@pytest.mark.parametrize(
    ("oracle", "depth", "observations"),
    [
        (compute_brute_force_mixture, 0, 2),
        (compute_brute_force_mixture, 2, 2),
        (compute_brute_force_mixture, 3, 1),
        (compute_recursive_ctw, 130, 4),
    ],
)
def test_probability_is_the_mixture_over_all_suffix_trees(oracle, depth, observations):
    code = PerceptCode([observations], [0, 1])
    model, past = FactoredCTW(code, 2, depth), [0] * depth
    samples, log_probability = [[] for _ in range(code.bits)], 0.0
    for action, percept in sample_correlated_cycles(80, observations, seed=depth):
        log_probability += math.log(model.probability(action, percept))
        model.update(action, percept)
        past.insert(0, action)
        for tree, digit in enumerate(f"{code.encode_percept(percept):0{code.bits}b}"):
            samples[tree].append((tuple(past[: depth + tree]), int(digit)))
            past.insert(0, int(digit))
    expected = sum(
        oracle(sample_context, depth + tree) for tree, sample_context in enumerate(samples)
    )
    assert log_probability == pytest.approx(expected, rel=1e-10)
    assert model.log_probability == pytest.approx(expected, rel=1e-10)


def test_probabilities_hold_over_a_million_bits():
    """The source reverses half way, so that weights far below 10⁻³⁰⁸ must come back."""
    width, depth, cycles = 8, 2, 2**17
    flips = np.random.default_rng(0).random(width * cycles) < np.repeat([0.1, 0.9], 2**19)
    stream = np.concatenate([np.zeros(depth, int), flips.cumsum() % 2])
    model = FactoredCTW(PerceptCode([2**width], [0]), 1, depth)
    for observation in np.packbits(stream[depth:]).tolist():
        model.update(0, Percept(observation, 0.0))
        model.commit()

    def weighted(indices, back, limit):
        here = log_kt(len(indices) - stream[indices].sum(), stream[indices].sum())
        if back > limit:
            return here
        side = stream[indices - back] == 1
        split = weighted(indices[side], back + 1, limit) + weighted(indices[~side], back + 1, limit)
        return np.logaddexp(here, split) - math.log(2)

    starts = depth + width * np.arange(cycles)
    expected = sum(weighted(starts + tree, 1, depth + tree) for tree in range(width))
    assert model.log_probability == pytest.approx(expected, rel=1e-11)
    assert sum(model.distribution(0).values()) == pytest.approx(1)


def train_model(cycles, depth=7, seed=0, **settings):
    model = FactoredCTW(PerceptCode([3], [0, 1]), 2, depth, **settings)
    for action, percept in sample_correlated_cycles(cycles, 3, seed):
        model.update(action, percept)
    return model


def test_undo_restores_each_earlier_distribution():
    model, before = FactoredCTW(PerceptCode([3, 5], [0, 1, 2], terminates=True), 2, 70), []
    for action, percept in sample_correlated_cycles(25, 15, seed=1):
        before.append(model.distribution(1))
        assert sum(before[-1].values()) == pytest.approx(1)
        model.update(action, percept)
    while before:
        model.undo()
        assert model.distribution(1) == before.pop()
    assert model.node_count == 0


@kernel
def sample_rollouts(simulator, actions, rows, rng):
    for future in range(len(rows)):
        for action in actions:
            simulator.step(action, False, rng)
        rows[future] = simulator.row[0]
        simulator.rewind()


@pytest.mark.parametrize(
    ("cycles", "depth", "frozen"),
    [(0, 5, False), (3, 2, False), (8, 70, False), (40, 7, False), (8, 7, True)],
)
def test_simulator_distribution_matches_update_and_undo(cycles, depth, frozen):
    model, actions = train_model(cycles, depth, seed=3), (0, 1, 0)
    if frozen:
        model.freeze()

    def futures(future_actions):
        if not future_actions:
            yield (), 1.0
            return
        for percept, probability in model.distribution(future_actions[0]).items():
            model.update(future_actions[0], percept)
            yield from [
                ((percept, *rest), probability * p) for rest, p in futures(future_actions[1:])
            ]
            model.undo()

    rows = np.zeros(400_000, np.uint64)
    sample_rollouts(model.simulator(3), np.array(actions), rows, np.random.default_rng(0))
    drawn = Counter()
    for row, count in zip(*np.unique(rows % 2**12, return_counts=True), strict=True):
        drawn[tuple(model.code.decode_percept(int(row) >> shift) for shift in (8, 4, 0))] += count
    exact = dict(futures(actions))
    expected = np.array(list(exact.values())) * len(rows)
    assert chisquare([drawn[future] for future in exact], expected).pvalue > 1e-3


def test_sample_supports_percepts_wider_than_64_bits():
    model, percept = FactoredCTW(PerceptCode([3] * 50, [0, 1]), 2, 90), Percept(3**50 // 7, 1.0)
    for _ in range(3000):
        model.update(1, percept)
        model.commit()
    assert model.sample(1, np.random.default_rng(0)) == percept
    with pytest.raises(LimitError):
        model.distribution(0)


def test_full_trees_respect_memory_limit_and_keep_updating():
    model, rng = FactoredCTW(PerceptCode([16], [0, 1]), 2, 64, memory=1), np.random.default_rng(0)
    while not model.full:
        model.update(0, Percept(int(rng.integers(16)), 0.0))
        model.commit()
    nodes = model.node_count
    for _ in range(3000):
        model.update(0, Percept(5, 0.0))
    assert model.node_count == nodes
    assert 0.8 * 2**20 < nodes * 40 < model.bytes_used <= 2**20
    assert sum(model.distribution(0).values()) == pytest.approx(1)
    assert model.probability(0, Percept(5, 0.0)) > 0.9


@pytest.mark.parametrize("percept", [Percept(3, 0.0), Percept(0, 0.5), Percept(0, 0.0, True)])
def test_unencodable_percept_leaves_model_unchanged(percept):
    model = train_model(5)
    before = model.distribution(0)
    assert model.probability(0, percept) == 0
    with pytest.raises(ImpossiblePerceptError):
        model.update(0, percept)
    assert model.distribution(0) == before
