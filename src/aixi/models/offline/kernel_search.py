"""The search for the kernel that gives a regression target its shortest code.

The code length is the negative log evidence of a Gaussian process restricted to its landmarks (the
subset-of-regressors approximation), plus a description length for each input that it uses.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np
from scipy.optimize import minimize

from aixi.core.arrays import Floats, Ints
from aixi.models.gaussian_process.covariance import compute_squared_exponential
from aixi.models.gaussian_process.gaussian import (
    apply_covariance,
    compute_covariance_root,
    compute_log_determinant,
    compute_scale_free_evidence,
)
from aixi.models.offline.feature_spec import FeatureSpec
from aixi.models.offline.kernel import JITTER, Encoding, Kernel

SCREENING_LANDMARKS, FINAL_LANDMARKS = 64, 128
MAX_LANDMARKS = 320
"""Inputs with at most this many distinct rows each get a landmark, which is exact."""
SCREENING_STEPS, FINAL_STEPS = 30, 12
MAX_SCREENED_ENCODINGS = 10
RELEVANCE_BOUNDS = 1e-5, 30.0
MIN_ACTION_RELEVANCE = 0.01
NOISE_RATIO_BOUNDS = 1e-4, 1e3
SPARSITY_NATS, SPARSITY_SCALE = 0.5, 0.003
"""A relevance λ costs ``SPARSITY_NATS · ln(1 + λ / SPARSITY_SCALE)``."""
MEMORY_NATS_PER_ROW = 0.004
"""The extra cost of a summary of earlier cycles. Those can fit outliers by identifying rows."""
OUTLIER_COUNT = 3
"""So many extreme targets on each side count as noise, or a kernel could narrow to isolate them."""
MIN_NOISE_VARIANCE = 1e-4
"""Relative to the target's variance. It bounds the gain from fitting a noiseless target."""


class KernelSearch:
    """Fits one relevance for each encoding by L-BFGS, and drops those that do not repay their cost.

    Args:
        inputs: States with the action appended, shape [row_count, feature_count + 1].
        targets: Shape [row_count].
        specs: One for each column of ``inputs``.
        rng: Chooses the landmarks.
        precisions: Each row's relative inverse noise variance. By default they are equal.
    """

    def __init__(
        self,
        inputs: Floats,
        targets: Floats,
        specs: Sequence[FeatureSpec],
        rng: np.random.Generator,
        precisions: Floats | None = None,
    ) -> None:
        self.inputs, self.specs, self.rng = inputs, specs, rng
        self.precisions = np.ones(len(targets)) if precisions is None else precisions
        count = min(OUTLIER_COUNT, len(targets) // 100)
        clipped = targets.clip(*np.sort(targets)[[count, -1 - count]])
        self.outlier_fraction = float(((targets - clipped) ** 2).mean() / (targets.var() or 1))
        centered = clipped - np.average(clipped, weights=self.precisions)
        self.targets = centered / np.sqrt((self.precisions * centered**2).mean() or 1.0)

    def find_kernel(
        self,
        encodings: list[Encoding],
        kept_columns: Collection[int] = (),
        previous: Kernel | None = None,
    ) -> Kernel:
        """Return the kernel with the shortest code that the search finds.

        Args:
            encodings: The candidates.
            kept_columns: Columns that stay if they are readings, and cost less if they are memory.
            previous: A kernel for a similar target, at which the search begins.
        """
        if not encodings or not np.ptp(self.targets):
            return build_constant_kernel(self.inputs.shape[1])
        kernel = self._build_initial_kernel(encodings, previous)
        kernel = self._optimize_kernel(kernel, SCREENING_LANDMARKS, SCREENING_STEPS)
        kernel = self._prune_kernel(kernel, kept_columns, math.log(len(encodings)) + 2)
        if not kernel.encodings:
            return build_constant_kernel(self.inputs.shape[1])
        columns = [encoding.column for encoding in kernel.encodings]
        is_exact = len(np.unique(self.inputs[:, columns], axis=0)) <= MAX_LANDMARKS
        landmark_count = MAX_LANDMARKS if is_exact else FINAL_LANDMARKS
        kernel = self._optimize_kernel(kernel, landmark_count, FINAL_STEPS)
        return kernel._replace(noise_ratio=kernel.noise_ratio + self.outlier_fraction)

    def compute_saved_nats(self, kernel: Kernel) -> float:
        """Return by how much ``kernel`` shortens the code of the targets, against a constant."""
        return -self._build_objective(kernel).compute_nats(_get_parameters(kernel))

    def _build_initial_kernel(self, encodings: list[Encoding], previous: Kernel | None) -> Kernel:
        is_memory = np.array([self.specs[encoding.column].is_memory for encoding in encodings])
        relevances = np.where(is_memory, 0.3 / max(is_memory.sum(), 5), 0.5 / (~is_memory).sum())
        if previous is not None:
            known = dict(zip(map(id, previous.encodings), previous.relevances, strict=True))
            relevances = np.maximum(relevances / 3, [known.get(id(e), 0) for e in encodings])
        return Kernel(encodings, relevances, self.inputs[:0], 0.3)

    def _optimize_kernel(self, kernel: Kernel, landmark_count: int, step_count: int) -> Kernel:
        rows = _select_landmarks(kernel.embed_inputs(self.inputs), landmark_count, self.rng)
        kernel = kernel._replace(landmarks=self.inputs[rows])
        bounds = np.array([*[RELEVANCE_BOUNDS] * len(kernel.encodings), NOISE_RATIO_BOUNDS])
        if landmark_count > SCREENING_LANDMARKS:
            is_action = [e.column == kernel.action_column for e in kernel.encodings]
            bounds[np.flatnonzero(is_action)[:1], 0] = MIN_ACTION_RELEVANCE
        result = minimize(
            self._build_objective(kernel).compute_nats_and_gradient,
            _get_parameters(kernel).clip(*np.log(bounds).T),
            jac=True,
            method="L-BFGS-B",
            bounds=np.log(bounds),
            options={"maxfun": step_count, "maxiter": step_count, "ftol": 1e-4},
        )
        *relevances, noise_ratio = np.exp(result.x)
        return kernel._replace(relevances=np.array(relevances), noise_ratio=float(noise_ratio))

    def _prune_kernel(self, kernel: Kernel, kept_columns: Collection[int], cost: float) -> Kernel:
        """Eliminate encodings in ascending order of relevance."""
        objective, parameters = self._build_objective(kernel), _get_parameters(kernel)
        order = np.argsort(kernel.relevances)
        is_kept = np.array([encoding.column in kept_columns for encoding in kernel.encodings])
        is_memory = np.array([self.specs[e.column].is_memory for e in kernel.encodings])
        costs = cost + (is_memory & ~is_kept) * MEMORY_NATS_PER_ROW * len(self.targets)
        order = order[(is_memory | ~is_kept)[order]]
        parameters[order[:-MAX_SCREENED_ENCODINGS]] = -np.inf
        nats = objective.compute_nats(parameters)
        for index in order[-MAX_SCREENED_ENCODINGS:]:
            candidate = np.where(np.arange(len(parameters)) == index, -np.inf, parameters)
            if (candidate_nats := objective.compute_nats(candidate)) < nats + costs[index]:
                parameters, nats = candidate, candidate_nats
        remaining = np.flatnonzero(np.isfinite(parameters[:-1]))
        return kernel._replace(
            encodings=[kernel.encodings[index] for index in remaining],
            relevances=kernel.relevances[remaining],
        )

    def _build_objective(self, kernel: Kernel) -> EvidenceObjective:
        return EvidenceObjective(kernel, self.inputs, self.targets, self.precisions)


class EvidenceObjective:
    """The code length of standardised targets, as a function of ln(relevances, noise ratio).

    With basis Φ, prior precision P, A = ΦᵀΦ + P, θ = A⁻¹Φᵀy and q = yᵀ(y − Φθ), the evidence at the
    best noise variance gives (n·ln(q / n) + ln |A| − ln |P|) / 2 nats, relative to a constant.
    """

    def __init__(self, kernel: Kernel, inputs: Floats, targets: Floats, precisions: Floats) -> None:
        def encode_rows(rows: Floats) -> list[Floats]:
            return [e.encode_values(rows[:, e.column]) for e in kernel.encodings]

        parts = encode_rows(inputs)
        self.encoding_indices = np.repeat(np.arange(len(parts)), [p.shape[1] for p in parts])
        # Equal rows are merged, which makes discrete problems cheap.
        columns = sorted({encoding.column for encoding in kernel.encodings})
        _, rows, groups = np.unique(
            inputs[:, columns], axis=0, return_index=True, return_inverse=True
        )
        self.points, self.landmarks = (
            np.hstack(parts)[rows],
            np.hstack(encode_rows(kernel.landmarks)),
        )
        self.row_scales = np.sqrt(np.bincount(groups, precisions))
        self.targets = np.bincount(groups, precisions * targets) / self.row_scales
        self.row_count = len(targets)

    def compute_nats(self, parameters: Floats) -> float:
        return self.compute_nats_and_gradient(parameters, needs_gradient=False)[0]

    def compute_nats_and_gradient(
        self, parameters: Floats, needs_gradient: bool = True
    ) -> tuple[float, Floats]:
        relevances, noise_ratio = np.exp(parameters[:-1]), math.exp(parameters[-1])
        scales = np.sqrt(relevances)[self.encoding_indices]
        points, landmarks = self.points * scales, self.landmarks * scales
        basis = compute_squared_exponential(points, landmarks)
        basis *= self.row_scales[:, None]
        identity = np.eye(len(landmarks))
        prior = noise_ratio * (
            compute_squared_exponential(landmarks, landmarks) + JITTER * identity
        )
        root = compute_covariance_root(basis.T @ basis + prior)
        prior_root = compute_covariance_root(prior)
        weights = apply_covariance(root, basis.T @ self.targets)
        fitted = basis @ weights
        variance = 1 - self.targets @ fitted / self.row_count + MIN_NOISE_VARIANCE
        log_determinant = compute_log_determinant(prior_root) - compute_log_determinant(root)
        nats = -compute_scale_free_evidence(log_determinant, float(variance), self.row_count)
        if not needs_gradient:
            return nats, np.empty(0)

        covariance = root.T @ root
        # Each is ∂nats/∂(ln entry), for the entries of the basis and of the prior precision.
        basis_terms = basis @ covariance
        basis_terms -= np.outer(self.targets - fitted, weights / variance)
        basis_terms *= basis
        prior_terms = np.outer(weights, weights / variance) + covariance
        prior_terms = (prior_terms - prior_root.T @ prior_root) * prior / 2
        by_coordinate = _sum_weighted_squares(basis_terms, points, landmarks)
        by_coordinate += _sum_weighted_squares(prior_terms, landmarks, landmarks)
        gradient = SPARSITY_NATS * relevances / (relevances + SPARSITY_SCALE)
        gradient -= np.bincount(self.encoding_indices, by_coordinate)
        nats += SPARSITY_NATS * np.log1p(relevances / SPARSITY_SCALE).sum()
        return nats, np.append(gradient, prior_terms.sum())


def build_constant_kernel(input_width: int) -> Kernel:
    return Kernel([], np.empty(0), np.empty((0, input_width)), 1.0)


def _get_parameters(kernel: Kernel) -> Floats:
    return np.log(np.append(kernel.relevances, kernel.noise_ratio))


def _sum_weighted_squares(weights: Floats, first: Floats, second: Floats) -> Floats:
    """Return Σᵢₘ weightsᵢₘ · (firstᵢⱼ − secondₘⱼ)² for each coordinate j."""
    cross_terms = (first * (weights @ second)).sum(axis=0)
    return np.asarray(
        weights.sum(axis=1) @ first**2 + weights.sum(axis=0) @ second**2 - 2 * cross_terms
    )


def _select_landmarks(points: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Choose distinct, spread-out rows by k-means++ seeding (Arthur and Vassilvitskii 2007)."""
    rows: list[int] = []
    distances = np.full(len(points), 1e9)
    norms = (points**2).sum(axis=1)
    while len(rows) < count and distances.max() > 1e-9:
        cumulative = distances.cumsum()
        rows.append(row := int(np.searchsorted(cumulative, (1 - rng.random()) * cumulative[-1])))
        new_distances = norms + norms[row] - 2 * points @ points[row]
        distances = np.minimum(distances, np.where(new_distances > 1e-9, new_distances, 0))
    return np.array(rows)
