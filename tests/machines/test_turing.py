import itertools
from collections import Counter

import pytest

import aixi
from aixi.machines.turing import halting_counts


@pytest.mark.parametrize(
    ("states", "halting", "strings", "zero"),
    [(2, 6_088, 22, 0.328515), (3, 4_294_368, 128, 0.250479), (4, 5_970_768_960, 1_832, 0.205072)],
)
def test_halting_counts_match_published_values(states, halting, strings, zero):
    assert sum(halting_counts(states).values()) == halting
    distribution = aixi.turing_distribution(states)
    assert (len(distribution), round(distribution["0"], 6)) == (strings, zero)


@pytest.mark.parametrize("states", [1, 2])
def test_halting_counts_match_brute_force(states):
    rules = [*itertools.product((0, 1), (-1, 1), range(states)), (0, 0, None), (1, 0, None)]
    counts = Counter()
    for table, blank in itertools.product(itertools.product(rules, repeat=2 * states), (0, 1)):
        tape, head, state = {}, 0, 0
        for _ in range(10):
            tape[head], move, state = table[2 * state + tape.get(head, blank)]
            head += move
            if state is None:
                counts["".join(str(tape[cell]) for cell in sorted(tape))] += 1
                break
    assert halting_counts(states) == counts


@pytest.mark.parametrize("states", [0, 5])
def test_turing_distribution_raises_on_invalid_state_count(states):
    with pytest.raises(aixi.InputError, match="states"):
        aixi.turing_distribution(states)
