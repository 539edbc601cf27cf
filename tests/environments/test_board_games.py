from functools import cache, reduce
from itertools import product
from operator import xor

import numpy as np
import pytest
from gymnasium import spaces

from aixi.core.errors import InputError, InputTypeError
from aixi.environments.board_games import GameWorld, matrix_game, nim, tic_tac_toe
from aixi.environments.game_rules import AGENT, Game, Minimax, Nim, TicTacToe


def test_minimax_agrees_with_the_nim_sum():
    minimax = Minimax(Nim())
    for heaps in product(range(4), range(5), range(6)):
        assert minimax.value(heaps, AGENT) == (1 if reduce(xor, heaps) else -1)


def test_tic_tac_toe_minimax_value_is_zero():
    assert Minimax(TicTacToe()).value(TicTacToe.start, AGENT) == 1


def test_tic_tac_toe_net_value_is_zero_at_published_optimum():
    world = tic_tac_toe()

    def compute_net_value(cost):
        @cache
        def value(board):
            return max(
                sum(
                    o.probability * ((o.reward or value(o.state)) - cost)
                    for o in world.outcomes(board, square)
                )
                for square in range(9)
            )

        return value(world.game.start)

    assert compute_net_value(world.optimum - 0.001) > 0 > compute_net_value(world.optimum + 0.001)


def test_occupied_square_ends_game_without_terminating_episode():
    world = tic_tac_toe()
    board = world.outcomes(world.game.start, 4)[0].state
    assert world.outcomes(board, 4) == [(1.0, world.game.start, 0, -3.0, False)]
    assert world.legal(board) is None


@pytest.mark.parametrize("opponent", ["minimax", "fallible", "random", lambda _, moves: moves[0]])
@pytest.mark.parametrize("first", [True, False])
def test_nim_rewards_only_final_move(opponent, first):
    world, rng = nim(opponent=opponent, first=first), np.random.default_rng(0)
    for _ in range(20):
        step = world.draw_opening(rng)
        while not step.terminated:
            assert step.reward == 0
            assert world.legal(step.state).sum() == sum(step.state)
            action = int(rng.choice(np.flatnonzero(world.legal(step.state))))
            total = sum(outcome.probability for outcome in world.outcomes(step.state, action))
            assert total == pytest.approx(1)
            step = world.draw_outcome(step.state, action, rng)
        assert abs(step.reward) == 1


def test_matrix_opponent_plays_its_mixed_minimax_strategy():
    world = matrix_game([[3, -1], [-2, 1]])
    assert [o.probability for o in world.outcomes(None, 0)] == pytest.approx([2 / 7, 5 / 7])
    assert world.optimum == pytest.approx(1 / 7)


def test_custom_matrix_opponent_receives_previous_round():
    world = matrix_game(opponent=lambda last, moves: last[0] if last else 0)
    assert world.outcomes((2, 0), 0) == [(1.0, (0, 2), 2, 1.0, False)]


class NonterminatingGame(Game):
    observation_space, move_count, start = spaces.Discrete(2), 1, 0

    def moves(self, position, player):
        return {0: 1 - position}

    def outcome(self, position, player):
        return None


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: nim(opponent="minmax"), "did you mean 'minimax'"),
        (lambda: nim(heaps=[]), "number of heaps"),
        (lambda: nim(heaps=3), "list of integers"),
        (lambda: nim(error_rate=2), "between 0 and 1"),
        (lambda: nim(heaps=[3], first=False), "before the agent has moved"),
        (lambda: nim(opponent=lambda *_: 99, first=False), "gave 99"),
        (lambda: matrix_game([[1, 2], [3]]), "same length"),
        (lambda: matrix_game([1, 2]), "rows and columns"),
        (lambda: GameWorld(NonterminatingGame()).outcomes(0, 0), "recurs"),
    ],
)
def test_invalid_game_arguments_raise_with_cause(build, cause):
    with pytest.raises((InputError, InputTypeError), match=cause):
        build()
