"""Write RockSample(7,8) (Smith and Simmons 2004) as a .pomdp file.

A rover on a grid knows its position, but not which rocks are good. Sampling a good rock pays 10 and
makes it bad, sampling a bad one costs 10, and leaving to the east pays 10 and ends the episode.
Leaving elsewhere or sampling where there is no rock costs 100 and ends it too. Checking a rock at
distance d reports its type correctly with probability (1 + 2^(−d/20))/2.
"""

import argparse
import math
from itertools import product
from pathlib import Path

GRID_SIZE, START_POSITION = 7, (0, 3)
ROCK_POSITIONS = ((2, 0), (0, 1), (3, 1), (6, 3), (2, 4), (3, 4), (5, 5), (1, 6))
HALF_EFFICIENCY_DISTANCE = 20
MOVES = frozendict(north=(0, 1), east=(1, 0), south=(0, -1), west=(-1, 0))


def generate_lines(grid_size, start_position, rock_positions):
    """A state is a position and a bit mask of the good rocks; the last state is terminal."""
    masks = range(2 ** len(rock_positions))
    states = product(product(range(grid_size), repeat=2), masks)
    indices = {state: index for index, state in enumerate(states)}
    terminal = len(indices)
    checks = [f"check{rock}" for rock in range(len(rock_positions))]
    yield "discount: 0.95"
    yield "values: reward"
    yield f"states: {terminal + 1}"
    yield f"actions: {' '.join([*MOVES, *checks])} sample"
    yield "observations: good bad"
    start = (1 / len(masks) if position == start_position else 0 for position, _ in indices)
    yield f"start: {' '.join(map(str, start))} 0"
    yield f"T: * : {terminal} : {terminal} 1"
    yield f"O: * : {terminal} : good 1"
    for (position, mask), state in indices.items():
        outcomes = dict.fromkeys(checks, (state, 0))
        for action, (step_x, step_y) in MOVES.items():
            next_state = indices.get(((position[0] + step_x, position[1] + step_y), mask))
            exit_reward = 10 if action == "east" else -100
            outcomes[action] = (terminal, exit_reward) if next_state is None else (next_state, 0)
        outcomes["sample"] = terminal, -100
        if position in rock_positions:
            bit = 1 << rock_positions.index(position)
            outcomes["sample"] = indices[position, mask & ~bit], 10 if mask & bit else -10
        for action, (next_state, reward) in outcomes.items():
            yield f"T: {action} : {state} : {next_state} 1"
            if reward:
                yield f"R: {action} : {state} : * : * {reward}"
            if action not in checks:
                yield f"O: {action} : {state} : good 1"
        for rock, rock_position in enumerate(rock_positions):
            efficiency = 2 ** (-math.dist(position, rock_position) / HALF_EFFICIENCY_DISTANCE)
            good = (1 + efficiency) / 2 if mask >> rock & 1 else (1 - efficiency) / 2
            yield f"O: {checks[rock]} : {state} {good:.9f} {1 - good:.9f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .pomdp file to create")
    with parser.parse_args().output.open("x") as file:
        lines = generate_lines(GRID_SIZE, START_POSITION, ROCK_POSITIONS)
        file.writelines(f"{line}\n" for line in lines)


if __name__ == "__main__":
    main()
