"""The posterior of a rule's action values, detached from the log so that it can be saved."""

import numpy as np

from aixi.agents.offline.outcome_model import OutcomeModel
from aixi.core.arrays import Floats
from aixi.models.offline.regression import OnlineRegression


class ActionValuePosterior:
    """Q(s, a) = reward(s, a) + discount · successor(s, a), for following a policy afterwards.

    Args:
        model: The fitted model.
        policy: Action probabilities, shape [row_count, action_count].
        values: The policy's state values up to a constant, shape [row_count].
    """

    def __init__(self, model: OutcomeModel, policy: Floats, values: Floats) -> None:
        dataset = model.dataset
        self.discount = dataset.config.discount
        self.reward = OnlineRegression(model.reward, dataset.log.rewards)
        self.successor = OnlineRegression(model.successor, dataset.get_successor_values(values))
        self.offset = float(
            (np.vecdot(model.compute_action_values(values), policy) - values).mean()
        )

    def predict_values(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the covariance of the action values in one state."""
        reward_means, reward_covariance = self.reward.predict_actions(features)
        means, covariance = self.successor.predict_actions(features)
        return (
            reward_means + self.discount * means,
            reward_covariance + self.discount**2 * covariance,
        )

    def compute_state_value(self, features: Floats, probabilities: Floats) -> float:
        return float(self.predict_values(features)[0] @ probabilities - self.offset)
