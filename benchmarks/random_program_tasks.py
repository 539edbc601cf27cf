"""Memory tasks defined by random short programs, and the fraction that the default agent solves.

Each cycle shows two uniform symbols, x and y. The action earns 1 if it equals the program's output
on the episode's lists of x and y so far, modulo the number of symbols. The primitives are those of
a general list library, and were fixed without reference to the agent's feature language.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import accumulate, count, groupby, islice
from typing import NamedTuple

import numpy as np
from agent import print_markdown
from agent_worlds import Scripted

import aixi

SYMBOL_COUNT = 4
EPISODE_LENGTH = 12
PROGRAM_SIZES = range(2, 7)
MAX_MEMORYLESS_ACCURACY = 0.7
SOLVED_FRACTION = 0.9
"""The fraction of the gap between the memoryless accuracy and 1 that a solution closes."""


class Primitive(NamedTuple):
    result_type: type
    argument_types: tuple[type, ...]
    function: Callable


def get_item(values, index):
    return values[index] if -len(values) <= index < len(values) else 0


def select_where(values, keys, key):
    return [value for value, other in zip(values, keys, strict=False) if other == key]


PRIMITIVES = {
    "first": Primitive(int, (list,), lambda values: get_item(values, 0)),
    "last": Primitive(int, (list,), lambda values: get_item(values, -1)),
    "length": Primitive(int, (list,), len),
    "sum": Primitive(int, (list,), sum),
    "min": Primitive(int, (list,), lambda values: min(values, default=0)),
    "max": Primitive(int, (list,), lambda values: max(values, default=0)),
    "mode": Primitive(int, (list,), lambda values: max(range(SYMBOL_COUNT), key=values.count)),
    "item": Primitive(int, (list, int), get_item),
    "count": Primitive(int, (list, int), list.count),
    "find": Primitive(int, (list, int), lambda values, value: [*values, value].index(value)),
    "add": Primitive(int, (int, int), lambda left, right: left + right),
    "subtract": Primitive(int, (int, int), lambda left, right: left - right),
    "equal": Primitive(int, (int, int), lambda left, right: int(left == right)),
    "less": Primitive(int, (int, int), lambda left, right: int(left < right)),
    "if": Primitive(int, (int, int, int), lambda test, left, right: left if test else right),
    "reverse": Primitive(list, (list,), lambda values: values[::-1]),
    "drop_first": Primitive(list, (list,), lambda values: values[1:]),
    "drop_last": Primitive(list, (list,), lambda values: values[:-1]),
    "sort": Primitive(list, (list,), sorted),
    "unique": Primitive(list, (list,), lambda values: list(dict.fromkeys(values))),
    "runs": Primitive(list, (list,), lambda values: [value for value, _ in groupby(values)]),
    "running_max": Primitive(list, (list,), lambda values: list(accumulate(values, max))),
    "take": Primitive(list, (list, int), lambda values, length: values[:length]),
    "remove": Primitive(list, (list, int), lambda values, value: [v for v in values if v != value]),
    "where": Primitive(list, (list, list, int), select_where),
}
LEAVES = {int: range(SYMBOL_COUNT), list: ("x", "y")}


def draw_program(result_type, size, rng):
    """Return a random tree of ``size`` nodes: a leaf, or (primitive name, *arguments)."""
    if size == 1:
        return LEAVES[result_type][rng.integers(len(LEAVES[result_type]))]
    names = [
        name
        for name, primitive in PRIMITIVES.items()
        if primitive.result_type is result_type and len(primitive.argument_types) < size
    ]
    name = names[rng.integers(len(names))]
    types = PRIMITIVES[name].argument_types
    sizes = 1 + rng.multinomial(size - 1 - len(types), [1 / len(types)] * len(types))
    return name, *[draw_program(*argument, rng) for argument in zip(types, sizes, strict=True)]


def evaluate_program(program, inputs):
    if not isinstance(program, tuple):
        return inputs.get(program, program)
    name, *arguments = program
    return PRIMITIVES[name].function(*[evaluate_program(item, inputs) for item in arguments])


def format_program(program):
    if not isinstance(program, tuple):
        return str(program)
    return f"{program[0]}({', '.join(map(format_program, program[1:]))})"


def compute_answers(program, observations):
    """Return the rewarded action after each row of ``observations``, shape [length, 2]."""
    x, y = observations.T.tolist()
    prefixes = [{"x": x[:end], "y": y[:end]} for end in range(1, len(x) + 1)]
    return [evaluate_program(program, inputs) % SYMBOL_COUNT for inputs in prefixes]


def play_episode(rng, program):
    observations, reward = rng.integers(SYMBOL_COUNT, size=(EPISODE_LENGTH, 2)), 0.0
    for observation, answer in zip(
        observations, compute_answers(program, observations), strict=True
    ):
        reward = float((yield observation, reward, False) == answer)
    yield observations[-1], reward, True


def generate_programs(size, seed):
    """Yield programs that need memory, no two alike in output, with their memoryless accuracy."""
    rng = np.random.default_rng([seed, size])
    episodes = rng.integers(SYMBOL_COUNT, size=(100, EPISODE_LENGTH, 2))
    observations = list(map(tuple, episodes.reshape(-1, 2).tolist()))
    seen_outputs = set()
    for attempt in count():
        if attempt > 100 * (len(seen_outputs) + 1):
            return
        program = draw_program(int, size, rng)
        answers = tuple([*compute_answers(program, episode) for episode in episodes])
        counts = defaultdict(Counter)
        for observation, answer in zip(observations, answers, strict=True):
            counts[observation][answer] += 1
        accuracy = sum(max(counter.values()) for counter in counts.values()) / len(answers)
        if accuracy <= MAX_MEMORYLESS_ACCURACY and answers not in seen_outputs:
            seen_outputs.add(answers)
            yield program, accuracy


def measure_accuracy(program, cycles, seed):
    """Return the default agent's mean reward in the last quarter of ``cycles``."""
    env = Scripted(play_episode, [SYMBOL_COUNT] * 2, SYMBOL_COUNT, program=program)
    agent = aixi.Agent(env.observation_space, env.action_space, seed)
    return float(aixi.run(agent, env, cycles, seed).rewards[-(cycles // 4) :].mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=8, help="the most tasks of each size")
    parser.add_argument("--cycles", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    is_solved = defaultdict(list)

    def measure_tasks():
        for size in PROGRAM_SIZES:
            for program, baseline in islice(generate_programs(size, options.seed), options.tasks):
                accuracy = measure_accuracy(program, options.cycles, options.seed)
                is_solved[size].append(accuracy >= baseline + SOLVED_FRACTION * (1 - baseline))
                verdict = "yes" if is_solved[size][-1] else "no"
                yield f"`{format_program(program)}`", size, baseline, accuracy, verdict

    print_markdown(["Program", "Nodes", "Memoryless", "Agent", "Solved"], measure_tasks())
    groups = {**is_solved, "All": [*flags for flags in is_solved.values()]}
    rows = [(size, len(flags), sum(flags)) for size, flags in groups.items()]
    print_markdown(["Nodes", "Tasks", "Solved"], rows)
    print(f"{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main()
