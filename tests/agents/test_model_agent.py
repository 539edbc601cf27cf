from dataclasses import dataclass

import numpy as np
import pytest
from gymnasium import spaces

import aixi
from aixi.core.errors import InputError, InputTypeError

BINARY_SPACE = spaces.Discrete(2)


@dataclass
class Constant(aixi.Model):
    """Gives ``answer``, as a model and as a planner."""

    answer: object

    def distribution(self, action):
        return self.answer

    def update(self, action, percept):
        pass

    def undo(self):
        pass

    def plan(self, model, legal, rng, cycle=0):
        return self.answer


def get_first_action(model, planner, mask=None):
    agent = aixi.ModelAgent(BINARY_SPACE, BINARY_SPACE, model, planner)
    agent.start(0)
    return agent.act(mask)


def test_mask_applies_when_planner_ignores_it():
    assert get_first_action(Constant({}), Constant(aixi.Plan([0.0, 1.0])), np.int8([1, 0])) == 0


@pytest.mark.parametrize(
    ("model", "planner", "cause"),
    [
        (Constant, aixi.Expectimax(aixi.Horizon(1)), "instance of aixi.Model"),
        (Constant({}), aixi.Expectimax, "object with plan"),
        (Constant({}), Constant(1), "must return a Plan"),
        (Constant({}), Constant(aixi.Plan([np.nan, 1.0])), "NaN"),
        (Constant([0.5, 0.5]), aixi.Expectimax(aixi.Horizon(1)), "map each Percept"),
        (Constant({(0, 1.0): 1.0}), aixi.Expectimax(aixi.Horizon(1)), "map each Percept"),
    ],
)
def test_invalid_model_or_planner_is_named_in_error(model, planner, cause):
    with pytest.raises((InputError, InputTypeError), match=cause):
        get_first_action(model, planner)
