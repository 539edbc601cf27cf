"""The agent and study features that features.py times: a seeded input, and the ways to run it.

A job factory takes a size and a generator, and writes any files to the current directory.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import gymnasium as gym
lazy from paper_domains import PAPER, TIMED_SIMULATIONS
lazy from peers_infotheory import InfotheoryPlayer
lazy from real_valued import LinearThompsonSampler

lazy import aixi

COPY_COUNT = 8
DAYS_PER_PUMP = 50
LOG_COLUMNS = frozendict(
    observation="vibration", action="decision", reward="profit", episode="pump", time="day"
)


class Job(NamedTuple):
    command: str | None
    """The arguments of ``aixi``."""
    python: Callable[[], object] | None
    peer: Callable[[], object] | None = None
    standard_input: str = ""
    setup_command: str | None = None
    """An untimed command that writes the job's input files."""
    setup_call: Callable[[], object] | None = None
    """An untimed call that precedes ``python``."""


class Feature(NamedTuple):
    make_job: Callable[[int, np.random.Generator], Job]
    unit: str = ""
    sizes: tuple[int, ...] = (1,)
    """The small size, and the large one if the feature has an input."""
    peer: str = ""
    measure_cold: bool = True
    """False where another feature's row compiles nearly the same kernels, or there are none."""


def make_command_feature(command):
    return Feature(lambda size, rng: Job(command, None), measure_cold=False)


def make_run_job(environment, agent, cycles, rng, **settings):
    seed = int(rng.integers(1000))

    def run_agent():
        env = aixi.make_env(environment)
        aixi.run(aixi.make_agent(agent, env, seed, **settings), env, cycles, seed)

    options = "".join(f" --set {name}={value}" for name, value in settings.items())
    return Job(f"run {environment} -a {agent} -n {cycles} --seed {seed}{options}", run_agent)


def make_pricing_job(cycles, rng):
    def run_mabwiser():
        env = aixi.make_env("pricing")
        aixi.run(LinearThompsonSampler(env, 0), env, cycles, 0)

    return make_run_job("pricing", "default", cycles, rng)._replace(peer=run_mabwiser)


def make_mc_aixi_job(cycles, rng):
    def run_infotheory():
        env = aixi.make_env("1d-maze")
        player = InfotheoryPlayer("1d-maze", env, env.reset(seed=0)[0])
        for _ in range(cycles):
            action = player.act()
            player.perceive(action, *env.step(action)[:2])

    paper = PAPER["1d-maze"]
    settings = {"depth": paper.depth, "horizon": paper.horizon, "simulations": TIMED_SIMULATIONS}
    job = make_run_job("1d-maze", "mc-aixi-ctw", cycles, rng, epsilon=0, **settings)
    return job._replace(peer=run_infotheory)


def make_copies_job(cycles, rng):
    seed = int(rng.integers(1000))

    def run_copies():
        copies = gym.make_vec("FrozenLake-v1", COPY_COUNT)
        aixi.run(aixi.make_agent("default", copies, seed), copies, cycles, seed)

    return Job(f"run FrozenLake-v1 --copies {COPY_COUNT} -n {cycles} --seed {seed}", run_copies)


def _make_training_command(cycles, rng):
    return f"{make_run_job('tiger', 'default', cycles, rng).command} --save a.aixi"


def make_resume_job(cycles, rng):
    return Job(
        "run --resume a.aixi --cycles 1 --save b.aixi",
        lambda: aixi.load("a.aixi").save("b.aixi"),
        setup_command=_make_training_command(cycles, rng),
    )


def make_export_job(cycles, rng):
    load_agent = cache(lambda: aixi.load("a.aixi"))
    return Job(
        None,
        lambda: load_agent().export_model("a.pomdp"),
        setup_command=_make_training_command(cycles, rng),
        setup_call=load_agent,
    )


def make_report_job(cycles, rng):
    job = make_run_job("pacman", "q-lambda", cycles, rng)
    return Job(f"{job.command} --save a.aixi --history a.csv --report a.html", None)


def make_history_job(cycles, rng):
    rows = rng.integers((16, 4, 2), size=(cycles, 3))
    np.savetxt("a.csv", rows, "%d", ",", header="observation,action,reward", comments="")
    return Job(
        "run FrozenLake-v1 --agent q-lambda --learn-from a.csv --cycles 0",
        lambda: aixi.learn_from(
            aixi.make_agent("q-lambda", aixi.make_env("FrozenLake-v1")), "a.csv"
        ),
    )


def _write_pump_log(row_count, rng):
    """Write a log of pumps that wear and are serviced at random, and return its `fit` command."""
    lines = ["pump,day,vibration,decision,profit"]
    for pump in range(row_count // DAYS_PER_PUMP):
        wear = 0.0
        for day in range(DAYS_PER_PUMP):
            decision = "service" if rng.random() < 0.15 else "run"
            profit = rng.normal(-5 if decision == "service" else 10 - 2 * wear)
            lines.append(f"{pump},{day},{rng.normal(2 + wear, 0.2):.2f},{decision},{profit:.2f}")
            wear = 0.0 if decision == "service" else wear + rng.exponential(0.6)
    Path("a.csv").write_text("\n".join(lines))
    options = " ".join(f"--{role} {column}" for role, column in LOG_COLUMNS.items())
    return f"fit a.csv {options} --save a.aixi"


def make_fit_job(row_count, rng):
    command = _write_pump_log(row_count, rng)
    return Job(command, lambda: aixi.fit_policy(aixi.read_log("a.csv", **LOG_COLUMNS)))


def make_evaluate_policy_job(row_count, rng):
    _write_pump_log(row_count, rng)
    return Job(
        None,
        lambda: aixi.evaluate_policy(
            lambda row: "service" if row["vibration"] > 4 else "run",
            aixi.read_log("a.csv", **LOG_COLUMNS),
        ),
    )


def make_act_job(pump_count, rng):
    vibrations = rng.uniform(1, 8, pump_count).round(2)
    rows = np.c_[range(pump_count), vibrations]
    np.savetxt("b.csv", rows, "%g", ",", header="pump,vibration", comments="")

    def choose_actions():
        policy = aixi.load("a.aixi")
        for vibration in vibrations.tolist():
            policy.start({"vibration": vibration})
            policy.act()

    return Job("act a.aixi b.csv", choose_actions, setup_command=_write_pump_log(500, rng))


def make_compare_job(cycles, rng):
    agents, environments = ["q-lambda", "random"], ["tiger", "kuhn-poker"]
    return Job(
        f"compare {' '.join(environments)} -a {','.join(agents)} -n {cycles} --out results",
        lambda: aixi.compare(agents, environments, seeds=5, cycles=cycles, workers=1),
    )


def make_study_report_job(seed_count, rng):
    """The runs are cached, so this times their aggregation and the two outputs."""
    command = f"compare --suite bayesian-rl -a q-lambda,random -n 100 --seeds {seed_count}"
    command += " --out results"
    return Job(f"{command} --report a.html --latex a.tex", None, setup_command=command)


def make_aiq_job(programs, rng):
    seed = int(rng.integers(1000))
    return Job(
        f"aiq --agent q-lambda --cycles 100 --programs {programs} --seed {seed}",
        lambda: aixi.intelligence("q-lambda", 100, programs, seed, workers=1),
    )


def _make_run_feature(environment, agent, sizes, measure_cold=True):
    return Feature(partial(make_run_job, environment, agent), "cycles", sizes, "", measure_cold)


AGENT_FEATURES = frozendict(
    {
        "help": make_command_feature("--help"),
        "list": make_command_feature("list"),
        "run-discrete": _make_run_feature("FrozenLake-v1", "default", (100, 10_000)),
        "run-hidden": _make_run_feature("tiger", "default", (100, 10_000), False),
        "run-real": Feature(make_pricing_job, "cycles", (100, 2000), "MABWiser"),
        "run-control": _make_run_feature("CartPole-v1", "default", (100, 2000), False),
        "run-memory": _make_run_feature("popgym/CountRecallEasy", "default", (100, 2000)),
        "run-array": _make_run_feature("bsuite/catch/0", "default", (100, 2000), False),
        "run-copies": Feature(make_copies_job, "cycles", (100, 10_000), measure_cold=False),
        "resume": Feature(make_resume_job, "cycles", (100, 10_000), measure_cold=False),
        "export-model": Feature(make_export_job, "cycles", (100, 10_000), measure_cold=False),
        "run-report": Feature(make_report_job, "cycles", (100, 10_000), measure_cold=False),
        "learn-from": Feature(make_history_job, "cycles", (100, 100_000), measure_cold=False),
        "mc-aixi-ctw": Feature(make_mc_aixi_job, "cycles", (10, 500), "infotheory-rs"),
        "self-aixi": _make_run_feature("biased-rps", "self-aixi", (10, 2000), False),
        "aiqi": _make_run_feature("biased-rps", "aiqi", (10, 10_000), False),
        "aimu": _make_run_feature("tiger", "aimu", (100, 10_000)),
        "thompson": _make_run_feature("gridworld", "thompson", (20, 2000), False),
        "aixi": _make_run_feature("counter", "aixi", (2, 200)),
        "aixitl": _make_run_feature("needle", "aixitl", (2, 200), False),
        "fit": Feature(make_fit_job, "rows", (200, 5000)),
        "act": Feature(make_act_job, "rows", (1, 2000), measure_cold=False),
        "evaluate-policy": Feature(make_evaluate_policy_job, "rows", (200, 5000), "", False),
        "compare": Feature(make_compare_job, "cycles", (100, 5000), measure_cold=False),
        "study-report": Feature(make_study_report_job, "seeds", (2, 20), measure_cold=False),
        "aiq": Feature(make_aiq_job, "programs", (10, 200)),
    }
)
