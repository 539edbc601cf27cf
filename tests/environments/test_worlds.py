"""The published worlds follow their rules, and their stated optima are right."""

from collections import Counter, defaultdict

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from aixi.core.errors import InputError, LimitError
from aixi.environments.pacman import MAZE, Ghost, Pacman
from aixi.environments.random_pomdp import MARGIN, RandomPOMDP
from aixi.environments.registry import WORLDS, gymnasium_id
from aixi.environments.world_env import WorldEnv, make_world

SOLVABLE = [
    *("1d-maze", "cheese-maze", "tiger", "extended-tiger"),
    *("biased-rps", "kuhn-poker", "coin-flip", "bandit"),
]


@pytest.mark.parametrize("name", WORLDS)
def test_environment_passes_gymnasium_checker(name):
    env = gym.make(gymnasium_id(name), render_mode="ansi")
    check_env(env.unwrapped)
    env.reset(seed=0)
    assert env.render().strip()


def compute_best_reward_rate(world):
    """Relative value iteration over every reachable belief, rounded to make them few."""
    numbers, beliefs = {}, []

    def number(joint):
        belief = {state: p / sum(joint.values()) for state, p in joint.items()}
        key = frozenset((state, round(p, 7)) for state, p in belief.items())
        if numbers.setdefault(key, len(beliefs)) == len(beliefs):
            beliefs.append(belief)
        return numbers[key]

    number({initial.state: initial.probability for initial in world.openings()})
    steps = []
    for source, belief in enumerate(beliefs):
        for action in range(world.action_space.n):
            joints = defaultdict(Counter)
            for state, weight in belief.items():
                outcomes = world.outcomes(state, action)
                assert sum(outcome.probability for outcome in outcomes) == pytest.approx(1)
                for p, after, observation, reward, _ in outcomes:
                    joints[observation, reward][after] += weight * p
            steps += [(source, action, number(j), j.total(), r) for (_, r), j in joints.items()]
    moves = np.zeros((len(beliefs), world.action_space.n, len(beliefs)))
    rewards = np.zeros(moves.shape[:2])
    for source, action, target, p, reward in steps:
        moves[source, action, target] += p
        rewards[source, action] += p * reward
    values = np.zeros(len(beliefs))
    for _ in range(1000):
        gain = (rewards + moves @ values).max(axis=1) - values
        values += gain / 2
    return gain[0]


@pytest.mark.parametrize("name", SOLVABLE)
def test_known_optimum_equals_belief_mdp_value(name):
    world = make_world(name)
    assert compute_best_reward_rate(world) == pytest.approx(world.optimum, abs=5e-4)


def test_alternating_right_and_down_attains_grid_optimum():
    world, lengths = make_world("grid"), []
    for initial in world.openings():
        outcome, steps = initial, 0
        while not outcome.reward:
            outcome, steps = world.outcomes(outcome.state, 1 + steps % 2)[0], steps + 1
        lengths.append(steps)
    assert len(lengths) == 15
    assert 1 / np.mean(lengths) == pytest.approx(world.optimum, abs=5e-4)


def test_samples_follow_the_listed_probabilities():
    env = WorldEnv("tiger")
    env.reset(seed=0)
    heard = [env.step(0)[0] - 1 == env.state for _ in range(4000)]
    assert np.mean(heard) == pytest.approx(0.85, abs=0.02)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("tigre", {}, "did you mean 'tiger'"),
        ("tiger", {"acuracy": 1}, "did you mean 'accuracy'"),
        ("tiger", {"accuracy": 2}, "between 0 and 1"),
        ("grid", {"size": 5}, "takes no arguments"),
        ("bandit", {"arms": []}, "at least one arm"),
        ("coin-flip", {"heads": float("nan")}, "finite"),
        ("random-pomdp", {"states": 9}, "limit is 8"),
        ("tiger", {"render_mode": "rgb_array"}, "render mode"),
    ],
)
def test_constructor_raises_on_invalid_arguments(name, arguments, cause):
    with pytest.raises(InputError, match=cause):
        WorldEnv(name, **arguments)


def test_invalid_step_leaves_state_unchanged():
    env = WorldEnv("cheese-maze")
    with pytest.raises(InputError, match="reset"):
        env.step(0)
    env.reset(seed=0)
    state = env.state
    with pytest.raises(InputError, match="outside its space"):
        env.step(4)
    assert env.state == state


def parse_sensors(picture):
    """Pacman's observation, read from the rendering alone, but for the pill."""
    rows = picture.split("\n")
    marks = {(r, c): mark for r, row in enumerate(rows) for c, mark in enumerate(row)}
    ((r, c),) = [cell for cell, mark in marks.items() if mark == "@"]
    lines = [
        "".join(marks.get((r + n * down, c + n * right), "#") for n in range(1, 19)).split("#")[0]
        for down, right in ((-1, 0), (0, 1), (1, 0), (0, -1))
    ]
    nearest = min(abs(r - y) + abs(c - x) for (y, x), mark in marks.items() if mark == ".")
    return (
        [not line for line in lines],
        lines,
        [nearest <= max_distance for max_distance in (2, 3, 4)],
    )


def test_pacman_observation_matches_rendering():
    env = WorldEnv("pacman")
    env.reset(seed=1)
    assert (len(MAZE), {len(row) for row in MAZE}) == (17, {17})
    assert env.state.food.bit_count() == len(env.world.floor_cells) // 2
    rewards = set()
    for action in np.random.default_rng(0).integers(4, size=600):
        bits, reward, *_ = env.step(action)
        rewards.add(reward)
        walls, lines, _ = parse_sensors(env.world.render(env.state))
        _, bare, smells = parse_sensors(env.world.render(env.state._replace(ghosts=())))
        ghosts = ["g" in line.lower() for line in lines]
        food = ["." in line for line in bare]
        assert bits.tolist() == [*walls, *ghosts, *smells, *food, env.state.power > 0]
    assert {-10, -1, 9} <= rewards <= {-10, -1, 9, -60, -51, -41}


def test_pacman_rewards_follow_collision_and_last_food_rules():
    world, rng = Pacman(), np.random.default_rng(0)
    board = world.draw_opening(rng).state
    next_cell = world.neighbours[board.cell][1]
    ghost_adjacent = board._replace(food=1, ghosts=(Ghost(next_cell, next_cell), *board.ghosts[1:]))
    caught = world.draw_outcome(ghost_adjacent, 1, rng)
    assert (caught.reward, caught.state.cell, caught.terminated) == (-51, world.start, False)
    safe = world.draw_outcome(ghost_adjacent._replace(power=5), 1, rng)
    assert (safe.reward, safe.state.ghosts[0].cell) == (-1, world.ghost_starts[0])
    assert world.draw_outcome(board._replace(food=1 << next_cell), 1, rng).reward == 109
    with pytest.raises(LimitError):
        world.outcomes(board, 0)


def test_random_pomdps_are_varied_ergodic_and_reproducible():
    worlds = [RandomPOMDP(seed) for seed in range(20)]
    for world in worlds:
        chain = world.tables.transitions.mean(axis=1)
        assert (np.linalg.matrix_power(chain, 64) > 0).all()
        assert sum(o.probability for o in world.outcomes(1, 1)) == pytest.approx(1)
    assert len({len(world.tables.rewards) for world in worlds}) >= 5
    assert sum(world.margin >= MARGIN for world in worlds) >= 18
    assert RandomPOMDP(3).outcomes(0, 0) == worlds[3].outcomes(0, 0)
