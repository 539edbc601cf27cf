"""Export of a small environment as a .pomdp model, for other solvers."""

from collections import defaultdict
from typing import Any

from aixi.core.errors import validate_finite_float
from aixi.core.world import World
from aixi.formats.pomdp_file import PomdpFile, parse_pomdp
from aixi.models.tabular import tabulate


def as_pomdp_file(world: World[Any], discount: float = 0.95) -> PomdpFile:
    """Convert ``world`` to a .pomdp model whose observations are its percepts, rewards included.

    The format emits observations from states, so an exported state is a pair of an environment
    state and the percept that led to it. If there are several initial observations, an extra
    first step with reward 0 emits them.
    """
    table = tabulate(world)
    pomdp = table.pomdp if len(table.openings) == 1 else table.prepend_initial_step()
    initial_pairs = [(state, 0) for state in pomdp.start.nonzero()[0].tolist()]
    successors = list(zip(pomdp.next_states.tolist(), pomdp.percept_indices.tolist(), strict=True))
    state_indices = {
        pair: index for index, pair in enumerate(dict.fromkeys(initial_pairs + successors))
    }
    start = [
        pomdp.start.item(state) * (percept_index == 0) for state, percept_index in state_indices
    ]
    lines = [
        f"discount: {validate_finite_float('the discount', discount)}",
        f"states: {len(state_indices)}",
        f"actions: {pomdp.action_count} observations: {pomdp.percept_count}",
        f"start: {' '.join(map(str, start))}",
    ]
    for (state, percept_index), index in state_indices.items():
        lines.append(f"O: * : {index} : {percept_index} 1")
        for action in range(pomdp.action_count):
            row = pomdp.row(state, action)
            probabilities = defaultdict[int, float](float)
            rewards = {}
            for outcome in range(row.start, row.stop):
                target = state_indices[successors[outcome]]
                probabilities[target] += pomdp.probabilities.item(outcome)
                rewards[target] = pomdp.rewards.item(outcome)
            lines += [f"T: {action} : {index} : {to} {p}" for to, p in probabilities.items()]
            lines += [f"R: {action} : {index} : {to} : * {r}" for to, r in rewards.items() if r]
    return parse_pomdp("\n".join(lines), type(world).__name__)
