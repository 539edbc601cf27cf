import csv
import os
import subprocess
import sys
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import aixi
from aixi.agents.baselines import QLambda, RandomAgent
from aixi.core.errors import InputError, InputTypeError
from aixi.environments.lookup import find_factory, make_env
from aixi.experiments import comparison
from aixi.experiments.experiment_file import read_experiment
from aixi.experiments.scores import compute_block_means, compute_cycles_to_level
from aixi.experiments.suites import SUITES

AGENTS, WORLDS = ["random", "q-lambda(alpha=0.3)"], ["coin-flip", "cheese-maze"]


def drop_timings(results):
    return [row | {"seconds": None, "source_version": None} for row in results.runs]


def test_comparison_tables_match_single_runs(tmp_path):
    results = aixi.compare(AGENTS, WORLDS, [4, 5, 6], 150, evaluate=50, out=tmp_path, workers=1)
    means = []
    for seed in (4, 5, 6):
        env = make_env("cheese-maze")
        agent = QLambda(env.observation_space, env.action_space, seed, alpha=0.3)
        means.append(aixi.run(agent, env, 150, seed).mean_reward)
    assert [row["mean_reward"] for row in results.runs[-3:]] == means
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    last = results.summary[-1]
    assert last["mean_reward_margin"] == pytest.approx((high - low) / 2)
    assert last["regret"] == pytest.approx(150 * (1.558 - np.mean(means)))
    with open(tmp_path / "runs.csv", newline="") as file:
        *_, row = csv.DictReader(file)
    assert (row["seed"], row["agent_settings"]) == ("6", '{"alpha": 0.3}')
    assert (row["aixi_version"], row["numpy_version"]) == (aixi.__version__, np.__version__)
    assert results.to_frame("curves").shape == (12 * 150, 5)
    assert "frozen reward" in str(results)


@pytest.mark.parametrize(("cycles", "expected"), [(1000, 545), (600, 528), (500, None)])
def test_cycles_to_level_ignores_transient_reward(cycles, expected):
    ends, means = compute_block_means(np.array([1.0] * 100 + [0.0] * 400 + [1.0] * 500)[:cycles])
    assert compute_cycles_to_level(0.9, {"cycle": ends, "reward": means}) == expected


class GrowingEpisodes(gym.Env):
    """Pays 1 in each cycle. Episode n lasts n cycles, so it ends at cycle n(n + 1)/2."""

    observation_space = action_space = gym.spaces.Discrete(1)
    length = 0

    def reset(self, *, seed=None, options=None):
        self.remaining = self.length = self.length + 1
        return 0, {}

    def step(self, action):
        self.remaining -= 1
        return 0, 1.0, self.remaining == 0, False, {}


def test_curves_and_level_use_returns_where_episodes_end():
    results = aixi.compare("random", GrowingEpisodes, 2, 200, level=12, workers=1)
    actual = [(row["cycle"], row["return"]) for row in results.curves[:200] if row["episodes"]]
    assert actual == [(n * (n + 1) // 2, n) for n in range(1, 20)]
    assert (results.summary[0]["cycles_to_level"], results.summary[0]["level_metric"]) == (
        78,
        "return",
    )
    (line,) = results.page().figures["growingepisodes-learning-curves"].axes[0].lines
    assert line.get_ydata()[[0, -1]].tolist() == [1.5, 19]
    cart_pole = aixi.compare("random", "CartPole-v1", 1, 99, bins=2, workers=1)
    assert (cart_pole.runs[0]["level"], cart_pole.runs[0]["cycles_to_level"]) == (475, None)


def test_regret_plot_ends_at_the_regret():
    results = aixi.compare("random", "coin-flip", 2, 300, workers=1)
    (line,) = results.page().figures["coin-flip-cumulative-regret"].axes[0].lines
    assert line.get_xydata()[-1] == pytest.approx([300, results.summary[0]["regret"]])


@pytest.mark.parametrize("suite", SUITES)
def test_suite_names_resolve(suite):
    if suite.startswith(("popgym", "bsuite")):
        pytest.importorskip(suite.removesuffix("-all"))
    assert all(callable(find_factory(name)) for name in SUITES[suite])


def test_suite_gives_environments_and_default_cycles():
    jobs = comparison.Experiment("random", suite="published", seeds=1).jobs
    assert {job.env.label: job.cycles for job in jobs} == SUITES["published"]
    jobs = comparison.Experiment("random", "nim", suite=["Published"], seeds=1, cycles=7).jobs
    assert ({job.cycles for job in jobs}, len(jobs)) == ({7}, 10)
    with pytest.raises(InputError, match="did you mean 'published'"):
        aixi.compare("random", suite="publish")


def test_rerun_executes_only_uncached_jobs(tmp_path, monkeypatch):
    done, run_job = [], comparison.run_job
    monkeypatch.setattr(comparison, "run_job", lambda job: done.append(job) or run_job(job))
    (tmp_path / "map.txt").write_text("S.D")

    def count(seeds, **options):
        done.clear()
        env = {"name": "gridworld", "map": str(tmp_path / "map.txt")}
        results = aixi.compare("random", env, seeds, 20, out=tmp_path, workers=1, **options)
        assert len(results.runs) == seeds == len(done) + results.reused
        return len(done)

    assert [count(2), count(2), count(3), count(3, level=0.1)] == [2, 0, 1, 0]
    next((tmp_path / "runs").iterdir()).write_text('{"rec')
    assert count(3) == 1
    (tmp_path / "map.txt").write_text("S..D")
    assert count(3) == 3


def test_interrupt_keeps_finished_runs(tmp_path):
    def interrupting(observation_space, action_space, seed):
        if seed == 2:
            raise KeyboardInterrupt
        return RandomAgent(observation_space, action_space, seed)

    with pytest.raises(KeyboardInterrupt) as interrupt:
        aixi.compare(interrupting, "tiger", 4, 5, out=tmp_path, workers=1)
    assert [row["seed"] for row in interrupt.value.results.runs] == [0, 1]
    assert (tmp_path / "runs.csv").read_text().count("\n") == 3


def test_failed_or_crashed_run_does_not_stop_other_runs():
    def fragile(observation_space, action_space, seed):
        if seed == 1:
            os._exit(3)
        return RandomAgent(observation_space, action_space, 2 // seed)

    results = aixi.compare({"fragile": fragile, "sound": "random"}, "tiger", 3, 20, workers=2)
    errors = [row["error"] for row in results.runs]
    assert "ZeroDivisionError" in errors[0]
    assert "process died" in errors[1]
    assert errors[2:] == [None] * 4
    assert drop_timings(results)[3:] == drop_timings(
        aixi.compare({"sound": "random"}, "tiger", 3, 20, workers=1)
    )


def test_cluster_matches_local_results_after_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    gate = tmp_path / "pid"

    def gated(observation_space, action_space, seed):
        """The first worker to take seed 2 says who it is, and waits to be killed."""
        if seed == 2 and not gate.exists():
            gate.write_text(str(os.getpid()))
            time.sleep(100)
        return QLambda(observation_space, action_space, seed)

    def kill_waiting_worker():
        while not (gate.exists() and gate.read_text()) and workers[0].poll() is None:
            time.sleep(0.02)
        for worker in workers:
            if gate.exists() and worker.pid == int(gate.read_text()):
                worker.kill()

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        start = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        start += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        start += [f"--local-directory={tmp_path}"]
        workers = [subprocess.Popen(start, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            threading.Thread(target=kill_waiting_worker, daemon=True).start()
            remote = aixi.compare(
                [gated, "random"], WORLDS[1], 4, 50, scheduler=cluster.scheduler_address
            )
            assert [worker.poll() is None for worker in workers].count(True) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert not remote.failures
    assert drop_timings(remote) == drop_timings(
        aixi.compare([gated, "random"], WORLDS[1], 4, 50, workers=1)
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("q-lamda", "tiger"), "did you mean 'q-lambda'"),
        (("random", "tigre"), "did you mean 'tiger'"),
        (([], "tiger"), "at least one agent"),
        ((["random", "Random"], "tiger"), "listed twice"),
        (("random", "tiger", [1, 1]), "listed twice"),
        (("random", "tiger", range(10**12)), "limit"),
        (("random", "tiger", 2, 0), "at least 1"),
        (("random(0.5)", "tiger"), "name=value"),
        ((3, "tiger"), "a name or a function"),
    ],
)
def test_compare_raises_on_invalid_request_before_running(arguments, cause):
    with pytest.raises((InputError, InputTypeError), match=cause):
        aixi.compare(*arguments)


def test_read_experiment_parses_and_validates_toml(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        '\ufeffSeeds = "2-3"\r\ncycles = "30"\r\n'
        'envs = ["tiger(cycles=10)", "bandit(arms=[0, 1])"]\r\n'
        '[agents.bold]\r\nname = "q-lambda"\r\nlambda = 0.1\r\n[agents.random]\r\n',
        encoding="utf-8",
    )
    jobs = comparison.Experiment(**read_experiment(path)).jobs
    assert [(j.env.label, j.agent.label, j.seed, j.cycles) for j in jobs[1::5]] == [
        ("tiger", "bold", 3, 10),
        ("bandit(arms=[0, 1])", "random", 2, 30),
    ]
    assert jobs[0].agent.settings == {"lambda_": 0.1}
    for text, cause in [
        ("cycle = 3", "did you mean 'cycles'"),
        ("agents = [random]", "not valid TOML.*line 1"),
        ("environments = ['own:make']", "--allow-imports"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_experiment(path)
