"""The planner protocol, which maps a model to action values."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.arrays import Bools, Floats
from aixi.core.errors import InputError, InputTypeError
from aixi.core.model import Model


@dataclass(frozen=True)
class Plan:
    """A planner's result: the value of each action, and any search tree.

    ``values[a]`` is Q(history, a), or −∞ for an action that is illegal or was not tried.
    """

    values: Floats
    tree: Any = None

    @property
    def action(self) -> int:
        return int(self.values.argmax())

    @property
    def value(self) -> float:
        return float(self.values.max())


class Planner(Protocol):
    def plan(self, model: Model, legal: Bools, rng: np.random.Generator, cycle: int = 0) -> Plan:
        """Evaluate the ``legal`` actions, shape [action_count], after ``cycle`` completed cycles.

        The model is restored on return, also after an exception or SIGINT.
        """
        ...


def validate_mask(legal: ArrayLike) -> Bools:
    """Return ``legal`` as a Boolean mask, shape [action_count], with at least one flag set."""
    mask = np.asarray(legal)
    if mask.ndim != 1 or (mask.dtype != bool and not np.isin(mask, (0, 1)).all()):
        raise InputTypeError(f"legal must hold True or False for each action, not {legal!r:.60}")
    if not np.count_nonzero(mask):
        raise InputError("the mask is empty: it allows no action")
    return mask.astype(bool, copy=False)


def select_best_action(values: Floats, rng: np.random.Generator) -> int:
    """Return an action of the highest value, with ties broken at random."""
    maximum = float(values[values.argmax()])
    (ties,) = (
        values >= (maximum - 1e-12 * abs(maximum) if maximum < np.inf else maximum)
    ).nonzero()
    return int(ties[0] if len(ties) == 1 else ties[rng.integers(len(ties))])
