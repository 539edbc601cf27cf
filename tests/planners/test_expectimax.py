import numpy as np
import pytest

from aixi.core.discounts import Geometric, Horizon, Lifetime, Power
from aixi.core.errors import InputError, InputTypeError, LimitError
from aixi.core.model import Model, Percept
from aixi.environments.gridworld import Gridworld
from aixi.environments.world_env import make_world
from aixi.models.dirichlet import DirichletTransitions
from aixi.models.tabular import TabularModel, tabulate
from aixi.models.world_model import WorldModel
from aixi.planners.expectimax.planner import Expectimax
from aixi.planners.rho_uct import RhoUCT

ALL_LEGAL = np.ones(3, bool)


class RandomSemimeasure(Model):
    """A semimeasure over a few states, with masks and termination."""

    def __init__(self, seed, shared=True):
        rng = np.random.default_rng(seed)
        self.probabilities = rng.dirichlet(np.ones(4), (5, 3))
        self.next_states = rng.integers(5, size=(5, 3, 3))
        self.rewards = rng.normal(size=(5, 3, 3))
        self.masks = (rng.random((5, 3)) < 0.6) | np.eye(3, dtype=bool)[rng.integers(3, size=5)]
        self.states, self.shared = [0], shared

    def distribution(self, action):
        row = self.states[-1], action
        return {
            Percept(x, self.rewards[row][x], x == 2 and action == 1): self.probabilities[row][x]
            for x in range(3)
        }

    def update(self, action, percept):
        self.states.append(self.next_states[self.states[-1], action, percept.observation])

    def undo(self):
        self.states.pop()

    def key(self):
        return self.states[-1] if self.shared else None

    def legal(self):
        return self.masks[self.states[-1]]


def compute_value_recursively(model, action, weights):
    total = 0.0
    for percept, probability in model.distribution(action).items():
        total += probability * weights[0] * percept.reward
        if len(weights) > 1 and not percept.terminated:
            model.update(action, percept)
            next_values = [
                compute_value_recursively(model, a, weights[1:])
                for a in np.flatnonzero(model.legal())
            ]
            total += probability * max(next_values)
            model.undo()
    return total


def make_tiger_model():
    return WorldModel(make_world("tiger"))


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("discount", [Horizon(1), Lifetime(6), Geometric(0.15), Power(2, 3)])
def test_expectimax_equals_recursive_definition(discount, shared):
    for seed in range(6):
        model = RandomSemimeasure(seed, shared)
        expected = [
            compute_value_recursively(model, action, discount.weights(2)) for action in range(3)
        ]
        assert Expectimax(discount).plan(model, ALL_LEGAL, cycle=2).values == pytest.approx(
            expected
        )
        assert model.states == [0]


def test_every_tree_node_satisfies_bellman_equation():
    nodes = [Expectimax(Horizon(4)).plan(RandomSemimeasure(1), ALL_LEGAL).tree]
    for node in nodes:
        for action in np.flatnonzero(np.isfinite(node.values)):
            branches = node.branches(action)
            assert node.values[action] == pytest.approx(
                sum(p * (x.reward + (n.values.max() if n else 0)) for x, p, n in branches)
            )
            nodes += [branch.node for branch in branches if branch.node]
    assert {node.depth for node in nodes} == {0, 1, 2, 3}


def test_node_count_is_independent_of_horizon_on_tiger():
    short, long = (Expectimax(Horizon(n)).plan(make_tiger_model(), ALL_LEGAL) for n in (100, 3100))
    assert short.tree.size == long.tree.size < 50
    assert (long.value - short.value) / 3000 == pytest.approx(1.084, abs=1e-3)


def test_root_mask_does_not_apply_to_revisits_of_root_state():
    masked = Expectimax(Horizon(6)).plan(make_tiger_model(), np.array([False, True, False])).values
    assert masked[1] == pytest.approx(
        Expectimax(Horizon(6)).plan(make_tiger_model(), ALL_LEGAL).values[1]
    )
    assert np.isneginf(masked[[0, 2]]).all()


def test_oversized_search_raises_early_with_size_estimate():
    class CountingModel(RandomSemimeasure):
        updates = 0

        def update(self, action, percept):
            self.updates += 1
            super().update(action, percept)

    model = CountingModel(0, shared=False)
    with pytest.raises(LimitError, match=r"about 10\^\d\d branches.*shorten the horizon"):
        Expectimax(Horizon(40)).plan(model, ALL_LEGAL)
    assert model.states == [0]
    assert model.updates < 5000
    with pytest.raises(LimitError):  # Only a few times too large.
        Expectimax(Horizon(10), max_branches=500_000).plan(model, ALL_LEGAL)
    assert model.updates < 10_000


def test_search_succeeds_when_state_space_saturates():
    class RandomGraphModel(Model):
        def __init__(self):
            self.next_states = np.random.default_rng(0).integers(2000, size=(2000, 3, 2)).tolist()
            self.states = [0]

        def distribution(self, action):
            return {Percept(0, 0.0): 0.5, Percept(1, 1.0): 0.5}

        def update(self, action, percept):
            self.states.append(self.next_states[self.states[-1]][action][percept.observation])

        def undo(self):
            self.states.pop()

        def key(self):
            return self.states[-1]

    plan = Expectimax(Horizon(100), max_branches=100_000).plan(RandomGraphModel(), ALL_LEGAL)
    assert plan.value == pytest.approx(50)


@pytest.mark.parametrize("name", ["extended-tiger", "kuhn-poker", "nim", "random-pomdp"])
def test_compiled_belief_graph_matches_generic_search(name):
    world = make_world(name)
    models = TabularModel(tabulate(world)), WorldModel(world)
    legal = np.arange(world.action_space.n) != 1
    legal &= True if models[0].legal() is None else models[0].legal()
    compiled, generic = (Expectimax(Horizon(3)).plan(model, legal) for model in models)
    assert compiled.values == pytest.approx(generic.values)
    assert compiled.tree.size == generic.tree.size
    expected = {branch.percept: branch for branch in generic.tree.branches(compiled.action)}
    for percept, probability, node in compiled.tree.branches(compiled.action):
        assert probability == pytest.approx(expected[percept].probability)
        assert node is None or node.values == pytest.approx(expected[percept].node.values)


def test_belief_graph_raises_on_branch_limit_and_wrong_mask_length():
    world = make_world("random-pomdp")
    model, legal = TabularModel(tabulate(world)), np.ones(world.action_space.n, bool)
    with pytest.raises(LimitError, match=r"branches or more for its first \d+ cycles"):
        Expectimax(Horizon(50), max_branches=10_000).plan(model, legal)
    with pytest.raises(InputError, match="the model has"):
        Expectimax(Horizon(2)).plan(model, legal[1:])


def test_polynomial_growth_past_limit_raises_early():
    class CountingModel(DirichletTransitions):
        updates = 0

        def advance(self, action, percept):
            self.updates += 1
            super().advance(action, percept)

    model = CountingModel(2, 2, [0, 1])
    with pytest.raises(LimitError):
        Expectimax(Horizon(100), max_branches=200_000).plan(model, np.ones(2, bool))
    assert model.updates < 10_000


def test_search_succeeds_when_exponential_growth_terminates():
    plan = Expectimax(Geometric(0.9)).plan(WorldModel(make_world("tic-tac-toe")), np.ones(9, bool))
    assert 2000 < plan.tree.size < 3000


def test_search_succeeds_when_episode_is_shorter_than_horizon():
    class ShortEpisodeModel(RandomSemimeasure):
        def distribution(self, action):
            return {Percept(x, 1.0, len(self.states) == 6): 0.5 for x in range(2)}

        def update(self, action, percept):
            self.states.append((action, percept.observation))

        def key(self):
            return tuple(self.states)

        def legal(self):
            return None

    plan = Expectimax(Horizon(100), max_branches=60_000).plan(ShortEpisodeModel(0), ALL_LEGAL)
    assert plan.value == 6


def test_plan_finds_reward_at_depth_60():
    model = WorldModel(Gridworld("S" + "." * 59 + "D", payout=1))
    plan = Expectimax(Horizon(60)).plan(model, np.ones(5, bool))
    assert (plan.action, plan.value) == (1, 1)


def test_budget_gives_exact_values_of_shorter_horizon():
    model = RandomSemimeasure(3, shared=False)
    plan = Expectimax(Horizon(50), budget=500).plan(model, ALL_LEGAL)
    assert 2 <= plan.tree.horizon < 8
    exact = Expectimax(Horizon(plan.tree.horizon)).plan(model, ALL_LEGAL)
    assert plan.values == pytest.approx(exact.values)


def test_keyboard_interrupt_restores_model_state():
    def utility(model, action, percept, probability):
        if len(model.states) == 3:
            raise KeyboardInterrupt
        return 0.0

    model = RandomSemimeasure(0, shared=False)
    with pytest.raises(KeyboardInterrupt):
        Expectimax(Horizon(5), utility).plan(model, ALL_LEGAL)
    assert model.states == [0]


def test_invalid_arguments_raise():
    with pytest.raises(InputTypeError, match="Horizon"):
        Expectimax(5)
    with pytest.raises(InputError, match="mask is empty"):
        Expectimax(Horizon(1)).plan(make_tiger_model(), ~ALL_LEGAL)
    with pytest.raises(LimitError, match="look-ahead"):
        Expectimax(Horizon(10**12)).plan(make_tiger_model(), ALL_LEGAL)
    with pytest.raises(InputError, match="not finite"):
        Expectimax(Horizon(1), lambda *_: np.nan).plan(make_tiger_model(), ALL_LEGAL)


def test_rho_uct_converges_to_expectimax():
    model, discount = WorldModel(make_world("biased-rps")), Horizon(3)
    exact = Expectimax(discount).plan(model, ALL_LEGAL)

    def compute_error(simulations):
        planner = RhoUCT(discount, simulations=simulations)
        plans = [planner.plan(model, ALL_LEGAL, np.random.default_rng(seed)) for seed in range(2)]
        return np.mean([abs(plan.value - exact.value) for plan in plans])

    coarse_error, fine_error = compute_error(30), compute_error(10_000)
    assert fine_error < min(coarse_error, 0.15)
