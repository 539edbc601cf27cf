"""The environments of the universal intelligence test (Legg and Veness): random programs."""

from collections.abc import Iterable
from typing import NamedTuple, override

import numpy as np
from gymnasium.spaces import Discrete

from aixi.core.errors import InputTypeError, LimitError, validate_integer
from aixi.core.world import Outcome, World
from aixi.machines import aiq_machine as machine

REWARD_STEP = 50.0
_SHOWN_CELLS = 8


class Machine(NamedTuple):
    memory: bytes
    head: int


class AIQ(World[Machine]):
    """One program of the test: the one that ``seed`` draws, or ``program`` itself.

    The reward is 50·(symbol − 2), or with ``negate`` its opposite. A cycle that reaches 1,000
    steps ends the episode without reward; nothing else does.

    >>> world, rng = AIQ(program=",.#"), np.random.default_rng(0)
    >>> world.draw_outcome(world.draw_opening(rng).state, 4, rng).reward
    100.0
    """

    def __init__(self, seed: int = 0, program: str | None = None, negate: bool = False) -> None:
        if negate not in (True, False):
            raise InputTypeError(f"negate must be True or False, not {negate!r}")
        if program is None:
            rng = np.random.default_rng(validate_integer("the seed", seed, minimum=0))
            program = next(machine.sample_programs(rng))
        self._code = machine.assemble_program(program)
        self.program, self.negate = program, bool(negate)
        self.observation_space = Discrete(machine.SYMBOLS)
        self.action_space = Discrete(machine.SYMBOLS)

    @override
    def openings(self) -> Iterable[Outcome]:
        return [Outcome(1.0, Machine(machine.allocate_memory().tobytes(), 0), machine.MIDDLE)]

    @override
    def outcomes(self, state: Machine, action: int) -> Iterable[Outcome]:
        raise LimitError(
            f"an AIQ environment has a tape of {machine.TAPE:,} cells, too many states to list; "
            "it can only be sampled"
        )

    @override
    def draw_outcome(self, state: Machine, action: int, rng: np.random.Generator) -> Outcome:
        memory = np.frombuffer(state.memory, np.uint8).copy()
        noise = int(rng.integers(2**63)) if "%" in self.program else 0
        head = machine.run_cycle(self._code, memory, state.head, action, noise)
        if head == machine.OVERRUN:
            return Outcome(1.0, state, machine.MIDDLE, 0.0, terminated=True)
        after = Machine(memory.tobytes(), head)
        steps = after.memory[machine.REWARD] - machine.MIDDLE
        reward = REWARD_STEP * (-steps if self.negate else steps)
        return Outcome(1.0, after, after.memory[machine.OBSERVATION], reward)

    @override
    def render(self, state: Machine) -> str:
        offsets = range(-_SHOWN_CELLS, _SHOWN_CELLS + 1)
        cells = [str(state.memory[(state.head + offset) % machine.TAPE]) for offset in offsets]
        cells[_SHOWN_CELLS] = f"[{cells[_SHOWN_CELLS]}]"
        return f"program {self.program}\ntape … {' '.join(cells)} …"
