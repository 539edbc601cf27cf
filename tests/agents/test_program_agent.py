import gymnasium as gym
import numpy as np
import pytest

import aixi
from aixi.agents.registry import make_agent
from aixi.core.model import Percept
from aixi.models.program_mixture.mixture import ProgramMixture


def run_agent(env, cycles, seed=0, **settings):
    agent = make_agent("aixi", env, seed, horizon=2, **settings)
    return agent, np.array(aixi.run(agent, env, cycles=cycles, seed=seed).rewards)


def test_agent_learns_counter_and_explains_program():
    agent, rewards = run_agent(gym.make("aixi/Counter-v0"), 50, steps=500_000)
    assert rewards[20:].min() == 1
    assert "inc repeat { bit } again" in agent.explain()
    assert agent.model.pool.bound > 12


def test_program_evicted_at_capacity_is_rediscovered():
    model = ProgramMixture(2, bits=17, most_bits=17, capacity=1)
    for reward in "100111000011111":
        model.update(0, Percept(0, float(reward)))
        model.commit()
    assert model.hypotheses()[0].name.startswith("inc repeat { bit } again")


def test_agent_continues_when_program_pool_is_empty():
    agent, rewards = run_agent(gym.make("aixi/CoinFlip-v0"), 60, most_bits=14)
    assert len(rewards) == 60
    assert "acts at random" in agent.explain()


def test_saved_program_agent_resumes_identically(tmp_path):
    agent, _ = run_agent(gym.make("aixi/Counter-v0", rule="squares"), 8, steps=20_000)
    agent.save(tmp_path / "agent")
    twin = aixi.load(tmp_path / "agent")
    for player in (agent, twin):
        for action in (1, 0, 0):
            player.perceive(action, 0, 1.0)
    assert twin.explain() == agent.explain()


@pytest.mark.parametrize("machine", ["counter", "bf"])
def test_mixture_is_semimeasure_and_supports_undo(machine):
    model, rng = ProgramMixture(2, machine=machine, steps=20_000), np.random.default_rng(0)
    for _ in range(5):
        action, key = int(rng.integers(2)), model.key()
        before = model.distribution(action)
        assert 0 < sum(before.values()) <= 1 + 1e-12
        for percept in before:
            model.update(action, percept)
            model.undo()
        assert (model.key(), model.distribution(action)) == (key, before)
        model.update(action, Percept(0, float(action)))
        model.commit()


@pytest.mark.parametrize("setting", ["bits", "steps", "patience", "capacity", "horizon"])
def test_budgets_must_be_positive(setting):
    with pytest.raises(aixi.InputError, match=setting):
        make_agent("aixi", gym.make("aixi/Counter-v0"), **{setting: 0})


def test_large_length_bound_keeps_memory_bounded():
    pool = ProgramMixture(2, bits=24, capacity=16).pool
    assert 16 < len(pool.extend_programs(pool.make_empty_program(), 0, 0, pool.bound)) <= 256
