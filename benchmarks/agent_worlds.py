"""Environments that test the default agent beyond the published domains."""

from itertools import product

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from scipy.stats import poisson

import aixi


class Noisy(gym.ObservationWrapper):
    """Adds fields of pure noise to a Discrete observation."""

    def __init__(self, env, fields=3, size=4):
        super().__init__(env)
        self.observation_space = spaces.MultiDiscrete([env.observation_space.n, *[size] * fields])
        self.noise = np.random.default_rng(99)

    def observation(self, observation):
        return np.array([observation, *self.noise.integers(self.observation_space.nvec[1:])])


class Rewired(gym.ActionWrapper):
    """While ``changed`` is set, each action means the next one."""

    def __init__(self, env, changed=True):
        super().__init__(env)
        self.changed = changed

    def action(self, action):
        return (action + 1) % int(self.action_space.n) if self.changed else action


class Blurred(gym.RewardWrapper):
    """Scales and shifts the reward, and adds Gaussian noise."""

    def __init__(self, env, scale=1.0, shift=0.0, deviation=0.0):
        super().__init__(env)
        self.scale, self.shift, self.deviation = scale, shift, deviation
        self.noise = np.random.default_rng(98)

    def reward(self, reward):
        return self.scale * (reward + self.deviation * self.noise.normal()) + self.shift


class Scripted(gym.Env):
    """An environment written as a generator: it yields (observation, reward, terminated) and is
    sent each action. An episode is one run of the generator."""

    def __init__(self, script, observations, actions, **settings):
        self.script, self.settings = script, settings
        self.observation_space, self.action_space = (
            spaces.Discrete(size) if isinstance(size, int) else spaces.MultiDiscrete(size)
            for size in (observations, actions)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.generator = self.script(self.np_random, **self.settings)
        return next(self.generator)[0], {}

    def step(self, action):
        return *self.generator.send(action), False, {}


class Ruled(aixi.World):
    """An environment that AIμ can solve: ``rules(state, action)`` yields (probability, state,
    observation, reward). The initial state is 0."""

    def __init__(self, rules, observations, actions, **settings):
        self.rules, self.settings = rules, settings
        self.observation_space, self.action_space = map(spaces.Discrete, (observations, actions))

    def openings(self):
        return [aixi.Outcome(1.0, 0, 0)]

    def outcomes(self, state, action):
        listed = self.rules(state, action, **self.settings)
        return [aixi.Outcome(*outcome) for outcome in listed if outcome[0]]


def wide(rng, deviation):
    """Ten switches whose effects add up. The reward is 0 at best and −1 at worst, plus noise."""
    rules = np.random.default_rng(5)
    costs, best, reward = rules.dirichlet(np.full(10, 3.0)), rules.integers(2, size=10), 0.0
    while True:
        action = yield 0, reward, False
        reward = -costs @ (action != best) + deviation * rng.normal()


def delayed(rng, delay):
    """Copying the observation pays 1, ``delay`` cycles later."""
    pending_rewards, reward = [0.0] * delay, 0.0
    while True:
        observation = int(rng.integers(3))
        pending_rewards.append(float((yield observation, reward, False) == observation))
        reward = pending_rewards.pop(0)


def river(position, upstream, length):
    """RiverSwim: a reward of 0.005 at the downstream end, and of 1 at the upstream end."""
    reward = 1.0 if upstream and position == length - 1 else 0.005 * (position == upstream == 0)
    for probability, move in [(0.35, 1), (0.6, 0), (0.05, -1)] if upstream else [(1.0, -1)]:
        next_state = min(max(position + move, 0), length - 1)
        yield probability, next_state, next_state, reward


def lock(rng, length):
    """A combination: each wrong digit starts it again. It pays 1 in every ``length`` cycles."""
    digits, position, reward = np.random.default_rng(3).integers(3, size=length), 0, 0.0
    while True:
        right = (yield position, reward, False) == digits[position]
        reward = float(right and position == length - 1)
        position = (position + 1) % length if right else 0


def corridor(rng, length):
    """A T-maze: the initial observation says which way pays 1 at the end. Action 0 goes forward."""
    side = int(rng.integers(1, 3))
    position, action = 0, (yield side, 0.0, False)
    while position < length or action == 0:
        position = min(position + (action == 0), length)
        action = yield 3 * (position == length), 0.0, False
    yield 0, 1.0 if action == side else -1.0, True


def parity(rng):
    """The exclusive or of the observations one and three cycles ago pays 1."""
    observations, reward = [0, 0, 0], 0.0
    while True:
        observations = [int(rng.integers(2)), *observations[:3]]
        reward = float((yield observations[0], reward, False) == observations[1] ^ observations[3])


def key_and_door(rng, size):
    """Fetch an unobserved key from one corner, then leave by another. Each step costs 0.01."""
    x = y = has_key = 0
    while not (has_key and (x, y) == (0, size - 1)):
        dx, dy = [(1, 0), (0, 1), (-1, 0), (0, -1)][(yield [x, y], -0.01, False)]
        x, y = min(max(x + dx, 0), size - 1), min(max(y + dy, 0), size - 1)
        has_key |= (x, y) == (size - 1, 0)
    yield [x, y], 1.0, True


def gaussian_arms(rng):
    """Five arms with unit noise, whose means turn with the observation. The best pays 1."""
    reward = 0.0
    while True:
        observation = int(rng.integers(3))
        reward = rng.normal(((yield observation, reward, False) + observation) % 5 / 4)


def machine_repair(wear, action):
    """A machine wears unobserved through four grades. Run it, inspect it roughly, or mend it."""
    if action == 0:
        success_probability = [0.95, 0.8, 0.4, 0.1][wear]
        for probability, reward in ((success_probability, 1.0), (1 - success_probability, 0.0)):
            yield 0.93 * probability, wear, 0, reward
            yield 0.07 * probability, min(wear + 1, 3), 0, reward
    elif action == 1:
        yield 0.9, wear, 1 + (wear >= 2), -0.1
        yield 0.1, wear, 1 + (wear < 2), -0.1
    else:
        yield 1.0, 0, 0, -2.0


DEMAND = poisson(1.5).pmf(range(7)).tolist()


def inventory(state, order):
    """Order up to three items a cycle, which arrive a cycle late; demand is random."""
    stock, incoming = divmod(state, 4)
    for sold, probability in enumerate([*DEMAND[:stock], 1 - sum(DEMAND[:stock])]):
        left = min(stock - sold + incoming, 7)
        yield probability, 4 * left + order, left, 3.0 * sold - order - 0.2 * left


def catch(rng):
    """Move a paddle under a falling ball, seen as a 6×5 picture. A catch pays 1, a miss −1."""
    column, paddle = int(rng.integers(5)), 2
    for row in range(6):
        picture = np.zeros((6, 5), int)
        picture[row, column] = picture[5, paddle] = 1
        reward = (1.0 if paddle == column else -1.0) * (row == 5)
        paddle = min(max(paddle + (yield picture.ravel(), reward, row == 5) - 1, 0), 4)


def deep_sea(rng, size):
    """Only ``size`` costly steps to the right, whose action differs by cell, reach the prize 1."""
    right = np.random.default_rng(4).integers(2, size=(size, size))
    column, reward = 0, 0.0
    for row in range(size):
        onward = (yield [row, column], reward, False) == right[row, column]
        reward = (column == size - 1) * onward - 0.01 / size * onward
        column = min(column + 1, size - 1) if onward else max(column - 1, 0)
    yield [0, 0], float(reward), True


def recall(rng):
    """A cue of three kinds, then four to nine cycles of noise, then a question. Right pays 1."""
    cue, reward = int(rng.integers(3)), 0.0
    while True:
        yield [cue + 1, rng.integers(4)], reward, False
        for _ in range(rng.integers(4, 10)):
            yield [0, rng.integers(4)], 0.0, False
        reward = float((yield [4, rng.integers(4)], 0.0, False) == cue)
        cue = int(rng.integers(3))


def treatment(rng):
    """Eight yes/no symptoms, of which two decide which of four treatments works best."""
    reward = 0.0
    while True:
        symptoms = rng.integers(2, size=8)
        is_effective = (yield symptoms, reward, False) == 2 * symptoms[2] + symptoms[5]
        reward = float(rng.random() < (0.8 if is_effective else 0.3))


def light_switch(state, action):
    """A ring of six rooms. A switch in room 0 toggles an unobserved lamp; room 3 pays if it is lit,
    which puts it out. A step fails one time in ten."""
    lit, room = divmod(state, 6)
    if action == 2:
        paid = room == 3 and lit
        lit = 1 - lit if room == 0 else lit and not paid
        yield 1.0, 6 * lit + room, room, 5.0 if paid else -0.2
    else:
        next_state = (room + 2 * action - 1) % 6
        yield 0.9, 6 * lit + next_state, next_state, 0.0
        yield 0.1, state, room, 0.0


def two_channels(state, action):
    """Two radio channels turn good or bad on their own. Sending on a good one pays 1."""
    good = divmod(state, 2)
    for first, second in product((0, 1), repeat=2):
        probability = (0.92 if first == good[0] else 0.08) * (0.85 if second == good[1] else 0.15)
        yield probability, 2 * first + second, 0, float(good[action])


def noisy_signpost(rng):
    """Three sightings of a sign, each right four times in five, then a walk and a fork."""
    side = int(rng.integers(2))
    for _ in range(3):
        yield 1 + (side if rng.random() < 0.8 else 1 - side), 0.0, False
    for _ in range(rng.integers(1, 4)):
        yield 0, 0.0, False
    yield 0, 1.0 if (yield 3, 0.0, False) == side else -1.0, True


def slow_steering(rng):
    """Keep a drifting boat in the middle of seven lanes. The rudder acts two cycles late."""
    lane, orders = 3, [1, 1]
    while True:
        orders.append((yield lane, -abs(lane - 3.0), False))
        drift = rng.choice([-1, 0, 1], p=[0.1, 0.8, 0.1])
        lane = int(min(max(lane + orders.pop(0) - 1 + drift, 0), 6))


def errands(rng):
    """On a line of seven, visit the left end, then the right, then the middle, where it ends."""
    position, done = 3, 0
    while done < 3:
        position = min(max(position + 2 * (yield position, 0.0, False) - 1, 0), 6)
        done += position == (0, 6, 3)[done]
    yield position, 1.0, True


def orchard(rng):
    """Fruit is ripe from five to eight cycles after a picking, unobserved. Picking costs 1."""
    age, reward = 0, 0.0
    while True:
        picks = yield int(rng.integers(3)), reward + 0.3 * rng.normal(), False
        reward = picks * (3.0 * (5 <= age <= 8) - 1)
        age = 0 if picks else age + 1


def guess_the_code(rng):
    """Find one of four codes by tries, each answered higher or lower. A try costs 1."""
    code, hint = rng.integers(4), 0
    while (guess := (yield hint, -1.0, False)) != code:
        hint = 1 + int(guess < code)
    yield 0, -1.0, True


def flickering_grid(state, action):
    """A 5×5 room whose view is blank half the time. The far corner pays and sends it back."""
    x, y = divmod(state, 5)
    dx, dy = [(1, 0), (0, 1), (-1, 0), (0, -1)][action]
    next_state = 5 * min(max(x + dx, 0), 4) + min(max(y + dy, 0), 4)
    next_state = state if next_state in (7, 12, 17, 18) else next_state
    reward, next_state = (1.0, 0) if next_state == 24 else (0.0, next_state)
    yield 0.5, next_state, next_state, reward
    yield 0.5, next_state, 25, reward


def priest(rng):
    """Two exits at the right end pay 1 or −1. Only the left end tells which. A step costs 0.02."""
    good, position, reward = int(rng.integers(2)), 2, 0.0
    while (action := (yield position or 5 + good, reward, False)) < 2 or position < 4:
        position, reward = min(max(position + (action < 2) * (2 * action - 1), 0), 4), -0.02
    yield 0, 1.0 if action - 2 == good else -1.0, True


def marked_at_the_end(rng):
    """Five questions, whose right answers are paid all together after the last."""
    correct_count = 0
    for question in range(5):
        observation = int(rng.integers(2))
        correct_count += (yield [question, observation], 0.0, False) == observation
    yield [0, 0], float(correct_count), True


def blind_lock(state, action):
    """A combination of five digits, with nothing to see."""
    right = action == [2, 0, 1, 1, 2][state]
    yield 1.0, (state + 1) % 5 * right, 0, float(right and state == 4)


def thermostat(state, heat):
    """Five unobserved temperatures, felt roughly. Heating costs; the middle one is comfortable."""
    for probability, change in ((0.7, 2 * heat - 1), (0.3, 0)):
        next_state = min(max(state + change, 0), 4)
        reading = (next_state > 1) + (next_state > 2)
        for observation in range(3):
            reward = (next_state == 2) - 0.2 * heat
            yield (
                probability * (0.8 if observation == reading else 0.1),
                next_state,
                observation,
                reward,
            )


def two_cues(rng):
    """Two cues, each followed by a blank wait of random length. Naming their sum mod 3 pays 1."""
    total = 0
    for _ in range(2):
        cue = int(rng.integers(3))
        total += cue
        yield 1 + cue, 0.0, False
        for _ in range(rng.integers(3)):
            yield 0, 0.0, False
    yield 0, float((yield 4, 0.0, False) == total % 3), True


def battery(state, action):
    """Work pays 1 and drains a hidden charge of six, which the dock refills. Depletion costs 8."""
    away, used = divmod(state, 7)
    if action == 0:
        yield 1.0, 7 * (1 - away) + used, 1 - away, 0.0
    elif not away:
        yield 1.0, 0, 0, 0.0
    elif used < 6:
        yield 1.0, state + 1, 1, 1.0
    else:
        yield 1.0, 0, 0, -8.0


def stopping(rng):
    """Up to six offers from 0 to 9. Taking one ends the episode and pays it."""
    for turn in range(6):
        offer = int(rng.integers(10))
        if (yield [turn, offer], 0.0, False):
            break
    yield [0, 0], float(offer), True


def windy_cliff(state, action):
    """A 3×8 ledge with a drop along one side and gusts towards it. The far end pays."""
    row, column = divmod(state, 8)
    down, right = [(1, 0), (0, 1), (-1, 0), (0, -1)][action]
    for probability, gust in ((0.85, 0), (0.15, 1)):
        y, x = min(max(row + down - gust, 0), 2), min(max(column + right, 0), 7)
        reward = 10.0 if x == 7 else -10.0 * (y == 0 and x > 0)
        next_state = 0 if reward else 8 * y + x
        yield probability, next_state, next_state, reward


def late_mail(rng):
    """Orders for one of four goods pay by the season of five cycles ago, with noise."""
    seasons, reward = [0] * 6, 0.0
    while True:
        seasons = [seasons[0] if rng.random() < 0.6 else int(rng.integers(4)), *seasons[:5]]
        reward = rng.normal((yield seasons[0], reward, False) == seasons[5], 0.5)


# The group "fresh": nothing was tuned on the environments from here on.


def river_swim(state, upstream):
    """RiverSwim (Strehl and Littman 2008): 5 at the near bank, and 10,000 against the current."""
    if not upstream:
        yield 1.0, max(state - 1, 0), max(state - 1, 0), 5.0 * (state == 0)
        return
    moves = {0: ((0.3, 1), (0.7, 0)), 5: ((0.3, 0), (0.7, -1))}
    for probability, move in moves.get(state, ((0.3, 1), (0.6, 0), (0.1, -1))):
        yield probability, state + move, state + move, 10_000.0 * (state == 5 and move == 0)


def queue(length, is_fast):
    """Up to five jobs wait, at a cost of 1 each. Fast service costs 2."""
    service = (0.35, 0.8)[is_fast] * (length > 0)
    for arrived, served in product((0, 1), repeat=2):
        probability = 0.5 * (service if served else 1 - service)
        next_length = min(length + arrived - served, 5)
        yield probability, next_length, next_length, -next_length - 2.0 * is_fast


def inspection(is_faulty, action):
    """Test a part (80% accurate, for 1), ship it (15, or −40 if faulty) or scrap it (2)."""
    if action == 0:
        yield 0.8, is_faulty, 1 + is_faulty, -1.0
        yield 0.2, is_faulty, 2 - is_faulty, -1.0
    else:
        reward = -2.0 if action == 2 else (15.0, -40.0)[is_faulty]
        yield 0.7, 0, 0, reward
        yield 0.3, 1, 0, reward


def ring(position, action):
    """Six cells, of which only the first is marked. Digging pays 4 in the fourth and costs 1."""
    if action == 2:
        next_position = 0 if position == 3 else position
        yield 1.0, next_position, int(next_position == 0), 4.0 if position == 3 else -1.0
    else:
        next_position = (position + 2 * action - 1) % 6
        yield 1.0, next_position, int(next_position == 0), 0.0


def coupons(rng):
    """Four offers to four kinds of customer. The best is taken 55% of the time, others less."""
    reward = 0.0
    while True:
        customer = int(rng.integers(4))
        offer = yield customer, reward, False
        reward = float(rng.random() < (0.55, 0.4, 0.25, 0.1)[(3 * offer + customer) % 4])
