"""Two agents that improve a policy in place of searching: AIQI and Self-AIXI."""

from aixi.agents.base import BaseAgent
from aixi.agents.registry import make_agent
from aixi.environments.world_env import WorldEnv
from aixi.experiments.demos.results import Check, Result
from aixi.experiments.loop import run

LEARNING_CYCLES, SCORED_CYCLES = 2000, 200
SETTING = (
    f"The agent learns the 1D maze, whose cells all look alike, for {LEARNING_CYCLES:,} cycles. "
    f"A frozen copy then runs for {SCORED_CYCLES}. This is one sampled run."
)


def _check_reward(agent: BaseAgent, env: WorldEnv, seed: int) -> list[Check]:
    run(agent, env, LEARNING_CYCLES, seed)
    actual = run(agent.frozen(), env, SCORED_CYCLES, seed).mean_reward
    random = run(make_agent("random", env, seed), env, LEARNING_CYCLES, seed).mean_reward
    return [
        Check("reward, against the random agent's", actual, "≥", random),
        Check("reward, against 90% of the optimum", actual, "≥", 0.9 * (env.world.optimum or 0)),
    ]


def demo_aiqi(seed: int = 0) -> Result:
    env = WorldEnv("1d-maze")
    agent = make_agent("aiqi", env, seed, depth=8)
    return Result(
        f"{SETTING} AIQI predicts returns, and no percept.", _check_reward(agent, env, seed)
    )


def demo_self_aixi(seed: int = 0) -> Result:
    env = WorldEnv("1d-maze")
    agent = make_agent("self-aixi", env, seed, depth=8, horizon=4, simulations=100)
    return Result(
        f"{SETTING} Self-AIXI maximises over its next action alone, and predicts its later ones.",
        _check_reward(agent, env, seed),
    )
