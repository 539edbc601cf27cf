"""The compiled interpreter against the definition of the language."""

import math
import operator
import statistics
from functools import cache

import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.model import Percept
from aixi.core.spaces import Fields
from aixi.models.feature_language import evaluator
from aixi.models.feature_language import program as language
from aixi.models.feature_language.columns import get_column_names
from aixi.models.feature_language.evaluator import ProgramEvaluator
from aixi.models.feature_language.formatting import format_program
from aixi.models.feature_language.parser import parse_program
from aixi.models.feature_search.enumeration import Grammar
from aixi.models.feature_search.pool import ProgramPool
from aixi.models.features.history_table import HistoryTable

BINARY_OPERATORS = {
    language.ADD: operator.add,
    language.SUBTRACT: operator.sub,
    language.EQUAL: operator.eq,
    language.NOT_EQUAL: lambda left, right: left < right or left > right,
    language.GREATER: operator.gt,
    language.LESS: operator.lt,
    language.AND: lambda left, right: left > 0 and right > 0,
}


def find_mode(values):
    return min(statistics.multimode(values))


REDUCERS = {
    language.COUNT: len,
    language.ANY: bool,
    language.SUM: sum,
    language.DISTINCT: lambda values: len(set(values)),
}
PARTIAL_REDUCERS = {
    language.FIRST: operator.itemgetter(0),
    language.LAST: operator.itemgetter(-1),
    language.MEAN: lambda values: sum(values) / len(values),
    language.MIN: min,
    language.MAX: max,
    language.MODE: find_mode,
}


def make_oracle(table):
    """Return a function of a program, a row and a candidate action, which rereads the episode."""
    fields = table.actions.candidate_numbers

    def is_related(relation, row, candidate):
        distances = abs(fields[table.action_indices[row]] - fields[candidate])
        holds = distances.sum() == 0, distances.sum() == 1, distances.max() == 1
        return table.episode_steps[row] > 0 and holds[relation - language.SAME]

    def select_values(program, row, candidate):
        rows = range(row - table.episode_steps[row], row + 1)
        if program.since:
            rows = range(max([rows[0], *[r for r in rows if evaluate(program.since, r)]]), row + 1)
        probe = evaluate(program.probe, row, candidate)
        values = [
            evaluate(program.source, r)
            for r in rows
            if (not program.where or evaluate(program.where, r))
            and evaluate(program.key, r) == probe
            and (not program.relation or is_related(program.relation, r, candidate))
        ]
        return [value for value in values if not math.isnan(value)]

    def aggregate_values(program, values, argument):
        if program.argument or program.constant:
            if not argument >= 1:
                return math.nan
            if program.operator == language.FIRST:
                values = values[int(argument) - 1 :]
            elif program.operator == language.LAST:
                values = values[: max(len(values) + 1 - int(argument), 0)]
            else:
                values = values[-int(argument) :]
        if program.operator in REDUCERS:
            return REDUCERS[program.operator](values)
        return PARTIAL_REDUCERS[program.operator](values) if values else math.nan

    @cache
    def evaluate(program, row, candidate=0):
        if program is None:
            return 0.0
        if program.operator == language.FIELD:
            return [*table.numbers[row], *fields[candidate]][int(program.constant)]
        if program.operator == language.PREVIOUS:
            return evaluate(program.source, row - 1) if table.episode_steps[row] else math.nan
        argument = evaluate(program.argument, row, candidate) + program.constant
        if program.operator in BINARY_OPERATORS:
            source = evaluate(program.source, row, candidate)
            value = BINARY_OPERATORS[program.operator](source, argument)
        else:
            value = aggregate_values(program, select_values(program, row, candidate), argument)
        return float(value) % program.modulus if program.modulus else float(value)

    return evaluate


def sample_programs(table, count):
    """Draw from three generations of the search's own enumeration."""
    rng = np.random.default_rng(1)
    pool = ProgramPool(table, dict.fromkeys([0, *range(2, 8)], 1.0), range(table.row_count))
    for register in range(1, pool.size):
        pool.add_comparisons(register)
    pool.add_program(parse_program("previous(observation[0])", table))
    parents, programs = np.zeros((0, 10)), []
    for _ in range(3):
        grammar = Grammar(pool, [language.SAME, language.ADJACENT, language.NEAR], 400)
        instructions = rng.permutation(grammar.enumerate_instructions(parents))[: count // 3]
        programs += map(pool.build_program, instructions)
        pool.priorities[pool.add_instructions(instructions)] = 1.0
        parents = instructions[:10]
    texts = "mode(observation[0], since=reward > 0)", "distinct(action[0], where=reward == 0)"
    return programs + [parse_program(text, table) for text in texts]


def test_batch_evaluation_matches_the_definition(table, monkeypatch):
    monkeypatch.setattr(evaluator, "BLOCK_ROWS", 16)
    programs, evaluate = sample_programs(table, 300), make_oracle(table)
    assert {program.operator for program in programs} >= {*REDUCERS, *PARTIAL_REDUCERS}
    rows = table.get_cycle_rows(20) - 1
    actual = ProgramEvaluator(table, programs).evaluate_rows(rows)
    for program, values in zip(programs, actual, strict=True):
        expected = [evaluate(program, row, table.action_indices[row + 1]) for row in rows]
        text = format_program(program, get_column_names(table))
        np.testing.assert_allclose(values, expected, atol=1e-9, err_msg=text)


def test_incremental_evaluation_of_candidates_matches_the_definition(table, append_random_row):
    programs, evaluate = sample_programs(table, 150), make_oracle(table)
    tracker = ProgramEvaluator(table, programs)
    tracker.evaluate_rows(np.array([table.row_count - 1]))
    for row in range(table.row_count, table.row_count + 15):
        append_random_row(table)
        expected = [[evaluate(p, row, action) for action in range(6)] for p in programs]
        np.testing.assert_allclose(tracker.evaluate_candidates(True), expected, atol=1e-9)
        np.testing.assert_allclose(tracker.evaluate_candidates(False), expected, atol=1e-9)


def test_every_enumerated_program_parses_back_from_its_text(table):
    for program in sample_programs(table, 600):
        parsed = parse_program(format_program(program, get_column_names(table)), table)
        values = ProgramEvaluator(table, [program, parsed]).evaluate_rows(np.arange(70))
        np.testing.assert_array_equal(values[1], values[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("first(observation, index=1024)", 1023 % 7),
        ("last(observation, index=1024)", (3000 - 1023) % 7),
        ("last(observation, index=count())", math.nan),
        ("sum(observation, window=14)", 42),
        ("count(since=observation == 1, window=3)", 3),
        ("count(since=observation == 1, window=6)", 4),
        ("count(where=observation <= 1 or not observation < 6)", 429 + 429 + 428),
        ("10 - -observation % 3", 10 - -(3000 % 7) % 3),
    ],
)
def test_value_after_an_episode_longer_than_the_buffer(text, expected):
    table = HistoryTable(Fields(spaces.Discrete(7)), Fields(spaces.Discrete(1), "action"))
    table.start_episode(0)
    for step in range(1, 3001):
        table.append_cycle(0, Percept(step % 7, 0.0), np.ones(1, bool))
    actual = ProgramEvaluator(table, [parse_program(text, table)]).evaluate_rows(np.array([3000]))
    np.testing.assert_equal(actual[0, 0], expected)


def test_text_field_is_compared_by_its_symbol():
    observations = Fields(spaces.Text(5))
    table = HistoryTable(observations, Fields(spaces.Discrete(1), "action"))
    table.start_episode(observations.index("red"))
    for word in ("blue", "red", "green", "red"):
        table.append_cycle(0, Percept(observations.index(word), 0.0), np.ones(1, bool))
    program = parse_program("count(where=observation == now(observation))", table)
    actual = ProgramEvaluator(table, [program]).evaluate_rows(np.arange(5))
    assert actual.tolist() == [[1, 1, 2, 1, 3]]
