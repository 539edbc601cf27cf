import gymnasium as gym
import pytest


@pytest.mark.parametrize(
    ("rule", "actions", "rewards"),
    [
        ("runs", "1111111111", "1001110000"),
        ("squares", "1111111110", "1001000011"),
        ("balance", "1100011000", "0001010100"),
    ],
)
def test_counter_rewards_follow_each_rule(rule, actions, rewards):
    env = gym.make("aixi/Counter-v0", rule=rule)
    env.reset(seed=0)
    assert "".join(f"{env.step(int(action))[1]:.0f}" for action in actions) == rewards
