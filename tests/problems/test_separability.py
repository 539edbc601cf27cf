from itertools import product

import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.errors import LimitError
from aixi.core.world import Outcome, World
from aixi.environments.world_env import make_world
from aixi.models.world_model import WorldModel
from aixi.problems.separability import Separability


class RuleWorld(World):
    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, rule, first=0):
        self.rule, self.first = rule, first

    def openings(self):
        return [Outcome(1.0, self.first, 0)]

    def outcomes(self, state, action):
        return [Outcome(*outcome) for outcome in self.rule(state, action)]


def make_echo_world(delay):
    """Shows the action of ``delay`` cycles ago."""
    return RuleWorld(lambda state, a: [(1.0, (*state[1:], a), state[0])], (0,) * delay)


def make_random_world(seed):
    rng = np.random.default_rng(seed)
    table = {
        (state, action): [
            (1 / count, int(rng.integers(3)), int(rng.integers(2))) for _ in range(count)
        ]
        for state, action in product(range(3), range(2))
        for count in [1 + (rng.random() < 0.25)]
    }
    return RuleWorld(lambda state, action: table[state, action])


def enumerate_predictions(model, cycles, history=()):
    found = {history: [dict(model.distribution(action)) for action in (0, 1)]}
    for action in (0, 1) if cycles else ():
        for percept in found[history][action]:
            model.update(action, percept)
            found |= enumerate_predictions(model, cycles - 1, (*history, (action, percept)))
            model.undo()
    return found


def test_separability_matches_brute_force_over_histories():
    answers = set()
    for seed in range(40):
        world = make_random_world(seed)
        separability, found = Separability(world), enumerate_predictions(WorldModel(world), 6)
        is_deterministic = all(len(row) == 1 for rows in found.values() for row in rows)
        assert separability.deterministic() == is_deterministic
        for order in range(3):
            first = {}
            is_markov = all(
                first.setdefault((history[len(history) - order :], action), row)
                == pytest.approx(row)
                for history, rows in found.items()
                if len(history) >= order
                for action, row in enumerate(rows)
            )
            assert separability.markov(order) == is_markov
            answers.add((is_deterministic, is_markov))
    assert len(answers) == 4


@pytest.mark.parametrize("delay", [1, 3])
def test_markov_order_equals_echo_delay(delay):
    separability = Separability(make_echo_world(delay))
    assert separability.markov_order() == delay
    assert separability.deterministic()
    assert separability.forgetful()
    assert not separability.passive()


def test_factorizable_holds_for_multiples_of_episode_length():
    def rule(state, action):
        turn, total = state
        return [(1.0, (turn + 1, total ^ action), 0) if turn < 2 else (1.0, (0, 0), total)]

    separability = Separability(RuleWorld(rule, (0, 0)))
    assert [separability.factorizable(n) for n in (1, 2, 3, 4, 6)] == [
        False,
        False,
        True,
        False,
        True,
    ]
    assert separability.forgetful()


def test_forgetful_is_false_if_first_action_sets_bias():
    def rule(state, action):
        bias = state or (0.2, 0.8)[action]
        return [(bias, bias, 1), (1 - bias, bias, 0)]

    assert Separability(RuleWorld(rule)).forgetful() is False


def test_passive_is_false_under_closed_loop_control():
    def rule(state, action):
        bit, reward = state
        return [(0.5, (fresh, bit ^ action), 0, fresh + 2.0 * reward) for fresh in (0, 1)]

    assert not Separability(RuleWorld(rule, (0, 0))).passive()


@pytest.mark.parametrize(
    ("name", "passive", "order", "length", "forgetful"),
    [
        ("coin-flip", True, 0, 1, True),
        ("kuhn-poker", True, 1, None, True),
        ("heaven-hell", False, 1, None, True),
        ("tiger", False, None, None, True),
        ("cheese-maze", False, None, None, False),
    ],
)
def test_separability_of_built_in_environments_matches_expected(
    name, passive, order, length, forgetful
):
    separability = Separability(make_world(name))
    answers = separability.passive(), separability.markov_order(), separability.episode_length()
    assert (*answers, separability.forgetful()) == (passive, order, length, forgetful)


def test_separability_raises_above_state_limit():
    with pytest.raises(LimitError, match="number of states"):
        Separability(make_echo_world(9))
