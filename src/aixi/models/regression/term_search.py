"""Greedy search for the terms of one regression, by evidence less description length."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from aixi.core.arrays import Floats
from aixi.models.gaussian_process.weight_space import (
    MIN_VARIANCE,
    Targets,
    WeightPosterior,
    compute_addition_gain,
    compute_removal_loss,
    fit_weights,
)
from aixi.models.model_class import Search
from aixi.models.regression.basis import INTERCEPT, Design, Input, Term

LENGTH_SCALES = (1.2, 0.35)
MAX_TERMS, MAX_ADDITIONS = 14, 8
STATE_NOISE_FRACTION, STATE_TOTAL_FRACTION = 0.015, 0.005
"""A history input must explain the first fraction of the noise, plus the second of the target."""
MAX_PRODUCT_SIZE = 64
MAX_PAIRED_COORDINATES = 48


class TermSet:
    """Terms with the posterior of their weights.

    Args:
        variances: Each term's initial prior variance.
        min_variances: The lowest prior variance of the terms that have one.
        previous: A set on the same rows, whose basis functions and weights are reused.
    """

    def __init__(
        self,
        design: Design,
        targets: Targets,
        variances: Mapping[Term, float],
        min_variances: Mapping[Term, float] = frozendict(),
        previous: TermSet | None = None,
        iteration_count: int = 2,
    ) -> None:
        self.terms = sorted(variances, key=lambda term: term.length_scale > 0)
        known = previous.blocks if previous else {}
        self.blocks: dict[Term, Floats] = {
            term: known[term] if term in known else design.compute_features(term)
            for term in self.terms
        }
        self.features = np.hstack(list(self.blocks.values()))
        sizes = [block.shape[1] for block in self.blocks.values()]
        self.groups = np.repeat(np.arange(len(sizes)), sizes)
        guess = np.zeros(len(self.groups))
        for group, term in enumerate(self.terms):
            if previous and term in known:
                is_member = previous.groups == previous.terms.index(term)
                guess[self.groups == group] = previous.posterior.mean[is_member]
        floors = np.array(
            [(dict(min_variances) | {INTERCEPT: 10.0}).get(t, MIN_VARIANCE) for t in self.terms]
        )
        initial = np.maximum([variances[term] for term in self.terms], floors)
        self.posterior: WeightPosterior = fit_weights(
            self.features, targets, self.groups, initial, floors, guess, iteration_count
        )
        self.variances = dict(zip(self.terms, self.posterior.variances.tolist(), strict=True))
        self.microseconds = 300 + self.features.size * len(self.groups) / 1e4 * (
            1 + 4 * targets.is_binary
        )


def list_inputs(terms: Iterable[Term]) -> list[Input]:
    return sorted({item for term in terms for item in term.inputs})


class TermSearch:
    """Adds and removes terms of at most two inputs.

    Args:
        prices: The nats that it costs to name each candidate input.
        min_fraction: The fraction of variance that a term must explain, unless it adds an input.
        state_sizes: For each history column, the features that it adds to the state.
    """

    def __init__(
        self,
        design: Design,
        targets: Targets,
        prices: Mapping[Input, float],
        min_fraction: float,
        state_sizes: Mapping[int, int] = frozendict(),
    ) -> None:
        self.min_fraction, self.state_sizes, self.state_nats = min_fraction, state_sizes, 0.0
        self.design, self.targets, self.prices = design, targets, prices
        self.inputs = list(prices)
        indices = [design.indices[item] for item in self.inputs]
        self.sizes = np.array([len(block) for block in indices], int)
        self.owners = np.repeat(np.arange(len(indices)), self.sizes)
        self.linear = design.coordinates[:, np.concatenate([np.zeros(0, int), *indices])]

    def compute_price(self, terms: Sequence[Term]) -> float:
        """Return the nats that name the inputs, and each term's form and inputs among them."""
        inputs = list_inputs(terms)
        choice_nats = math.log(len(inputs) + 1) / 2
        form_nats = sum(
            [1 + choice_nats * len(t.inputs) + (t.length_scale > 0) for t in terms if t.inputs]
        )
        return sum([self.prices[item] for item in inputs]) + form_nats

    def _compute_penalty(self, terms: Sequence[Term]) -> float:
        """Return the price, plus a charge for each feature that the planner's state must hold."""
        columns = {item.column for item in list_inputs(terms)}
        state_size = sum([math.sqrt(self.state_sizes.get(column, 0)) for column in columns])
        return self.compute_price(terms) + self.state_nats * state_size

    def find_terms(self, initial: Mapping[Term, float]) -> Search[TermSet]:
        """Improve on the terms of ``initial`` by at most ``MAX_ADDITIONS`` additions."""
        variances = {
            t: v for t, v in initial.items() if all(map(self.prices.__contains__, t.inputs))
        }
        current = self._prune_terms(
            TermSet(self.design, self.targets, {INTERCEPT: 1.0} | variances, iteration_count=3)
        )
        for _ in range(MAX_ADDITIONS if self.inputs else 0):
            price, trials = self._compute_penalty(current.terms), []
            used = set(list_inputs(current.terms))
            for term in self._propose_terms(current):
                block = self.design.compute_features(term)
                gain, variance = compute_addition_gain(current.posterior, current.features, block)
                fraction = 2 * gain * current.posterior.noise / len(block)
                if (
                    fraction > self.min_fraction
                    or not used.issuperset(term.inputs)
                    or self.targets.is_binary
                ):
                    trials.append(
                        (
                            gain + price - self._compute_penalty([*current.terms, term]),
                            variance,
                            term,
                        )
                    )
            yield 1500 + 3 * current.microseconds + self.linear.size / 20
            for gain, variance, term in sorted(trials, reverse=True)[:2]:
                if gain < -1:
                    return current
                extended = current.variances | {term: variance}
                trial = self._prune_terms(
                    TermSet(self.design, self.targets, extended, previous=current)
                )
                if self._compute_score(trial) > self._compute_score(current) + 0.1:
                    current = trial
                    break
            else:
                break
        return current

    def _compute_score(self, term_set: TermSet) -> float:
        return term_set.posterior.log_evidence - self._compute_penalty(term_set.terms)

    def _prune_terms(self, current: TermSet) -> TermSet:
        if not self.targets.is_binary:
            self.state_nats = (
                len(current.features)
                * (STATE_NOISE_FRACTION + STATE_TOTAL_FRACTION / current.posterior.noise)
                / 2
            )
        while len(terms := current.terms) > 1:
            price = self._compute_penalty(terms)
            loss, weakest = min(
                (
                    compute_removal_loss(current.posterior, current.groups, group)
                    + self._compute_penalty(terms[:group] + terms[group + 1 :])
                    - price,
                    terms[group],
                )
                for group in range(1, len(terms))
            )
            if loss > 0 and len(terms) <= MAX_TERMS:
                break
            variances = {term: v for term, v in current.variances.items() if term != weakest}
            trial = TermSet(
                self.design, self.targets, variances, previous=current, iteration_count=1
            )
            # Laplace's approximation understates the loss where the classes are separable.
            if (
                self._compute_score(trial) < self._compute_score(current)
                and len(terms) <= MAX_TERMS
            ):
                break
            current = trial
        return current

    def _propose_terms(self, current: TermSet) -> list[Term]:
        """Return the terms whose low-order moments correlate most with the residuals."""
        posterior, inputs, linear = current.posterior, self.inputs, self.linear
        scores, precisions = posterior.scores, posterior.precisions
        used = set(list_inputs(current.terms))
        prices = np.array([0 if item in used else self.prices[item] for item in inputs])
        whitened = posterior.root @ (current.features.T * precisions)

        def compute_gains(columns: Floats) -> Floats:
            explained = ((whitened @ columns) ** 2).sum(axis=0)
            information = np.maximum(precisions @ columns**2 - explained, 0) + 1
            return np.bincount(self.owners, (scores @ columns) ** 2 / information - 1) / 2

        def list_best(gains: Floats, count: int) -> list[int]:
            return [index for index in np.argsort(-gains)[:count].tolist() if gains[index] > 0]

        linear_gains = compute_gains(linear)
        is_label = np.array([item.is_label for item in inputs])
        even_gains, odd_gains = (
            compute_gains(np.cos(1.5 * linear)),
            compute_gains(np.sin(2 * linear)),
        )
        curve_gains = even_gains.clip(0) + odd_gains.clip(0)
        curve_gains[is_label] = 0
        proposals = [Term((inputs[index],)) for index in list_best(linear_gains - prices, 3)]
        for index in list_best(curve_gains - prices - 1, 2):
            proposals += [Term((inputs[index],), length) for length in LENGTH_SCALES]
            proposals.append(Term((inputs[index],) * 2))

        ranks = np.maximum(linear_gains, curve_gains) + np.where(prices == 0, np.inf, -prices)
        pair_gains = self._compute_pair_gains(posterior, ranks) - prices - prices[:, None] - 1
        for rank, index in enumerate(list_best(np.triu(pair_gains, 1).ravel(), 3)):
            pair = tuple(inputs[position] for position in divmod(index, len(inputs)))
            if pair[0].column == pair[1].column:
                continue
            if math.prod(self.design.count_coordinates(Term(pair))) <= MAX_PRODUCT_SIZE:
                proposals.append(Term(pair))
            if rank == 0:
                proposals.append(Term(pair, LENGTH_SCALES[0]))
        return [term for term in proposals if term not in current.blocks]

    def _compute_pair_gains(self, posterior: WeightPosterior, ranks: Floats) -> Floats:
        """Return a score test of each product of two inputs, shape [input_count, input_count].

        With many inputs, only those of the highest ``ranks`` are paired with the others.
        """
        paired = np.sort(np.argsort(-ranks[self.owners], kind="stable")[:MAX_PAIRED_COORDINATES])
        right = self.linear.astype(np.float32)
        left = right[:, paired].T
        moments = (left * posterior.scores.astype(np.float32)) @ right
        information = (left**2 * posterior.precisions.astype(np.float32)) @ right**2
        gains = np.zeros((len(ranks), len(ranks)))
        owners = np.ix_(self.owners[paired], self.owners)
        np.add.at(gains, owners, moments**2 / (information + 1) - 1)
        return np.asarray(np.maximum(gains, gains.T) / 2)
