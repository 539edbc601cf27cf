"""The dovetailed search for programs that print a string: anytime, resumable, and divisible."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from aixi.core.arrays import Ints
from aixi.core.errors import validate_integer
from aixi.core.workers import open_executor, resolve_worker_count
from aixi.machines import enumerator as events
from aixi.machines import instructions as op
from aixi.machines.enumerator import MAX_BOUND, ProgramEnumerator
from aixi.machines.machine import Machine, compute_kraft_sum
from aixi.machines.program import MAX_STEPS, Program, format_program_row, parse_bits

TOP_PROGRAM_COUNT = 8
SHARD_COUNT = 16
"""The work is always split into this many shards, so results do not depend on the workers."""
LAST_UNDIVIDED_PHASE = 20
MIN_PARALLEL_STEPS = 1_000_000_000
STEP_LIMITS = 12 + 4 * 2 ** np.arange(MAX_BOUND + 1)
"""Steps for each symbol, indexed by phase minus program length; at least Levin's limit."""


@dataclass(frozen=True, order=True)
class FoundProgram:
    bits: int
    text: str
    steps: int

    @property
    def kt(self) -> float:
        return self.bits + math.log2(max(self.steps, 1))


class _Shard:
    """Phase k is a pass over this shard's programs of up to k bits. Each event counts once."""

    def __init__(self, search: StringSearch, phase: int, shard: int = 0, shards: int = 1) -> None:
        self.given, self.expected = search.given, search.expected
        self.enumerator = enumerator = ProgramEnumerator(
            search.machine, 0, STEP_LIMITS, MAX_BOUND + 1
        )
        enumerator.control[[events.END, events.SHARD, events.SHARD_COUNT]] = (
            search.length,
            shard,
            shards,
        )
        enumerator.control[[events.RUNS_PAST_END, events.ONLY_NEW]] = 1
        enumerator.event_counts = np.zeros((events.EVENTS, MAX_BOUND + 1, 64), np.int64)
        enumerator.cutoffs[events.EXPLAINS :] = events.NO_CUTOFF
        enumerator.begin_pass(enumerator.make_empty_program(), phase)
        self.findings: list[list[FoundProgram]] = [[] for _ in range(events.EVENTS)]

    @property
    def complete_phase(self) -> int:
        return self.enumerator.bound - (not self.enumerator.done)

    def run(self, last_step: int, last_phase: int) -> _Shard:
        enumerator, outputs = self.enumerator, np.zeros_like(self.expected)
        while enumerator.step_count < last_step and self.complete_phase < last_phase:
            if enumerator.done:
                enumerator.begin_pass(enumerator.make_empty_program(), enumerator.bound + 1)
            self._keep_best_programs(
                enumerator.resume_pass(self.given, self.expected, outputs, last_step)
            )
        return self

    def _keep_best_programs(self, rows: Ints) -> None:
        """Keep the shortest programs for each event, and the one of least Kt."""
        cutoffs = self.enumerator.cutoffs
        for row in rows:
            event, bits, steps = row[[op.EVENT, op.BITS, op.STEPS]].tolist()
            if bits > cutoffs[event, 0] and bits + math.log2(max(steps, 1)) > cutoffs[event, 1]:
                continue
            finding = FoundProgram(bits, format_program_row(row, self.enumerator.machine, 0), steps)
            ranked = sorted([*self.findings[event], finding])
            min_kt_program = min(ranked, key=lambda finding: finding.kt)
            self.findings[event] = sorted({*ranked[:TOP_PROGRAM_COUNT], min_kt_program})
            longest = (
                ranked[TOP_PROGRAM_COUNT - 1].bits
                if len(ranked) >= TOP_PROGRAM_COUNT
                else events.NO_CUTOFF
            )
            cutoffs[event] = np.minimum(cutoffs[event], (longest, math.ceil(min_kt_program.kt)))


class StringSearch:
    """Runs all programs against ``string``. More steps never lose what fewer have found."""

    def __init__(self, string: str, machine: Machine, given: str = "") -> None:
        self.expected = np.append(parse_bits("the string", string), op.ANY)
        self.given = parse_bits("the given string", given)
        self.string, self.length = string, len(string)
        self.machine = machine
        self.step_budget = 0
        self._shards = [_Shard(self, phase=0)]

    def run(self, steps: int, bits: int, workers: int | None, scheduler: str | None) -> None:
        """Search for ``steps`` more steps: in this process, on ``workers`` cores, or on Dask.

        By default, a search of fewer than ``MIN_PARALLEL_STEPS`` steps runs in this process.
        """
        steps = validate_integer("steps", steps, maximum=MAX_STEPS)
        bits = validate_integer("bits", bits, maximum=MAX_BOUND)
        if scheduler is None and (workers is not None or steps < MIN_PARALLEL_STEPS):
            workers = min(resolve_worker_count(1 if workers is None else workers), SHARD_COUNT)
        with open_executor(workers, scheduler) as pool:
            self.step_budget += steps
            first = self._shards[0].run(self.step_budget, min(bits, LAST_UNDIVIDED_PHASE))
            if first.complete_phase < LAST_UNDIVIDED_PHASE or bits <= LAST_UNDIVIDED_PHASE:
                return
            shards = self._shards[1:] or [
                _Shard(self, LAST_UNDIVIDED_PHASE + 1, shard, SHARD_COUNT)
                for shard in range(SHARD_COUNT)
            ]
            for shard in shards:
                shard.enumerator.cutoffs = np.minimum(
                    shard.enumerator.cutoffs, first.enumerator.cutoffs
                )
            steps_per_shard = (self.step_budget - first.enumerator.step_count) // SHARD_COUNT
            self._shards[1:] = list(
                pool.map(_Shard.run, shards, [steps_per_shard] * SHARD_COUNT, [bits] * SHARD_COUNT)
            )

    @property
    def steps(self) -> int:
        return sum(shard.enumerator.step_count for shard in self._shards)

    @property
    def complete_phase(self) -> int:
        """Every program of up to this many bits has been run."""
        return min(shard.complete_phase for shard in self._shards[1:] or self._shards)

    def get_best_programs(self, event: int) -> list[FoundProgram]:
        """The shortest programs found with this event, then the one of least Kt."""
        found = sorted(finding for shard in self._shards for finding in shard.findings[event])
        min_kt_program = sorted(found, key=lambda finding: finding.kt)[:1]
        return sorted({*found[:TOP_PROGRAM_COUNT], *min_kt_program})

    def compute_mass(self, event: int) -> Fraction:
        """Σ 2^−l(p) over the minimal programs found with this event."""
        counts = self._sum_event_counts(event).sum(axis=1).tolist()
        return compute_kraft_sum(counts)

    def compute_speed_mass(self) -> float:
        """Σᵢ 2^−i Σ 2^−l(p), over the programs that print the string within 2^(i−l(p)) steps."""
        event_counts = self._sum_event_counts(events.EXPLAINS)
        bits, log_steps = np.indices(event_counts.shape)
        return float((event_counts * np.exp2(1 - bits - np.maximum(bits + log_steps, 1))).sum())

    def parse_program(self, text: str) -> Program:
        return Program(text, self.machine)

    def _sum_event_counts(self, event: int) -> Ints:
        return np.asarray(
            np.sum([shard.enumerator.event_counts[event] for shard in self._shards], axis=0)
        )
