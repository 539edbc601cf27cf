import itertools

import gymnasium as gym
import numpy as np
import pytest

import aixi
from aixi.core.errors import InputError
from aixi.environments.concept import Concept
from aixi.models.concept_class import list_conjunctions
from aixi.models.formulas import parse_formula
from aixi.problems.concepts.agents import GeneralizingAgent, HalvingAgent
from aixi.problems.concepts.confusion import confusion

SEQUENCE = [(0, 0), (1, 1), (1, 0), (0, 1)]


def get_reward(world, observation, action):
    state = int("".join(map(str, observation)), 2)
    (reward,) = {outcome.reward for outcome in world.outcomes(state, action)}
    return reward


def run_agent(agent, world, observations):
    """Rows of (the reward that came with an observation, the hypothesis, the action)."""
    rows, reward = [], None
    agent.start(observations[0])
    for current, following in zip(observations, [*observations[1:], observations[0]], strict=True):
        action = agent.act()
        rows.append((reward, str(getattr(agent, "hypothesis", "")), action))
        reward = get_reward(world, current, action)
        agent.perceive(action, following, reward)
    return rows


def test_concept_reproduces_first_worked_table():
    world = Concept("p1 & p2", bits=2)
    formulas = ["¬p1", "p1", "p1", "p1 ∧ p2"]
    actions = [int(parse_formula(f).holds(o)) for f, o in zip(formulas, SEQUENCE, strict=True)]
    assert [int(world.formula.holds(o)) for o in SEQUENCE] == [0, 1, 0, 0]
    assert actions == [1, 1, 1, 0]
    assert [get_reward(world, o, a) for o, a in zip(SEQUENCE, actions, strict=True)] == [
        -1,
        0,
        -1,
        0,
    ]
    assert confusion(formulas[-1], world.formula) == (1, 0, 3, 0)


def test_generalizing_agent_reproduces_second_worked_table():
    world = Concept("p1 & p2", bits=2)
    agent = GeneralizingAgent(world.observation_space, world.action_space)
    assert run_agent(agent, world, SEQUENCE) == [
        (None, "p1 ∧ ¬p1 ∧ p2 ∧ ¬p2", 0),
        (0, "p1 ∧ ¬p1 ∧ p2 ∧ ¬p2", 0),
        (-1, "p1 ∧ p2", 0),  # The notes print 1 here; their own next reward confirms 0.
        (0, "p1 ∧ p2", 0),
    ]
    assert agent.counts == (0, 0, 3, 1)


def test_mistake_bounds_hold_for_every_conjunction_and_negatives_teach_nothing():
    rng, all_observations = np.random.default_rng(0), list(itertools.product((0, 1), repeat=3))
    for formula in list_conjunctions(3):
        world = Concept(formula, bits=3)
        order = [all_observations[i] for i in rng.permutation(8)]
        spaces = world.observation_space, world.action_space
        agent, halving = GeneralizingAgent(*spaces), HalvingAgent(*spaces)
        hypotheses = [row[1] for row in run_agent(agent, world, order)]
        run_agent(halving, world, order)
        assert agent.counts.false_positives == confusion(agent.hypothesis, formula, 3).mistakes == 0
        assert agent.counts.mistakes <= agent.mistake_bound == 3 + 1
        assert halving.counts.mistakes <= halving.mistake_bound == 4
        assert halving.model.hypotheses()[0][:2] == (str(formula), pytest.approx(1))
        for observation, before, after in zip(order, hypotheses, hypotheses[1:], strict=False):
            assert formula.holds(observation) or before == after


def test_generalizing_agent_attains_mistake_bound():
    world = Concept("true", bits=5)
    agent = GeneralizingAgent(world.observation_space, world.action_space)
    run_agent(agent, world, [(0,) * 5, *map(tuple, np.eye(5, dtype=int))])
    assert agent.counts.mistakes == 6


@pytest.mark.parametrize(
    ("formula", "form", "k"),
    [
        ("p1 ∨ ¬p4", "dnf", 1),
        ("(p1 ∨ p2) ∧ (¬p3 ∨ p5)", "cnf", 2),
        ("p2 ∨ (p1 ∧ ¬p3 ∧ p4)", "dnf", 3),
    ],
)
def test_generalizing_agent_learns_cnf_and_dnf(formula, form, k):
    env = gym.make("aixi/Concept-v0", formula=formula, bits=5)
    agent = GeneralizingAgent(env.observation_space, env.action_space, form, k)
    history = aixi.run(agent, env, cycles=300, seed=0)
    assert str(agent.hypothesis) == formula
    assert formula in agent.explain()
    assert -sum(history.rewards) == agent.counts.mistakes <= agent.mistake_bound


def test_halving_agent_state_is_unchanged_by_invalid_percept(tmp_path):
    world = Concept(bits=3)
    agent = HalvingAgent(world.observation_space, world.action_space, ["p1", "p1 & p2"])
    agent.start((0, 0, 0))
    with pytest.raises(InputError, match="0 or −1"):
        agent.perceive(1, (1, 1, 1), 1)
    with pytest.raises(InputError, match=r"rules out|probability 0"):
        agent.perceive(1, (1, 1, 1), 0)
    agent.save(tmp_path / "agent")
    resumed = aixi.load(tmp_path / "agent")
    assert (resumed.counts, resumed.act()) == ((0, 0, 0, 0), 0)
