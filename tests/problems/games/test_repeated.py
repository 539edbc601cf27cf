import numpy as np
import pytest

import aixi
from aixi.core.errors import InputError, InputTypeError
from aixi.core.payoffs import ROCK_PAPER_SCISSORS as RPS
from aixi.environments.board_games import matrix_game
from aixi.environments.world_env import WorldEnv
from aixi.models.opponent.contexts import ORDERS, STREAMS, WINDOW, Contexts

DILEMMA = [[3, 0], [5, 1]]
WIDE = np.random.default_rng(1).normal(size=(4, 6))


def play_matrix_game(payoffs, opponent, rounds=400):
    player = aixi.repeated_game_player(payoffs, seed=0)
    return aixi.run(player, WorldEnv(matrix_game(payoffs, opponent)), rounds, seed=0).rewards


@pytest.mark.parametrize(
    ("payoffs", "opponent", "expected"),
    [
        (RPS, lambda last, _: (last[0] + 1) % 3 if last else 0, 1),
        (RPS, lambda last, _: (last[0] + last[1] + 1) % 3 if last else 0, 1),
        ([[1, -1], [-1, 1]], lambda last, _: 1 - last[0] if last else 0, 1),
        (DILEMMA, lambda last, _: last[0] if last else 0, 3),
        (DILEMMA, lambda *_: 1, 1),
        (WIDE, lambda *_: 5, WIDE[:, 5].max()),
    ],
    ids=["beats my last", "adds", "pennies", "tit for tat", "defector", "not square"],
)
def test_player_converges_to_the_best_response(payoffs, opponent, expected):
    assert play_matrix_game(payoffs, opponent)[100:].mean() == pytest.approx(expected, abs=0.05)


def play_rounds(player, reply, rounds):
    total = 0
    for turn in range(rounds):
        own_move = player.act()
        assert player.model.prediction.sum() == pytest.approx(1)
        opponent_move = reply(turn)
        player.perceive(own_move, opponent_move, RPS[own_move][opponent_move])
        total += RPS[own_move][opponent_move]
    return total


@pytest.fixture
def player():
    player = aixi.repeated_game_player(RPS, seed=0)
    player.start(0)
    return player


def test_player_tracks_strategy_switches_beyond_its_window(player):
    patterns = np.random.default_rng(0).integers(3, size=(8, 7))
    rounds = WINDOW + 400
    assert play_rounds(player, lambda turn: patterns[turn // 400, turn % 7], rounds) > 0.9 * rounds


def test_maximin_fallback_bounds_loss_to_an_omniscient_opponent(player):
    def choose_counter_move(_):
        values = player.explain().action_values
        return (int(max(values, key=values.get)) + 1) % 3

    assert play_rounds(player, choose_counter_move, 300) > -2 * 300**0.5 - 40


def test_frozen_player_tracks_context_without_learning(player):
    play_rounds(player, lambda turn: turn % 3, 60)
    frozen = player.frozen()
    assert play_rounds(frozen, lambda turn: (turn + 1) % 3, 30) > 24
    assert frozen.model.list_hypotheses() == player.model.list_hypotheses()


def test_loaded_player_resumes_exactly_and_obeys_a_mask(player, tmp_path):
    moves = np.random.default_rng(0).integers(3, size=50)
    play_rounds(player, moves.__getitem__, 50)
    player.save(tmp_path / "player")
    loaded = aixi.load(tmp_path / "player")
    assert play_rounds(loaded, moves.__getitem__, 20) == play_rounds(player, moves.__getitem__, 20)
    assert loaded.explain() == player.explain() and player.act([0, 0, 1]) == 2


def test_context_predictions_match_direct_counting():
    rounds = np.random.default_rng(0).integers(3, size=(150, 2)).tolist()
    contexts = Contexts(np.array(RPS, float))
    for own_move, opponent_move in rounds:
        contexts.record_round(own_move, opponent_move, learn=True)
    for index, (stream, target, decay, order) in enumerate(contexts.specs):
        if STREAMS[stream] == "both moves" and order != ORDERS[-1]:
            counts = np.zeros(3)
            for time in range(order, len(rounds)):
                if rounds[time - order : time] == rounds[len(rounds) - order :]:
                    counts[rounds[time][target]] += decay ** (len(rounds) - time)
            assert not counts.any() or contexts.predicted_moves[index, 0] == counts.argmax()


@pytest.mark.parametrize("payoffs", [[], [[1, np.nan]], [["a"]], None, np.zeros((2, 101))])
def test_player_raises_on_invalid_payoffs(payoffs):
    with pytest.raises((InputError, InputTypeError), match="payoffs"):
        aixi.repeated_game_player(payoffs)
