"""Bayesian linear regression on the basis functions of a kernel, for any number of targets."""

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.models.gaussian_process.gaussian import (
    apply_covariance,
    compute_covariance_root,
    condition_on_row,
    draw_deviations,
)
from aixi.models.offline.kernel import Kernel

MIN_VARIANCE_FRACTION = 0.1
"""A row's estimated noise variance is at least this fraction of the mean."""


class Basis:
    """A kernel's basis functions on the rows of a log.

    Attributes:
        states: The state factors, shape [row_count, size].
        actions: The action factors, shape [action_count, size].
        precisions: The inverse of each row's noise variance, up to a factor, shape [row_count].
        logged: The basis at each row's state and logged action, shape [row_count, size].
    """

    def __init__(
        self, kernel: Kernel, features: Floats, actions: Ints, action_values: Floats
    ) -> None:
        self.kernel = kernel
        self.precisions: Floats = np.ones(len(features))
        self.states = kernel.compute_state_basis(features)
        self.actions = kernel.compute_action_basis(action_values)
        self.logged = self.states * self.actions[actions]
        self.prior_precision = kernel.compute_prior_precision()

    def predict_actions(self, weights: Floats) -> Floats:
        """Return the function at each row's state and each action, shape [row_count, actions]."""
        return np.asarray(self.states @ (self.actions * weights).T)

    def average_actions(self, probabilities: Floats) -> Floats:
        """Return each row's expected basis under a policy, shape [row_count, size]."""
        return np.asarray(self.states * (probabilities @ self.actions))


class Regression:
    """The posterior of the basis weights, given targets in the rows where ``is_training``."""

    def __init__(self, basis: Basis, is_training: Bools) -> None:
        self.basis, self.is_training = basis, is_training
        self.precisions = basis.precisions * is_training
        design = basis.logged[is_training] * np.sqrt(self.precisions[is_training, None])
        # The posterior covariance is noise² · root.T @ root.
        self.root = compute_covariance_root(design.T @ design + basis.prior_precision)

    def solve_precision(self, vector: Floats) -> Floats:
        return apply_covariance(self.root, vector)

    def fit_weights(self, targets: Floats) -> Floats:
        """Return the posterior mean. ``targets`` has a value for every row, training or not."""
        return self.solve_precision((targets * self.precisions) @ self.basis.logged)

    def compute_row_weights(self, basis_sum: Floats) -> Floats:
        """Return w such that ``basis_sum @ fit_weights(targets) == w @ targets``, always."""
        return np.asarray(self.basis.logged @ self.solve_precision(basis_sum) * self.precisions)

    def compute_residuals(self, targets: Floats) -> Floats:
        return np.asarray(targets - self.basis.logged @ self.fit_weights(targets))

    def estimate_noise(self, targets: Floats) -> float:
        """Return the standard deviation of the noise in a row with precision 1."""
        centered = targets - targets @ self.precisions / (self.precisions.sum() or 1)
        squares = (centered * self.compute_residuals(targets)) @ self.precisions
        return float(np.sqrt(max(float(squares), 0) / max(int(self.is_training.sum()) - 1, 1)))

    def estimate_precisions(self, targets: Floats) -> Floats:
        """Return each row's relative inverse noise variance, from smoothed absolute residuals."""
        sizes = np.abs(self.compute_residuals(targets))
        variances = (sizes - self.compute_residuals(sizes)).clip(0) ** 2
        variances += MIN_VARIANCE_FRACTION * (sizes[self.is_training] ** 2).mean() or 1
        return np.asarray(1 / variances / (1 / variances[self.is_training]).mean())

    def draw_deviations(self, noise: float, count: int, rng: np.random.Generator) -> Floats:
        """Draw differences between the weights and their posterior mean, shape [count, size]."""
        return noise * draw_deviations(self.root, count, rng)

    def compute_prior_variance(self, basis_sum: Floats) -> float:
        """Return the fraction of a functional's posterior variance that is smoothing bias.

        It is in units of the noise variance.
        """
        solution = self.solve_precision(basis_sum)
        return float(solution @ self.basis.prior_precision @ solution)


class OnlineRegression:
    """The posterior of a ``Regression`` for one target, updated one row at a time."""

    def __init__(self, regression: Regression, targets: Floats) -> None:
        self.kernel, self.action_basis = regression.basis.kernel, regression.basis.actions
        self.weights = regression.fit_weights(targets)
        self.noise = regression.estimate_noise(targets)
        self.root = np.ascontiguousarray(regression.root)

    def predict_actions(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the covariance over the actions in one state."""
        basis = self._compute_basis(features)
        deviations = self.noise * basis @ self.root.T
        return basis @ self.weights, deviations @ deviations.T

    def add_row(self, features: Floats, action: int, target: float) -> None:
        basis = self._compute_basis(features)[action]
        self.weights, self.root = condition_on_row(self.weights, self.root, basis, target)

    def _compute_basis(self, features: Floats) -> Floats:
        return np.asarray(self.kernel.compute_state_basis(features[None]) * self.action_basis)
