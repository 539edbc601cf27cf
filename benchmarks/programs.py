"""Program search: its speed, its saving over naive enumeration, and the agents built on it."""

import argparse
import time

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete
from program_worlds import DESIGNED_WITH, HELD_OUT

import aixi
from aixi.agents.aixitl import AIXItl
from aixi.agents.registry import make_agent
from aixi.cli.output import print_table
from aixi.core.planner import select_best_action
from aixi.core.spaces import Fields
from aixi.environments.registry import gymnasium_id
from aixi.jit.decorators import kernel
from aixi.machines import instructions as op
from aixi.machines.enumerator import ProgramEnumerator
from aixi.machines.interpreter import execute_program, get_block_address
from aixi.machines.machine import COUNTER_MACHINE
from aixi.machines.program import Program, parse_bits
from aixi.machines.search import STEP_LIMITS
from aixi.models.features.feature_set import FeatureSet
from aixi.models.features.history_table import HistoryTable
from aixi.models.program_mixture.model import ProgramModel
from aixi.planners.value_iteration.graph_policy import GraphPolicy
from aixi.problems.algorithmic import Enumeration

NOISE = "0010111010011101010001011"
WORLDS = [
    ("counter", {}),
    ("counter", {"rule": "squares"}),
    ("counter", {"rule": "balance"}),
    ("1d-maze", {}),
    ("sequence-prediction", {}),
    ("needle", {}),
]


def measure_time(job, clock=time.process_time):
    start = clock()
    return job(), clock() - start


def measure_speed():
    aixi.shortest_program("0", steps=100)
    rows = []
    for text in ("inc while { swap inc swap }", "inc repeat { repeat { inc dec } } 0 again"):
        run, seconds = measure_time(lambda text=text: Program(text).trace(steps=2 * 10**8))
        rows.append((f"run {text}", f"{run.steps / seconds / 1e6:.0f}", "-"))
    strings = {"0101": "0101", "25 random bits": NOISE, "01 × 20": "01" * 20}
    strings |= {"01 × 100": "01" * 100, "0 × 1000": "0" * 1000}
    for machine in ("counter", "bf"):
        for name, string in strings.items():
            search, seconds = measure_time(
                lambda s=string, m=machine: Enumeration(s, "", m).run(10**8)
            )
            prior = search.prior()
            rate = f"{prior.steps / seconds / 1e6:.0f}"
            rows.append((f"search {name} on {machine}", rate, prior.searched_bits))
    print_table(("work", "million steps a second", "bits searched"), rows)


def measure_cores():
    aixi.shortest_program("0", steps=100)
    runs = [
        measure_time(
            lambda w=w: aixi.universal_prior(NOISE, 5 * 10**8, workers=w), time.perf_counter
        )
        for w in (1, 2)
    ]
    rows = [
        (w, f"{seconds:.1f}", prior == runs[0][0]) for w, (prior, seconds) in enumerate(runs, 1)
    ]
    print_table(("workers", "seconds for 5·10⁸ steps", "same result"), rows)


def measure_turing():
    aixi.turing_distribution(1)
    distribution, seconds = measure_time(lambda: aixi.turing_distribution(4))
    print(f"four states: {len(distribution):,} strings in {seconds:.2f} s")


@kernel
def _run_every_tape(bits, words, blank, code, shape, string, step_limits):
    """Run each tape from the start until it has printed enough or stops, and only then compare."""
    steps = fitting = 0
    anything, outputs = np.full(len(string), op.ANY), np.zeros(len(string), np.int64)
    for tape in range(2**bits):
        state, read, cells = blank.copy(), 0, 0
        code[:] = op.UNREAD
        while read <= bits:
            status, requested_address, kind = execute_program(
                state, code, shape, string[:0], anything, outputs, len(string),
                step_limits[bits - read], 2**60,
            )  # fmt: skip
            if status != op.NEEDS_CELL:
                in_time = state[op.MAX_OUTPUT_DELAY] <= step_limits[bits - read]
                fitting += status == op.REACHED and in_time and (outputs == string).all()
                break
            remaining_tape = (tape << read) & (2**bits - 1)
            value, length = remaining_tape >> (bits - 1), 1
            if kind == op.INSTRUCTION:
                value, length = words[remaining_tape >> (bits - 8)]
            elif kind == op.NUMBER:
                zeros = 0
                while zeros < bits and not remaining_tape >> (bits - 1 - zeros):
                    zeros += 1
                length = 2 * zeros + 1
                value = remaining_tape >> max(bits - length, 0)
            code[requested_address] = (value << op.VALUE_SHIFT) + get_block_address(cells, 0)
            read, cells = read + length, cells + 1
        steps += state[op.STEPS]
    return steps, fitting


def measure_naive(bits=21):
    words = [(w.operation, w.bits) for w in COUNTER_MACHINE.printing for _ in range(256 >> w.bits)]
    words = np.array(words + [(op.HALT, bits + 1)] * (256 - len(words)))
    enumerator, rows = ProgramEnumerator(COUNTER_MACHINE, 0, STEP_LIMITS, bits + 1), []
    for length in (10, 100, 1000):
        string = Program("inc repeat { bit } again").run(length=length)
        steps, fitting = _run_every_tape(
            bits, words, enumerator.make_empty_program()[0], enumerator.code, enumerator.shape,
            parse_bits("string", string), STEP_LIMITS,
        )  # fmt: skip
        prior = Enumeration(string).run(10**10, workers=1, bits=bits).prior()
        same = prior.lower == fitting / 2**bits
        rows.append((length, f"{steps:,}", f"{prior.steps:,}", f"{steps / prior.steps:,.0f}", same))
    print(f"All tapes of {bits} bits, against the first symbols of 1 00 111 0000 …")
    print_table(("symbols", "naive steps", "lazy steps", "ratio", "same M"), rows)


def _train_learner(name, world, seed, cycles=5000, random_cycles=100):
    """Return the last mispredicted cycle and the best program, on the default agent's budget."""
    actions, rng = 3 if "three" in name else 2, np.random.default_rng(seed)
    table = HistoryTable(Fields(Discrete(2)), Fields(Discrete(actions), "action"))
    model, legal, last_error_cycle = ProgramModel(FeatureSet(table)), np.ones(actions, bool), 0
    pool = model.pool
    policy = GraphPolicy(model.build_problem(), None, None, rng)
    next(world)
    for cycle in range(1, cycles + 1):
        values = policy.compute_exploration_values(legal, cycles - cycle)
        action, before = select_best_action(values * (cycle > random_cycles), rng), pool.bits
        pool.record_cycle(action, aixi.Percept(*world.send(action)))
        last_error_cycle = last_error_cycle if pool.bits < before + 1 else cycle
        model.continue_search(compute=1.0)
        policy.observe_row(is_learning=True)
    is_learned = last_error_cycle < 0.9 * cycles
    return (last_error_cycle, pool.format_program(pool.rows[0])) if is_learned else (None, "")


def measure_learner():
    for title, worlds in (("designed with", DESIGNED_WITH), ("held out", HELD_OUT)):
        rows = []
        for name, world in worlds.items():
            cycle, text = _train_learner(name, world(), seed=1)
            rows.append((name, cycle or "-", text.split(" percept[")[0] if cycle else "-"))
        print_table((title, "last misprediction", "program"), rows)


def _collect_rewards(agent, world, settings, cycles, seed):
    env = gym.make(gymnasium_id(world), **settings)
    return np.array(aixi.run(make_agent(agent, env, seed), env, cycles=cycles, seed=seed).rewards)


def _format_label(world, settings):
    return " ".join([world, *settings.values()])


def measure_agent(seeds=5):
    rows = []
    for world, settings in WORLDS:
        runs, seconds = measure_time(
            lambda w=world, s=settings: [
                _collect_rewards("aixi", w, s, 100, i) for i in range(seeds)
            ]
        )
        means = [
            f"{np.mean(runs, axis=0)[a:b].mean():.2f}" for a, b in ((0, 20), (20, 50), (50, 100))
        ]
        rows.append((_format_label(world, settings), *means, f"{seconds / seeds * 10:.0f}"))
    print_table(("AIXI on", "cycles 1-20", "21-50", "51-100", "ms a cycle"), rows)


def measure_aixitl():
    rows = []
    for world, settings in [*WORLDS, ("coin-flip", {}), ("bandit", {})]:
        rewards, seconds = measure_time(
            lambda w=world, s=settings: _collect_rewards("aixitl", w, s, 1000, 1)
        )
        random_reward = _collect_rewards("random", world, settings, 1000, 1).mean()
        rows.append(
            (
                _format_label(world, settings),
                f"{rewards.mean():.2f}",
                f"{random_reward:.2f}",
                f"{seconds:.1f}",
            )
        )
    print_table(("AIXItl on", "reward", "random play", "seconds"), rows)


def measure_growth():
    env, rows = gym.make(gymnasium_id("counter")), []
    bounds = [(length, 8, 4096) for length in (11, 14, 17, 20, 23)]
    bounds += [(17, steps, 4096) for steps in (2, 4, 64)] + [(17, 8, p) for p in (85, 170, 340)]
    for length, steps, proof_length in bounds:
        settings = {"length": length, "steps": steps, "proof_length": proof_length}
        player, setup = measure_time(
            lambda s=settings: AIXItl(env.observation_space, env.action_space, **s)
        )
        history, seconds = measure_time(lambda p=player: aixi.run(p, env, cycles=200, seed=0))
        times = f"{setup:.2f}", f"{seconds * 5:.2f}", f"{np.mean(history.rewards):.2f}"
        rows.append((*settings.values(), len(player.programs), *times))
    print_table(("l", "t", "l_P", "admitted", "set-up s", "cycle ms", "reward"), rows)


PARTS = {
    "speed": measure_speed,
    "cores": measure_cores,
    "turing": measure_turing,
    "naive": measure_naive,
    "learner": measure_learner,
    "agent": measure_agent,
    "aixitl": measure_aixitl,
    "growth": measure_growth,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    for part in parser.parse_args().parts:
        PARTS[part]()
