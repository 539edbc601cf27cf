"""Online prediction of a stream of symbols."""

import copy
import math
from collections.abc import Hashable, Iterable, Set
from typing import Any

import numpy as np

from aixi.core.errors import InputError, InputTypeError, validate_integer
from aixi.models.context_mixing.mixture import StreamMixture
from aixi.models.context_mixing.sizes import DEFAULT_MEMORY, MAX_ALPHABET, Progress
from aixi.problems.streams.symbols import as_sequence, list_distinct


class Predictor:
    """An online predictor of the next symbol of a stream.

    ξ(next symbol | the symbols so far): a mixture of context, match and skip models.

    ``alphabet`` lists the possible symbols, which may be any hashable items; ``range(256)`` stands
    for bytes. ``memory`` bounds its tables, in megabytes.

    A copied or pickled predictor continues exactly. Neighbours in ``alphabet`` share statistics.

    >>> predictor = Predictor("abc")
    >>> bits = predictor.extend("abcabcabcabcab")
    >>> predictor.predict(), predictor.probabilities()["c"] > 0.8
    ('c', True)
    """

    def __init__(self, alphabet: Iterable[Hashable], memory: int = DEFAULT_MEMORY) -> None:
        if not isinstance(alphabet, Iterable):
            raise InputTypeError(f"the alphabet lists the symbols, like range(4); not {alphabet!r}")
        if isinstance(alphabet, range):
            validate_integer("the size of the alphabet", len(alphabet), maximum=MAX_ALPHABET)
        # A set's order changes from run to run, and the order shapes the tree of decisions.
        ordered = (
            list_distinct(sorted(alphabet, key=repr)) if isinstance(alphabet, Set) else alphabet
        )
        self.alphabet: tuple[Any, ...] = tuple(as_sequence(iter(ordered)))
        list_distinct(self.alphabet)
        self._indices = {symbol: index for index, symbol in enumerate(self.alphabet)}
        for index, symbol in enumerate(self.alphabet):
            if self._indices[symbol] != index:
                raise InputError(f"the alphabet lists {symbol!r} twice")
        self._mixture = StreamMixture(self.alphabet, memory)
        self.bits = 0.0
        """The code length of everything seen so far, −log₂ ξ."""

    @property
    def length(self) -> int:
        """The number of symbols seen so far."""
        return self._mixture.length

    def update(self, symbol: Hashable) -> float:
        """Learn the next symbol. Returns its surprisal, −log₂ of the probability that it had."""
        bits = -math.log2(self._mixture.learn_symbol(self._get_index(symbol)))
        self.bits += bits
        return bits

    def extend(self, symbols: Iterable[Hashable], progress: Progress | None = None) -> float:
        """Learn many symbols, much faster than one by one. Returns their total surprisal."""
        sequence = as_sequence(symbols)
        if isinstance(sequence, bytes) and self.alphabet == tuple(range(256)):
            indices: Any = np.frombuffer(sequence, np.uint8)
        else:
            indices = np.fromiter(map(self._get_index, sequence), np.int32, len(sequence))
        bits = self._mixture.compute_code_length(indices, progress)
        self.bits += bits
        return bits

    def probabilities(self) -> dict[Any, float]:
        """The probability of each symbol coming next. They are positive and sum to one."""
        return dict(zip(self.alphabet, self._mixture.predict_distribution().tolist(), strict=True))

    def predict(self) -> Any:
        """Θ_ξ: the most probable next symbol, the first in the alphabet among ties."""
        return self.alphabet[self._mixture.predict_symbol()]

    def continuation(self, count: int) -> list[Any]:
        """``count`` symbols, chosen greedily. The predictor does not change."""
        validate_integer("the count", count, minimum=0)
        mixture = copy.deepcopy(self._mixture) if count > 1 else self._mixture
        indices: list[int] = []
        for _ in range(count):
            if indices:
                mixture.learn_symbol(indices[-1])
            indices.append(mixture.predict_symbol())
        return [self.alphabet[index] for index in indices]

    def posterior(self) -> dict[str, float]:
        """The weight that each expert of the mixture has now."""
        return self._mixture.get_posterior()

    def _get_index(self, symbol: Hashable) -> int:
        try:
            return self._indices[symbol]
        except KeyError:
            raise InputError(f"the symbol {symbol!r} is not in the alphabet") from None
        except TypeError:
            raise InputTypeError(f"a symbol must be hashable, not {symbol!r}") from None
