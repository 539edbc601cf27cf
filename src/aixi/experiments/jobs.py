"""One run of a comparison: its key, its execution and its stored record."""

import hashlib
import json
import platform
import sys
import time
from contextlib import closing, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

import aixi
from aixi.agents.external import require_freezable
from aixi.core.errors import AixiError
from aixi.core.vector_envs import AnyEnv, get_first_copy
from aixi.environments.lookup import find_factory, get_known_optimum
from aixi.experiments.fingerprints import are_dependencies_unchanged, track_dependencies
from aixi.experiments.loop import AnyInteraction, create_interaction, derive_seed, run
from aixi.experiments.scores import compute_curve, compute_scores
from aixi.experiments.specs import Spec
from aixi.experiments.traces import Tracer
from aixi.formats.atomic import open_atomic

type Record = dict[str, Any]
"""The JSON-serializable result of a run. That of a failed run has only ``error``."""


@cache
def get_versions() -> dict[str, str]:
    """The software that a result depends on. ``source`` tells checkouts of one version apart."""
    files = sorted(Path(aixi.__file__).parent.rglob("*.py"))
    source = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
    libraries = {name: version(name) for name in ("numpy", "numba", "gymnasium")}
    return {
        "aixi": aixi.__version__,
        "source": source,
        "python": platform.python_version(),
    } | libraries


@dataclass(frozen=True)
class Job:
    agent: Spec
    env: Spec
    seed: int
    cycles: int
    evaluate: int
    copies: int | None
    level: float | None
    score_range: tuple[float, float] | None
    traced: bool
    """Whether to record the agent's beliefs for a report."""
    directory: str
    """Where a worker looks for the modules that ``env`` names."""
    key: str
    """Equal for jobs with equal results, while their tracked dependencies are unchanged."""
    registration: EnvSpec | None = None
    """The Gymnasium registration of ``env``, which a worker lacks if the caller made it."""
    named_files: frozenset[str] = frozenset()
    tracks_dependencies: bool = False


def compute_job_key(*inputs: object) -> str:
    return hashlib.sha256(repr((inputs, get_versions())).encode()).hexdigest()[:24]


def make_failure_record(error: BaseException) -> Record:
    text = str(error) if isinstance(error, AixiError) else f"{type(error).__name__}: {error}"
    return {"error": " ".join(text.split())}


def run_job(job: Job) -> Record:
    if job.directory not in sys.path:
        sys.path.append(job.directory)
    if job.registration:
        with suppress(AixiError):  # Let a package that has this id register it first.
            find_factory(job.env.name)
        gymnasium.registry[job.registration.id] = job.registration
    try:
        with (
            redirect_stdout(sys.stderr),
            track_dependencies(job.named_files)
            if job.tracks_dependencies
            else nullcontext() as dependencies,
            closing(job.env.build_environment(job.copies)) as env,
        ):
            record = _run_in_environment(job, env)
        return record | {"dependencies": dependencies}
    except (Exception, SystemExit) as error:
        return make_failure_record(error)


def _run_in_environment(job: Job, env: AnyEnv) -> Record:
    tracer, start_time = Tracer(), time.perf_counter()

    def trace_untimed(interaction: AnyInteraction) -> None:
        nonlocal start_time
        paused = time.perf_counter()
        tracer(interaction)
        start_time += time.perf_counter() - paused

    interaction = create_interaction(job.agent.build_agent(env, job.seed), env, job.seed)
    if job.evaluate:
        require_freezable(interaction.agent)
    interaction.advance(job.cycles, [trace_untimed] * job.traced)
    seconds, seed = time.perf_counter() - start_time, derive_seed(job.seed, job.cycles + 1)
    frozen = run(interaction.agent.frozen(), env, job.evaluate, seed) if job.evaluate else None
    frozen_scores = compute_scores(frozen, None) if frozen else {}
    return {
        "scores": compute_scores(interaction.history, get_known_optimum(get_first_copy(env))),
        "frozen_reward": frozen_scores.get("mean_reward"),
        "frozen_return": frozen_scores.get("mean_return"),
        "reward_threshold": getattr(get_first_copy(env).unwrapped.spec, "reward_threshold", None),
        "seconds": seconds,
        "curve": compute_curve(interaction.history),
        "trace": tracer.finish_trace(interaction, seed) if job.traced else None,
        "notice": " ".join(getattr(interaction.agent, "list_notices", list)()) or None,
        "versions": get_versions(),
    }


class RecordCache:
    """A directory with one JSON file for each finished run."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)

    def load_record(self, job: Job) -> Record | None:
        """A file that cannot be read, or one of whose dependencies changed, is a cache miss."""
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            record = dict(json.loads((self.directory / f"{job.key}.json").read_bytes())["record"])
            dependencies = record["dependencies"]
            if dependencies is None or are_dependencies_unchanged(dependencies):
                return record
        return None

    def save_record(self, job: Job, record: Record) -> None:
        metadata = {"agent": job.agent.label, "environment": job.env.label, "seed": job.seed}
        with open_atomic(self.directory / f"{job.key}.json") as file:
            file.write(json.dumps(metadata | {"record": record}, default=float).encode())
