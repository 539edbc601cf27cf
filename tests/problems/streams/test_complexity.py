import random
import string
from itertools import product

import numpy as np
import pytest

import aixi
from aixi.problems.integers.program import Program
from aixi.problems.streams.complexity import distance, distance_matrix


def compute_bits(data, given=None):
    return aixi.complexity(data, given, effort=0).bits


@pytest.mark.parametrize("empty", [b"", "", [], ()])
def test_complexity_of_empty_input_is_a_few_bits(empty):
    assert 0 < aixi.complexity(empty).bits < 10


def test_complexity_of_a_counter_is_low_for_any_type():
    for counter in (range(3000), bytes(range(256)), "\n".join(map(str, range(1, 3000)))):
        assert aixi.complexity(counter).bits < 70


def test_reported_program_outputs_the_data():
    squares = [n * n for n in range(40)]
    result = aixi.complexity(np.array(squares))
    assert result.method == "program"
    assert Program.parse(result.program).run(40) == squares
    assert result.bits == min(result.alternatives.values()) < compute_bits(squares)


def test_complexity_of_noise_is_near_its_entropy():
    rng = random.Random(0)
    assert 80_000 < compute_bits(rng.randbytes(10_000)) < 80_080
    assert 64 * 100 < compute_bits([rng.getrandbits(64) for _ in range(100)]) < 66 * 100
    assert compute_bits("".join(chr(0x4E00 + rng.getrandbits(14)) for _ in range(300))) > 14 * 300
    assert compute_bits([rng.random() for _ in range(100)]) > 52 * 100
    assert compute_bits(b"a" * 50_000 + rng.randbytes(1000)) > 8000
    assert compute_bits([rng.randbytes(500).hex()] * 3) > 4000


def test_code_lengths_satisfy_krafts_inequality():
    strings = [list(items) for length in range(6) for items in product((0, 1), repeat=length)]
    assert sum(2 ** -compute_bits(items) for items in strings) <= 1
    assert sum(2 ** -compute_bits(items, [0, 1, 1, 0]) for items in strings) <= 1


def test_conditional_complexity_is_lower_only_for_related_data():
    rng = random.Random(1)
    data, other = rng.randbytes(5000), rng.randbytes(5000)
    assert compute_bits(data, data) == 4
    assert compute_bits(data[:2000] + b"edit" + data[2010:], data) < 400
    assert compute_bits(data) - 20 < compute_bits(data, other) <= compute_bits(data)
    words = ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(50)]
    assert compute_bits(words[::-1], words) < compute_bits(words[::-1]) / 3


@pytest.mark.parametrize("length", [10, 30, 2000])
@pytest.mark.parametrize("alphabet", ["01", "ACGT", string.ascii_letters])
def test_distance_is_0_to_itself_and_near_1_to_an_unrelated_string(alphabet, length):
    rng = random.Random(2)
    first, second = ("".join(rng.choices(alphabet, k=length)) for _ in range(2))
    matrix = distance_matrix([first, second, first], effort=0)
    assert (matrix == matrix.T).all()
    assert matrix[0, 0] == matrix[0, 2] == 0
    assert 0.85 < matrix[0, 1] <= 1


def test_distance_is_small_after_a_small_edit():
    line = "the quick brown fox jumps over the lazy dog"
    assert 0 < distance(line, line.replace("fox", "box"), effort=0) < 0.25
    assert (distance("", ""), distance("", line, effort=0)) == (0, 1)


@pytest.mark.parametrize("data", [5, None, {1, 2}, [[1], [2]], np.zeros((2, 2))])
def test_complexity_raises_on_non_sequences(data):
    with pytest.raises((aixi.InputError, TypeError), match=r"sequence|hashable"):
        aixi.complexity(data)
