"""A check of the laws that planners rely on, for any model."""

import copy
import math
from collections import Counter
from collections.abc import Hashable, Mapping

import numpy as np

from aixi.core.errors import InputError, InputTypeError, validate_integer
from aixi.core.model import (
    NOTHING_FOLLOWS,
    PROBABILITY_TOLERANCE,
    Model,
    Percept,
    describe_negative_probability,
    get_validated_distribution,
)

type Predictions = dict[tuple[int, Percept], float]
FALSE_POSITIVE_RATE = 1e-9
"""An upper bound on the probability that a correct sampler fails on one percept."""


class BrokenLawError(InputError):
    """A model that breaks a law of probability or of the ``Model`` protocol."""


def check_model(
    model: Model, actions: int, *, cycles: int = 12, samples: int = 200, seed: int = 0
) -> None:
    """Run a copy of ``model`` along a random history, and raise at the first broken law.

    Probabilities are non-negative and sum to at most 1; ``probability``, ``distribution`` and
    ``sample`` agree; queries change nothing; ``undo`` inverts ``update``; an update that raises
    changes nothing; equal keys give equal predictions; ``commit`` changes no prediction.
    Call ``start`` first if the model needs it.

    Args:
        model: The model to check. It is not modified.
        actions: The number of actions.
        cycles: The length of the random history.
        samples: The number of percepts to sample in each cycle.
        seed: The seed of the actions and samples.

    Raises:
        BrokenLawError: The model violates a law, which the message names.
    """
    checker = _LawChecker(copy.deepcopy(model), validate_integer("actions", actions), seed)
    checker.check_random_history(
        validate_integer("cycles", cycles), validate_integer("samples", samples)
    )


class _LawChecker:
    def __init__(self, model: Model, actions: int, seed: int) -> None:
        self.model, self.actions = model, actions
        self.rng = np.random.default_rng(seed)
        self.lists_percepts = type(model).distribution is not Model.distribution
        self.history: list[tuple[int, Percept]] = []
        self.predictions_by_key: dict[Hashable, Predictions] = {}

    def check_random_history(self, cycles: int, samples: int) -> None:
        prediction_stack = []
        for _ in range(cycles):
            legal = self.list_legal_actions()
            action = legal[self.rng.integers(len(legal))]
            before = self.compute_predictions()
            self.check_key(before)
            sampled = self.check_samples(action, samples)
            self.check_failed_update(action)
            self.require_predictions(
                before, "a query, or an update that raises, must change nothing"
            )
            percepts = [percept for percept in sampled if percept != NOTHING_FOLLOWS]
            for percept in percepts[:3]:
                self.model.update(action, percept)
                if not percept.terminated:
                    self.check_key(self.compute_predictions())
                self.model.undo()
                self.require_predictions(before, "undo must invert update")
            continuing = [percept for percept in percepts if not percept.terminated]
            if continuing:
                self.model.update(action, continuing[0])
                self.history.append((action, continuing[0]))
                prediction_stack.append(before)
        for before in reversed(prediction_stack[len(prediction_stack) // 2 :]):
            self.model.undo()
            self.history.pop()
            self.require_predictions(before, "several undos must invert as many updates")
        before = self.compute_predictions()
        self.model.commit()
        self.require_predictions(before, "commit must change no prediction")

    def require_law(self, is_satisfied: bool, law: str) -> None:
        if not is_satisfied:
            name = type(self.model).__name__
            raise BrokenLawError(f"{name} breaks a law after {len(self.history)} cycles: {law}")

    def require_non_negative(self, action: int, percept: Percept, probability: float) -> None:
        if probability < 0:
            self.require_law(False, describe_negative_probability(action, percept, probability))

    def list_legal_actions(self) -> list[int]:
        mask = self.model.legal()
        if mask is None:
            return list(range(self.actions))
        self.require_law(len(mask) == self.actions and any(mask), "legal() must flag each action")
        return [action for action in range(self.actions) if mask[action]]

    def get_distribution(self, action: int) -> Mapping[Percept, float]:
        """Return the distribution, or the sampled part of it if the model defines none."""
        if self.lists_percepts:
            try:
                return get_validated_distribution(self.model, action)
            except (InputError, InputTypeError) as error:
                raise BrokenLawError(str(error)) from None
        sampled = {self.model.sample(action, self.rng) for _ in range(8)} - {NOTHING_FOLLOWS}
        return {percept: self.model.probability(action, percept) for percept in sampled}

    def compute_predictions(self) -> Predictions:
        predictions = {}
        for action in self.list_legal_actions():
            distribution = dict(self.get_distribution(action))
            self.require_law(
                sum(distribution.values()) <= 1 + PROBABILITY_TOLERANCE, "mass must be at most 1"
            )
            for percept, probability in distribution.items():
                self.require_law(isinstance(percept, Percept), "each sample must be a Percept")
                self.require_non_negative(action, percept, probability)
                predictions[action, percept] = probability
        self.require_predictions(predictions, "probability must agree with distribution")
        return predictions

    def require_predictions(self, predictions: Predictions, law: str) -> None:
        for (action, percept), probability in predictions.items():
            self.require_law(
                abs(self.model.probability(action, percept) - probability) < PROBABILITY_TOLERANCE,
                law,
            )

    def check_key(self, predictions: Predictions) -> None:
        key = self.model.key()
        if key is not None:
            earlier = self.predictions_by_key.setdefault(key, predictions)
            self.require_predictions(
                earlier, "histories with equal keys must give equal predictions"
            )

    def check_samples(self, action: int, samples: int) -> Counter[Percept]:
        sampled = Counter(self.model.sample(action, self.rng) for _ in range(samples))
        expected = dict(self.get_distribution(action))
        for percept in sampled.keys() - {NOTHING_FOLLOWS}:
            expected[percept] = self.model.probability(action, percept)
            self.require_non_negative(action, percept, expected[percept])
            self.require_law(expected[percept] > 0, "a sample must have positive probability")
        margin = math.sqrt(math.log(2 / FALSE_POSITIVE_RATE) / (2 * samples))  # Hoeffding's bound.
        for percept, probability in expected.items():
            is_close = abs(sampled[percept] / samples - probability) <= margin
            self.require_law(is_close, "samples must follow the probabilities")
        return sampled

    def check_failed_update(self, action: int) -> None:
        """Update with an unlikely percept and revert it, so the caller can detect a side effect."""
        try:
            self.model.update(action, Percept(0, -math.pi * 1e6))
        except ValueError, LookupError:
            return
        self.model.undo()
