import math
import random

import numpy as np
import pytest

import aixi
from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.machines.sequence_language.prefix_code import compute_symmetry_bits
from aixi.problems.integers.program import Program

QUARTIC = "[n**4 - 10 * n**3 + 35 * n**2 - 49 * n + 24 for n in integers(1)]"


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [
        ([1, 2, 3, 4, 5], [6]),
        ([3, 1, 4, 1, 5, 9], [2, 6, 5]),
        ([1, 1, 2, 3, 5], [8, 13]),
        ([1, -2, 4, -8], [16]),
        ([1, 1, 2, 5, 14, 42], [132]),
        (np.arange(6) ** 2, [36, 49]),
        ([0.5, 1.0, 1.5, 2.0], [2.5]),
        (["0.25", "0.5", "0.75", "1"], ["1.25"]),
        ("abcdef", ["g", "h"]),
        ("271828", ["1", "8"]),
        (b"\x02\x04\x06\x08", [10]),
        ([(1, 2), None, "x"] * 3, [(1, 2), None]),
        ([True, False] * 3, [True]),
    ],
)
def test_predict_returns_expected_continuation(sequence, expected):
    prediction = aixi.predict(sequence, len(expected))
    assert prediction.next == expected
    assert list(map(type, prediction.next)) == list(map(type, expected))
    assert next(iter(prediction.probabilities)) == expected[0]
    assert 0 < prediction.confidence <= prediction.probabilities[expected[0]]
    assert math.fsum(prediction.probabilities.values()) <= 1 + 1e-12
    hypotheses = [*prediction.explanations, *prediction.models]
    assert math.fsum(hypothesis.posterior for hypothesis in hypotheses) == pytest.approx(1)


def test_predict_gives_quartic_negligible_posterior():
    prediction = aixi.predict([1, 2, 3, 4])
    best, quartic = prediction.explanations[0], prediction.explanations[-1]
    assert (prediction.next, best.program.run(5), quartic.program.run(5)[-1]) == (
        [5],
        [1, 2, 3, 4, 5],
        29,
    )
    assert quartic.program == Program.parse(QUARTIC)
    assert quartic.posterior < 1e-12 * best.posterior
    assert prediction.probabilities[29] < 1e-3 < 0.85 < prediction.probabilities[5]
    assert all(program.run(4) == [1, 2, 3, 4] for program, _, _ in prediction.explanations)


@pytest.mark.parametrize("length", [6, 12, 40])
def test_predict_has_low_confidence_on_random_digits(length):
    digits = random.Random(length).choices(range(10), k=length)
    assert max(aixi.predict(digits).probabilities.values()) < 0.3


def test_predict_uses_statistical_models_if_no_program_fits():
    generator = random.Random(0)
    text = "".join(generator.choices(["north ", "south ", "west "], k=200)) + "sou"
    prediction = aixi.predict(text, 3, effort=0.05)
    assert "".join(prediction.next) == "th "
    assert prediction.models[0].name == "the stream model"
    assert math.fsum(prediction.probabilities.values()) == pytest.approx(1)

    line = [1000 * n + generator.randrange(20) for n in range(40)]
    prediction = aixi.predict(line, effort=0.05)
    assert abs(prediction.next[0] - 40_000) < 100
    assert prediction.confidence < 0.1


def test_confidence_grows_with_evidence_and_falls_with_distance():
    few, many = [1, 4, 9, 16], [n * n for n in range(1, 21)]
    assert aixi.predict(few, 10).confidence < aixi.predict(few).confidence
    assert aixi.predict(few).confidence < aixi.predict(many).confidence < 1


def test_symmetry_bits_add_weight_of_equivalent_programs():
    texts = ["n + 1", "1 + n", "n + n", "n - 1", "(n + n) / 2", "(n + n) // 2"]
    first, second, doubled, less, exact, floored = (
        Program.parse(f"[{text} for n in primes]") for text in texts
    )

    def compute_weight(program):
        return 2 ** (compute_symmetry_bits(program.expression) - program.bits)

    assert compute_weight(first) == pytest.approx(2.0**-first.bits + 2.0**-second.bits)
    assert compute_weight(exact) == pytest.approx(2.0**-exact.bits + 2.0**-floored.bits)
    assert compute_symmetry_bits(doubled.expression) == compute_symmetry_bits(less.expression) == 0


def test_predict_is_independent_of_earlier_calls():
    first = aixi.predict([2, 3, 5, 8, 12], 2)
    aixi.predict([1, 2, 6, 24, 120], effort=0.1)
    assert aixi.predict([2, 3, 5, 8, 12], 2) == first


def test_predict_handles_terms_beyond_float_range():
    assert aixi.predict([10**400 * n for n in range(1, 6)]).next == [6 * 10**400]
    assert len(aixi.predict([2**5000, 1, -(3**4000)], 3).next) == 3


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"sequence": []}, InputError, "empty"),
        ({"sequence": 7}, InputTypeError, "not int"),
        ({"sequence": [[1], [2]]}, InputTypeError, "hashable"),
        ({"sequence": [1.0, math.nan]}, InputError, "NaN"),
        ({"count": 0}, InputError, "count"),
        ({"count": 10**9}, LimitError, "count"),
        ({"effort": 0}, InputError, "effort"),
        ({"programs": "primes"}, InputTypeError, "list"),
        ({"programs": ["primes"]}, InputError, "term 1 differs"),
        ({"programs": ["[1, 2, 3]"]}, InputError, "at term 4"),
    ],
)
def test_predict_raises_on_invalid_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        aixi.predict(**{"sequence": [1, 2, 3], **arguments})
