"""Q(s, a) as two Gaussian processes: one for the reward, one for the successor's value."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from aixi.agents.offline.dataset import Dataset
from aixi.core.arrays import Bools, Floats
from aixi.models.offline.kernel import Kernel, fit_encodings
from aixi.models.offline.kernel_search import KernelSearch, build_constant_kernel
from aixi.models.offline.regression import Basis, Regression

MAX_WEIGHT_NORM = 4.0
"""Signed row weights whose absolute sum exceeds this multiple of their sum are clipped at 0."""
NEGLIGIBLE_OCCUPANCY = 1e-3
MAX_CODE_VALUES = 20
"""An integer with so few values may be a code, even if it seems to have a smooth effect."""
MIN_SAVED_NATS = 8.0
"""The successor's value is modelled as a constant unless a kernel saves this much."""


class OutcomeModel:
    """The posterior given the rows of ``dataset`` in which ``is_training`` is set."""

    def __init__(
        self, dataset: Dataset, reward_basis: Basis, successor_basis: Basis, is_training: Bools
    ) -> None:
        self.dataset, self.is_training = dataset, is_training
        self.reward = Regression(reward_basis, is_training)
        self.successor = Regression(successor_basis, is_training & dataset.is_complete)

    def select_rows(self, is_training: Bools) -> OutcomeModel:
        """Return the posterior for the same kernels and other training rows."""
        return OutcomeModel(self.dataset, self.reward.basis, self.successor.basis, is_training)

    @cached_property
    def expected_rewards(self) -> Floats:
        """Shape [row_count, action_count]."""
        return self.reward.basis.predict_actions(self.reward.fit_weights(self.dataset.log.rewards))

    def fit_successor_values(self, values: Floats) -> tuple[Floats, float, float]:
        """Regress the successor's value, and return the weights and the range of the targets.

        Callers clip predictions to that range, so that repeated backups cannot diverge.
        """
        targets = self.dataset.get_successor_values(values)
        known = targets[self.successor.is_training]
        low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
        return self.successor.fit_weights(targets), float(low), float(high)

    def compute_action_values(self, values: Floats) -> Floats:
        """Apply one discounted Bellman backup to state values. Returns [row_count, actions]."""
        weights, low, high = self.fit_successor_values(values)
        successor_values = self.successor.basis.predict_actions(weights).clip(low, high)
        return np.asarray(self.expected_rewards + self.dataset.config.discount * successor_values)

    def iterate_occupancies(
        self, policy_basis: Floats, step_count: int
    ) -> Iterator[tuple[Floats, Floats]]:
        """Yield, for each cycle of an episode, signed weights on rows' states and outcomes.

        Args:
            policy_basis: The successor basis averaged over a policy, shape [row_count, size].
            step_count: The most cycles. It stops sooner once nearly all episodes have terminated.
        """
        dataset = self.dataset
        occupancy = dataset.is_start / dataset.is_start.sum()
        for _ in range(step_count):
            flow = self.successor.compute_row_weights(occupancy @ policy_basis)
            if np.abs(flow).sum() > MAX_WEIGHT_NORM * occupancy.sum():
                flow = flow.clip(0) * occupancy.sum() / flow.clip(0).sum()
            yield occupancy.astype(np.float32), flow.astype(np.float32)
            occupancy = np.roll(flow * dataset.has_successor, 1)
            if occupancy.sum() < NEGLIGIBLE_OCCUPANCY:
                return


def build_basis(dataset: Dataset, kernel: Kernel) -> Basis:
    return Basis(kernel, dataset.features, dataset.log.actions, dataset.tracker.action_values)


def fit_outcome_model(
    dataset: Dataset, compute_values: Callable[[OutcomeModel], Floats], rng: np.random.Generator
) -> OutcomeModel:
    """Choose both kernels by code length.

    The state's value depends on the model and the model on that value, so they are fitted in turn
    until the same features are chosen twice.

    Args:
        dataset: The rows.
        compute_values: Returns each row's value under the policy of interest, given a model.
        rng: Chooses the search rows and the landmarks.
    """
    config, tracker = dataset.config, dataset.tracker
    inputs = np.column_stack([dataset.features, tracker.action_values[dataset.log.actions]])
    specs = [*tracker.specs, tracker.action_spec]
    rows = rng.permutation(len(dataset))[: config.max_search_rows]
    encodings = fit_encodings(inputs[rows], specs)
    # What drove the decisions stays in the model, or its effect could be credited to the action.
    kept_columns = {len(specs) - 1, *dataset.behaviour.tree.used_features}
    search = KernelSearch(inputs[rows], dataset.log.rewards[rows], specs, rng)
    reward_basis = build_basis(dataset, search.find_kernel(encodings, kept_columns))

    kernel, all_rows = build_constant_kernel(len(specs)), np.ones(len(dataset), bool)
    model = OutcomeModel(dataset, reward_basis, build_basis(dataset, kernel), all_rows)
    rows = rows[dataset.is_complete[rows]]
    for _ in range(config.max_kernel_rounds if len(rows) else 0):
        targets = dataset.get_successor_values(compute_values(model))
        precisions = model.successor.basis.precisions[rows]
        search = KernelSearch(inputs[rows], targets[rows], specs, rng, precisions)
        previous, kernel = kernel, search.find_kernel(encodings, kept_columns, kernel)
        if not kernel.encodings or search.compute_saved_nats(kernel) < MIN_SAVED_NATS:
            break
        basis = build_basis(dataset, kernel)
        basis.precisions = Regression(basis, dataset.is_complete).estimate_precisions(targets)
        model = OutcomeModel(dataset, reward_basis, basis, all_rows)
        if kernel.state_columns <= previous.state_columns:
            break
    dataset.divide_situations(_list_cell_features(model))
    return model


def _list_cell_features(model: OutcomeModel) -> list[int]:
    """Return the discrete readings on which the model depends, and along which it may be abrupt.

    There are none if no action affects the next state, since an error then does not compound.
    """
    kernels, dataset = (model.successor.basis.kernel, model.reward.basis.kernel), model.dataset
    features = [
        encoding.column
        for kernel in kernels
        if kernels[0].encodings
        for encoding in kernel.encodings
        if encoding.column != kernel.action_column
        and (spec := dataset.tracker.specs[encoding.column]).is_symbolic
        and not spec.is_memory
        and (
            encoding.positions is None
            or len(np.unique(dataset.features[:, encoding.column])) <= MAX_CODE_VALUES
        )
    ]
    return list(dict.fromkeys(features))
