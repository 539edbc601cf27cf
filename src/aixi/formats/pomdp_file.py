"""Reading, validating and writing Cassandra's .pomdp files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.errors import LimitError
from aixi.core.pomdp import MAX_OUTCOMES, POMDP
from aixi.formats.atomic import open_atomic
from aixi.formats.output_paths import Output, is_exported_pomdp, validate_output_paths
from aixi.formats.pomdp_syntax import Statements
from aixi.formats.text import decode_text, validate_decoding
from aixi.formats.wildcard_table import BATCH_SIZE

MAX_CHARACTERS = 200_000_000
MIN_SUM_TOLERANCE = 1.001e-3
MAX_SUM_TOLERANCE = 0.025


class Rows(NamedTuple):
    """A sparse stochastic matrix with a row for each ``state * action_count + action``."""

    starts: Ints
    columns: Ints
    probabilities: Floats


@dataclass(eq=False)
class PomdpFile:
    """A parsed .pomdp file. If it gives costs, the rewards in ``pomdp`` are their negatives."""

    discount: float
    cost: bool
    states: tuple[str, ...]
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    transitions: Rows
    emissions: Rows
    pomdp: POMDP


def read_pomdp(path: str | PathLike[str], encoding: str | None = None) -> PomdpFile:
    """Read and validate the .pomdp file at ``path``.

    A byte that is not valid in ``encoding`` (UTF-8 if None) becomes an escape such as ``\\xe9``.
    """
    with open(path, "rb") as file:
        content = file.read(MAX_CHARACTERS + 1)
    if len(content) > MAX_CHARACTERS:
        raise LimitError(f"{path} is larger than the limit, {MAX_CHARACTERS:,} bytes")
    text = decode_text(content, str(path), encoding, errors="backslashreplace")
    validate_decoding(text, str(path))
    return parse_pomdp(text, str(path))


def parse_pomdp(text: str, source: str = "the text") -> PomdpFile:
    """Parse a model: P(s′, o | s, a) = T(a, s, s′)·O(a, s′, o), with reward R(a, s, s′, o).

    Args:
        text: The content of a .pomdp file.
        source: The name of the input in error messages.

    Raises:
        InputError: The syntax is invalid, or a row is not a probability distribution.
        LimitError: The text or the model is too large.
    """
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"{source} is longer than the limit, {MAX_CHARACTERS:,} characters")
    parsed = Statements(text, source)
    states, actions, observations = (parsed.names[a] for a in ("states", "actions", "observations"))
    start = np.ones(len(states)) if parsed.start is None else parsed.start
    if parsed.start is not None and not _is_rounded_distribution(start):
        raise parsed.make_error(
            parsed.keyword_offsets["start"], f"start sums to {start.sum():.6g}, not 1"
        )
    transitions, emissions = (_build_rows(parsed, "T"), _build_rows(parsed, "O"))
    pomdp = _build_pomdp(parsed, transitions, emissions, start / start.sum())
    return PomdpFile(
        parsed.discount, parsed.cost, states, actions, observations, transitions, emissions, pomdp
    )


def _split_rows(starts: Ints) -> list[tuple[int, int]]:
    """Return ranges of rows that have about ``BATCH_SIZE`` entries, given each row's offset."""
    bounds = np.searchsorted(starts, np.arange(0, starts[-1], BATCH_SIZE)).tolist()
    return list(pairwise(sorted({0, *bounds, len(starts) - 1})))


def _build_pomdp(parsed: Statements, transitions: Rows, emissions: Rows, start: Floats) -> POMDP:
    """Join each transition with the observations of its next state, in batches of rows."""
    shape = action_count, _, _, observation_count = parsed.tables["R"].shape
    emission_counts = np.diff(emissions.starts)

    def select_transitions(first: int, end: int) -> tuple[slice, Ints, Ints]:
        span = slice(transitions.starts[first], transitions.starts[end])
        rows = np.repeat(np.arange(first, end), np.diff(transitions.starts[first : end + 1]))
        return span, rows, transitions.columns[span] * action_count + rows % action_count

    row_starts = np.zeros_like(transitions.starts)
    for first, end in _split_rows(transitions.starts):
        _, rows, emission_rows = select_transitions(first, end)
        row_starts[first + 1 : end + 1] = np.bincount(rows - first, emission_counts[emission_rows])
    outcome_count = int(row_starts.cumsum(out=row_starts)[-1])
    if outcome_count > MAX_OUTCOMES:
        cause = f"the model has {outcome_count:,} possible outcomes; the limit is {MAX_OUTCOMES:,}"
        raise parsed.make_error(None, cause, LimitError)

    next_states, percept_indices = np.empty((2, outcome_count), np.uint32)
    probabilities, rewards = np.empty((2, outcome_count))
    for first, end in _split_rows(row_starts):
        span, rows, emission_rows = select_transitions(first, end)
        widths, outcomes = emission_counts[emission_rows], slice(row_starts[first], row_starts[end])
        shifts = emissions.starts[emission_rows] - (widths.cumsum() - widths)
        emitted = np.arange(widths.sum()) + shifts.repeat(widths)
        next_states[outcomes] = transitions.columns[span].repeat(widths)
        percept_indices[outcomes] = emissions.columns[emitted]
        probabilities[outcomes] = (
            transitions.probabilities[span].repeat(widths) * emissions.probabilities[emitted]
        )
        state, action = np.divmod(rows.repeat(widths), action_count)
        keys = np.ravel_multi_index(
            (action, state, next_states[outcomes], percept_indices[outcomes]), shape
        )
        values = parsed.tables["R"].look_up(keys).values
        rewards[outcomes] = 0.0 - values if parsed.cost else values
    arrays = row_starts, next_states, percept_indices, probabilities, rewards
    return POMDP(action_count, observation_count, *arrays, start)


def _is_rounded_distribution(row: Floats) -> bool:
    """Return whether rounding to the given digits (at least two) can explain the row's sum."""
    error, nonzero = abs(row.sum() - 1), row[row > 0]
    digits = next((d for d in range(2, 9) if np.abs(nonzero.round(d) - nonzero).sum() < 1e-12), 9)
    rounding_error = min(len(nonzero) * 0.5 * 10.0**-digits - 1e-9, MAX_SUM_TOLERANCE)
    return bool(error <= max(rounding_error, MIN_SUM_TOLERANCE))


def _build_rows(parsed: Statements, keyword: str) -> Rows:
    """Return the rows of table ``keyword``, validated and normalised."""
    table = parsed.tables[keyword]
    action_count, state_count, column_count = table.shape
    row_major_shape = state_count, action_count, column_count
    keys = table.find_nonzero()
    batches = [slice(start, start + BATCH_SIZE) for start in range(0, len(keys), BATCH_SIZE)]
    for batch in batches:
        action, state, column = np.unravel_index(keys[batch], table.shape)
        keys[batch] = np.ravel_multi_index((state, action, column), row_major_shape)
    keys.sort()
    starts = np.searchsorted(keys, np.arange(state_count * action_count + 1) * column_count)
    values, totals = np.empty(len(keys)), np.zeros(state_count * action_count)
    for batch in batches:
        state, action, column = np.unravel_index(keys[batch], row_major_shape)
        cells = table.look_up(np.ravel_multi_index((action, state, column), table.shape))
        values[batch] = cells.values
        np.add.at(totals, state * action_count + action, cells.values)
    for row in np.flatnonzero(np.abs(totals - 1) > MIN_SUM_TOLERANCE):
        span = slice(starts[row], starts[row + 1])
        if not _is_rounded_distribution(values[span]):
            bad_state, bad_action = divmod(int(row), action_count)
            first_key = (bad_action * state_count + bad_state) * column_count
            token_index = int(
                table.look_up(first_key + np.arange(column_count)).token_indices.max()
            )
            names = parsed.names
            name = f"{names['actions'][bad_action]} : {names['states'][bad_state]}"
            if token_index < 0:
                cause = f"no entry gives the row {keyword}: {name} of these states"
                raise parsed.make_error(parsed.keyword_offsets["states"], cause)
            raise parsed.make_error(
                token_index, f"the row {keyword}: {name} sums to {totals[row]:.6g}, not 1"
            )
    for batch in batches:
        rows, keys[batch] = np.divmod(keys[batch], column_count)
        values[batch] /= totals[rows]
    return Rows(starts, keys, values)


def write_pomdp(model: PomdpFile, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write a .pomdp file that reads back as the same model.

    Raises:
        InputError: ``path`` holds data other than an exported model, and ``force`` is false.
        LimitError: The file would be too large to read. Nothing is written.
    """
    validate_output_paths([Output(path, is_exported_pomdp)], force=force)
    with open_atomic(path) as file:
        size = 0
        for line in _generate_lines(model):
            size += file.write(f"{line}\n".encode())
            if size > MAX_CHARACTERS:
                raise LimitError(f"{path} would exceed the limit, {MAX_CHARACTERS:,} bytes")


def write_alpha_vectors(sets: Sequence[tuple[Ints, Floats]], path: str | PathLike[str]) -> None:
    """Write pomdp-solve's .alpha format. With several sets, a comment precedes each.

    Args:
        sets: Pairs of actions [vector_count] and vectors [vector_count, state_count].
    """
    with open_atomic(path) as file:
        for index, (actions, vectors) in enumerate(sets):
            if len(sets) > 1:
                file.write(f"# {len(sets) - index} steps to go\n".encode())
            for action, vector in zip(actions, vectors, strict=True):
                file.write(f"{action}\n{' '.join(map(str, vector.tolist()))}\n\n".encode())


def _format_decimal(number: float) -> str:
    """Format with full precision and no exponent, which some solvers cannot parse."""
    return np.format_float_positional(number, trim="0")


def _generate_lines(model: PomdpFile) -> Iterator[str]:
    yield f"discount: {_format_decimal(model.discount)}"
    yield f"values: {'cost' if model.cost else 'reward'}"
    for axis in ("states", "actions", "observations"):
        names = getattr(model, axis)
        is_numbered = all(name == str(index) for index, name in enumerate(names))
        yield f"{axis}: {len(names) if is_numbered else ' '.join(names)}"
    yield f"start: {' '.join(map(_format_decimal, model.pomdp.start))}"
    row_labels = [f"{action} : {state}" for state in model.states for action in model.actions]
    for keyword, rows, names in (
        ("T", model.transitions, model.states),
        ("O", model.emissions, model.observations),
    ):
        for label, (first, end) in zip(row_labels, pairwise(rows.starts.tolist()), strict=True):
            probabilities = rows.probabilities[first:end]
            if end - first == len(names) > 1 and (probabilities == probabilities[0]).all():
                yield f"{keyword}: {label} uniform"
                continue
            for column, probability in zip(rows.columns[first:end], probabilities, strict=True):
                yield f"{keyword}: {label} : {names[column]} {_format_decimal(probability)}"
    pomdp = model.pomdp
    values = 0.0 - pomdp.rewards if model.cost else pomdp.rewards
    # A wildcard entry gives a row's first value; outcomes that differ then override it.
    default_values, row_indices = values[pomdp.row_starts[:-1]], pomdp.compute_outcome_rows()
    for row in np.flatnonzero(default_values):
        yield f"R: {row_labels[row]} : * : * {_format_decimal(default_values[row])}"
    for outcome in np.flatnonzero(values != default_values[row_indices]):
        state = model.states[pomdp.next_states[outcome]]
        observation = model.observations[pomdp.percept_indices[outcome]]
        label = row_labels[row_indices[outcome]]
        yield f"R: {label} : {state} : {observation} {_format_decimal(values[outcome])}"
