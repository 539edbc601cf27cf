"""The Baum–Welch E-step and M-step of an input-output hidden Markov model, and its evidence.

A *transition symbol* x is an action a with its reward class and termination flag; symbol 0
starts an episode. A *pair* is a transition symbol with the next observation o. The model is

    P(x, s′, o | s, a) = T[x, s, s′] · O[group of x, o, s′].
"""

import math
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.inference.dirichlet import (
    CONCENTRATION,
    SPARSE_CONCENTRATION,
    compute_log_rising_factorial,
)
from aixi.jit.decorators import kernel

PSEUDOCOUNT = 1e-4
MIN_STATE_PROBABILITY = 1e-7
"""The forward and backward recursions skip a state whose probability is below this."""


class Pooling(NamedTuple):
    """The tying of emissions: which pairs share an entry of O, and which entries sum to one."""

    entry_of_pair: Ints
    group_of_entry: Ints
    frequency_of_entry: Floats


class Counts(NamedTuple):
    """The expected sufficient statistics of an E-step."""

    transitions: Floats
    """Shape [transition_count, state_count, state_count], by symbol, state and next state."""
    emissions: Floats
    """Shape [pair_count, state_count], by (transition symbol, observation) pair and next state."""


@kernel
def run_forward_backward(
    pairs: Ints,
    transition_of_pair: Ints,
    transitions: Floats,
    emissions: Floats,
    beliefs: Floats,
    counts: Counts,
) -> float:
    """Run the scaled forward–backward algorithm (Rabiner 1989) and return ln P(``pairs``).

    Args:
        pairs: The pair of each row, shape [row_count].
        transition_of_pair: The transition symbol of each pair, shape [pair_count].
        transitions: T, shape [transition_count, state_count, state_count].
        emissions: O by pair and next state, shape [pair_count, state_count].
        beliefs: Output, shape [row_count + 3, state_count + 1]. Row t + 1 receives the filtered
            belief after row t, followed by its normaliser. The last two rows are scratch space.
        counts: Output, to which the expected counts are added.
    """
    state_count = transitions.shape[1]
    log_likelihood, product = 0.0, 1.0
    for state in range(state_count):
        beliefs[0, state] = 1 / state_count
    for t in range(len(pairs)):
        transition = transition_of_pair[pairs[t]]
        for next_state in range(state_count):
            beliefs[t + 1, next_state] = 0.0
        for state in range(state_count):
            weight = beliefs[t, state]
            if weight > MIN_STATE_PROBABILITY:
                for next_state in range(state_count):
                    beliefs[t + 1, next_state] += (
                        weight * transitions[transition, state, next_state]
                    )
        total = 0.0
        for next_state in range(state_count):
            beliefs[t + 1, next_state] *= emissions[pairs[t], next_state]
            total += beliefs[t + 1, next_state]
        for next_state in range(state_count):
            beliefs[t + 1, next_state] /= total
        product *= total
        if product < 1e-200:
            log_likelihood, product = log_likelihood + math.log(product), 1.0
        beliefs[t + 1, state_count] = total
    backward, weighted_backward = beliefs[len(pairs) + 1], beliefs[len(pairs) + 2]
    for state in range(state_count):
        backward[state] = 1.0
    for t in range(len(pairs) - 1, -1, -1):
        transition = transition_of_pair[pairs[t]]
        for next_state in range(state_count):
            counts.emissions[pairs[t], next_state] += (
                beliefs[t + 1, next_state] * backward[next_state]
            )
            weighted_backward[next_state] = (
                backward[next_state] * emissions[pairs[t], next_state] / beliefs[t + 1, state_count]
            )
        for state in range(state_count):
            weight, total = beliefs[t, state], 0.0
            if weight > MIN_STATE_PROBABILITY:
                for next_state in range(state_count):
                    term = (
                        transitions[transition, state, next_state] * weighted_backward[next_state]
                    )
                    counts.transitions[transition, state, next_state] += weight * term
                    total += term
            backward[state] = total
    return log_likelihood + math.log(product)


@kernel
def normalize_counts(counts: Floats, groups: Ints, totals: Floats, shrinkage: float) -> None:
    """Convert ``counts`` in place to probabilities that sum to one for each group and state.

    Args:
        counts: Shape [entry_count, state_count, outcome_count].
        groups: The group of each entry, shape [entry_count].
        totals: Scratch space filled with zeros, shape [group_count, state_count].
        shrinkage: A count n becomes n²/(n + shrinkage), which drives small counts to 0.
    """
    for i in range(len(counts)):
        for state in range(counts.shape[1]):
            for next_state in range(counts.shape[2]):
                count = counts[i, state, next_state]
                counts[i, state, next_state] = (
                    count * count / (count + shrinkage + 1e-300) + PSEUDOCOUNT
                )
                totals[groups[i], state] += counts[i, state, next_state]
    for i in range(len(counts)):
        for state in range(counts.shape[1]):
            for next_state in range(counts.shape[2]):
                counts[i, state, next_state] /= totals[groups[i], state]


@kernel
def _sum_code_lengths(counts: Floats, groups: Ints, frequencies: Floats, sums: Floats) -> float:
    for i in range(len(counts)):
        for column in range(counts.shape[1]):
            count, frequency = counts[i, column], frequencies[i, column % frequencies.shape[1]]
            if count > 1e-4:
                sums[groups[i], column, 0] += count
                sums[groups[i], column, 1] += compute_log_rising_factorial(
                    CONCENTRATION * frequency, count
                )
                sums[groups[i], column, 2] += compute_log_rising_factorial(
                    SPARSE_CONCENTRATION * frequency, count
                )
    nats = 0.0
    for group in range(len(sums)):
        for column in range(sums.shape[1]):
            total = sums[group, column, 0]
            if total > 0:
                broad = sums[group, column, 1] - compute_log_rising_factorial(CONCENTRATION, total)
                sparse = sums[group, column, 2] - compute_log_rising_factorial(
                    SPARSE_CONCENTRATION, total
                )
                nats -= max(broad, sparse) + math.log((1 + math.exp(-abs(broad - sparse))) / 2)
    return nats


def compute_code_length(counts: Floats, groups: Ints, frequencies: Floats) -> float:
    """Return −ln P(``counts``) under an equal mixture of a sparse and a broad Dirichlet prior.

    Args:
        counts: Shape [entry_count, column_count]. The entries of one group in one column are
            the outcomes of one categorical distribution.
        groups: The group of each entry, shape [entry_count].
        frequencies: The prior mean, shape [entry_count] or [entry_count, period]. Column c of
            ``counts`` uses column c modulo ``period``.
    """
    sums = np.zeros((groups.max() + 1, counts.shape[1], 3))
    return _sum_code_lengths(
        np.ascontiguousarray(counts), groups, frequencies.reshape(len(counts), -1), sums
    )


def sum_by_group(counts: Floats, groups: Ints) -> Floats:
    """Return the sum of the rows of ``counts`` in each group, shape [group_count, ...]."""
    sums = np.zeros((groups.max() + 1, *counts.shape[1:]))
    np.add.at(sums, groups, counts)
    return sums
