"""Percepts, and the chronological model that every μ and ξ implements."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Bools
from aixi.core.errors import InputError, InputTypeError
from aixi.core.explanation import Hypothesis

PROBABILITY_TOLERANCE = 1e-6


class Percept(NamedTuple):
    """What follows an action. ``observation`` is an index: see ``Fields.index``."""

    observation: int
    reward: float
    terminated: bool = False


NOTHING_FOLLOWS = Percept(-1, 0.0, True)
"""What ``sample`` returns for the mass that a semimeasure lacks. Never passed to ``update``."""


class Model(ABC):
    """The base class for models that predict the next percept from the history and the action.

    ρ(percept | history, action), a semimeasure that holds its own history.

    Write ``update``, ``undo`` and ``distribution``. Where the percepts are too many to list,
    write ``probability`` and ``sample`` in place of ``distribution``. Actions are indices.
    """

    def distribution(self, action: int) -> Mapping[Percept, float]:
        """Each percept that can follow ``action``, with its probability."""
        raise InputError(f"{type(self).__name__} must define distribution(action) for this use")

    def probability(self, action: int, percept: Percept) -> float:
        """ρ(percept | history, action)."""
        return get_validated_distribution(self, action).get(percept, 0.0)

    def sample(self, action: int, rng: np.random.Generator) -> Percept:
        """A percept drawn from ρ(· | history, action). The model does not change."""
        return sample_item(get_validated_distribution(self, action).items(), rng, NOTHING_FOLLOWS)

    @abstractmethod
    def update(self, action: int, percept: Percept) -> None:
        """Append a cycle to the history. An update that raises changes nothing."""

    @abstractmethod
    def undo(self) -> None:
        """Revert the latest update."""

    def start(self, observation: int) -> float:
        """Begin an episode, keeping what was learned; return P(``observation``)."""
        return 1.0

    def commit(self) -> None:  # noqa: B027
        """The updates so far will never be undone, so their records may be dropped."""

    def refit(self, rng: np.random.Generator) -> None:  # noqa: B027
        """Search again for the structure that explains the committed history, if there is one."""

    def key(self) -> Hashable | None:
        """A value that is equal for histories with the same future, or None if unknown."""
        return None

    def legal(self) -> Bools | None:
        """The actions that may come next, if the model knows of a mask."""
        return None

    def freeze(self) -> None:  # noqa: B027
        """From now on, track the state but stop learning."""

    def hypotheses(self) -> list[Hypothesis]:
        """The hypotheses of highest weight, if the model is a mixture."""
        return []


def get_validated_distribution(model: Model, action: int) -> Mapping[Percept, float]:
    """Return ``model.distribution(action)``, or raise InputError if it is no semimeasure."""
    distribution = model.distribution(action)
    try:
        total, has_negative = 0.0, False
        for percept, probability in distribution.items():
            percept.terminated  # noqa: B018  Only a Percept has it.
            total += probability
            if probability < 0.0:
                has_negative = True
    except AttributeError, TypeError:
        raise InputTypeError(
            f"{type(model).__name__}.distribution must map each Percept(observation, reward) to "
            f"its probability, but gave {distribution!r:.60}"
        ) from None
    if has_negative:
        percept = min(distribution, key=distribution.__getitem__)
        description = describe_negative_probability(action, percept, distribution[percept])
        raise InputError(f"{type(model).__name__}: {description}")
    if not total <= 1 + PROBABILITY_TOLERANCE:
        raise InputError(
            f"the probabilities that {type(model).__name__} gives after action {action} must be "
            f"non-negative and sum to at most 1; they sum to {total:.6g}"
        )
    return distribution


def describe_negative_probability(action: int, percept: Percept, probability: float) -> str:
    return (
        f"probabilities must be non-negative and sum to at most 1, but {percept} has "
        f"probability {probability:.6g} after action {action}"
    )


def list_legal_actions(model: Model, action_count: int) -> Sequence[int]:
    mask = model.legal()
    return range(action_count) if mask is None else np.flatnonzero(mask).tolist()


def sample_item[Item](
    weighted_items: Iterable[tuple[Item, float]], rng: np.random.Generator, default: Item
) -> Item:
    """Sample from (item, probability) pairs. ``default`` takes the remaining mass."""
    threshold = rng.random()
    for item, probability in weighted_items:
        threshold -= probability
        if threshold < 0:
            return item
    return default
