"""The utilities of the knowledge-seeking agents (Orseau 2011; Orseau, Lattimore, Hutter 2013)."""

import math

from aixi.core.errors import InputTypeError
from aixi.core.model import Model, Percept
from aixi.models.mixture import Family


class Improbability:
    """u = −ξ(x | h, a). Irreducible noise keeps this utility high indefinitely."""

    def __call__(self, model: Model, action: int, percept: Percept, probability: float) -> float:
        return -probability


class Surprise:
    """u = −log₂ ξ(x | h, a). Irreducible noise keeps this utility high indefinitely."""

    def __call__(self, model: Model, action: int, percept: Percept, probability: float) -> float:
        return -math.log2(probability)


class InformationGain:
    """u = KL(w(· | h a x) ‖ w(· | h)) in bits. Irreducible noise has utility 0."""

    def __call__(self, model: Model, action: int, percept: Percept, probability: float) -> float:
        if not isinstance(model, Family):
            raise InputTypeError(f"information gain needs a mixture, not {type(model).__name__}")
        return model.information_gain(action, percept)


def compute_expected_gain(model: Family, action: int) -> float:
    """Return Σₓ ξ(x | h, a)·KL(w(· | h a x) ‖ w(· | h)) in bits."""
    distribution = model.distribution(action)
    return sum(p * model.information_gain(action, percept) for percept, p in distribution.items())
