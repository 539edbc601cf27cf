"""True and false positives and negatives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.errors import validate_integer
from aixi.models.formulas import Formula, list_observations, parse_formula


class Confusion(NamedTuple):
    true_positives: int = 0
    false_positives: int = 0
    true_negatives: int = 0
    false_negatives: int = 0

    @property
    def mistakes(self) -> int:
        return self.false_positives + self.false_negatives

    def add_predictions(self, predictions: ArrayLike, labels: ArrayLike) -> Confusion:
        """Return these counts plus those of ``predictions`` against ``labels``."""
        predicted, is_positive = np.asarray(predictions, bool), np.asarray(labels, bool)
        cells = (
            predicted & is_positive,
            predicted & ~is_positive,
            ~predicted & ~is_positive,
            ~predicted & is_positive,
        )
        return Confusion(*(old + int(new.sum()) for old, new in zip(self, cells, strict=True)))


def confusion(
    hypothesis: str | Formula, concept: str | Formula, bits: int | None = None
) -> Confusion:
    """Compare ``hypothesis`` with ``concept`` on every observation of ``bits`` bits.

    >>> confusion("p1", "p1 & p2")
    Confusion(true_positives=1, false_positives=1, true_negatives=2, false_negatives=0)
    """
    hypothesis, concept = parse_formula(hypothesis), parse_formula(concept)
    min_bits = max(hypothesis.width, concept.width, 1)
    observations = list_observations(
        min_bits if bits is None else validate_integer("bits", bits, min_bits)
    )
    return Confusion().add_predictions(hypothesis.holds(observations), concept.holds(observations))
