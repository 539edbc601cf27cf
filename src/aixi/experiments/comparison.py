"""Agents × environments × seeds, on the local cores or a cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from aixi.core.errors import (
    InputError,
    InputTypeError,
    LimitError,
    make_unknown_name_error,
    validate_finite_float,
    validate_integer,
)
from aixi.core.workers import open_executor, resolve_worker_count
from aixi.environments.lookup import find_factory, imports_code
from aixi.environments.registry import WORLDS
from aixi.experiments.fingerprints import Fingerprint
from aixi.experiments.interrupts import defer_interrupts
from aixi.experiments.jobs import (
    Job,
    Record,
    RecordCache,
    compute_job_key,
    make_failure_record,
    run_job,
)
from aixi.experiments.loop import CYCLES
from aixi.experiments.results import SCORES, Comparison, list_table_outputs
from aixi.experiments.specs import Spec, validate_copies
from aixi.experiments.suites import get_suite
from aixi.formats.output_paths import PathLike, validate_output_paths

SEEDS = 5
MAX_RUNS = 100_000
type RecordCallback = Callable[[Job, Record], None]


class Experiment:
    """The validated jobs of a comparison. The arguments are those of ``compare``.

    The files and modules of agents and environments are resolved against ``directory``.
    ``shared`` holds ``cycles``, ``level`` and ``bins``, which an environment may override.
    """

    def __init__(
        self,
        agents: Any,
        environments: Any = (),
        directory: Path | None = None,
        *,
        suite: str | Iterable[str] | None = None,
        seeds: int | Iterable[int] = SEEDS,
        evaluate: int = 0,
        copies: int | None = None,
        score: str = SCORES[0],
        **shared: Any,
    ) -> None:
        self._directory = (directory or Path()).resolve()
        if str(self._directory) not in sys.path:
            sys.path.append(str(self._directory))
        shared = {name: value for name, value in shared.items() if value is not None}
        agent_specs = [self._resolve_agent(spec) for spec in _parse_specs(agents)]
        env_specs = _list_suite_specs(suite, shared) + _parse_specs(environments)
        for kind, specs in ("agent", agent_specs), ("environment", env_specs):
            if not specs:
                raise InputError(f"a comparison needs at least one {kind}")
        self._seeds = _validate_seeds(seeds)
        if len(agent_specs) * len(env_specs) * len(self._seeds) > MAX_RUNS:
            raise LimitError(
                f"agents × environments × seeds exceeds the limit of {MAX_RUNS:,} runs"
            )
        self._evaluate = validate_integer("the number of cycles to evaluate", evaluate, minimum=0)
        self._copies = None if copies is None else validate_copies(copies)
        if (score := str(score).lower()) not in SCORES:
            raise make_unknown_name_error("score", score, SCORES)
        if score == "frozen" and not evaluate:
            raise InputError("the score 'frozen' needs a number of cycles to evaluate")
        self._score = score
        keyed_agents = [(a, a.fingerprint_factory(a.find_agent_factory())) for a in agent_specs]
        job_lists = [
            self._create_jobs(keyed_agents, replace(env, settings=shared | env.settings))
            for env in env_specs
        ]
        self.jobs = [*jobs for jobs in job_lists]
        _require_distinct("agent", [agent.label for agent in agent_specs])
        _require_distinct("environment", [jobs[0].env.label for jobs in job_lists])
        self._records: dict[str, Record] = {}
        self._reused = 0
        self._results: Comparison | None = None

    def _resolve_agent(self, agent: Spec) -> Spec:
        is_imported = imports_code(agent.name)
        return agent.resolve_paths(self._directory) if is_imported else agent.resolve_agent()

    def _create_jobs(self, keyed_agents: list[tuple[Spec, Fingerprint]], env: Spec) -> list[Job]:
        arguments = dict(env.settings)
        cycles = validate_integer("the number of cycles", arguments.pop("cycles", CYCLES))
        level = arguments.pop("level", None)
        level = None if level is None else validate_finite_float("the level", level)
        score_range = _validate_score_range(arguments.pop("score_range", None))
        env = replace(env, settings=arguments).resolve_paths(self._directory)
        factory = env.factory or find_factory(env.name)
        env_key = env.fingerprint_factory(factory)
        inputs = env_key.digest, cycles, self._evaluate, self._copies
        registration = None
        if isinstance(factory, partial) and not imports_code(env.name):
            registration = gymnasium.registry.get(str(next(iter(factory.args), None)))
        return [
            Job(
                *(agent, env, seed, cycles, self._evaluate, self._copies, level, score_range),
                traced=seed == self._seeds[0],
                directory=str(self._directory),
                key=compute_job_key(agent_key.digest, inputs, seed),
                named_files=agent_key.named_files | env_key.named_files,
                registration=registration,
            )
            for agent, agent_key in keyed_agents
            for seed in self._seeds
        ]

    def list_input_files(self) -> list[Path]:
        specs = {id(spec): spec for job in self.jobs for spec in (job.agent, job.env)}
        return [*spec.list_input_files() for spec in specs.values()]

    def run(
        self,
        out: Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        force: bool = False,
    ) -> None:
        """Execute the runs that are not cached in ``out``, and cache each when it finishes.

        The tables of the finished runs are written to ``out``, also after an interrupt.
        """
        try:
            self._run_missing_jobs(out, workers, scheduler)
        finally:
            if out is not None and self._records:
                with defer_interrupts():
                    self.get_results().save(out, force=force)

    def _run_missing_jobs(
        self, out: Path | None, workers: int | None, scheduler: str | None
    ) -> None:
        count = resolve_worker_count(workers)
        cache = RecordCache(out / "runs") if out else None
        for job in self.jobs:
            if cache and (record := cache.load_record(job)):
                self._records[job.key] = record
        self._reused = sum(job.key in self._records for job in self.jobs)
        # A seed at a time, so that an interrupted experiment has something on every pair.
        by_seed = sorted(self.jobs, key=lambda job: (not job.traced, job.seed))
        missing = {
            job.key: replace(job, tracks_dependencies=bool(cache) and _runs_external_code(job))
            for job in by_seed
            if job.key not in self._records
        }

        def on_finished(job: Job, record: Record) -> None:
            with defer_interrupts():
                self._records[job.key] = record
                if cache and "error" not in record:
                    cache.save_record(job, record)
            del missing[job.key]
            advance()

        with _show_progress(len(missing)) as advance:
            if missing and scheduler is not None:
                _dispatch_jobs(list(missing.values()), on_finished, workers, scheduler)
            while missing:
                with suppress(BrokenExecutor):
                    _dispatch_jobs(
                        list(missing.values()), on_finished, min(count, max(len(missing), 2))
                    )
                # A process died. Retry each job that was running in isolation, to identify it.
                for job in list(missing.values())[:count]:
                    try:
                        _dispatch_jobs([job], on_finished, 2)
                    except BrokenExecutor:
                        on_finished(
                            job, {"error": "its process died: a crash, or too little memory"}
                        )

    def get_results(self) -> Comparison:
        """Return the results of the runs that have finished."""
        finished = [(job, self._records[job.key]) for job in self.jobs if job.key in self._records]
        if self._results is None or len(self._results.runs) != len(finished):
            self._results = Comparison(finished, self._reused, self._score)
        return self._results


def _runs_external_code(job: Job) -> bool:
    is_builtin_agent = job.agent.factory is None and not imports_code(job.agent.name)
    return not (is_builtin_agent and job.env.factory is None and job.env.name in WORLDS)


def _dispatch_jobs(
    jobs: list[Job], on_finished: RecordCallback, workers: int | None, scheduler: str | None = None
) -> None:
    def collect_result(future: Future[Record]) -> None:
        try:
            record = future.result()
        except BrokenExecutor:
            raise
        except Exception as error:
            record = make_failure_record(error)
        on_finished(pending_jobs.pop(future), record)

    pending_jobs: dict[Future[Record], Job] = {}
    with open_executor(workers, scheduler) as pool:
        for job in jobs:
            pending_jobs[future := pool.submit(run_job, job)] = job
            if future.done():
                collect_result(future)
        for future in as_completed(list(pending_jobs)):
            collect_result(future)


@contextmanager
def _show_progress(total: int) -> Iterator[Callable[[], object]]:
    """A bar on a terminal's standard error, or in a notebook."""
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), "runs", TimeElapsedColumn()
    silent = not (console.is_jupyter or console.file.isatty())
    with Progress(*columns, console=console, transient=True, disable=silent) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)


def _parse_specs(given: Any) -> list[Spec]:
    if isinstance(given, Mapping) and "name" not in given:
        return [replace(Spec.of(item), title=str(title)) for title, item in given.items()]
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        return [Spec.of(given)]
    return [Spec.of(item) for item in given]


def _list_suite_specs(suite: str | Iterable[str] | None, shared: Mapping[str, Any]) -> list[Spec]:
    names = suite if isinstance(suite, Iterable) and not isinstance(suite, str) else [suite]
    return [
        Spec(env, {"cycles": shared.get("cycles", cycles)})
        for name in names
        if name is not None
        for env, cycles in get_suite(name).items()
    ]


def _validate_score_range(score_range: Any) -> tuple[float, float] | None:
    if score_range is None:
        return None
    if not isinstance(score_range, list | tuple) or len(score_range) != 2:
        raise InputError(f"score_range must be a pair [low, high], not {score_range!r}")
    low, high = (validate_finite_float("a bound of score_range", bound) for bound in score_range)
    if low >= high:
        raise InputError(f"score_range must have low < high, not {score_range!r}")
    return low, high


def _validate_seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str):
        raise InputTypeError(f"seeds must be a count or a list of numbers, not {seeds!r}")
    if not isinstance(seeds, Iterable):
        return list(range(validate_integer("the number of seeds", seeds, maximum=MAX_RUNS)))
    seed_list = [
        validate_integer("a seed", seed, minimum=0) for seed in islice(seeds, MAX_RUNS + 1)
    ]
    if not seed_list:
        raise InputError("a comparison needs at least one seed")
    if len(set(seed_list)) < len(seed_list):
        raise InputError("a seed is listed twice, which would count one run as two")
    return seed_list


def _require_distinct(kind: str, labels: list[str]) -> None:
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"the {kind} {label!r} is listed twice; give each its own label")


def compare(
    agents: Any,
    environments: Any = (),
    seeds: int | Iterable[int] = SEEDS,
    cycles: int | None = None,
    *,
    suite: str | Iterable[str] | None = None,
    evaluate: int = 0,
    level: float | None = None,
    score: str = SCORES[0],
    bins: int | None = None,
    copies: int | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Comparison:
    """Run each agent in each environment with each seed. A run that fails stops no other.

    Args:
        agents: A list, or a mapping from labels. An agent is text such as ``"q-lambda(alpha=0.5)"``
            or ``"module:factory"``, or a callable that takes the two spaces and ``seed``.
        environments: Likewise, with callables that return an ``Env`` or a ``World``.
        seeds: A count or a list.
        cycles: The length of each run: by default 1,000, or the one that a suite gives.
        suite: One or more named suites, whose environments come before ``environments``.
        evaluate: Score each frozen agent over this many cycles.
        level: The reward per cycle, or the return where episodes end, whose reaching is timed.
        score: What is aggregated over environments: "final", "mean" or "frozen".
        bins: Discretize continuous spaces.
        copies: Let each agent learn from this many copies of the environment at once.
        out: A directory for the tables, in which finished runs are cached and reused.
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler to use instead.
        force: Replace files in ``out`` that are not earlier tables.

    Returns:
        The tables of runs, summaries, learning curves and aggregates.

    Raises:
        InputError: A name is unknown or repeated, or a count is invalid.
        LimitError: There are more than ``MAX_RUNS`` runs.
    """
    shared: dict[str, Any] = {"cycles": cycles, "level": level, "bins": bins}
    experiment = Experiment(
        agents,
        environments,
        suite=suite,
        seeds=seeds,
        evaluate=evaluate,
        copies=copies,
        score=score,
        **shared,
    )
    if out is not None:
        validate_output_paths(list_table_outputs(out), experiment.list_input_files(), force=force)
    try:
        experiment.run(None if out is None else Path(out), workers, scheduler, force)
    except KeyboardInterrupt as interrupt:
        interrupt.results = experiment.get_results()  # type: ignore[attr-defined]
        interrupt.add_note("The finished runs are in this exception's `results` attribute.")
        raise
    return experiment.get_results()
