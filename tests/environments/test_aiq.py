from itertools import islice

import gymnasium as gym
import numpy as np
import pytest

from aixi.core.errors import InputError, LimitError
from aixi.environments.aiq import AIQ
from aixi.environments.world_env import WorldEnv
from aixi.machines.aiq_machine import is_interactive, sample_programs


def run_reference(program, actions):
    """The machine as the paper words it. Yields each cycle's (observation, reward)."""
    tape, head, history, outputs = {}, 0, [2] * 25, [2, 2]
    depths = np.cumsum([(c == "[") - (c == "]") for c in program]).tolist()
    for action in actions:
        history = [action, *history[:-1]]
        index, written, unread = 0, 0, iter(history)
        while program[index] != "#" and written < 2:
            symbol, cell = program[index], tape.get(head, 2)
            head += (symbol == ">") - (symbol == "<")
            if symbol in "+-":
                tape[head] = (cell + int(symbol + "1")) % 5
            elif symbol == ",":
                tape[head] = next(unread, 2)
            elif symbol == ".":
                outputs[written], written = cell, written + 1
            elif symbol == "[" and cell == 2:
                index = depths.index(depths[index] - 1, index)
            elif symbol == "]" and cell != 2:
                level = depths[index] + 1
                index = max(i for i in range(index) if program[i] == "[" and depths[i] == level)
            index += 1
        yield outputs[1], 50 * (outputs[0] - 2)


def collect_percepts(world, actions, seed=0):
    env = WorldEnv(world)
    assert env.reset(seed=seed)[0] == 2
    return [env.step(action)[:3] for action in actions]


def test_sampled_programs_are_well_formed_and_match_oracle():
    rng = np.random.default_rng(0)
    programs = list(islice(sample_programs(rng), 200))
    assert all(
        "," in text and "." in text and text.index("#") == len(text) - 1 for text in programs
    )
    deterministic = [program for program in programs if "%" not in program]
    assert sum("[" in program for program in deterministic) > 10
    for program in deterministic:
        actions = rng.integers(5, size=40).tolist()
        expected = [(*percept, False) for percept in run_reference(program, actions)]
        assert collect_percepts(AIQ(program=program), actions) == expected


def test_aiq_applies_negation_noise_and_step_limit():
    assert collect_percepts(AIQ(program=",,.", negate=True), [4, 0]) == [
        (2, 0, False),
        (2, -100, False),
    ]
    noise = [observation for observation, _, _ in collect_percepts(AIQ(program=".%."), [0] * 1000)]
    assert np.bincount(noise, minlength=5) == pytest.approx(200, abs=45)
    assert [ended for _, _, ended in collect_percepts(AIQ(program=",[><]."), [2, 3])] == [
        False,
        True,
    ]


@pytest.mark.parametrize("program", ["+.", ",+", ",>.<", ",[><]."])
def test_passive_and_nonterminating_programs_are_rejected(program):
    assert not is_interactive(program, np.random.default_rng(0))


def test_aiq_seed_determines_program_and_outcomes_raises():
    world = gym.make("aixi/AIQ-v0", seed=3).unwrapped.world
    assert world.program == AIQ(3).program != AIQ(4).program
    with pytest.raises(LimitError, match="sampled"):
        world.outcomes(None, 0)


@pytest.mark.parametrize("program", ["[,.", ",.]", ",x."])
def test_aiq_raises_on_malformed_program(program):
    with pytest.raises(InputError, match=r"has no|no instruction"):
        AIQ(program=program)
