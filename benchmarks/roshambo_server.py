"""OpenSpiel's RoShamBo bots, for games.py to run under an interpreter that has OpenSpiel.

Each line of standard input is a JSON list: a method of ``BotServer``, then its arguments. Each
line of standard output is the JSON result.
"""

import ctypes
import json
import sys
import time

import pyspiel


class BotServer:
    def list_bots(self):
        return sorted(pyspiel.roshambo_bot_names())

    def start_match(self, opponent, seed, throw_count):
        ctypes.CDLL(None).srandom(seed + 1)  # The bots draw from the C library's generator.
        game = f"repeated_game(stage_game=matrix_rps(),num_repetitions={throw_count})"
        self.state = pyspiel.load_game(game).new_initial_state()
        self.opponent = pyspiel.make_roshambo_bot(1, opponent, throw_count)

    def play_throw(self, move):
        """Play ``move``, and return the opponent's move, which does not depend on it."""
        opponent_move = self.opponent.step(self.state)
        self.state.apply_actions([move, opponent_move])
        return opponent_move

    def play_bot(self, name, throw_count):
        """Play the match with the bot ``name``. Return its score and its CPU seconds."""
        bot, seconds = pyspiel.make_roshambo_bot(0, name, throw_count), 0.0
        for _ in range(throw_count):
            opponent_move = self.opponent.step(self.state)
            start_time = time.process_time()
            move = bot.step(self.state)
            seconds += time.process_time() - start_time
            self.state.apply_actions([move, opponent_move])
        return self.state.returns()[0], seconds


if __name__ == "__main__":
    server = BotServer()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(server, method)(*arguments)), flush=True)
