"""``fit_policy`` and ``evaluate_policy``: from a log to a policy, and to a policy's value."""

from dataclasses import dataclass, field
from typing import Any

from gymnasium import Env

from aixi.agents.offline.config import OfflineConfig
from aixi.agents.offline.evaluation import OffPolicyEvaluator
from aixi.agents.offline.fitting import FitResult, ProgressCallback, build_dataset, fit_rule
from aixi.agents.offline.improvement import RulePlanner
from aixi.agents.offline.intervals import ValueEstimate
from aixi.agents.offline.outcome_model import fit_outcome_model
from aixi.agents.offline.policy import LogPolicy
from aixi.agents.offline.replay import UserPolicy, compute_policy_probabilities
from aixi.agents.offline.summary import describe_fit
from aixi.core.text import escape_unprintable
from aixi.formats.log_file import Log
from aixi.formats.output_paths import PathLike
lazy from aixi.experiments.reports.page import Page
lazy from aixi.experiments.reports.policy_report import build_policy_page


@dataclass(frozen=True, repr=False)
class FittedPolicy:
    """The result of ``fit_policy``. Printing it shows the rule, the values and the assumptions.

    Attributes:
        policy: A frozen agent in the log's own names and labels.
        value: Its reward per cycle over episodes like the logged ones, or its return if any logged
            episode terminates.
        baseline_value: The same for the logged behaviour.
        departs: False if ``policy`` only imitates the logged behaviour.
    """

    policy: LogPolicy
    value: ValueEstimate
    baseline_value: ValueEstimate
    departs: bool
    result: FitResult = field(compare=False)

    def export_model(self) -> Env[Any, Any]:
        """Return a Gymnasium environment that simulates the logged system."""
        return self.policy.export_model()

    def page(self) -> Page:
        return build_policy_page(self.result)

    def report(self, path: PathLike, *, force: bool = False) -> None:
        """Write the report as one HTML file that opens offline."""
        self.page().save(path, force=force)

    def __repr__(self) -> str:
        return "\n".join(map(escape_unprintable, describe_fit(self.result)))


def fit_policy(
    log: Log,
    seed: int = 0,
    *,
    config: OfflineConfig | None = None,
    progress: ProgressCallback | None = None,
) -> FittedPolicy:
    """Fit a policy that departs from the logged behaviour only where the log supports that.

    It assumes that nothing outside the log's columns drove both the decisions and their outcomes.

    Args:
        log: The result of ``read_log``.
        seed: Seeds the fit, and the policy's random choices where it imitates.
        config: The tunable values.
        progress: Called with the completed and the total number of steps.

    Raises:
        InputError: The log has only one row, or only one episode and that terminates.
    """
    result = fit_rule(log, seed, config or OfflineConfig(), progress)
    fit = result.fit
    return FittedPolicy(LogPolicy(fit, seed), fit.value, fit.baseline_value, fit.departs, result)


def evaluate_policy(
    policy: UserPolicy, log: Log, seed: int = 0, *, config: OfflineConfig | None = None
) -> ValueEstimate:
    """Estimate a policy's value from a log, as ``FittedPolicy.value`` defines it.

    Where the policy takes an action that the log lacks in that situation, the interval spans the
    range of logged outcomes. It is too optimistic for a policy that was fitted to this same log.

    Args:
        policy: An agent, which is left unchanged, or a function from a dictionary of the
            observation columns to an action or to {action: probability}. It may be random.
        log: The result of ``read_log``.
        seed: Seeds the folds and the model.
        config: The tunable values.
    """
    dataset, rng = build_dataset(log, seed, config or OfflineConfig())
    probabilities = compute_policy_probabilities(policy, log, dataset.rows)
    unlogged = (1 - probabilities.sum(axis=1)).clip(0)
    probabilities += unlogged[:, None] * dataset.logged_probabilities
    model = fit_outcome_model(
        dataset, lambda m: RulePlanner(m, rng, False).compute_policy_values(probabilities), rng
    )
    return OffPolicyEvaluator(model).evaluate_policy(probabilities, unlogged).compute_interval()
