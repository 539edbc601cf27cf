"""A stochastic search for short rule lists.

A list is a matrix with a row for each slot: a class (or EMPTY_SLOT), then literals, padded with the
literal that is always true. The first matching rule decides; the last slot is the default.
"""

import math

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.array_copy import copy_matrix
from aixi.jit.decorators import inline, kernel
from aixi.models.supervised.bitsets import (
    Bitsets,
    count_intersection,
    count_set_bits,
    has_bit,
    sample_from_bits,
)

MAX_RULES = 16
MAX_LITERALS = 8
EMPTY_SLOT = -1
MEAN_LITERALS = 2.5
"""A rule's size has a Poisson prior, whose 1/k! cancels the k! orders of its literals."""
CONTINUE_PROBABILITY = 0.6

_LITERAL_BITS = -math.log2(MEAN_LITERALS)
_RULE_BITS = math.log2(math.expm1(MEAN_LITERALS) / CONTINUE_PROBABILITY)
_CORRECT, _UNMATCHED, _REACHING, _GAIN, _LOSS = range(5)
SCRATCH_SETS = 5


@inline
def _match_rule(rules: Ints, slot: int, truth: Bitsets, word: int) -> np.uint64:
    rows: np.uint64 = truth[rules[slot, 1], word]
    for index in range(2, MAX_LITERALS + 1):
        if rules[slot, index] == len(truth) - 2:
            break
        rows &= truth[rules[slot, index], word]
    return rows


@kernel
def _count_correct(
    rules: Ints, skipped: int, truth: Bitsets, class_masks: Bitsets, sets: Bitsets
) -> int:
    """Count the correct rows without slot ``skipped``; set ``sets[_CORRECT]`` and ``_REACHING``."""
    for word in range(truth.shape[1]):
        sets[_CORRECT, word], sets[_UNMATCHED, word] = 0, truth[-2, word]
    for slot in range(MAX_RULES + 1):
        if slot == skipped:
            for word in range(truth.shape[1]):
                sets[_REACHING, word] = sets[_UNMATCHED, word]
        elif rules[slot, 0] != EMPTY_SLOT:
            for word in range(truth.shape[1]):
                matches = _match_rule(rules, slot, truth, word) & sets[_UNMATCHED, word]
                sets[_CORRECT, word] |= matches & class_masks[rules[slot, 0], word]
                sets[_UNMATCHED, word] ^= matches
    correct = 0
    for word in range(truth.shape[1]):
        correct += count_set_bits(sets[_CORRECT, word])
    return correct


@inline
def _count_literals(rules: Ints, slot: int, always: int) -> int:
    size = 0
    while size < MAX_LITERALS and rules[slot, size + 1] != always:
        size += 1
    return size


@inline
def _compute_prior(
    rules: Ints, literal_bits: Floats, keys: Ints, class_count: int
) -> tuple[float, int]:
    """The list's bits, and a hash that ignores the order of neighbouring rules for one class."""
    bits = math.log2(class_count / (1 - CONTINUE_PROBABILITY))
    label, run, repeat_probability = rules[MAX_RULES, 0], 0, 0.0
    digest = label + 1
    for slot in range(MAX_RULES - 1, -1, -1):
        if rules[slot, 0] == EMPTY_SLOT:
            continue
        if rules[slot, 0] != label:
            label, run = rules[slot, 0], 1
            bits += math.log2((class_count - 1) / (1 - repeat_probability))
            digest = digest * 1_000_003 + label
        elif run == 0:
            return np.inf, 0  # The last rule only repeats the default.
        else:
            run += 1
            bits -= math.log2(repeat_probability * run)
        repeat_probability, key = 1.5 / class_count, 0
        bits += _RULE_BITS
        for index in range(1, _count_literals(rules, slot, len(keys) - 2) + 1):
            bits += literal_bits[rules[slot, index]] + _LITERAL_BITS
            key += keys[rules[slot, index]]
        digest += key * (key >> 29)
    return bits, digest


@inline
def _sample_slot(rules: Ints, vacant: bool, uniform: float) -> int:
    """Sample an empty slot if ``vacant``, else an occupied one; any slot if none matches."""
    count = 0
    for slot in range(MAX_RULES):
        count += (rules[slot, 0] == EMPTY_SLOT) == vacant
    skip = int(uniform * count)
    for slot in range(MAX_RULES):
        skip -= (rules[slot, 0] == EMPTY_SLOT) == vacant
        if skip < 0:
            return slot
    return int(uniform * MAX_RULES)


@inline
def _grow_rule(
    rules: Ints,
    slot: int,
    seed_row: int,
    truth: Bitsets,
    class_masks: Bitsets,
    literal_bits: Floats,
    sets: Bitsets,
    scores: Floats,
    rng: np.random.Generator,
) -> None:
    """Add literals sampled by their error reduction, true of ``seed_row`` unless it is −1."""
    always = len(truth) - 2
    per_loss = 1.0 + 4.0 * rng.random()
    per_gain = per_loss * (1.0 + rng.random() * (seed_row >= 0))
    for size in range(_count_literals(rules, slot, always), MAX_LITERALS):
        for word in range(truth.shape[1]):
            matches = _match_rule(rules, slot, truth, word) & sets[_REACHING, word]
            agrees = class_masks[rules[slot, 0], word]
            sets[_GAIN, word] = matches & agrees & ~sets[_CORRECT, word]
            sets[_LOSS, word] = matches & ~agrees & sets[_CORRECT, word]
        base_cost = 0.0
        for literal in range(always, -1, -2):
            cost = per_loss * count_intersection(truth, literal, sets, _LOSS)
            cost -= per_gain * count_intersection(truth, literal, sets, _GAIN)
            if literal == always:
                base_cost = cost
            scores[literal] = cost + literal_bits[literal] + _LITERAL_BITS
            scores[literal + 1] = base_cost - cost + literal_bits[literal] + _LITERAL_BITS
            if seed_row >= 0:
                scores[literal + has_bit(truth, literal, seed_row)] = np.inf
        for index in range(1, size + 1):
            scores[rules[slot, index]] = scores[rules[slot, index] ^ 1] = np.inf
        scores[always], scores[always + 1] = base_cost if size else np.inf, np.inf
        rules[slot, size + 1] = sample_from_bits(scores, rng.random())
        if rules[slot, size + 1] == always:
            break


@kernel
def run_metropolis(
    current: Ints,
    temperature: float,
    truth: Bitsets,
    class_masks: Bitsets,
    labels: Ints,
    literal_bits: Floats,
    noise_bits: Floats,
    keys: Ints,
    sets: Bitsets,
    scores: Floats,
    rng: np.random.Generator,
    lists: Ints,
    priors: Floats,
    errors: Ints,
    digests: Ints,
) -> None:
    """Change one rule per step with Metropolis acceptance, updating ``current`` in place.

    ``lists``, ``priors``, ``errors`` and ``digests`` receive every proposal, along axis
    [step_count]. ``keys`` holds a random hash key for each literal; ``sets`` and ``scores`` are
    scratch buffers.
    """
    always, rows = len(truth) - 2, len(labels)
    current_bits, no_slot = np.inf, np.int64(-1)
    for step in range(len(lists)):
        rules = lists[step]
        copy_matrix(current, rules)
        move = rng.random()
        slot, seed_row = _sample_slot(rules, False, rng.random()), -1
        if step == 0:
            move = 0.0  # Score the starting point as it is.
        elif move < 0.06:
            other = int(rng.random() * MAX_RULES)
            for index in range(MAX_LITERALS + 1):
                rules[slot, index], rules[other, index] = rules[other, index], rules[slot, index]
        elif move < 0.3:
            rules[slot, 0] = EMPTY_SLOT
        if move >= 0.14:
            if move < 0.5 or rules[slot, 0] == EMPTY_SLOT:  # A new rule for a misclassified row.
                slot = _sample_slot(rules, True, rng.random())
                _count_correct(rules, slot, truth, class_masks, sets)
                for _ in range(4 * rows):
                    seed_row = int(rng.random() * rows)
                    if not has_bit(sets, _CORRECT, seed_row):
                        break
                rules[slot, 0] = labels[seed_row]
                for index in range(1, MAX_LITERALS + 1):
                    rules[slot, index] = always
            else:
                _count_correct(rules, slot, truth, class_masks, sets)
                size = _count_literals(rules, slot, always)
                for _ in range(min(size, 1 + (move > 0.85))):
                    rules[slot, 1 + int(rng.random() * size)] = rules[slot, size]
                    rules[slot, size] = always
                    size -= 1
            _grow_rule(rules, slot, seed_row, truth, class_masks, literal_bits, sets, scores, rng)
        errors[step] = rows - _count_correct(rules, no_slot, truth, class_masks, sets)  # type: ignore[arg-type]
        priors[step], digests[step] = _compute_prior(rules, literal_bits, keys, len(class_masks))
        bits = priors[step] + noise_bits[errors[step]]
        if bits < current_bits - temperature * math.log2(1.0 - rng.random()):
            current_bits = bits
            copy_matrix(rules, current)
