"""Bayes mixtures: ξ(x | h, a) = Σ w(ν | h)·ν(x | h, a)."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, override

import numpy as np
from numpy.typing import ArrayLike

from aixi.core.arrays import Bools, Floats
from aixi.core.bayes import compute_log_sum_exp, condition
from aixi.core.errors import (
    ImpossiblePerceptError,
    InputError,
    InputTypeError,
    make_unknown_name_error,
)
from aixi.core.explanation import Hypothesis
from aixi.core.model import Model, Percept, get_validated_distribution

KEY_DECIMALS = 12
"""Probabilities that agree to this many decimals give equal keys."""
MAX_DISPLAYED_HYPOTHESES = 8
type Prior = Mapping[str, float] | ArrayLike | None


def compute_log(probabilities: ArrayLike) -> Floats:
    """Return ln, with ln 0 = −∞ and no warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities))


def _compute_log_prior(names: Sequence[str], prior: Prior) -> Floats:
    if isinstance(prior, Mapping):
        for name in prior.keys() - set(names):
            raise make_unknown_name_error("hypothesis", str(name), names)
        prior = [prior.get(name, 0.0) for name in names]
    try:
        weights = np.ones(len(names)) if prior is None else np.asarray(prior, float)
    except TypeError, ValueError:
        raise InputTypeError("the prior must hold numbers") from None
    if weights.shape != (len(names),):
        raise InputError(f"the prior must give one weight to each of {len(names)} hypotheses")
    for index in np.flatnonzero(~(np.isfinite(weights) & (weights > 0))).tolist():
        raise InputError(f"the prior of {names[index]!r} must be positive, not {weights[index]}")
    return np.log(weights) - compute_log_sum_exp(np.log(weights))


class ParameterSample(NamedTuple):
    """One sample of a hypothesis's own parameters, each drawn when it is first needed.

    If ``rng`` is None, it stands for an optimistic point estimate from the history so far.
    """

    rng: np.random.Generator | None
    values: dict[Hashable, Floats]


class Family(Model):
    """A mixture whose hypotheses are all evaluated in one array operation.

    Write ``likelihoods``. If the hypotheses depend on the history, also write ``advance``,
    ``retreat`` and ``situation``. The prior is any positive weights, and is normalised.
    """

    continuous = False
    """Whether each hypothesis has free parameters, which ``select_hypothesis`` can sample."""
    _fixed_weights: tuple[Floats, bytes] | None = None

    def __init__(self, names: Sequence[str], prior: Prior = None) -> None:
        if not len(names):
            raise InputError("a mixture needs at least one hypothesis")
        self.log_weights = _compute_log_prior(names, prior)
        """ln w. Updates replace the array and never write to it, so a reference is a snapshot."""
        self.log_evidence = 0.0
        self.names = names
        self.learning = True
        self._undo_stack: list[tuple[Floats, float]] = []

    @abstractmethod
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        """Distinct percepts, and ν(percept | history, action) as ``[hypothesis, percept]``."""

    def log_likelihoods(self, action: int, percept: Percept) -> Floats:
        """ln ν(percept | history, action) of each hypothesis. Override it for speed."""
        percepts, table = self.likelihoods(action)
        if percept not in percepts:
            return np.full(len(self.log_weights), -np.inf)
        return compute_log(table[:, percepts.index(percept)])

    def advance(self, action: int, percept: Percept) -> None:
        """Advance the hypotheses by one cycle. ``log_weights`` is already the new posterior."""

    def retreat(self) -> None:
        """Revert the latest ``advance``. ``log_weights`` is still the later posterior."""

    def situation(self) -> Hashable | None:
        """The state that predictions depend on besides the weights: () if none, None if unknown."""
        return None

    @property
    def weights(self) -> Floats:
        return (
            self._fixed_weights[0] if self._fixed_weights else np.asarray(np.exp(self.log_weights))
        )

    @property
    def posterior(self) -> dict[str, float]:
        """w(ν | history) by name. Hypotheses that share a name are added together."""
        posterior = dict.fromkeys(self.names, 0.0)
        for name, weight in zip(self.names, self.weights.tolist(), strict=True):
            posterior[name] += weight
        return posterior

    @override
    def distribution(self, action: int) -> Mapping[Percept, float]:
        percepts, table = self.likelihoods(action)
        mixed = (self.weights @ table).tolist()
        return {percept: p for percept, p in zip(percepts, mixed, strict=True) if p}

    @override
    def probability(self, action: int, percept: Percept) -> float:
        return math.exp(
            compute_log_sum_exp(self.log_weights + self.log_likelihoods(action, percept))
        )

    @override
    def update(self, action: int, percept: Percept) -> None:
        previous = self.log_weights, self.log_evidence
        try:
            if not self._fixed_weights:
                self.observe(self.log_likelihoods(action, percept))
            self.advance(action, percept)
        except BaseException as error:
            self.log_weights, self.log_evidence = previous
            if isinstance(error, ImpossiblePerceptError):
                message = (
                    f"every hypothesis assigns probability 0 to {percept} after action {action}"
                )
                raise ImpossiblePerceptError(message) from None
            raise
        self._undo_stack.append(previous)

    def observe(self, log_likelihoods: Floats) -> float:
        """Apply Bayes' rule to evidence with these likelihoods, and return its probability."""
        log_posterior, log_probability = condition(self.log_weights, log_likelihoods)
        if self.learning:
            self.log_weights = log_posterior
            self.log_evidence += log_probability
        return math.exp(log_probability)

    @override
    def undo(self) -> None:
        self.retreat()
        self.log_weights, self.log_evidence = self._undo_stack.pop()

    @override
    def commit(self) -> None:
        self._undo_stack.clear()

    @override
    def freeze(self) -> None:
        self.learning = False

    @override
    def key(self) -> Hashable | None:
        situation = self.situation()
        if situation is None:
            return None
        weight_key = self._fixed_weights[1] if self._fixed_weights else self._compute_weight_key()
        return situation, weight_key

    def _compute_weight_key(self) -> bytes:
        return bytes(np.rint(self.weights * 10.0**KEY_DECIMALS).data)

    @override
    def hypotheses(self) -> list[Hypothesis]:
        indices = np.argsort(-self.log_weights, kind="stable")[:MAX_DISPLAYED_HYPOTHESES]
        return [
            Hypothesis(self.names[i], math.exp(w), max(-(w + self.log_evidence) / math.log(2), 0))
            for i, w in zip(indices.tolist(), self.log_weights[indices].tolist(), strict=True)
            if w > -math.inf
        ]

    def information_gain(self, action: int, percept: Percept) -> float:
        """Return KL(w(· | h a x) ‖ w(· | h)) in bits, where x is ``percept``."""
        log_posterior, _ = condition(self.log_weights, self.log_likelihoods(action, percept))
        is_positive = log_posterior > -np.inf
        return float(
            np.exp(log_posterior[is_positive])
            @ (log_posterior[is_positive] - self.log_weights[is_positive])
        ) / math.log(2)

    @contextmanager
    def fix_weights(self) -> Iterator[Model]:
        """Yield ξ with its weights fixed, for planning."""
        previous = self.learning, self._fixed_weights
        try:
            self.learning, self._fixed_weights = False, (self.weights, self._compute_weight_key())
            yield self
        finally:
            self.learning, self._fixed_weights = previous

    @contextmanager
    def select_hypothesis(
        self, index: int, draws: ParameterSample | None = None
    ) -> Iterator[Model]:
        """Yield hypothesis ``index``, which must have positive weight, for planning.

        Any parameters of its own are taken from ``draws``, or else set to their posterior mean.
        """
        log_weights = self.log_weights
        try:
            self.log_weights = np.where(np.arange(len(log_weights)) == index, 0.0, -np.inf)
            with self.fix_weights():
                yield self
        finally:
            self.log_weights = log_weights


class Mixture(Family):
    """A mixture over any models, by name. A model of weight 0 is no longer called."""

    def __init__(self, models: Mapping[str, Model], prior: Prior = None) -> None:
        if not isinstance(models, Mapping) or not all(
            isinstance(model, Model) for model in models.values()
        ):
            raise InputTypeError("a mixture takes a mapping from names to Model instances")
        if max(Counter(map(id, models.values())).values(), default=1) > 1:
            raise InputError("each hypothesis needs its own Model instance")
        super().__init__(list(models), prior)
        self.models = list(models.values())

    def _list_active_models(self) -> list[tuple[int, Model]]:
        return [(i, self.models[i]) for i in np.flatnonzero(self.log_weights > -np.inf).tolist()]

    @override
    def likelihoods(self, action: int) -> tuple[Sequence[Percept], Floats]:
        rows = {
            i: get_validated_distribution(model, action) for i, model in self._list_active_models()
        }
        percepts = list(dict.fromkeys(percept for row in rows.values() for percept in row))
        table = np.zeros((len(self.models), len(percepts)))
        table[list(rows)] = [[row.get(x, 0.0) for x in percepts] for row in rows.values()]
        return percepts, table

    @override
    def log_likelihoods(self, action: int, percept: Percept) -> Floats:
        likelihoods = np.zeros(len(self.models))
        for index, model in self._list_active_models():
            likelihoods[index] = model.probability(action, percept)
        return compute_log(likelihoods)

    @override
    def sample(self, action: int, rng: np.random.Generator) -> Percept:
        return self.models[rng.choice(len(self.models), p=self.weights)].sample(action, rng)

    @override
    def observe(self, log_likelihoods: Floats) -> float:
        probability = super().observe(log_likelihoods)
        if not self.learning:  # A model cannot be updated with a percept of probability 0.
            log_support = np.where(log_likelihoods > -np.inf, 0.0, -np.inf)
            self.log_weights, _ = condition(self.log_weights, log_support)
        return probability

    @override
    def start(self, observation: int) -> float:
        likelihoods = np.zeros(len(self.models))
        for index, model in self._list_active_models():
            with suppress(ImpossiblePerceptError):
                likelihoods[index] = model.start(observation)
        return self.observe(compute_log(likelihoods))

    @override
    def advance(self, action: int, percept: Percept) -> None:
        updated = []
        try:
            for _, model in self._list_active_models():
                model.update(action, percept)
                updated.append(model)
        except BaseException:
            for model in updated:
                model.undo()
            raise

    @override
    def retreat(self) -> None:
        for _, model in self._list_active_models():
            model.undo()

    @override
    def situation(self) -> Hashable | None:
        keys = tuple((index, model.key()) for index, model in self._list_active_models())
        return None if any(key is None for _, key in keys) else keys

    @override
    def legal(self) -> Bools | None:
        return intersect_masks([model.legal() for _, model in self._list_active_models()])

    @override
    def commit(self) -> None:
        super().commit()
        for model in self.models:
            model.commit()

    @override
    def freeze(self) -> None:
        super().freeze()
        for model in self.models:
            model.freeze()

    @contextmanager
    @override
    def fix_weights(self) -> Iterator[Model]:
        learning = self.learning
        try:
            self.learning = False
            yield self
        finally:
            self.learning = learning

    @contextmanager
    @override
    def select_hypothesis(
        self, index: int, draws: ParameterSample | None = None
    ) -> Iterator[Model]:
        yield self.models[index]


def intersect_masks(masks: Sequence[Bools | None]) -> Bools | None:
    """Return the intersection of ``masks``, or None if there is no mask or it is empty."""
    defined_masks = [mask for mask in masks if mask is not None]
    if not defined_masks:
        return None
    common: Bools = np.logical_and.reduce(defined_masks)
    return common if common.any() else None
