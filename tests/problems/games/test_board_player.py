import aixi
from aixi.environments.board_games import tic_tac_toe
from aixi.environments.world_env import WorldEnv
from aixi.problems.games.board_player import BoardPlayer


def play_games(opponent, first):
    player, world = BoardPlayer(seed=0), tic_tac_toe(opponent, episodic=True, first=first)
    return player, aixi.run(player, WorldEnv(world), 60, seed=0).episode_returns


def test_board_player_draws_and_identifies_a_minimax_opponent():
    player, returns = play_games("minimax", first=False)
    assert set(returns) == {1} and "look ahead to the end" in player.explain().hypotheses[0].name


def test_board_player_exploits_deterministic_opponent():
    player, returns = play_games(lambda position, moves: moves[-1], first=False)
    assert set(returns[2:]) == {2} and "took square 9" in player.explain()
