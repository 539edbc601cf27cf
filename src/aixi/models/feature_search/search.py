"""Bottom-up enumeration of feature programs by length, with growth from those that gain most.

Each generation applies one operator to the programs of a pool, scores the results on a window of
the history, and adds the shortest and the best of them to the pool. Programs with equal values on
the window count as one. The search is a heuristic.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.feature_language import program as language
from aixi.models.feature_language.columns import get_candidate_columns, list_cell_columns
from aixi.models.feature_language.evaluator import MAX_NEIGHBOR_FIELDS
from aixi.models.feature_language.interpreter import INSTRUCTION_WIDTH, OPERATOR
from aixi.models.feature_language.program import Program, list_columns, select_field
from aixi.models.feature_search.enumeration import Grammar
from aixi.models.feature_search.pool import BATCH_SIZE, POOL_CAPACITY, ProgramPool
from aixi.models.feature_search.ranking import MIN_GAIN_NATS, Finding, Ranking
from aixi.models.feature_search.scoring import FeatureScorer, Target
from aixi.models.features.history_table import FIRST_FIELD, REWARD, TERMINATION, HistoryTable
from aixi.models.model_class import Search

MAX_OBSERVATION_FIELDS, MAX_ACTION_FIELDS = 12, 4
"""Each search reads a sample of this many fields."""
MAX_SCREENED_FIELDS = 64
MIN_WINDOW_CYCLES, MIN_WINDOW_EPISODES, MAX_WINDOW_ROWS = 300, 4, 3000
WINDOW_NATS = 150.0
"""The window grows until it holds this much of the residual."""
GENERATION_FRACTIONS = (0.3, 0.45, 0.85, 0.85, 0.85)
"""The fraction of the budget up to which each generation enumerates. It skips what is already
scored, so the last ones score only what grows from the best programs."""
PRODUCTION_COUNT = 12
MAX_INSTRUCTIONS = 400_000
KEPT_PER_TYPE = 80
PARENT_PRIORITY = 1.0
MICROSECONDS_PER_ROW, MICROSECONDS_PER_ENTRY = 0.008, 0.004
GENERATION_MICROSECONDS = 3000.0
_INSTRUCTION_DIGEST = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29])
"""Linearly independent over the rationals, so distinct instructions have distinct products."""


def search_programs(
    table: HistoryTable,
    rows: Ints,
    targets: list[Target],
    known: Mapping[Program, float],
    max_cost: float,
    microseconds: float,
    rng: np.random.Generator,
    relevant_columns: Sequence[int] = (),
) -> Search[list[Finding]]:
    """Return the best few programs for each target, of those that repay their description.

    Args:
        rows: The cycles of the targets. The residual of ``targets[0]`` selects a window of them.
        known: Programs to grow from, with their costs.
        max_cost: Longer programs, in nats, are not tried.
        microseconds: The budget, by a deterministic estimate of the time.
        relevant_columns: If these are few, the sample of observation fields includes them.
    """
    window = _choose_window(table, rows, targets[0].compute_residuals(), rng)
    is_inside = (rows > window.start) & (rows <= window.stop)
    scorer = FeatureScorer(targets, np.where(is_inside, rows - 1 - window.start, -1))
    ranking = Ranking(table, rows, targets, float(is_inside.mean()))
    columns = _choose_fields(ranking, relevant_columns, rng)
    pool, parents = _seed_pool(table, window, known, columns, rng)
    unit = len(window) * MICROSECONDS_PER_ROW + len(scorer.entries) * MICROSECONDS_PER_ENTRY
    count = min(microseconds / unit, MAX_INSTRUCTIONS) / PRODUCTION_COUNT
    scored = pool.instructions[: pool.size] @ _INSTRUCTION_DIGEST
    scorer.score_features(pool.registers[1 : pool.size], pool.reads_candidate[1 : pool.size])
    for previous_fraction, fraction in zip(
        (0, *GENERATION_FRACTIONS), GENERATION_FRACTIONS, strict=False
    ):
        if fraction == previous_fraction and not len(parents):
            break
        grammar = Grammar(pool, _list_relations(table), math.ceil(count * fraction))
        instructions = grammar.enumerate_instructions(parents)
        digests, first_items = np.unique(
            (instructions * _INSTRUCTION_DIGEST).sum(axis=1), return_index=True
        )
        instructions = instructions[first_items[~np.isin(digests, scored)]]
        scored, costs = np.append(scored, digests), pool.compute_costs(instructions)
        order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs < max_cost)]
        instructions, costs = instructions[order], costs[order]
        reads_candidate = pool.find_candidate_readers(instructions)
        gains = np.empty((len(instructions), len(targets)))
        yield GENERATION_MICROSECONDS + len(instructions)
        for start in range(0, len(instructions), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            values = pool.evaluate_batch(instructions[batch])
            gains[batch] = scorer.score_features(values, reads_candidate[batch])
            yield unit * len(values)
        ranking.scored_entries = 0
        best_items = ranking.add_generation(pool, instructions, costs, gains)
        parents = _extend_pool(pool, instructions, gains, best_items)
        yield 2 * ranking.scored_entries * MICROSECONDS_PER_ROW
    return [f for findings in ranking.findings for f in findings if f.gain > f.cost]


def _choose_window(
    table: HistoryTable, rows: Ints, residuals: Floats, rng: np.random.Generator
) -> range:
    """Draw a range of rows that holds enough of the residual, from the start of an episode.

    If the history is one episode, it may start anywhere.
    """
    totals = np.cumsum(residuals)
    is_start = table.episode_steps[rows] == 1
    is_start |= not is_start[1:].any()
    is_start &= totals[-1] - totals >= WINDOW_NATS
    is_start[-MIN_WINDOW_CYCLES:], is_start[0] = False, True
    starts = np.flatnonzero(is_start)
    start = rng.choice(starts) if len(starts) < len(rows) // 2 or rng.random() < 0.5 else 0
    stop = max(np.searchsorted(totals, totals[start] + WINDOW_NATS), start + MIN_WINDOW_CYCLES)
    later_starts = start + np.flatnonzero(table.episode_steps[rows[start + 1 :]] == 1)
    if len(later_starts):
        stop = max(stop, later_starts[:MIN_WINDOW_EPISODES][-1])
    first_row, last_row = int(rows[start]) - 1, int(rows[min(stop, len(rows) - 1)])
    return range(first_row, min(last_row, first_row + MAX_WINDOW_ROWS))


def _choose_fields(
    ranking: Ranking, relevant_columns: Sequence[int], rng: np.random.Generator
) -> list[int]:
    """Return a sample of the observation's columns, preferring those that predict or are relevant.

    If some predict and the relevant ones are few, it holds no others.
    """
    columns: list[int] = rng.permutation(range(FIRST_FIELD, ranking.table.percept_width)).tolist()
    if len(columns) <= MAX_OBSERVATION_FIELDS:
        return columns
    relevant = list(relevant_columns) if len(relevant_columns) < MAX_OBSERVATION_FIELDS else []
    screened = columns[:MAX_SCREENED_FIELDS]
    gains = ranking.score_programs([*map(select_field, screened)])
    predictive = list(
        compress(screened, (gains > math.log(len(columns)) + MIN_GAIN_NATS).any(axis=1))
    )
    others = [] if relevant and predictive else columns
    return list(dict.fromkeys([*relevant, *predictive, *others]))[:MAX_OBSERVATION_FIELDS]


def _seed_pool(
    table: HistoryTable,
    window: range,
    known: Mapping[Program, float],
    observed_columns: list[int],
    rng: np.random.Generator,
) -> tuple[ProgramPool, Floats]:
    """Return a pool of fields, their previous values and ``known``, and the first parents."""
    observed, actions = range(FIRST_FIELD, table.percept_width), table.action_columns
    candidates, cells = get_candidate_columns(table), list_cell_columns(table)
    costs, cell_probability = (
        {REWARD: -math.log(0.15), TERMINATION: -math.log(0.01)},
        0.27 * bool(cells),
    )
    for columns, probability in (
        (observed, 0.54 - cell_probability),
        (cells, cell_probability),
        (actions, 0.2),
        (candidates, 0.1),
    ):
        costs |= {column: math.log(len(columns) / probability) for column in columns}
    selected = [REWARD, *observed_columns]
    selected += rng.permutation(actions)[:MAX_ACTION_FIELDS].tolist()
    needed = {
        *selected,
        *cells,
        *candidates[:MAX_ACTION_FIELDS],
        *[*list_columns(p) for p in known],
    }
    pool = ProgramPool(table, {column: costs[column] for column in sorted(needed)}, window)
    for column in sorted(selected):
        pool.add_program(Program(language.PREVIOUS, select_field(column)))
    compared, registers = list(range(1, pool.size)), []
    for program, cost in known.items():
        if pool.size < POOL_CAPACITY // 4:
            registers.append(register := pool.add_program(program))
            pool.costs[register] = min(pool.costs[register], cost)
            pool.priorities[register] = min(pool.costs[register], 3 * PARENT_PRIORITY)
    for register in {*compared, *registers}:
        pool.add_comparisons(register)
    parents = pool.instructions[registers].reshape(-1, INSTRUCTION_WIDTH)
    return pool, parents[parents[:, OPERATOR] > language.PREVIOUS]


def _list_relations(table: HistoryTable) -> list[int]:
    sizes = table.actions.sizes
    if table.actions.count > language.MAX_KEYS:
        return []
    has_neighbors = len(sizes) <= MAX_NEIGHBOR_FIELDS and table.actions.count > 2
    return [language.SAME, language.ADJACENT, language.NEAR][
        : 1 + has_neighbors * min(len(sizes), 2)
    ]


def _extend_pool(
    pool: ProgramPool, instructions: Floats, gains: Floats, best_items: list[int]
) -> Floats:
    """Add the best instructions and the first of each type. Returns the best ones."""
    parents = instructions[best_items[: POOL_CAPACITY - pool.size]]
    for register in pool.add_instructions(parents):
        pool.priorities[register] = PARENT_PRIORITY
        pool.add_comparisons(register)
    is_new = ~np.isnan(gains[:, 0])
    is_new[best_items] = False
    operators = instructions[:, OPERATOR]
    is_predicate, is_count = np.isin(operators, language.PREDICATES), operators == language.COUNT
    for is_type in (is_predicate, is_count, ~is_predicate & ~is_count):
        count = min(KEPT_PER_TYPE, POOL_CAPACITY - pool.size)
        pool.add_instructions(instructions[np.flatnonzero(is_new & is_type)[:count]])
    return parents
