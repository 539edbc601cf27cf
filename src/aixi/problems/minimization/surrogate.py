"""The surrogate model: posteriors over a function's values and over its failures."""

from collections import Counter

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.explanation import Explanation, Hypothesis
from aixi.models.gaussian_process import hyperparameters as prior
from aixi.models.gaussian_process.posterior import Posterior
from aixi.models.gaussian_process.structured_covariance import Domain
from aixi.models.gaussian_process.warping import OutputWarping, generate_warpings
from aixi.problems.minimization.config import MinimizerConfig
from aixi.problems.minimization.space import Space
from aixi.problems.minimization.trial_log import Observations


class Surrogate:
    """Gaussian-process posteriors conditioned on the results.

    Args:
        space: The search space.
        observations: The results, of which two finite costs differ, and the pending calls.
        noisy: Whether calls at one point can differ.
        chain_states: The final hyperparameters of the previous surrogate, from which MCMC resumes.
        config: Sets the size of the model and the effort.
        rng: Drives MCMC.
    """

    def __init__(
        self,
        space: Space,
        observations: Observations,
        noisy: bool,
        chain_states: dict[str, Ints],
        config: MinimizerConfig,
        rng: np.random.Generator,
    ) -> None:
        self.space, self.noisy, self.config, self._rng = space, noisy, config, rng
        self.chain_states = dict(chain_states)
        trial_indices, positions, costs, pending = observations
        self.call_count = len(costs) + len(pending)
        result_ratio = config.full_effort_results / self.call_count
        self.effort = min(max(result_ratio * result_ratio, config.min_effort), 1.0)
        failed, limit = np.isnan(costs), config.max_modelled_results
        is_inside = space.contains_positions(positions)
        rows = _subsample_results(costs, is_inside, noisy, limit)
        self.positions, self.costs = positions[rows], costs[rows]
        """The results that ``value_posterior`` is conditioned on, in ascending order of cost."""
        self.pending, self._trial_indices = pending[-limit:], trial_indices[rows]
        inside = np.flatnonzero(is_inside[rows])
        self.eligible_rows = inside if len(inside) else np.arange(len(self.costs))
        """The rows of ``positions`` that can be the incumbent: those inside the space, if any."""
        failures = positions[failed][-limit // 2 :]
        self.value_posterior = self._fit_posterior(
            "values",
            np.vstack([self.positions, self.pending, failures]),
            list(generate_warpings(self.costs)),
            self.effort,
        )
        self.failure_posterior = None
        if len(failures):
            labels = np.repeat([0.0, 1.0], [len(self.positions), len(failures)])
            self.failure_posterior = self._fit_posterior(
                "failures",
                np.vstack([self.positions, failures]),
                [next(generate_warpings(labels))],
                self.effort / 2,
            )

    def is_probably_noisy(self) -> bool:
        noise_variances = self.value_posterior.samples.noise_variances
        return bool(np.mean(noise_variances > self.config.noise_threshold) > 0.5)

    def estimate_best(self) -> tuple[int, float]:
        """Return the index of the trial with the lowest posterior mean, and that mean."""
        posterior = self.value_posterior
        means = posterior.predict_positions(self.positions[self.eligible_rows]).means
        samples = zip(means, posterior.targets, strict=True)
        estimates = sum(np.interp(*sample, self.costs) / len(means) for sample in samples)
        row = self.eligible_rows[np.argmin(estimates)]
        return int(self._trial_indices[row]), float(np.min(estimates))

    def build_explanation(self, heading: str) -> Explanation:
        posterior, setting_count = self.value_posterior, len(self.space.settings)
        samples = posterior.samples.params
        class_counts: Counter[str] = Counter()
        relevance = np.zeros(setting_count)
        for params, warping_name in zip(samples, posterior.warping_names, strict=True):
            levels = params[prior.OVERALL, : len(prior.COMPONENTS)]
            parts = [prior.COMPONENTS[part] for part in np.flatnonzero(levels >= levels.max() - 1)]
            class_counts[f"{' + '.join(parts)} ({warping_name})"] += 1
            relevance += [
                prior.compute_variance_fraction(params, prior.RELEVANCE, setting, setting_count)
                for setting in range(setting_count)
            ]
        details = ["Relevance of each setting:"]
        for index in np.argsort(-relevance, kind="stable"):
            setting = self.space.settings[index]
            shape_name = prior.SHAPE_NAMES[np.bincount(samples[:, prior.SHAPE, index]).argmax()]
            shape = f" ({shape_name})" if setting.ordered else ""
            details.append(f"  {relevance[index] / len(samples):6.1%}  {setting.name}{shape}")
        hypotheses = [
            Hypothesis(name, count / len(samples)) for name, count in class_counts.most_common(5)
        ]
        return Explanation.of(heading, hypotheses, details)

    def _fit_posterior(
        self, name: str, positions: Floats, warpings: list[OutputWarping], effort: float
    ) -> Posterior:
        space, config = self.space, self.config
        domain = Domain(space.sizes, np.where(space.is_ordered, 0, space.sizes).astype(np.int64))
        sample_count = max(round(config.sample_count * effort), 2)
        params, step_count = self.chain_states.get(name), round(config.step_count * effort)
        if effort == 1:  # Interactions among many categorical settings take longer to find.
            scaled_steps = config.steps_per_categorical * int(np.count_nonzero(~space.is_ordered))
            step_count = max(step_count, min(scaled_steps, 3 * config.step_count))
        if params is None:
            initial = prior.make_initial_hyperparameters(len(space.settings))
            burn_in = Posterior(
                domain, positions, warpings, initial, 1, config.burn_in_steps, self._rng
            )
            params = burn_in.samples.params[-1]
        posterior = Posterior(
            domain, positions, warpings, params, sample_count, step_count, self._rng
        )
        self.chain_states[name] = posterior.samples.params[-1]
        return posterior


def _subsample_results(costs: Floats, is_inside: Bools, noisy: bool, limit: int) -> Ints:
    """Return the indices of at most ``limit`` successes, in ascending order of cost.

    Half are the best, a quarter are the latest, and the rest have evenly spaced ranks. Under noise
    the best are partly the luckiest, so the latest replace them.
    """
    successes = np.flatnonzero(~np.isnan(costs))
    ranked = successes[costs[successes].argsort(kind="stable")]
    if len(ranked) <= limit:
        return ranked
    best_count, latest_count = (1, limit // 2) if noisy else (limit // 2, limit // 4)
    is_retained = ranked >= successes[-latest_count]
    is_retained[:best_count] = is_retained[is_inside[ranked].argmax()] = True
    others, remaining_count = np.flatnonzero(~is_retained), limit - int(is_retained.sum())
    is_retained[others[np.arange(1, remaining_count + 1) * len(others) // remaining_count - 1]] = (
        True
    )
    return np.asarray(ranked[is_retained])
