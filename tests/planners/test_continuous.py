import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from aixi.core.continuous_problem import ContinuousProblem, Transitions
from aixi.core.decision_problems import RewardScale
from aixi.planners.continuous.interpolation import Interpolator, select_farthest_points
from aixi.planners.continuous.policy import ContinuousPolicy
from aixi.planners.continuous.simulation import draw_noise

DYNAMICS, CONTROL = np.array([[1.0, 0.5], [0.0, 1.0]]), np.array([[0.0], [0.5]])


class DoubleIntegrator(ContinuousProblem):
    """A linear problem with quadratic costs, whose optimal policy is known."""

    scale = RewardScale(0.0, 1.0, True, False)
    visited_states = np.random.default_rng(0).normal(size=(500, 2))
    actions, action_steps = np.linspace(-3, 3, 25)[:, None], np.zeros(1)
    cycle_count, noise_width, is_myopic, has_goal = 1000, 1, False, True

    def simulate_cycle(self, states, actions, noise):
        means = states @ DYNAMICS.T + actions @ CONTROL.T
        rewards = -(states**2).sum(axis=1) - (actions**2).sum(axis=1)
        return Transitions(means[:, None] + (noise - 0.5) * [0, 0.5], rewards, np.ones(len(states)))

    def embed_states(self, states):
        return states

    def observe_row(self, is_learning):
        raise NotImplementedError

    draw_sample = decode_action = observe_row


def test_policy_approximates_the_linear_quadratic_regulator():
    problem = DoubleIntegrator()
    policy = ContinuousPolicy(problem, 0.99, None, np.random.default_rng(0))
    cost = solve_discrete_are(0.99**0.5 * DYNAMICS, 0.99**0.5 * CONTROL, np.eye(2), np.eye(1))
    gain = np.linalg.solve(1 / 0.99 + CONTROL.T @ cost @ CONTROL, CONTROL.T @ cost @ DYNAMICS)
    for state in 0.6 * problem.visited_states[:10]:
        problem.state = state
        actual = problem.actions[policy.compute_action_values(np.ones(25, bool)).argmax()]
        assert actual == pytest.approx(-gain @ problem.state, abs=0.3)


def test_interpolator_reproduces_values_and_gradients():
    nodes = np.random.default_rng(0).uniform(-1, 1, (150, 2))
    interpolator = Interpolator.from_nodes(nodes, np.eye(2))
    *weights, constant = interpolator.build_solver(0.0) @ (nodes @ [2.0, -1.0])
    assert interpolator.compute_basis(np.array([[0.3, 0.1]])) @ weights + constant == pytest.approx(
        0.5, abs=0.01
    )
    gradients = interpolator.compute_gradients(np.array(weights))
    assert np.median(gradients, axis=0) == pytest.approx([2, -1], abs=0.05)


def test_farthest_points_skip_duplicates():
    points = np.array([[0.0], [1.0], [4.0], [4.0], [0.0]])
    assert points[select_farthest_points(points, 5), 0].tolist() == [4, 0, 1]


def test_noise_has_one_sample_in_each_stratum():
    noise = draw_noise(3, 6, 2, np.random.default_rng(0))
    assert (np.sort((6 * noise).astype(int), axis=1) == np.arange(6)[:, None]).all()


class Ledge(DoubleIntegrator):
    """Each cycle pays 1 until the position leaves [−1, 1], so all inner states are equally good."""

    scale = RewardScale(0.0, 1.0, False, False)
    visited_states = np.linspace(-1, 1, 200)[:, None]
    actions, noise_width = np.array([[-0.3], [0.0], [0.3]]), 0

    def simulate_cycle(self, states, actions, noise):
        next_states = states + actions
        is_inside = np.abs(next_states[:, 0]) <= 1
        return Transitions(next_states[:, None], np.ones(len(states)), 1.0 * is_inside)


@pytest.mark.parametrize("position", [-0.6, -0.4, 0.4, 0.6])
def test_policy_keeps_a_margin_where_reward_comes_from_survival(position):
    problem = Ledge()
    problem.state = np.array([position])
    policy = ContinuousPolicy(problem, None, None, np.random.default_rng(0))
    actual = problem.actions[policy.compute_action_values(np.ones(3, bool)).argmax(), 0]
    assert actual == -0.3 * np.sign(position)
