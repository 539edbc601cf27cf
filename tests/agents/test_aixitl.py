from fractions import Fraction
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import aixi
from aixi.agents.aixitl import find_verified_programs
from aixi.agents.registry import make_agent
from aixi.machines.candidate_programs import CLAIM_SCALE, CandidateProgram, enumerate_program_bodies
from aixi.machines.proof_search import ProofSearch
from aixi.machines.proofs import proves_valid
from aixi.models.program_mixture.windowed import build_windowed_environment

SMALL = {"length": 17, "memory": 2}


@pytest.fixture(scope="module")
def xi():
    return build_windowed_environment(2, 2, Fraction(1, 2))


def make_runner(program):
    return partial(program.run, actions=2, max_steps=8)


def compute_values(xi, run):
    """V of each situation, by solving the program's linear equations."""
    index = {situation: i for i, situation in enumerate(xi.branches)}
    matrix, gains = np.eye(len(index)), np.zeros(len(index))
    for situation, i in index.items():
        for probability, reward, following in xi.branches[situation][run(situation)[1]]:
            matrix[i, index[following]] -= probability / 2
            gains[i] += probability * reward / 2
    return dict(zip(index, np.linalg.solve(matrix, gains), strict=True))


def is_provable(xi, program, search):
    run = make_runner(program)
    return proves_valid(search.find_strongest_proof({s: run(s)[1] for s in xi.branches}), run, xi)


def test_verified_claims_are_valid_and_next_higher_claim_is_rejected(xi):
    programs, search = find_verified_programs(xi, 2, 17, 8, 4096), ProofSearch(xi, 4096)
    assert max(program.numerator for program in programs) > CLAIM_SCALE / 2
    for program in programs:
        value = compute_values(xi, make_runner(program))
        boaster = program._replace(numerator=program.numerator + 1)
        assert all(make_runner(program)(s)[0] <= value[s] + 1e-12 for s in value)
        assert any(make_runner(boaster)(s)[0] > value[s] - 1e-12 for s in value)
        assert not is_provable(xi, boaster, search)


def test_aixitl_claim_is_at_least_each_verified_claim(xi):
    search = ProofSearch(xi, 4096)
    every = [
        CandidateProgram(body, claim)
        for body in enumerate_program_bodies(14)
        for claim in range(0, CLAIM_SCALE, 3)
    ]
    provable = [program for program in every if is_provable(xi, program, search)]
    assert 0 < len(provable) < len(every)
    agent = make_agent("aixitl", gym.make("aixi/Counter-v0"), length=14, memory=2)
    agent.start(0)
    for action, reward in np.random.default_rng(0).integers(2, size=(100, 2)).tolist():
        best = agent.compute_claims()[0]
        assert agent.act() == best.action
        assert all(best.value >= make_runner(program)(agent.situation)[0] for program in provable)
        agent.perceive(action, 0, reward)


def test_tighter_bounds_restrict_verified_programs(xi):
    def best(length=17, steps=8, proof_length=4096):
        return max(p.numerator for p in find_verified_programs(xi, 2, length, steps, proof_length))

    assert max(best(length=8), best(steps=1), best(proof_length=21)) < best()
    nonterminating = CandidateProgram(("seek",), 31)
    assert (
        nonterminating.run(((0, 0), (1, 0)), 2, 100)[0]
        == 0
        < nonterminating.run(((0, 0),), 2, 100)[0]
    )


@pytest.mark.parametrize("world", ["Counter", "CoinFlip"])
def test_aixitl_outperforms_random_policy(world):
    env = gym.make(f"aixi/{world}-v0")
    player, random_agent = make_agent("aixitl", env, 0, **SMALL), make_agent("random", env, 0)
    means = [np.mean(aixi.run(a, env, cycles=1000, seed=0).rewards) for a in (player, random_agent)]
    assert means[0] > means[1] + 0.05
    assert "claim" in player.explain()


@pytest.mark.parametrize(
    "settings", [{"length": 7}, {"length": 99}, {"steps": 0}, {"proof_length": -1}, {"discount": 1}]
)
def test_invalid_budgets_raise(settings):
    with pytest.raises(aixi.InputError, match=next(iter(settings))):
        make_agent("aixitl", gym.make("aixi/Counter-v0"), **settings)
