"""Decision problems: what a model class samples, and all that a planner sees of it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools, Floats, Ints
from aixi.core.model import Model

TERMINAL_STATE = 0
COUNT, REWARD_SUM, REWARD_SQUARES, MASK_PENALTY = range(4)
"""The rows of ``CountedMDP.statistics``. The mask penalty is −∞ for an illegal action, else 0."""
REFINEMENT_VARIANCE_FRACTION = 0.3
"""The fraction of a pair's variance that a finer state is expected to explain."""


class RewardScale(NamedTuple):
    """Planners work on (r − offset)/unit, so that no constant depends on the reward's units."""

    offset: float
    """The lowest reward, or 0 where episodes terminate, since there 0 means "nothing more"."""
    unit: float
    """The range of the rewards."""
    is_continuing: bool
    """Whether no episode has terminated."""
    has_fixed_length: bool
    """Whether every episode has terminated at the same step, whatever the actions."""
    max_reward: float = 1.0
    """The highest reward so far, after scaling."""
    distinct_count: int = 2
    """The number of distinct rewards so far."""


class DecisionProblem(ABC):
    """Dynamics and rewards to plan in, with a tracker of the current state.

    Attributes:
        transition_nats: −ln of the probability that the problem gave to the last transition.
    """

    transition_nats = 0.0

    @property
    def is_full(self) -> bool:
        """Whether the problem cannot hold more states, and should be built again."""
        return False

    @abstractmethod
    def observe_row(self, is_learning: bool) -> None:
        """Move to the state after the history's last row, which was just added."""

    def get_state_key(self) -> Hashable:
        """Return a value that recurs whenever the tracker goes round a loop."""
        return None

    def get_situation(self) -> Hashable | Floats:
        """Return the current state, or the belief over states."""
        return self.get_state_key()


class Hierarchy(NamedTuple):
    """Which state-action pairs are similar: each pair's node in several trees."""

    pair_nodes: Ints
    """Shape [pair_count, tree_count]. The first ``tree_count`` nodes are the roots."""
    parents: Ints
    """Each node's parent, which has a smaller index, shape [node_count]."""
    is_pooled: bool = False
    """Whether the pairs of a node are parts of one coarser pair, rather than merely similar."""


class HierarchyModel(ABC):
    """A fitted similarity between state-action pairs, which extends to new states."""

    @abstractmethod
    def get_hierarchy(self) -> Hierarchy:
        """Return the hierarchy of the pairs of every current state."""


class Trajectory(NamedTuple):
    """The counted cycles in order. Each array has shape [cycle_count]."""

    rows: Ints
    pairs: Ints
    rewards: Floats
    next_states: Ints


class CountedMDP(DecisionProblem):
    """The sufficient statistics of a finite MDP whose states are added as they appear.

    The pair (s, a) has the index s·action_count + a.

    Attributes:
        statistics: Shape [4, pair_capacity], with rewards in the units of ``scale``.
        edges: Rows of (pair, next state, count), shape [edge_capacity, 3].
        initial_counts: How often each state began an episode, shape [state_capacity].
        additive_rewards: The reward explained by each action's fields, shape [action_count].
        parent_states: If the states split those of a simpler hypothesis, the id of that coarser
            state, shape [state_count]. Otherwise None.
        counted_edges: The indices in ``edges`` that the last row incremented.
        can_discover_observations: Whether the observation space has members not yet seen.
    """

    scale: RewardScale
    action_count: int
    state: int
    state_count: int
    edge_count: int
    cycle_count: int
    statistics: Floats
    edges: Ints
    initial_counts: Floats
    additive_rewards: Floats
    parent_states: Ints | None
    counted_edges: list[int]
    can_discover_observations: bool

    @abstractmethod
    def fit_hierarchy(self, targets: Floats, rng: np.random.Generator) -> HierarchyModel:
        """Group the pairs so as to predict ``targets``, shape [pair_count]."""

    def compute_coarse_states(self) -> Ints | None:
        """Return the id of the coarser state that each state is part of, or None if none is."""
        return self.parent_states

    @abstractmethod
    def pop_trajectory(self) -> tuple[Trajectory, Ints]:
        """Return, once, the cycles counted at construction and each state's observation id."""

    def get_state_key(self) -> Hashable:
        return self.state


class BeliefProblem(DecisionProblem):
    """A small dense POMDP, and the current belief.

    Attributes:
        steps: P(percept, s′ | s, a) for each pair z of an action and a percept that does not
            terminate, shape [z_count, state_count, state_count].
        step_actions: The action of each z, shape [z_count].
        rewards: Mean rewards in the units of ``scale``, shape [action_count, state_count].
        reward_variances: Their variances within one cycle, of the same shape.
        visit_counts: Expected visits so far, of the same shape.
        identified_counts: The visits weighted by how certain the state was beforehand.
        is_forbidden: The pairs that were never allowed or cannot be modelled, of the same shape.
        visited_beliefs: A sample of past beliefs, shape [belief_count, state_count].
    """

    scale: RewardScale
    steps: Floats
    step_actions: Ints
    rewards: Floats
    reward_variances: Floats
    visit_counts: Floats
    identified_counts: Floats
    is_forbidden: Bools
    initial_distribution: Floats
    visited_beliefs: Floats
    belief: Floats
    can_discover_observations: bool

    def get_situation(self) -> Floats:
        return self.belief.copy()


class StateGraph(NamedTuple):
    """A deterministic MDP explored breadth first. The arrays have shape [action, state]."""

    next_states: Ints
    """A state's index, or ``UNSPECIFIED``, ``UNEXPLORED`` or ``ENDED``."""
    rewards: Floats
    interior_keys: list[Hashable]
    """The keys of the first states, which are far from the unexplored ones."""
    reward_range: tuple[float, float]


UNSPECIFIED, UNEXPLORED, ENDED = -3, -2, -1


class DeterministicProblem(DecisionProblem):
    """A weighted set of deterministic environments whose states are enumerated on demand."""

    @abstractmethod
    def get_weighted_states(self) -> list[tuple[Hashable, float]]:
        """Return the current state's key in each environment, with the environment's weight."""

    @abstractmethod
    def build_graph(self, state_key: Hashable) -> StateGraph:
        """Enumerate the states near one of those of ``get_weighted_states``."""


class ModelProblem(DecisionProblem):
    """Any ``Model``, to be searched from its current history. Its owner updates it."""

    def __init__(self, model: Model, action_count: int) -> None:
        self.model, self.action_count = model, action_count

    def observe_row(self, is_learning: bool) -> None:
        pass
