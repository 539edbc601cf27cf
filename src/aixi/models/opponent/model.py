"""ξ(the opponent's next move): a fixed-share Bayes mixture over opponent strategies."""

import numpy as np

from aixi.core.arrays import Floats, Ints
from aixi.core.bayes import (
    apply_fixed_share,
    compute_posterior_from_bits,
    condition,
    update_fixed_share,
)
from aixi.core.explanation import Hypothesis
from aixi.jit.decorators import REORDERED_ARITHMETIC, inline, kernel_with
from aixi.models.opponent.contexts import ORDERS, PREDICTION_KINDS, TARGETS, Contexts

RESPONSE_DECAYS = (1.0, 0.97, 0.85)
RESPONSE_PRIOR = 1.5
"""The total weight, in rounds, of the Dirichlet prior on the response to a predicted move."""
SWITCH_RATES = (0.0005, 0.02, 0.15)
"""Each gives a mixture in which the opponent draws a new hypothesis this often."""
VOTE_LEARNING_RATES, VOTE_DECAYS = (0.002, 0.01), (1.0, 0.99)
TOP_SWITCH_RATE = 0.01
MAX_LISTED_HYPOTHESES = 6


class OpponentModel:
    """A two-level mixture that predicts the opponent's move.

    Under each hypothesis the opponent moves at random, follows a context's forecast, or has a
    learned response to a context's predicted move. A response to a prediction of the player's own
    move describes an opponent who models the player. In a cyclic game the response is a shift,
    which covers every depth of such reasoning.

    The top level weighs fixed-share mixtures of those hypotheses against votes of all predicted
    moves (online multinomial logistic regression), for opponents that combine several signals.

    Args:
        payoffs: The player's payoffs, shape [own_move_count, opponent_move_count].
    """

    def __init__(self, payoffs: Floats) -> None:
        self.contexts = contexts = Contexts(payoffs)
        move_count, predictor_count = payoffs.shape[1], contexts.predicted_moves.size
        self._forecasters = np.flatnonzero([TARGETS[c.target].of_opponent for c in contexts.specs])
        row_count = 1 if contexts.is_cyclic else max(payoffs.shape)
        self._responses = np.zeros((predictor_count, row_count, len(RESPONSE_DECAYS), move_count))
        self._votes = np.zeros((predictor_count, row_count, len(VOTE_LEARNING_RATES), move_count))
        self._prior = self._compute_prior()
        self._weights = np.tile(self._prior, (len(SWITCH_RATES), 1))
        self._likelihoods = np.full((move_count, len(self._prior)), 1 / move_count)
        expert_count = len(SWITCH_RATES) + len(VOTE_LEARNING_RATES)
        self._expert_predictions = np.empty((expert_count, move_count))
        self._expert_weights = np.full(expert_count, 1 / expert_count)
        self.prediction: Floats = self._predict_move()
        """The probability of each of the opponent's moves in the coming round."""

    def start_episode(self) -> None:
        self.contexts.start_episode()
        self.prediction = self._predict_move()

    def observe_round(self, own_move: int, opponent_move: int, learn: bool = True) -> None:
        if learn:
            likelihoods = self._expert_predictions[:, opponent_move]
            posterior = np.exp(condition(np.log(self._expert_weights), np.log(likelihoods))[0])
            self._expert_weights = apply_fixed_share(posterior, 1 / len(posterior), TOP_SWITCH_RATE)
            _update_tables(self._get_tables(), self._expert_predictions, opponent_move)
            _update_mixtures(self._weights, self._likelihoods[opponent_move], self._prior)
        self.contexts.record_round(own_move, opponent_move, learn=learn)
        self.prediction = self._predict_move()

    def list_hypotheses(self) -> list[Hypothesis]:
        """Return the most probable hypotheses, each summed over its decay factors."""
        weights = self._expert_weights[: len(SWITCH_RATES)] @ self._weights
        predictor_count, specs = self.contexts.predicted_moves.size, self.contexts.specs
        responding, others = np.split(weights, [predictor_count * len(RESPONSE_DECAYS)])
        names = [f"they react to {kind} of: {spec}" for spec in specs for kind in PREDICTION_KINDS]
        names += [f"they have a habit in: {specs[index]}" for index in self._forecasters]
        totals = {
            "a weighted vote of all the guesses": self._expert_weights[len(SWITCH_RATES) :].sum()
        }
        hypothesis_weights = [*responding.reshape(predictor_count, -1).sum(axis=1), *others]
        for name, weight in zip([*names, "they move at random"], hypothesis_weights, strict=True):
            totals[name] = totals.get(name, 0.0) + weight
        leading = sorted(totals, key=totals.__getitem__, reverse=True)[:MAX_LISTED_HYPOTHESES]
        return [Hypothesis(name, float(totals[name])) for name in leading]

    def _compute_prior(self) -> Floats:
        """Return 2^−bits: 1, 2 or 2 bits for the family, and more for later orders and targets."""
        specs = self.contexts.specs
        bits = np.array([np.log2(1 + ORDERS.index(c.order)) + (c.target > 1) for c in specs])
        response_bits = np.add.outer(bits, [1, 1, 2]).repeat(len(RESPONSE_DECAYS))
        families = [
            compute_posterior_from_bits(response_bits) / 2,
            compute_posterior_from_bits(bits[self._forecasters]) / 4,
        ]
        return np.concatenate([*families, [1 / 4]])

    def _get_tables(self) -> tuple[Ints, Floats, Floats]:
        return self.contexts.predicted_moves.ravel(), self._responses, self._votes

    def _predict_move(self) -> Floats:
        forecasts = self.contexts.forecasts[self._forecasters, : len(self._likelihoods)]
        self._likelihoods[:, -1 - len(forecasts) : -1] = forecasts.T
        _predict_experts(
            self._get_tables(), self._likelihoods, self._weights, self._expert_predictions
        )
        return np.asarray(self._expert_weights @ self._expert_predictions)


@inline
def _locate_response(predicted_move: int, move: int, table: Floats) -> tuple[int, int]:
    """Return the (row, column) of the response ``move``. A one-row table stores shifts."""
    if table.shape[1] > 1:
        return predicted_move, move
    return 0, move - predicted_move + table.shape[3] * (move < predicted_move)


@kernel_with(fastmath=REORDERED_ARITHMETIC)
def _predict_experts(
    tables: tuple[Ints, Floats, Floats], likelihoods: Floats, weights: Floats, predictions: Floats
) -> None:
    predicted_moves, responses, votes = tables
    move_count, mixture_count = len(likelihoods), len(weights)
    predictions.fill(0.0)
    for index in range(len(predicted_moves)):
        row, _ = _locate_response(predicted_moves[index], 0, responses)
        for decay in range(len(RESPONSE_DECAYS)):
            total = RESPONSE_PRIOR
            for move in range(move_count):
                total += responses[index, row, decay, move]
            for move in range(move_count):
                _, column = _locate_response(predicted_moves[index], move, responses)
                count = responses[index, row, decay, column]
                hypothesis = index * len(RESPONSE_DECAYS) + decay
                likelihoods[move, hypothesis] = (count + RESPONSE_PRIOR / move_count) / total
        for move in range(move_count):
            _, column = _locate_response(predicted_moves[index], move, votes)
            for vote in range(len(VOTE_LEARNING_RATES)):
                predictions[mixture_count + vote, move] += votes[index, row, vote, column]
    for expert in range(len(predictions)):
        max_logit, total = -np.inf, 0.0
        for move in range(move_count):
            max_logit = max(max_logit, predictions[expert, move])
        for move in range(move_count):
            weight = 0.0
            if expert < mixture_count:
                for hypothesis in range(weights.shape[1]):
                    weight += weights[expert, hypothesis] * likelihoods[move, hypothesis]
            else:  # A softmax with a floor, so that every move has positive probability.
                weight = np.exp(predictions[expert, move] - max_logit) + 0.003
            predictions[expert, move] = weight
            total += weight
        for move in range(move_count):
            predictions[expert, move] /= total


@kernel_with(fastmath=REORDERED_ARITHMETIC)
def _update_tables(
    tables: tuple[Ints, Floats, Floats], predictions: Floats, opponent_move: int
) -> None:
    predicted_moves, responses, votes = tables
    for index in range(len(predicted_moves)):
        for move in range(predictions.shape[1]):
            row, column = _locate_response(predicted_moves[index], move, responses)
            hit = move == opponent_move
            for decay in range(len(RESPONSE_DECAYS)):
                decayed = RESPONSE_DECAYS[decay] * responses[index, row, decay, column]
                # The floor keeps decayed counts from becoming subnormal, which is slow.
                responses[index, row, decay, column] = max(decayed, 1e-30) + hit
            for vote in range(len(VOTE_LEARNING_RATES)):
                error = hit - predictions[len(SWITCH_RATES) + vote, move]
                decayed = VOTE_DECAYS[vote] * votes[index, row, vote, column]
                votes[index, row, vote, column] = decayed + VOTE_LEARNING_RATES[vote] * error


@kernel_with(fastmath=REORDERED_ARITHMETIC)
def _update_mixtures(weights: Floats, likelihoods: Floats, prior: Floats) -> None:
    for mixture in range(len(SWITCH_RATES)):
        update_fixed_share(weights[mixture], likelihoods, prior, SWITCH_RATES[mixture])
