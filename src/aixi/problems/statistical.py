"""The statistical side of ``predict``: the stream model and the models of noise, as one mixture."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from aixi.core.bayes import compute_posterior_from_bits, compute_total_bits
from aixi.machines.sequence_language.prefix_code import natural_bits
from aixi.models.context_mixing.sizes import MAX_ALPHABET, Progress
from aixi.problems.integers.drift import (
    MODEL_BITS,
    Trend,
    Uniform,
    compute_code_length,
    make_noise_models,
)
from aixi.problems.integers.numbering import NO_ITEM, Numbering
lazy from aixi.problems.streams.predictor import Predictor

_MAX_NOISE_LENGTH = 20_000
_NEGLIGIBLE_BITS = 60


class Expert(Protocol):
    name: str
    bits: float
    """The length of its code for the items so far."""

    def compute_bits(self, item: Any) -> float: ...
    def list_modes(self) -> Iterable[Any]: ...
    def update(self, item: Any) -> None: ...


class LaplaceEstimator:
    """Laplace's rule, (count + 1) / (length + size of the alphabet), with a Predictor's methods."""

    def __init__(self, alphabet: Sequence[Hashable]) -> None:
        self.counts, self.total = dict.fromkeys(alphabet, 1), len(alphabet)

    def update(self, item: Hashable) -> float:
        bits = math.log2(self.total / self.counts[item])
        self.counts[item] += 1
        self.total += 1
        return bits

    def extend(self, items: Iterable[Hashable], progress: Progress | None) -> float:
        return math.fsum(map(self.update, items))

    def probabilities(self) -> dict[Any, float]:
        return {item: count / self.total for item, count in self.counts.items()}


def _has_contexts(sequence: Sequence[Any], alphabet: Sequence[Hashable]) -> bool:
    """Return whether the last item or any adjacent pair recurs."""
    if len(sequence) > len(alphabet) ** 2 or sequence.count(sequence[-1]) > 1:
        return True
    return len(set(pairwise(sequence))) < len(sequence) - 1


class StreamExpert:
    """A code for the alphabet, followed by the stream model over that alphabet.

    If no context recurs, it uses Laplace's rule, which needs no JIT compilation.
    """

    def __init__(
        self,
        sequence: Sequence[Any],
        alphabet: Sequence[Hashable],
        numbering: Numbering,
        progress: Progress | None,
    ) -> None:
        self.predictor: Predictor | LaplaceEstimator
        if _has_contexts(sequence, alphabet):
            self.name, self.predictor = "the stream model", Predictor(alphabet)
        else:
            self.name, self.predictor = "the items' frequencies", LaplaceEstimator(alphabet)
        self.bits = MODEL_BITS + self.predictor.extend(sequence, progress)
        if numbering.is_informative:
            numbers = sorted(map(numbering.encode_item, alphabet))
            self.bits += natural_bits(len(numbers)) + natural_bits(abs(numbers[0])) + 1
            self.bits += sum(2 * (high - low).bit_length() - 1 for low, high in pairwise(numbers))
        else:  # Programs get the order of first appearance for free, so this model does too.
            self.bits -= math.lgamma(len(set(sequence)) + 1) / math.log(2)
        self.unseen_probability = 0.0
        if numbering.is_open_ended:  # The Good–Turing estimate, from the items seen once.
            singleton_count = sum(times == 1 for times in Counter(sequence).values())
            self.unseen_probability = (singleton_count + 0.5) / (len(sequence) + 1.5)
        self.next_probabilities = self.predictor.probabilities()

    def compute_bits(self, item: Any) -> float:
        return (
            -math.log2((1 - self.unseen_probability) * self.next_probabilities[item])
            if item in self.next_probabilities
            else math.inf
        )

    def list_modes(self) -> Iterable[Any]:
        return (max(self.next_probabilities, key=self.next_probabilities.__getitem__),)

    def update(self, item: Any) -> None:
        self.bits += self.compute_bits(item)
        self.predictor.update(item)
        self.next_probabilities = self.predictor.probabilities()


class NoiseExpert:
    """A model of noisy integers, over the numbers of the items."""

    def __init__(
        self, model: Trend | Uniform, sequence: Sequence[Any], numbering: Numbering
    ) -> None:
        self.model, self.numbering, self.name = model, numbering, model.name
        self.bits = (
            MODEL_BITS
            + model.bits
            + compute_code_length(model, map(numbering.encode_item, sequence))
        )

    def compute_bits(self, item: Any) -> float:
        return self.model.compute_bits(self.numbering.encode_item(item))

    def list_modes(self) -> Iterable[Any]:
        return (
            item
            for item in map(self.numbering.decode_item, self.model.list_modes())
            if item is not NO_ITEM
        )

    def update(self, item: Any) -> None:
        self.bits += compute_code_length(self.model, [self.numbering.encode_item(item)])


class StatisticalMixture:
    """Σ 2^−bits·P(item) / Σ 2^−bits over the statistical models."""

    def __init__(
        self,
        sequence: Sequence[Any],
        alphabet: Sequence[Hashable],
        numbering: Numbering,
        progress: Progress | None = None,
    ) -> None:
        self.experts: list[Expert] = []
        if len(alphabet) <= MAX_ALPHABET or not numbering.is_informative:
            self.experts.append(StreamExpert(sequence, alphabet, numbering, progress))
        # In a long sequence of few values, the stream model learns all that these could.
        has_large_alphabet = numbering.is_open_ended and len(alphabet) > 256
        if numbering.is_informative and (
            has_large_alphabet or len(sequence) <= _MAX_NOISE_LENGTH or not self.experts
        ):
            self.experts += [
                NoiseExpert(model, sequence, numbering) for model in make_noise_models()
            ]
        self._update_weights()

    def _update_weights(self) -> None:
        self.experts.sort(key=lambda expert: expert.bits)
        min_bits = self.experts[0].bits
        self.experts = [
            expert for expert in self.experts if expert.bits < min_bits + _NEGLIGIBLE_BITS
        ]
        code_lengths = np.array([expert.bits for expert in self.experts])
        self.weights = compute_posterior_from_bits(code_lengths).tolist()
        self.bits: float = compute_total_bits(code_lengths)

    def compute_probability(self, item: Any) -> float:
        pairs = zip(self.weights, self.experts, strict=True)
        return float(
            sum(weight * math.exp2(-expert.compute_bits(item)) for weight, expert in pairs)
        )

    def list_modes(self) -> list[Any]:
        return [item for expert in self.experts for item in expert.list_modes()]

    def update(self, item: Any) -> None:
        """Update on ``item``, unless every expert assigns it probability 0."""
        if consistent := [
            expert for expert in self.experts if expert.compute_bits(item) < math.inf
        ]:
            self.experts = consistent
            for expert in consistent:
                expert.update(item)
            self._update_weights()
