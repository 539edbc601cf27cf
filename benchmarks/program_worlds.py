"""Counting environments for the program class, as generators from actions to percepts."""

import math
from itertools import count


def make_prediction_world(symbols, shown=False, miss=0.0, hit=1.0):
    """The action that pays is the next of ``symbols()``."""

    def generate_percepts():
        action = yield
        for symbol in symbols():
            action = yield symbol * shown, hit if action == symbol else miss

    return generate_percepts


def make_run_sequence(lengths, actions=2):
    """The symbol changes after ``lengths(1)``, ``lengths(2)``, … cycles."""
    return lambda: (n % actions for n in count(1) for _ in range(lengths(n)))


def make_indicator_sequence(test, first=1):
    return lambda: (int(test(n)) for n in count(first))


def make_counter_world(change, is_rewarded):
    """A count, moved by ``change(count, action)``; ``is_rewarded`` tests the new count."""

    def generate_percepts():
        action, total = (yield), 0
        while True:
            total = change(total, action)
            action = yield 0, float(is_rewarded(total, action))

    return generate_percepts


def make_lock_world(in_a_row):
    """Pays after 1, then 2, then 3, … presses of action 1."""

    def generate_percepts():
        action, presses, needed = (yield), 0, 1
        while True:
            presses = presses + 1 if action else presses * (not in_a_row)
            opens = presses == needed
            presses, needed = presses * (not opens), needed + opens
            action = yield 0, float(opens)

    return generate_percepts


def is_square(n):
    return math.isqrt(n) ** 2 == n


def compute_fibonacci(n):
    return round(((1 + 5**0.5) / 2) ** n / 5**0.5)


def update_balance(total, action):
    return total + 2 * action - 1


DESIGNED_WITH = {
    "runs of 1, 2, 3, …": make_prediction_world(make_run_sequence(lambda n: n)),
    "the same over three actions": make_prediction_world(make_run_sequence(lambda n: n, actions=3)),
    "runs of 1, 2, 4, …": make_prediction_world(make_run_sequence(lambda n: 2 ** (n - 1))),
    "squares": make_prediction_world(make_indicator_sequence(is_square)),
    "powers of 2": make_prediction_world(make_indicator_sequence(lambda n: n.bit_count() == 1)),
    "Fibonacci numbers": make_prediction_world(
        make_indicator_sequence(lambda n: is_square(5 * n * n + 4) or is_square(5 * n * n - 4))
    ),
    "multiples of 13": make_prediction_world(make_indicator_sequence(lambda n: n % 13 == 0)),
    "0ⁿ1ⁿ, shown": make_prediction_world(make_run_sequence(lambda n: (n + 1) // 2), shown=True),
    "as many 1s as 0s": make_counter_world(update_balance, lambda total, _: total == 0),
    "1, 2, 3, … presses": make_lock_world(in_a_row=False),
    "the same in a row": make_lock_world(in_a_row=True),
    "Thue–Morse, shown": make_prediction_world(
        make_indicator_sequence(lambda n: n.bit_count() % 2, first=0), shown=True
    ),
}
HELD_OUT = {
    "runs of 2, 4, 6, …": make_prediction_world(make_run_sequence(lambda n: 2 * n)),
    "runs of 1, 3, 5, …": make_prediction_world(make_run_sequence(lambda n: 2 * n - 1)),
    "runs of 3, 4, 5, …": make_prediction_world(make_run_sequence(lambda n: n + 2)),
    "runs of 1, 1, 2, 3, 5, …": make_prediction_world(make_run_sequence(compute_fibonacci)),
    "0ⁿ1²ⁿ": make_prediction_world(make_run_sequence(lambda n: n if n % 2 == 0 else (n + 1) // 2)),
    "n(n + 1), paying −5 or −2": make_prediction_world(
        make_indicator_sequence(lambda n: is_square(4 * n + 1)), miss=-5.0, hit=-2.0
    ),
    "2ⁿ − 1, shown": make_prediction_world(
        make_indicator_sequence(lambda n: (n + 1).bit_count() == 1), shown=True
    ),
    "powers of 3": make_prediction_world(make_indicator_sequence(lambda n: 3**20 % n == 0)),
    "cubes": make_prediction_world(
        make_indicator_sequence(lambda n: round(n ** (1 / 3)) ** 3 == n)
    ),
    "primes": make_prediction_world(
        make_indicator_sequence(lambda n: n > 1 and all(n % d for d in range(2, n)))
    ),
    "more 0s than 1s": make_counter_world(update_balance, lambda total, _: total < 0),
    "one more 1 than 0s": make_counter_world(update_balance, lambda total, _: total == 1),
    "the 1s reach a square": make_counter_world(
        int.__add__, lambda total, a: a and is_square(total)
    ),
    "the 1s reach a multiple of 5": make_counter_world(
        int.__add__, lambda total, a: a and total % 5 == 0
    ),
}
