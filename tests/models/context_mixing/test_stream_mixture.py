import copy
import math
import pickle

import numpy as np
import pytest

from aixi.models.context_mixing.mixture import EXPERT_PRIOR, StreamMixture
from aixi.models.context_mixing.splits import build_balanced_splits


def generate_noisy_cycle(size, length, seed=0):
    """A short cycle with a fifth of its symbols replaced by noise."""
    rng = np.random.default_rng(seed)
    cycle = np.resize(rng.integers(size, size=7), length)
    return np.where(rng.random(length) < 0.2, rng.integers(size, size=length), cycle)


def compute_binary_entropy(p):
    return -p * math.log2(p) - (1 - p) * math.log2(1 - p)


@pytest.mark.parametrize(
    ("size", "counts"),
    [(size, None) for size in (1, 2, 3, 5, 16, 17, 256, 300)]
    + [(256, 2.0 ** np.arange(256)), (256, 2.0 ** -np.arange(-40, 216)), (40, np.arange(40) % 7)],
)
def test_stepwise_predictions_are_normalized_and_match_batch(size, counts):
    symbols = generate_noisy_cycle(size, 150)
    splits = None if counts is None else build_balanced_splits(counts)
    batch, online = (StreamMixture(range(size), splits=splits) for _ in range(2))
    probabilities, predictions = batch.learn_symbols(symbols, predict=True)
    assert online.predict_distribution() == pytest.approx(1 / size)
    for symbol, probability, prediction in zip(symbols, probabilities, predictions, strict=True):
        distribution = online.predict_distribution()
        assert distribution.min() > 0
        assert distribution.sum() == pytest.approx(1, abs=1e-12)
        assert online.predict_symbol() == prediction
        assert online.learn_symbol(symbol) == distribution[symbol] == probability


def test_reserve_capacity_preserves_predictions():
    block = np.random.default_rng(0).integers(256, size=3000)
    mixture = StreamMixture(range(256))
    for symbol in block:
        mixture.learn_symbol(symbol)
    before = mixture.predict_distribution()
    mixture.reserve_capacity(100_000)
    assert mixture.predict_distribution() == pytest.approx(before)
    assert mixture.compute_code_length(block) < 300


def test_copies_continue_exactly():
    symbols, mixture = generate_noisy_cycle(40, 600), StreamMixture(range(40))
    mixture.learn_symbols(symbols[:300])
    copies = [copy.deepcopy(mixture), pickle.loads(pickle.dumps(mixture)), mixture]
    assert len({instance.compute_code_length(symbols[300:]) for instance in copies}) == 1


def test_full_tables_stay_bounded_and_keep_learning():
    mixture = StreamMixture(range(256), memory=1)
    mixture.learn_symbols(np.random.default_rng(0).integers(256, size=100_000))
    assert len(pickle.dumps(mixture)) < 1e6 + 1.5e6  # The tables, and the fixed state.
    assert mixture.compute_code_length(np.resize(np.arange(50), 5000)) < 2000


@pytest.mark.parametrize("size", [2, 3, 256, 1000])
def test_noise_code_length_is_near_uniform(size):
    noise = np.random.default_rng(1).integers(size, size=20_000)
    excess = StreamMixture(range(size)).compute_code_length(noise) - len(noise) * math.log2(size)
    assert -10 < excess < -math.log2(EXPERT_PRIOR["uniform"]) + 1


def test_order_0_expert_equals_krichevsky_trofimov_estimator():
    flips = (np.random.default_rng(2).random(200) < 0.1).astype(int)
    ones = flips.sum()
    log_kt = math.lgamma(ones + 0.5) + math.lgamma(200.5 - ones) - math.lgamma(201)
    oracle = (math.log(math.pi) - log_kt) / math.log(2)
    assert StreamMixture("ht").compute_code_length(flips) < oracle - math.log2(1 / 8) + 1


@pytest.mark.parametrize("lags", [(1,), (2, 5), (40,)])
def test_noisy_rule_code_length_approaches_entropy(lags):
    rng = np.random.default_rng(3)
    bits = rng.integers(2, size=40).tolist()
    for flip in rng.random(20_000) < 0.05:
        bits.append((sum(bits[-lag] for lag in lags) + flip) % 2)
    assert StreamMixture("01").compute_code_length(np.array(bits)) / len(
        bits
    ) < 1.15 * compute_binary_entropy(0.05)


def test_mixture_learns_skip_context_on_large_alphabet():
    rng = np.random.default_rng(4)
    successor, events = rng.permutation(40), [0, 1, 2]
    for is_noise in rng.random(10_000) < 0.1:
        events.append(rng.integers(40) if is_noise else successor[events[-3]])
    rate = compute_binary_entropy(0.1) + 0.1 * math.log2(40)
    assert StreamMixture(range(40)).compute_code_length(np.array(events)) / len(events) < 1.3 * rate
