"""Rule lists: conjunctions, DNF, CNF (as DNF for the other class) and decision lists."""

import itertools
from collections.abc import Sequence

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.supervised.conditions import Conditions
from aixi.models.supervised.family import EncodedRows, RulePosterior, TrainingSet
from aixi.models.supervised.rule_search import (
    EMPTY_SLOT,
    MAX_LITERALS,
    MAX_RULES,
    SCRATCH_SETS,
    run_metropolis,
)

CHAIN_COUNT = 6
TEMPERATURES = (2.5, 1.8, 1.3, 1.0)


class RuleLists:
    """The mixture over the rule lists visited by simulated annealing from the empty list."""

    name = "rules"

    def __init__(self, sample: TrainingSet, effort: float, rng: np.random.Generator) -> None:
        conditions = sample.conditions
        step_cost = (len(conditions.tests) + 60) * (sample.word_count + 8)
        total_steps = effort * min(3e5 * sample.row_count, 6e8) / step_cost
        steps = int(np.clip(total_steps / CHAIN_COUNT / len(TEMPERATURES), 10, 1500 * effort + 10))
        data = (sample.truth, sample.class_masks, sample.labels, conditions.bits, sample.noise_bits)
        keys = rng.integers(2**62, size=len(sample.truth))
        scratch = (
            np.zeros((SCRATCH_SETS, sample.word_count), np.uint64),
            np.zeros(len(sample.truth)),
        )
        by_frequency = np.argsort(-np.bincount(sample.labels), kind="stable")
        found = []
        for chain in range(CHAIN_COUNT):
            current = np.full((MAX_RULES + 1, MAX_LITERALS + 1), conditions.always, np.int32)
            current[:, 0] = EMPTY_SLOT
            current[MAX_RULES, 0] = by_frequency[chain % len(by_frequency)]
            for temperature in TEMPERATURES:
                lists = np.empty((steps, *current.shape), np.int32)
                priors, (errors, digests) = np.empty(steps), np.empty((2, steps), np.int64)
                run_metropolis(
                    current, temperature, *data, keys, *scratch, rng, lists, priors, errors, digests
                )
                bits = priors + sample.noise_bits[errors]
                is_kept = bits < bits.min() + 20
                found.append(
                    (
                        lists[is_kept],
                        priors[is_kept],
                        errors[is_kept],
                        digests[is_kept],
                    )
                )
        lists, priors, errors, digests = map(np.concatenate, zip(*found, strict=True))
        distinct = np.unique(digests, return_index=True)[1]
        self.posterior = RulePosterior(sample, priors[distinct], errors[distinct])
        self.lists: Ints = lists[distinct[self.posterior.retained]]
        self.bits = self.posterior.bits

    @property
    def used_literals(self) -> Ints:
        return self.lists[:, :, 1:].ravel()

    def predict_probabilities(self, rows: EncodedRows) -> Floats:
        unmatched = np.tile(rows.truth[-2], (len(self.lists), 1))
        class_masks = np.zeros((self.posterior.class_count, *unmatched.shape), np.uint64)
        is_used = self.lists[:, :, 0] != EMPTY_SLOT
        for slot in np.flatnonzero(is_used.any(axis=0)):
            used = np.flatnonzero(is_used[:, slot])
            rules = self.lists[used, slot]
            matches = np.bitwise_and.reduce(rows.truth[rules[:, 1:].T]) & unmatched[used]
            class_masks[rules[:, 0], used] |= matches
            unmatched[used] ^= matches
        return self.posterior.predict_probabilities(class_masks, len(rows.values))

    def describe_best(self, conditions: Conditions, classes: Sequence[str]) -> str:
        *rules, default = (rule for rule in self.lists[0].tolist() if rule[0] != EMPTY_SLOT)
        clauses = []
        for label, run in itertools.groupby(rules, key=lambda rule: rule[0]):
            terms = sorted(conditions.simplify_conjunction(rule[1:]) for rule in run)
            texts = [" and ".join(map(conditions.format_literal, term)) for term in terms]
            if len(terms) > 1:
                texts = [
                    f"({t})" if len(term) > 1 else t for t, term in zip(texts, terms, strict=True)
                ]
            clauses.append(f"{classes[label]} if {' or '.join(texts)}")
        if not clauses:
            return f"always {classes[default[0]]}"
        return "; otherwise ".join([*clauses, classes[default[0]]])
