"""One agent in one environment, new or resumed, with everything that ``aixi run`` offers."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from aixi.agents.base import BaseAgent
from aixi.agents.external import UnrecordedFields, require_freezable
from aixi.core.errors import InputError, validate_integer
from aixi.core.spaces import MAX_FIELDS
from aixi.core.vector_envs import AnyEnv, get_first_copy
from aixi.environments.lookup import get_known_optimum, get_legend, imports_code
from aixi.experiments.interrupts import defer_interrupts
from aixi.experiments.loop import CycleCallback, Interaction, create_interaction, derive_seed, run
from aixi.experiments.reports.paths import RUN_FIGURE_STEMS, list_report_outputs
from aixi.experiments.scores import compute_scores
from aixi.experiments.specs import Spec
from aixi.experiments.vector_loop import convert_history
from aixi.formats.output_paths import Output, is_history_file, is_same_file, validate_output_paths
lazy from aixi.agents.default.precompile import run_random_percepts
lazy from aixi.experiments.checkpoints import Checkpoints, load_checkpoint, restore_run
lazy from aixi.experiments.logs import learn_from
lazy from aixi.experiments.reports.run_report import build_run_page
lazy from aixi.experiments.traces import Tracer
lazy from aixi.formats.history_file import write_history
lazy from aixi.jit.background import compile_in_background
lazy from aixi.serialization.object_graph import encode_graph

CYCLES = 10_000
INTERRUPT_TIMEOUT_SECONDS = 0.5


@dataclass(frozen=True)
class Request:
    """The options of ``aixi run``. None leaves one to the resumed file, or to its default."""

    env: Spec | None = None
    agent: Spec | None = None
    cycles: int | None = None
    seed: int | None = None
    evaluate: int = 0
    resume: Path | None = None
    log: Path | None = None
    save: Path | None = None
    save_every: int | None = None
    history: Path | None = None
    report: Path | None = None
    figures: Path | None = None
    force: bool = False
    encoding: str | None = None
    copies: int | None = None
    lifetime: int | Literal["cycles"] | None = None


class SingleRun:
    """A run of ``aixi run``. The constructor validates the whole request before any cycle."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.warnings: list[str] = []
        self.interrupted = False
        _validate_request(request)
        agent, saved = None, None
        if request.resume:
            agent, saved = load_checkpoint(request.resume, _list_agent_classes(request.agent))
        self.env = _resolve_environment(request, saved)
        self.seed = _first_not_none(request.seed, (saved or {}).get("seed"), 0)
        env = self.env.build_environment(request.copies)
        if agent is None:
            spec = self._resolve_agent(env)
            agent, self.agent_label = spec.build_agent(env, self.seed), spec.label
        else:
            self.agent_label = saved["agent"] if saved else type(agent).__name__
        start = derive_seed(self.seed, agent.cycles) if agent.cycles else self.seed
        self.interaction = create_interaction(agent, env, start)
        self._optimum = get_known_optimum(get_first_copy(env))
        if request.resume:
            self._restore_checkpoint(saved)
        self.completed_cycles = len(self.interaction.history)
        unfinished = (
            saved["until"] - self.completed_cycles if saved and self.completed_cycles else 0
        )
        self.cycles = _first_not_none(request.cycles, unfinished or None, CYCLES)
        self._validate_outputs()
        self._validate_agent(agent)
        self._tracer = Tracer() if request.report or request.figures else None
        self._checkpoints = request.save and self._create_checkpoints(request.save)
        if not request.save:
            self.interaction.guard.timeout_seconds = INTERRUPT_TIMEOUT_SECONDS

    def _create_checkpoints(self, path: Path) -> Checkpoints:
        notes = {
            "environment": self.env.name,
            "arguments": self.env.settings,
            "label": self.env.label,
            "fingerprint": self.env.compute_checkpoint_digest(),
            "agent": self.agent_label,
            "seed": self.seed,
            "until": self.completed_cycles + self.cycles,
        }
        return Checkpoints(path, self.request.save_every, notes)

    def _resolve_agent(self, env: AnyEnv) -> Spec:
        request, lifetime = self.request, self.request.lifetime
        spec = request.agent or Spec("default")
        if lifetime == "cycles":  # An agent counts the cycles of a log as part of its lifetime.
            log_cycles = (
                self._learn_log(Spec("random").build_agent(env, 0), env) if request.log else 0
            )
            lifetime = max(_first_not_none(request.cycles, CYCLES) + log_cycles, 1)
        return (
            spec
            if lifetime is None
            else replace(spec, settings=spec.settings | {"lifetime": lifetime})
        )

    def _validate_agent(self, agent: BaseAgent) -> None:
        """Raise now what would otherwise be raised after the run."""
        request = self.request
        if request.evaluate:
            require_freezable(agent)
        if isinstance(agent.observations, UnrecordedFields) and (
            request.history or request.log or request.save
        ):
            raise InputError(
                "--history, --learn-from and --save need observations of at most "
                f"{MAX_FIELDS:,} numbers or texts in a fixed layout"
            )
        if request.save and not request.resume:
            encode_graph(agent)

    def _learn_log(self, agent: BaseAgent, env: AnyEnv) -> int:
        """Let ``agent`` perceive the log, and return its number of cycles."""
        log, encoding = self.request.log, self.request.encoding
        return len(learn_from(agent, log, encoding, env=get_first_copy(env)))

    def _validate_outputs(self) -> None:
        request, resume = self.request, self.request.resume
        inputs = [request.log, *self.env.list_input_files()]
        inputs += request.agent.list_input_files() if request.agent else []
        saves_in_place = bool(resume and request.save and is_same_file(resume, request.save))
        outputs = [
            Output(request.save, lambda _: saves_in_place),
            Output(request.history, is_history_file),
            *list_report_outputs(request.report, request.figures, RUN_FIGURE_STEMS),
        ]
        inputs += [] if saves_in_place else [resume]
        validate_output_paths(outputs, inputs, force=request.force)
        if resume and request.history and request.history.is_file() and not request.force:
            self._require_recorded_cycles(request.history)

    def _require_recorded_cycles(self, path: Path) -> None:
        """Raise InputError unless the resumed run will write the cycles of ``path`` again."""
        with TemporaryDirectory() as directory:
            write_history(self.interaction.history, saved_path := Path(directory, "history.csv"))
            with path.open("rb") as recorded_rows, saved_path.open("rb") as saved_rows:
                # Row 0 is the header. Rows past the checkpoint are an earlier run of this command.
                max_row = self.completed_cycles + self.cycles if self.completed_cycles else 0
                for row, (recorded, saved) in enumerate(zip_longest(recorded_rows, saved_rows)):
                    if recorded and row and (recorded != saved if saved else row > max_row):
                        raise InputError(
                            f"{path} records cycles that {self.request.resume} does not hold, "
                            f"from cycle {row:,}, which would be lost: choose another path for "
                            "--history, or overwrite it with --force"
                        )

    def _restore_checkpoint(self, saved: dict[str, Any] | None) -> None:
        if saved is not None:
            self.interaction.history = convert_history(
                saved["history"], type(self.interaction.history)
            )
        if saved is None:
            reason = "the file holds an agent alone"
        elif saved["fingerprint"] != self.env.compute_checkpoint_digest():
            reason = f"the environment differs from the saved one, {saved['label']}"
        elif self.request.log:
            reason = "the log comes first"
        elif self.seed != saved["seed"]:
            reason = "the seed differs from the saved one"
        elif not isinstance(self.interaction, Interaction):
            reason = "the state of a vector environment cannot be saved"
        elif restore_run(self.interaction, saved):
            return
        else:
            reason = f"the state of {self.env.label} cannot be saved"
        self.warnings.append(f"the agent resumes in a new episode, as {reason}")

    def run_cycles(self, watchers: Iterable[CycleCallback] = ()) -> dict[str, Any]:
        """Run until done or interrupted, save the agent and history, and return the scores."""
        request, interaction = self.request, self.interaction
        extras: dict[str, Any] = {}
        own_callbacks = [callback for callback in (self._tracer, self._checkpoints) if callback]
        try:
            if request.log:
                extras["log_cycles"] = self._learn_log(interaction.agent, interaction.env)
            with self._compile_ahead():
                interaction.advance(self.cycles, [*own_callbacks, *watchers])
        except KeyboardInterrupt:
            self.interrupted = True
        except Exception:
            interaction.is_started = False  # The environment may be a step ahead of the agent.
            if len(interaction.history) > self.completed_cycles:
                self._save_outputs()
            raise
        try:
            self._save_outputs()
            if not self.interrupted:
                extras |= self._evaluate_agent()
        except KeyboardInterrupt:
            self.interrupted = True
        return {
            "environment": self.env.label,
            "agent": self.agent_label,
            "seed": self.seed,
            **compute_scores(interaction.history, self._optimum, self.completed_cycles),
            "resumed_at": self.completed_cycles,
            "interrupted": self.interrupted,
            **extras,
        }

    def _compile_ahead(self) -> AbstractContextManager[None]:
        agent = self.interaction.agent
        if (self.request.agent or Spec("default")).name != "default" or self.request.resume:
            return nullcontext()
        return compile_in_background(
            run_random_percepts, agent.observations.space, agent.actions.space
        )

    def _save_outputs(self) -> None:
        with defer_interrupts():
            try:
                if self._checkpoints and self.interaction.guard.was_aborted:
                    self.warnings.append(
                        "a cycle was interrupted, so the agent was not saved again"
                    )
                elif self._checkpoints:
                    self._checkpoints.save(self.interaction)
            finally:
                if self.request.history:
                    write_history(self.interaction.history, self.request.history, force=True)

    def _evaluate_agent(self) -> dict[str, Any]:
        agent, env = self.interaction.agent, self.interaction.env
        evaluation: dict[str, Any] = {
            "explanation": str(agent.explain()),
            "legend": get_legend(get_first_copy(env)),
        }
        seed = derive_seed(self.seed, agent.cycles + 1)
        if self.request.evaluate:
            frozen = run(agent.frozen(), env, self.request.evaluate, seed)
            evaluation["frozen"] = compute_scores(frozen, self._optimum)
        if self._tracer:
            self._tracer.finish_trace(self.interaction, seed)
        return evaluation

    def write_report(self, result: dict[str, Any]) -> None:
        if self._tracer:
            page = build_run_page(result, self.interaction.history, self._tracer.trace)
            page.write_outputs(self.request.report, self.request.figures, force=self.request.force)


def _list_agent_classes(spec: Spec | None) -> list[type]:
    """Return the classes that a file may hold because the user named the module that has them."""
    factory = spec and spec.find_agent_factory()
    if factory is None:
        return []
    # A file.py is not in sys.modules, so its namespace is reached through a function.
    members = [factory, *(vars(factory).values() if isinstance(factory, type) else ())]
    namespaces = [getattr(member, "__globals__", {}) for member in members]
    namespaces.append(getattr(sys.modules.get(factory.__module__), "__dict__", {}))
    candidates = [factory, *(value for namespace in namespaces for value in namespace.values())]
    return [candidate for candidate in candidates if isinstance(candidate, type)]


def _first_not_none(*candidates: int | None) -> int:
    return next(candidate for candidate in candidates if candidate is not None)


def _validate_request(request: Request) -> None:
    validate_integer("the seed", request.seed or 0, minimum=0)
    validate_integer("the number of cycles", request.cycles or 0, minimum=0)
    validate_integer("the number of cycles to evaluate", request.evaluate, minimum=0)
    agent, has_lifetime = request.agent, request.lifetime is not None
    if request.resume and (
        has_lifetime or (agent and (agent.settings or not imports_code(agent.name)))
    ):
        raise InputError(
            "a resumed agent keeps its kind and settings: drop --agent, --set and --lifetime"
        )
    if has_lifetime and agent and "lifetime" in agent.settings:
        raise InputError("give --lifetime or the setting lifetime, not both")
    if request.encoding and not request.log:
        raise InputError("--encoding needs --learn-from FILE")
    if request.save_every is not None and not request.save:
        raise InputError("--save-every needs --save FILE")
    if request.history and request.history.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        raise InputError(f"the history is written as CSV, so {request.history} needs another name")


def _resolve_environment(request: Request, saved: dict[str, Any] | None) -> Spec:
    if request.env and request.env.name:
        return request.env.resolve_paths(Path.cwd())
    if saved is None:
        raise InputError("name an environment, as in `aixi run tiger`; `aixi list` shows more")
    if imports_code(saved["environment"]):
        raise InputError(
            f"{request.resume} ran in {saved['label']}; a file may not choose code to import, "
            "so name that environment again beside --resume"
        )
    spec = Spec(saved["environment"], saved["arguments"], saved["label"])
    if request.env and request.env.settings:
        return replace(spec, settings=spec.settings | request.env.settings, title=None)
    return spec
