"""Fits a state filter and its dynamics to noisy readings, by the prediction error method.

Each Gauss-Newton step linearizes the filter's predictions in all weights and gains. That gives a
Bayesian linear regression, whose evidence selects the terms. The result is a local optimum.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.models.gaussian_process.gaussian import (
    apply_covariance,
    compute_covariance_root,
    condition_on_row,
)
from aixi.models.gaussian_process.weight_space import (
    MIN_VARIANCE,
    Targets,
    WeightPosterior,
    compute_removal_loss,
    fit_weights,
)
from aixi.models.model_class import Search
from aixi.models.regression.basis import INTERCEPT, Design, Input, Term
from aixi.models.regression.filter_rows import FilterFit, FilterRows, Trajectory
from aixi.models.regression.regression import (
    JOINT_LENGTH_SCALE,
    MAX_JOINT_INPUTS,
    Regression,
    Structure,
)
from aixi.models.regression.state_filter import STEADY, StateFilter
from aixi.models.regression.term_search import list_inputs

INITIAL_GAINS = ((0.5, 0.12), (0.0, 0.0), (1.0, 0.0))
"""``StateFilter.gains`` of the alpha-beta filter from which a first search starts."""
MIN_GAINS = ((0.0, 0.0), (-0.1, 0.0), (0.0, -3.0))
MAX_GAINS = ((1.0, 1.0), (0.9, 0.5), (1.0, 3.0))
GAIN_FLOOR_ROWS = 20
"""On n rows, k₁² ≥ this / n and k₂ ≥ this / 2n, so that the filter corrects the model's errors."""
MIN_GAIN_RATIO = 0.4
"""The least that a step multiplies a steady gain by. The linearization holds no further."""
INITIAL_VARIANCE = 1e-3
SEARCH_VARIANCE = 1e-4
"""The lowest prior variance until the gains have settled, so that weak terms are not lost."""
TERM_NATS = 2.0
"""What it costs to name a term."""
MAX_PAIRED_INPUTS = 6
SEARCH_ITERATIONS, REFIT_ITERATIONS, MIN_IMPROVEMENT_NATS = 5, 1, 3.0
BOUND_PRECISION = 1e5
REFIT_GROWTH = 1.25
STEP_SIZES = (1.0, 0.4, 0.1)


class Key(NamedTuple):
    """A term of the regression of one of the filter's fields."""

    field_index: int
    term: Term


class Parameters(NamedTuple):
    """The gains and all weights as one vector.

    Attributes:
        keys: The terms, by field and with products first.
        groups: 0 for each gain, then 1 + the index in ``keys`` for each weight.
        variances: The prior variance of each group.
    """

    keys: Sequence[Key]
    values: Floats
    groups: Ints
    variances: Floats

    def select_field(self, field_index: int) -> tuple[dict[Term, float], Ints]:
        """Return the variance of each term of a field, and the indices of its weights."""
        members = {
            group: key.term
            for group, key in enumerate(self.keys, 1)
            if key.field_index == field_index
        }
        variances = {term: float(self.variances[group]) for group, term in members.items()}
        return variances, np.flatnonzero(np.isin(self.groups, list(members)))


def search_filter(
    rows: FilterRows, readings: Sequence[int], actions: Sequence[int], previous: FilterFit | None
) -> Search[FilterFit]:
    """Choose terms on the estimates and on those columns, starting from any ``previous`` fit."""
    states = [Input(column) for column in (*rows.columns.ravel().tolist(), *readings)]
    controls = [Input(column) for column in actions]
    pairs = [*combinations_with_replacement(states + controls, 2)]
    if len(states + controls) > MAX_PAIRED_INPUTS:
        pairs = [*product(states[: len(rows.columns[0])], controls[:MAX_PAIRED_INPUTS])]
    terms = [INTERCEPT, *[Term((item,)) for item in states + controls], *map(Term, pairs)]
    # With the action in it, the smooth term would blur the action's small effect.
    terms.append(Term(tuple(states[:MAX_JOINT_INPUTS]), JOINT_LENGTH_SCALE))
    variances = dict.fromkeys(terms, INITIAL_VARIANCE)
    fitter = _Fitter(
        rows, previous or _build_alpha_beta_filter(rows), [variances] * len(rows.columns.T)
    )
    yield from fitter.iterate_steps(SEARCH_ITERATIONS, SEARCH_VARIANCE)
    yield from fitter.iterate_steps(SEARCH_ITERATIONS)
    yield from fitter.prune_terms()
    yield from fitter.iterate_steps(REFIT_ITERATIONS)
    return fitter.build_final_fit()


def refit_filter(rows: FilterRows, previous: FilterFit) -> Search[FilterFit]:
    """Fit the weights and the gains again, with the same terms, once there are enough new rows."""
    if len(rows.data) < REFIT_GROWTH * previous.regressions[0].structure.row_count:
        return previous
    fitter = _Fitter(rows, previous, [r.structure.variances for r in previous.regressions])
    yield from fitter.iterate_steps(REFIT_ITERATIONS)
    return fitter.build_final_fit()


def _build_regression(design: Design, variances: dict[Term, float], weights: Floats) -> Regression:
    basis, amplitudes = design.build_basis(list(variances))
    structure = Structure(variances, TERM_NATS * len(variances), 1.0, {})
    return Regression(basis, weights * amplitudes, np.diag(amplitudes), structure, structure.price)


def _build_alpha_beta_filter(rows: FilterRows) -> FilterFit:
    """Return a filter that predicts that each estimated change is repeated."""
    design, regressions = Design.from_data(rows.data, rows.columns[1].tolist(), ()), []
    for column in rows.columns[1].tolist():
        weights = np.array([rows.data[:, column].mean(), rows.data[:, column].std()])
        variances = {INTERCEPT: 1.0, Term((Input(column),)): 1.0}
        regressions.append(_build_regression(design, variances, weights))
    gains = np.multiply.outer(INITIAL_GAINS, np.ones(len(regressions)))
    return FilterFit(StateFilter(rows.columns, gains), regressions)


def _compute_features(design: Design, terms: Iterable[Term]) -> Floats:
    return np.hstack([design.compute_features(term) for term in terms])


class _Fitter:
    """Gauss-Newton steps on the terms ``variances`` of each field, from the nearest fit to ``fit``.

    Attributes:
        gram, moments: The linearized likelihood of the parameters, as JᵀJ and Jᵀy.
        start_data: The estimates from which segments start, fixed between linearizations.
        deviations: Of each field's innovations.
    """

    def __init__(
        self, rows: FilterRows, fit: FilterFit, variances: Sequence[Mapping[Term, float]]
    ) -> None:
        self.rows, self.state_filter = rows, fit.state_filter
        data = rows.filter_all_rows(fit).data
        sample = data[rows.fitted_rows]
        columns = sorted({item.column for item in list_inputs([*terms for terms in variances])})
        self.design = design = Design.from_data(sample, columns, ())
        keys, values, priors = [], [fit.state_filter.gains.ravel()], [1.0]
        for index, regression in enumerate(fit.regressions):
            terms = list(filter(design.has_inputs, variances[index]))
            blocks = [design.compute_features(term) for term in terms]
            sizes, features = [block.shape[1] for block in blocks], np.hstack(blocks)
            # Linear terms are preferred, since they extrapolate.
            penalties = np.repeat([1e-3 if len(term.inputs) < 2 else 1.0 for term in terms], sizes)
            root = compute_covariance_root(features.T @ features, penalties)
            weights = apply_covariance(root, regression.predict_rows(sample) @ features)
            for term, block in zip(terms, np.split(weights, np.cumsum(sizes)[:-1]), strict=True):
                keys.append(Key(index, term))
                values.append(block)
                priors.append(max(variances[index][term], float(np.mean(block**2))))
        groups = np.repeat(np.arange(len(values)), [len(block) for block in values])
        self.parameters = Parameters(keys, np.concatenate(values), groups, np.array(priors))
        self.start_data, self.trajectory = data, Trajectory(data, rows.readings)
        self.gram, self.moments, self.deviations = np.zeros((0, 0)), np.zeros(0), np.zeros(0)

    def iterate_steps(self, count: int, min_variance: float = MIN_VARIANCE) -> Search[None]:
        for _ in range(count):
            yield from self._linearize_predictions()
            posterior = self._fit_posterior(self.parameters, min_variance)
            current = self.parameters = self.parameters._replace(variances=posterior.variances)
            nats, goal = self._compute_nats(current, self.trajectory), self._bound_gains(posterior)
            for size in STEP_SIZES:
                trial = current._replace(values=(1 - size) * current.values + size * goal)
                trajectory = yield from self._run_filter(trial)
                saving = nats - self._compute_nats(trial, trajectory)
                if saving > 0:
                    self.parameters, self.trajectory = trial, trajectory
                    break
            if not saving > MIN_IMPROVEMENT_NATS:
                return

    def prune_terms(self) -> Search[None]:
        """Remove the terms that do not repay their cost, a fraction of the weakest at a time."""
        yield from self._linearize_predictions()
        fraction = 0.6
        while fraction > 0.1:
            keys, _, groups, _ = current = self.parameters
            posterior, gram, moments = self._fit_posterior(current), self.gram, self.moments
            losses = sorted(
                (compute_removal_loss(posterior, groups, group), group)
                for group, key in enumerate(keys, 1)
                if key.term != INTERCEPT
            )
            weak = [group for loss, group in losses if loss < TERM_NATS]
            if not (weak := weak[: math.ceil(fraction * len(weak))]):
                return
            kept = np.setdiff1d(np.arange(len(keys) + 1), weak)
            indices = np.flatnonzero(np.isin(groups, kept))
            self.gram, self.moments = gram[np.ix_(indices, indices)], moments[indices]
            # The other parameters make up for those removed, and do not move otherwise.
            root = compute_covariance_root(self.gram, 1 / current.variances[groups[indices]])
            removed = current.values * ~np.isin(groups, kept)
            trial = Parameters(
                [keys[group - 1] for group in kept[1:]],
                current.values[indices] + apply_covariance(root, gram[indices] @ removed),
                kept.searchsorted(groups[indices]),
                current.variances[kept],
            )
            yield 2000 + len(groups) ** 3 / 2e3
            trajectory = yield from self._run_filter(trial)
            loss = self._compute_nats(trial, trajectory) - self._compute_nats(
                current, self.trajectory
            )
            if loss < 2 * TERM_NATS * len(weak):
                self.parameters, self.trajectory = trial, trajectory
            else:
                self.gram, self.moments, fraction = gram, moments, fraction / 3

    def build_final_fit(self) -> FilterFit:
        """Return the fit with its posterior covariances and description lengths."""
        fit, posterior = self._build_fit(self.parameters), self._fit_posterior(self.parameters)
        regressions = []
        for index, regression in enumerate(fit.regressions):
            indices = self.parameters.select_field(index)[1]
            root = np.linalg.qr(posterior.root[:, indices], mode="r") @ regression.root
            nats = regression.description_nats + posterior.occam_nats / len(fit.regressions)
            structure = regression.structure._replace(row_count=len(self.rows.data))
            regressions.append(
                regression._replace(
                    root=root.astype(np.float32), structure=structure, description_nats=float(nats)
                )
            )
        return fit._replace(regressions=regressions)

    def _run_filter(self, parameters: Parameters) -> Search[Trajectory]:
        rows = self.rows
        yield 100 * len(rows.fitted_batches) + 2 * len(rows.fitted_rows)
        return rows.filter_fitted_rows(self._build_fit(parameters), self.start_data)

    def _compute_nats(self, parameters: Parameters, trajectory: Trajectory) -> float:
        """Return −ln of the posterior density, up to a constant."""
        errors = self.rows.compute_innovations(trajectory) / self.deviations
        prior_nats = parameters.values**2 @ (1 / parameters.variances[parameters.groups])
        return float((errors**2).sum() + prior_nats) / 2

    def _bound_gains(self, posterior: WeightPosterior) -> Floats:
        """Return the posterior mean, given that each gain that it puts past a bound is at it."""
        shape, mean, root = self.state_filter.gains.shape, posterior.mean, posterior.root
        lows, highs = (np.repeat(bounds, shape[2]) for bounds in (MIN_GAINS, MAX_GAINS))
        steady = self.parameters.values[: len(lows)].reshape(shape)[STEADY]
        square = min(GAIN_FLOOR_ROWS / len(self.rows.fitted_rows), 1)
        floors = np.maximum([[square**0.5], [square / 2]], MIN_GAIN_RATIO * steady)
        lows.reshape(shape)[STEADY] = floors
        highs.reshape(shape)[STEADY, 1] = np.maximum(steady[0], floors[1])  # k₂ ≤ k₁
        for _ in lows:
            bounded = mean[: len(lows)].clip(lows, highs)
            excesses = np.abs(mean[: len(lows)] - bounded) / np.linalg.norm(
                root[:, : len(lows)], axis=0
            ).clip(0.01)
            if excesses[index := int(excesses.argmax())] < 0.01:
                break
            selector = BOUND_PRECISION * (np.arange(len(mean)) == index)
            mean, root = condition_on_row(mean, root, selector, BOUND_PRECISION * bounded[index])
        return np.concatenate([mean[: len(lows)].clip(lows, highs), mean[len(lows) :]])

    def _build_fit(self, parameters: Parameters) -> FilterFit:
        gains = parameters.values[parameters.groups == 0].reshape(self.state_filter.gains.shape)
        regressions = [
            _build_regression(self.design, variances, parameters.values[indices])
            for variances, indices in map(parameters.select_field, range(gains.shape[2]))
        ]
        return FilterFit(self.state_filter._replace(gains=gains), regressions)

    def _linearize_predictions(self) -> Search[None]:
        self.start_data = self.trajectory.data
        self.trajectory = yield from self._run_filter(self.parameters)
        rows, parameters, encoding = self.rows, self.parameters, self.design.encoding
        coordinates = encoding.encode_rows(self.trajectory.data[rows.fitted_rows])
        design, fit = (
            Design(encoding, self.design.indices, coordinates),
            self._build_fit(parameters),
        )
        features = [_compute_features(design, r.structure.variances) for r in fit.regressions]
        innovations = rows.compute_innovations(self.trajectory)
        counts = np.maximum(np.count_nonzero(innovations, axis=0), 1)
        self.deviations = deviations = np.sqrt((innovations**2).sum(axis=0) / counts) + 1e-4
        jacobian = rows.compute_jacobian(fit, self.trajectory, features) / deviations[:, None]
        jacobian = jacobian.reshape(-1, len(parameters.values))
        self.gram = jacobian.T @ jacobian
        self.moments = self.gram @ parameters.values + (innovations / deviations).ravel() @ jacobian
        yield 100 * len(rows.fitted_batches) + len(jacobian) * self.gram.size / 1e4

    def _fit_posterior(
        self, parameters: Parameters, min_variance: float = MIN_VARIANCE
    ) -> WeightPosterior:
        """Update the variances, on one row for each parameter that has the same likelihood."""
        root = compute_covariance_root(self.gram, 1e-3)
        targets = Targets(root @ self.moments, False, np.ones(len(root)), 1.0)
        floors = np.where(np.arange(len(parameters.variances)), min_variance, 1.0)
        _, values, groups, variances = parameters
        return fit_weights(root @ self.gram, targets, groups, variances, floors, values, 2)
