"""Discounted counts of the moves that followed each context of recent rounds."""

from typing import NamedTuple

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.jit.decorators import inline, kernel

WINDOW = 2048
"""The maximum number of stored rounds."""
ORDERS = (0, 1, 2, 3, 4, 6, 20)
"""Context lengths. A context that has not occurred backs off to the longest match."""
DECAY_FACTORS = (0.99999, 0.93)
"""The factor by which each new round discounts the counts of earlier ones."""
PREDICTION_KINDS = ("the most frequent", "the best reply to the distribution", "the least frequent")
BACK_OFF = 2.0
"""The weight, in rounds, that a context gives to the prediction of the next shorter one."""


class Target(NamedTuple):
    """A player's move, relative to a linear combination of both players' previous moves."""

    name: str
    of_opponent: bool
    own_coefficient: int = 0
    opponent_coefficient: int = 0


TARGETS = (
    Target("my move", False),
    Target("their move", True),
    Target("my step from my last move", False, 1, 0),
    Target("their step from their last move", True, 0, 1),
    Target("my step from their last move", False, 0, 1),
    Target("their step from my last move", True, 1, 0),
    Target("their step from the sum of our last moves", True, 1, 1),
    Target("their step from minus the sum of our last moves", True, -1, -1),
)
STREAMS = (
    *(target.name for target in TARGETS),
    "both moves",
    "the result",
    "the result and my step",
    "the result and their step",
)
_BOTH, _RESULT, _RESULT_AND_OWN, _RESULT_AND_OPPONENT = range(len(TARGETS), len(STREAMS))
PLAIN_PAIRS = tuple((stream, target) for target in (0, 1) for stream in (0, 1, _BOTH))
"""Pairs of the stream that gives the context and the target that is counted under it."""
CYCLIC_PAIRS = (
    *((target, target) for target in range(2, len(TARGETS))),
    *((_RESULT, 2), (_RESULT, 3), (_RESULT_AND_OWN, 2), (_RESULT_AND_OPPONENT, 3)),
)


class Context(NamedTuple):
    stream: int
    target: int
    decay: float
    order: int

    def __str__(self) -> str:
        rounds = {0: "", 1: " last round", ORDERS[-1]: " in the longest matching run"}
        span = rounds.get(self.order, f" in the last {self.order} rounds")
        subject = "the same" if self.stream == self.target else STREAMS[self.stream]
        return TARGETS[self.target].name + (f", given {subject}{span}" if self.order else "")


class Contexts:
    """Counts are recomputed from the history, so memory does not grow with the contexts seen.

    Attributes:
        predicted_moves: Shape [context_count, len(PREDICTION_KINDS)].
        forecasts: A distribution over each context's target, shape [context_count, move_count].
    """

    def __init__(self, payoffs: Floats) -> None:
        self.payoffs = np.ascontiguousarray(payoffs)
        ranks = (payoffs[:, None] > payoffs).sum(axis=1)
        is_square = payoffs.shape[0] == payoffs.shape[1]
        self.is_cyclic = is_square and np.array_equal(ranks, np.roll(ranks, 1, axis=(0, 1)))
        """Whether shifting both moves by one keeps the ranking of the responses."""
        pairs = PLAIN_PAIRS + CYCLIC_PAIRS * self.is_cyclic
        self.specs = [
            Context(*r, m, order) for r in pairs for m in DECAY_FACTORS for order in ORDERS
        ]
        self._stream_target_pairs = np.array([(s, t, TARGETS[t].of_opponent) for s, t in pairs])
        self._history, self._matches = np.zeros((2, len(STREAMS), WINDOW + 1), np.uint16)
        self._length = 0
        self._origins = np.zeros(len(TARGETS), np.int64)
        self._decay_powers = np.array(DECAY_FACTORS) ** np.arange(WINDOW)[:, None]
        self.predicted_moves = np.zeros((len(self.specs), len(PREDICTION_KINDS)), np.int64)
        self.forecasts = np.zeros((len(self.specs), max(payoffs.shape)))
        self._update_predictions()

    def start_episode(self) -> None:
        """Clear the current context, and keep the history."""
        self._matches[:], self._origins[:] = 0, 0
        self._update_predictions()

    def record_round(self, own_move: int, opponent_move: int, learn: bool) -> None:
        size = max(self.payoffs.shape)
        symbols = [
            ((opponent_move if target.of_opponent else own_move) - origin) % size
            for target, origin in zip(TARGETS, self._origins.tolist(), strict=True)
        ]
        result = (own_move - opponent_move) % size
        symbols += [
            own_move * size + opponent_move,
            result,
            *(step * size + result for step in symbols[2:4]),
        ]
        if learn and self._length == WINDOW:
            self._length -= WINDOW // 4
            for past in (self._history, self._matches):
                past[:] = np.roll(past, -(WINDOW // 4), axis=1)
        self._history[:, self._length] = symbols
        _extend_matches(self._history, self._matches, self._length)
        self._length += learn
        self._origins[:] = [
            (t.own_coefficient * own_move + t.opponent_coefficient * opponent_move) % size
            for t in TARGETS
        ]
        self._update_predictions()

    def _update_predictions(self) -> None:
        counts = np.empty((ORDERS[-1] + 1, self.forecasts.shape[1], len(DECAY_FACTORS)))
        past = (self._history, self._matches, self._length, self._decay_powers)
        scratch = (counts, np.empty(counts.shape[1]), np.empty(counts.shape[1]))
        outputs = (self.predicted_moves, self.forecasts)
        _predict_from_counts(
            past, self._stream_target_pairs, self._origins, self.payoffs, scratch, outputs
        )


@kernel
def _extend_matches(history: Ints, matches: Ints, now: int) -> None:
    """``matches[stream, t]``: how many rounds before t agree with the rounds before the next."""
    for stream in range(len(history)):
        symbols, lengths = history[stream], matches[stream]
        for time in range(now, 0, -1):
            agrees = symbols[time - 1] == symbols[now]
            lengths[time] = min(lengths[time - 1] + 1, ORDERS[-1]) * agrees


@kernel
def _predict_from_counts(
    past: tuple[Ints, Ints, int, Floats],
    pairs: Ints,
    origins: Ints,
    payoffs: Floats,
    scratch: tuple[Floats, Floats, Floats],
    outputs: tuple[Ints, Floats],
) -> None:
    history, matches, length, decay_powers = past
    counts, smoothed, move_weights = scratch
    predicted_moves, forecasts = outputs
    context = 0
    for pair in range(len(pairs)):
        lengths, symbols = matches[pairs[pair, 0]], history[pairs[pair, 1]]
        origin, of_opponent = origins[pairs[pair, 1]], pairs[pair, 2]
        size, longest = payoffs.shape[1] if of_opponent else payoffs.shape[0], 0
        counts.fill(0.0)
        for time in range(length):
            longest = max(longest, lengths[time])
            for decay_index in range(len(DECAY_FACTORS)):
                counts[lengths[time], symbols[time], decay_index] += decay_powers[
                    length - 1 - time, decay_index
                ]
        for decay_index in range(len(DECAY_FACTORS)):
            for symbol in range(size):
                smoothed[symbol] = 1 / size
                for level in range(longest, 0, -1):  # A longer match is a shorter one too.
                    counts[level - 1, symbol, decay_index] += counts[level, symbol, decay_index]
            for order in ORDERS:
                level, total = min(order, longest), BACK_OFF
                for symbol in range(size):
                    total += counts[level, symbol, decay_index]
                for symbol in range(size):
                    count, move = counts[level, symbol, decay_index], symbol + origin
                    move -= size * (move >= size)
                    if order <= longest or order == ORDERS[-1]:
                        smoothed[symbol] = (count + BACK_OFF * smoothed[symbol]) / total
                    forecasts[context, move] = smoothed[symbol]
                    move_weights[move] = count + 1e-9 * smoothed[symbol]
                _select_moves(move_weights, size, of_opponent, payoffs, predicted_moves[context])
                context += 1


@inline
def _select_moves(
    move_weights: Floats, size: int, of_opponent: int, payoffs: Floats, predicted_moves: Ints
) -> None:
    most_frequent = least_frequent = 0
    for move in range(size):
        most_frequent = move if move_weights[move] > move_weights[most_frequent] else most_frequent
        least_frequent = (
            move if move_weights[move] < move_weights[least_frequent] else least_frequent
        )
    predicted_moves[0], predicted_moves[2], best = most_frequent, least_frequent, -np.inf
    for response in range(payoffs.shape[0] if of_opponent else payoffs.shape[1]):
        payoff = 0.0
        for move in range(size):
            payoff += move_weights[move] * (
                payoffs[response, move] if of_opponent else -payoffs[move, response]
            )
        if payoff > best:
            predicted_moves[1], best = response, payoff
