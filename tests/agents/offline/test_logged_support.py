import random

from gymnasium.spaces import Discrete

import aixi

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def run_episode(agent, choose_action):
    """Return the (cell, action) pairs of a walk to the far corner of a 3×3 grid."""
    cell, pairs = 0, []
    agent.start(cell)
    while cell != 8 and len(pairs) < 20:
        pairs.append((cell, action := choose_action(cell)))
        row, column = (
            min(max(x + d, 0), 2) for x, d in zip(divmod(cell, 3), MOVES[action], strict=True)
        )
        cell = 3 * row + column
        agent.perceive(action, cell, 1.0 if cell == 8 else -1.0, cell == 8)
    return pairs


def test_frozen_agent_takes_only_logged_actions_and_says_so():
    rng, agent = random.Random(0), aixi.Agent(Discrete(9), Discrete(4), seed=0, programs=False)

    def choose_logged_action(cell):
        return rng.randrange(4) if rng.random() < 0.15 else 1 if cell in (0, 4, 3, 6, 7) else 2

    logged = {pair for _ in range(40) for pair in run_episode(agent, choose_logged_action)}
    frozen = agent.frozen().frozen()
    pairs = run_episode(frozen, lambda _: frozen.act())
    assert len(pairs) == 4
    assert logged.issuperset(pairs)
    assert "learned from a log" in frozen.explain()


def test_agent_that_chose_its_actions_is_not_guarded():
    agent = aixi.Agent(Discrete(9), Discrete(4), seed=0, programs=False)
    for _ in range(3):
        run_episode(agent, lambda _: agent.act())
    assert "learned from a log" not in agent.frozen().explain()
