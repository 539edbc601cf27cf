"""The universal intelligence test: an agent's mean reward over random programs.

A pool of programs is ranked by the gap between the best and worst constant action, and one is drawn
from each stratum. The interval is Student's t, with the variance within strata estimated from
differences between neighbours, plus the pool's own sampling variance.
"""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import as_completed
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env
from scipy.special import stdtrit

from aixi.agents.base import BaseAgent
from aixi.agents.registry import AGENTS, call_agent_factory, make_agent
from aixi.core.arrays import Floats
from aixi.core.errors import InputError, InputTypeError, validate_integer
from aixi.core.workers import open_executor
from aixi.environments.aiq import AIQ
from aixi.environments.world_env import WorldEnv
from aixi.experiments.loop import Interaction
from aixi.machines.aiq_machine import SYMBOLS, sample_programs, simulate_reward_symbols

MAX_PROGRAMS = 100_000
MAX_CYCLES = 10_000_000
POOL_SIZE = 10_000
"""About this many programs are drawn and ranked, to choose the test programs."""
MAX_STRATUM = 50
_RANKING_CYCLES = 200

type AgentFactory = str | Callable[..., Any]
"""A registered name, or a callable that takes the two spaces, ``seed`` and the settings."""


class Trial(NamedTuple):
    program: str
    reward: float
    """The mean reward per cycle of two runs, one with rewards negated; NaN at the step limit."""


@dataclass(frozen=True)
class Intelligence:
    score: float
    margin: float
    """Half the width of the 95% interval."""
    cycles: int
    trials: list[Trial]
    dropped: int
    """How many of the trials reached the limit of steps, and do not count."""

    @property
    def interval(self) -> tuple[float, float]:
        return self.score - self.margin, self.score + self.margin

    def __str__(self) -> str:
        dropped = f"; {self.dropped:,} dropped at the limit of steps" if self.dropped else ""
        return (
            f"{self.score:.1f} ± {self.margin:.1f} (95% interval; {len(self.trials):,} programs, "
            f"two runs of {self.cycles:,} cycles in each{dropped})"
        )


def _estimate_reward_gap(program: str, rng: np.random.Generator) -> float:
    """The gap between the best and worst constant actions: a cheap predictor of any score."""
    actions = np.arange(SYMBOLS).repeat(_RANKING_CYCLES).reshape(SYMBOLS, -1)
    rewards = simulate_reward_symbols(program, actions, rng)
    return -1.0 if rewards is None else float(np.ptp(rewards.mean(axis=1)))


def _compute_stratum_size(count: int) -> int:
    return min(max(POOL_SIZE // count, 1), MAX_STRATUM)


def sample_stratified_programs(count: int, seed: int = 0) -> list[str]:
    """One program from each of ``count`` equal strata of a ranked pool, the hardest first.

    Every program of the pool is equally likely to be chosen, so the ranking adds no bias.
    """
    rng, size = np.random.default_rng(seed), _compute_stratum_size(count)
    pool = list(islice(sample_programs(rng), count * size))
    pool.sort(key=lambda program: _estimate_reward_gap(program, rng))
    return [pool[stratum * size + rng.integers(size)] for stratum in range(count)]


def _build_agent(
    agent: AgentFactory, env: Env[Any, Any], seed: int, settings: Mapping[str, Any]
) -> BaseAgent:
    if isinstance(agent, str):
        if agent in AGENTS and AGENTS[agent].requires_true_model:
            raise InputError(f"{agent} requires the true model, but the test's programs are hidden")
        return make_agent(agent, env, seed, **settings)
    if not callable(agent):
        raise InputTypeError("each run needs a new agent: pass a name or a class, not an instance")
    return call_agent_factory(agent, env, seed, **settings)


def _run_trial(
    agent: AgentFactory, settings: Mapping[str, Any], program: str, cycles: int, seed: int
) -> Trial:
    total = 0.0
    for negate in (False, True):
        env = WorldEnv(AIQ(program=program, negate=negate))
        interaction = Interaction(_build_agent(agent, env, seed, settings), env, seed)
        interaction.advance(cycles)
        if interaction.history.terminated.any():
            return Trial(program, math.nan)
        total += interaction.history.mean_reward
    return Trial(program, total / 2)


def _compute_margin(rewards: Floats, pool: int) -> float:
    """Var = within strata / n + overall / pool; neighbours' differences estimate the first."""
    count = len(rewards)
    within = float(np.mean(np.diff(rewards) ** 2)) / 2
    variance = within / count + max(float(rewards.var(ddof=1)) - within, 0.0) / pool
    # Successive differences overlap, which leaves two thirds of the degrees of freedom.
    return float(stdtrit(max(2 * (count - 1) / 3, 1), 0.975)) * math.sqrt(variance)


def intelligence(
    agent: AgentFactory = "default",
    cycles: int = 1000,
    programs: int = 100,
    seed: int = 0,
    *,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> Intelligence:
    """AIQ: the mean reward per cycle, from −100 to 100, over whole runs of ``cycles`` cycles.

    A new agent runs twice in each of ``programs`` environments, once with negated rewards. A seed
    gives the same programs for every agent, and the same result for any number of workers.

    Args:
        agent: A registered name, or a callable that takes the two spaces and ``seed``.
        settings: Keyword arguments for the agent.
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler to use instead.
        progress: Called with 1 after each trial.

    Returns:
        The score, its 95% confidence interval and the trials.

    Raises:
        InputError: The agent requires the true model, or too many programs reach the step limit.
    """
    validate_integer("the number of cycles", cycles, maximum=MAX_CYCLES)
    validate_integer("the number of programs", programs, minimum=5, maximum=MAX_PROGRAMS)
    validate_integer("the seed", seed, minimum=0)
    settings = dict(settings or {})
    _run_trial(agent, settings, ",.#", 1, seed)  # Fails early, and compiles for all the workers.
    seeds = np.random.SeedSequence(seed).generate_state(programs).tolist()
    with open_executor(workers, scheduler) as pool:
        jobs = []
        for program, trial_seed in zip(
            sample_stratified_programs(programs, seed), seeds, strict=True
        ):
            jobs.append(pool.submit(_run_trial, agent, settings, program, cycles, trial_seed))
            if progress:
                jobs[-1].add_done_callback(lambda _: progress(1))
        for job in as_completed(jobs):
            job.result()
        trials = [job.result() for job in jobs]
    rewards = np.array([trial.reward for trial in trials if not math.isnan(trial.reward)])
    if len(rewards) < 2:
        raise InputError("too many programs reached the limit of steps: ask for more programs")
    margin = _compute_margin(rewards, programs * _compute_stratum_size(programs))
    return Intelligence(float(rewards.mean()), margin, cycles, trials, programs - len(rewards))
