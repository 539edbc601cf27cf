"""The peer infotheory-rs on our domains. Run it to print its milliseconds a decision."""

import argparse

import infotheory_rs
from paper_domains import PAPER, TIMED_SIMULATIONS, measure_rounds

from aixi.core.spaces import Fields
from aixi.models.ctw.percept_code import PerceptCode


class InfotheoryPlayer:
    """The peer's MC-AIXI. It is given a reward's rank, so its percepts are as short as ours."""

    def __init__(self, domain, env, observation, algorithm="fac-ctw"):
        self.settings, self.fields = PAPER[domain], Fields(env.observation_space)
        self.code = PerceptCode(self.fields.sizes, self.settings.rewards)
        self.agent = infotheory_rs.Agent(
            infotheory_rs.AgentConfig(
                algorithm=algorithm,
                ct_depth=self.settings.depth,
                agent_horizon=self.settings.horizon,
                observation_bits=max(self.code.observation_bits, 1),
                reward_bits=self.code.widths[1],
                agent_actions=int(env.action_space.n),
                num_simulations=TIMED_SIMULATIONS,
                min_reward=0,
                max_reward=len(self.settings.rewards) - 1,
                reward_offset=0,
                random_seed=0,
            )
        )
        self.last = [self._bits(observation)], 0, 0

    def act(self):
        return self.agent.get_planned_action(*self.last)

    def perceive(self, action, observation, reward):
        bits, rank = self._bits(observation), self.settings.rewards.index(reward)
        self.agent.model_update_action_external(action)
        self.agent.model_update_percept(bits, rank)
        self.last = [bits], rank, action

    def _bits(self, observation):
        return self.code.encode_observation(self.fields.index(observation))


def milliseconds_per_decision(domain: str, decisions: int = 10) -> float:
    """The peer's mean wall time for one decision on a named domain.

    It has the paper's depth and horizon, runs 200 simulations, and has seen 5,000 random cycles.
    """
    return 1000 * measure_rounds([InfotheoryPlayer], domain, 1, decisions)[0, 0, 0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(PAPER))
    for name in parser.parse_args().domains:
        print(f"{name:15}{milliseconds_per_decision(name):9.1f} ms", flush=True)
