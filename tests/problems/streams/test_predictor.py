import math

import numpy as np
import pytest

import aixi
from aixi.problems.streams.evaluation import evaluate


def test_predictor_accepts_any_hashable_items():
    events = ["login", ("view", 1), None, 2.5] * 10
    predictor = aixi.Predictor(set(events))
    for event in events:
        expected = -math.log2(predictor.probabilities()[event])
        assert predictor.update(event) == expected
    assert predictor.predict() == "login"
    assert predictor.probabilities()["login"] > 0.9
    before = predictor.probabilities()
    assert predictor.continuation(6) == events[:6]
    assert (predictor.probabilities(), predictor.length) == (before, 40)


@pytest.mark.parametrize(
    ("alphabet", "error", "cause"),
    [
        ([], ValueError, "at least 1"),
        ("aba", ValueError, "twice"),
        ([math.nan], ValueError, "NaN"),
        (range(10**12), ValueError, "limit"),
        (4, TypeError, "lists the symbols"),
        ([[1], [2]], TypeError, "hashable"),
    ],
)
def test_predictor_raises_on_invalid_alphabet(alphabet, error, cause):
    with pytest.raises(error, match=cause):
        aixi.Predictor(alphabet)


def test_invalid_symbol_raises_and_leaves_predictor_unchanged():
    predictor = aixi.Predictor("ab")
    predictor.extend("abab")
    before = predictor.probabilities(), predictor.bits
    with pytest.raises(ValueError, match="'c' is not in the alphabet"):
        predictor.extend("abc")
    with pytest.raises(TypeError, match="hashable"):
        predictor.update([])
    assert (predictor.probabilities(), predictor.bits) == before


def test_evaluation_agrees_with_a_step_by_step_count():
    text = "".join(np.random.default_rng(0).choice(["abc", "abd", "dd"], 80))
    predictor, errors, counts, frequency_bits = aixi.Predictor("abcd"), 0, {}, 0.0
    for position, symbol in enumerate(text):
        errors += predictor.predict() != symbol
        predictor.update(symbol)
        frequency_bits -= math.log2((counts.get(symbol, 0) + 1 / 4) / (position + 1))
        counts[symbol] = counts.get(symbol, 0) + 1
    result = evaluate(text)
    assert result.mixture.errors_per_symbol == errors / len(text)
    assert result.mixture.bits_per_symbol == pytest.approx(predictor.bits / len(text))
    assert result.baselines[0] == ("uniform", 2, 0.75)
    assert result.baselines[1].bits_per_symbol == pytest.approx(frequency_bits / len(text))


def test_evaluate_finds_the_anomaly_and_the_noisy_segment():
    noise = np.random.default_rng(0).choice(["get", "put", "ok"], 100).tolist()
    result = evaluate(["get", "ok"] * 300 + ["crash"] + ["get", "ok"] * 300 + noise)
    assert result.surprises[0][:2] == (600, "crash")
    assert result.surprises[0].expected == "get"
    assert max(result.stretches, key=lambda segment: segment.bits_per_symbol).start > 1150
    with pytest.raises(ValueError, match="empty"):
        evaluate("")
