"""Infinite-horizon point-based value iteration (Pineau, Gordon and Thrun 2003) on a dense POMDP."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints

MAX_POINTS = 96
MAX_SWEEPS = 120
MIN_PERCEPT_PROBABILITY = 1e-4
STEP_SIZE = 0.8


class Dynamics(NamedTuple):
    """``steps[z, s, s′]`` is P(percept, s′ | s, action) for a non-terminal action-percept z."""

    steps: Floats
    """Shape [pair_count, state_count, state_count]."""
    actions: Ints
    """The action of each pair, shape [pair_count]."""
    rewards: Floats
    """Shape [action_count, state_count]."""


class BeliefValues:
    """V(b) = max over α of b·α, from backups α = R(a) + γ·Σ_z steps[z]·α_z at selected beliefs.

    Only differences between actions are meaningful. It is a heuristic between the points.

    Args:
        visited_beliefs: The beliefs that seed the points, shape [belief_count, state_count].

    Attributes:
        action_indicators: The one-hot action of each pair, shape [pair_count, action_count].
        projected_vectors: steps[z]·α, shape [vector_count, pair_count, state_count].
    """

    def __init__(self, dynamics: Dynamics, visited_beliefs: Floats, discount: float) -> None:
        self.rewards, self.discount = dynamics.rewards, discount
        self.action_indicators = np.eye(len(dynamics.rewards))[dynamics.actions]
        vectors = self._compute_vectors(dynamics, _select_points(dynamics, visited_beliefs))
        vectors = vectors[np.unique(vectors.round(5), axis=0, return_index=True)[1]]
        self.projected_vectors = np.ascontiguousarray(
            (dynamics.steps @ vectors.T).transpose(2, 0, 1)
        )

    def _compute_vectors(self, dynamics: Dynamics, points: Floats) -> Floats:
        """Return one α-vector for each of ``points``, shape [point_count, state_count]."""
        steps, actions, rewards = dynamics
        joint = np.einsum("bs,zst->bzt", points, steps)
        point, pair = np.nonzero(joint.sum(axis=2) > MIN_PERCEPT_PROBABILITY)
        # A pair of negligible probability at a point uses its best vector at the uniform belief.
        successors = np.concatenate([joint[point, pair], steps.sum(axis=1)])
        immediate_rewards, point_action_indices = (
            points @ rewards.T,
            point * len(rewards) + actions[pair],
        )
        vectors, successor_indices = np.zeros_like(points), np.arange(len(successors))
        continuation_probabilities = self.action_indicators.T @ steps.sum(axis=2)
        is_continuing = np.allclose(
            continuation_probabilities[continuation_probabilities.any(axis=1)], 1
        )
        vector_indices = np.empty(joint.shape[:2], np.int64)
        for _ in range(MAX_SWEEPS):
            scores = successors @ vectors.T
            best_vectors = scores.argmax(axis=1)
            vector_indices[:] = best_vectors[len(pair) :]
            vector_indices[point, pair] = best_vectors[: len(pair)]
            next_values = np.bincount(
                point_action_indices,
                scores[successor_indices, best_vectors][: len(pair)],
                immediate_rewards.size,
            )
            best_actions = (
                immediate_rewards + self.discount * next_values.reshape(immediate_rewards.shape)
            ).argmax(axis=1)
            next_vectors = (
                vectors[vector_indices.T] * (actions[:, None] == best_actions)[:, :, None]
            )
            backed_up = rewards[best_actions] + self.discount * (next_vectors @ steps.mT).sum(
                axis=0
            )
            current_vectors = vectors[(points @ vectors.T).argmax(axis=1)]
            change = ((backed_up - current_vectors) * points).sum(axis=1)
            vectors = current_vectors + STEP_SIZE * (backed_up - current_vectors)
            # Without termination, a change common to all beliefs does not affect the policy.
            if (np.ptp(change) if is_continuing else abs(change).max()) < 2e-5:
                break
        return vectors

    def compute_action_values(self, belief: Floats) -> Floats:
        """Return Q(b, a) = b·R(a) + γ·Σ_z V(b·steps[z]) at ``belief`` b, shape [action_count]."""
        next_values = (self.projected_vectors @ belief).max(axis=0)
        return np.asarray(
            self.rewards @ belief + self.discount * next_values @ self.action_indicators
        )


def _select_points(dynamics: Dynamics, visited_beliefs: Floats) -> Floats:
    """Return probable, well-separated beliefs among ``visited_beliefs`` and their successors."""
    points, weights = _select_farthest_points(
        visited_beliefs, np.ones(len(visited_beliefs)), MAX_POINTS // 3
    )
    for capacity in (MAX_POINTS // 2, 2 * MAX_POINTS // 3, 5 * MAX_POINTS // 6, MAX_POINTS):
        joint = np.einsum("bs,zst->bzt", points, dynamics.steps)
        probabilities = joint.sum(axis=2)
        is_likely = probabilities > 0.02
        points, weights = _select_farthest_points(
            np.concatenate([points, joint[is_likely] / probabilities[is_likely][:, None]]),
            np.concatenate([weights, (weights[:, None] * probabilities)[is_likely]]),
            capacity,
        )
    return points


def _select_farthest_points(
    beliefs: Floats, weights: Floats, max_count: int
) -> tuple[Floats, Floats]:
    """Select beliefs greedily by √weight × squared Hellinger distance to those selected."""
    roots, root_weights = np.sqrt(beliefs), np.sqrt(weights)
    selected: list[int] = []
    distances = np.ones(len(beliefs))
    while len(selected) < max_count and distances.max() > 1e-3:
        selected.append(int((distances * root_weights).argmax()))
        distances = np.minimum(distances, 1 - roots @ roots[selected[-1]])
    return beliefs[selected], weights[selected]
