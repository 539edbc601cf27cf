from typing import NamedTuple

import numpy as np
import pytest

from aixi.core.discounts import Geometric, Horizon
from aixi.core.errors import InputError
from aixi.core.model import Model, Percept
from aixi.planners.rho_uct import RhoUCT

ALL_LEGAL = np.ones(2, bool)


class DelayedReward(Model):
    """Action 0 takes 1 and ends; action 1 pays 0 twice, then 5 half the time, and ends."""

    def __init__(self):
        self.waited = 0

    def distribution(self, action):
        if action == 0:
            return {Percept(0, 1.0, True): 1.0}
        if self.waited < 2:
            return {Percept(0, 0.0): 1.0}
        return {Percept(0, 5.0, True): 0.5, Percept(0, 0.0, True): 0.5}

    def update(self, action, percept):
        self.waited += 1

    def undo(self):
        self.waited -= 1


class DelayedRewardSimulator(NamedTuple):
    waited: np.ndarray

    def step(self, action, last, rng):
        uniform_sample = rng.random()
        if action == 0:
            return 0, 1.0, True
        self.waited[0] += 1
        if self.waited[0] <= 2:
            return 0, 0.0, False
        return 0, 5.0 if uniform_sample < 0.5 else 0.0, True

    def allows(self, action):
        return True

    def rewind(self):
        self.waited[0] = 0


class CompiledDelayedReward(DelayedReward):
    def simulator(self, depth):
        return DelayedRewardSimulator(np.zeros(1, int))


def run_planner(model, discount, simulations=300, legal=ALL_LEGAL):
    return RhoUCT(discount, simulations).plan(model, legal, np.random.default_rng(0))


def test_compiled_search_matches_python_search():
    plain = run_planner(DelayedReward(), Horizon(3))
    compiled = run_planner(CompiledDelayedReward(), Horizon(3))
    assert plain.values.tolist() == compiled.values.tolist()
    assert plain.tree.edges.tolist() == compiled.tree.edges.tolist()


@pytest.mark.parametrize(
    ("discount", "waiting"), [(Horizon(2), 1), (Horizon(3), 2.5), (Geometric(0.8), 1.6)]
)
def test_values_approach_expectimax(discount, waiting):
    values = run_planner(CompiledDelayedReward(), discount, 200_000).values
    assert values == pytest.approx([1, waiting], abs=0.1)


def test_visit_counts_sum_to_simulation_count():
    tree = run_planner(DelayedReward(), Horizon(3)).tree
    root = tree.branches()
    assert root[0].visits + root[1].visits == 300
    assert root[0].children == {}
    (child,) = root[1].children.values()
    assert sum(branch.visits for branch in tree.branches(child).values()) == root[1].visits - 1


def test_masks_apply_at_root_and_inner_nodes():
    class SingleWait(DelayedReward):
        def legal(self):
            return np.array([True, self.waited == 0])

    assert run_planner(SingleWait(), Horizon(3)).values.tolist() == [1, 1]
    assert (
        run_planner(DelayedReward(), Horizon(3), legal=np.array([True, False])).values[1] == -np.inf
    )


def test_missing_mass_has_zero_value():
    class DeficientModel(DelayedReward):
        def distribution(self, action):
            return {Percept(0, 1.0): 0.5}

    assert run_planner(DeficientModel(), Horizon(2), 2000).values == pytest.approx(
        [0.75, 0.75], abs=0.1
    )


class ExcessMassDistribution(DelayedReward):
    def distribution(self, action):
        return {Percept(observation, 0.0): 0.7 if self.waited else 0.5 for observation in (0, 1)}


class ExcessMassSampler(DelayedReward):
    def sample(self, action, rng):
        return Percept(int(rng.integers(2)), 0.0)

    def probability(self, action, percept):
        return 0.7 if self.waited else 0.5


@pytest.mark.parametrize("kind", [ExcessMassDistribution, ExcessMassSampler])
def test_probability_sum_above_one_raises_and_restores_model(kind):
    model = kind()
    with pytest.raises(InputError, match=rf"{kind.__name__}.*at most 1.*1\.4"):
        run_planner(model, Horizon(3))
    assert model.waited == 0


@pytest.mark.parametrize("settings", [(5, 10), (Horizon(2), 0), (Horizon(2), 10, -1)])
def test_invalid_settings_raise(settings):
    with pytest.raises((TypeError, ValueError)):
        RhoUCT(*settings)
