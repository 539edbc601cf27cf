"""An agent or an environment as a name with settings, such as ``q-lambda(alpha=0.5)``."""

import ast
import hashlib
import keyword
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from aixi.agents.base import BaseAgent
from aixi.agents.registry import AGENTS, call_agent_factory, make_agent
from aixi.core.discounts import Geometric, Horizon, Lifetime, Power
from aixi.core.errors import InputError, InputTypeError, make_unknown_name_error, validate_integer
from aixi.core.vector_envs import AnyEnv
from aixi.environments.lookup import build_env, find_factory, imports_code, wrap_external_errors
lazy from aixi.experiments.fingerprints import Fingerprint, compute_file_digest, fingerprint_object

MAX_COPIES = 10_000
_CALL = re.compile(r"(.+?)\s*\((.*)\)", re.DOTALL)
_NEXT_SETTING = re.compile(r",\s*(?=[\w-]+\s*=)")
_CONSTANTS = frozendict({"true": True, "false": False, "none": None})
_DISCOUNTS = frozendict(
    {cls.__name__.lower(): cls for cls in (Geometric, Horizon, Lifetime, Power)}
)


def parse_value(text: str) -> Any:
    """A Python literal, true, false, none or a discount such as Horizon(5); else the text.

    >>> [parse_value(text) for text in ("3", "0.2,0.8", "FALSE", "8x8", "geometric(0.9)")]
    [3, (0.2, 0.8), False, '8x8', Geometric(gamma=0.9)]
    """
    text = text.strip()
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    call = _CALL.fullmatch(text)
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        with warnings.catch_warnings(action="ignore"):
            if not call or call[1].lower() not in _DISCOUNTS:
                # Python reads 000 as 0, and what follows a # as nothing.
                return text if re.fullmatch(r"0\d+|[^'\"]*#.*", text) else ast.literal_eval(text)
            numbers = ast.literal_eval(f"[{call[2]}]")
        with wrap_external_errors(text):
            return _DISCOUNTS[call[1].lower()](*numbers)
    return text


def _normalize_keyword(name: str) -> str:
    name = name.strip().replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """Keywords from texts that each hold ``name=value``, or several with commas between."""
    settings = {}
    for item in (item for text in texts if text.strip() for item in _NEXT_SETTING.split(text)):
        name, equals, value = item.partition("=")
        if not equals or not _normalize_keyword(name).isidentifier():
            raise InputError(f"a setting is written name=value, not {item!r}")
        settings[_normalize_keyword(name)] = parse_value(value)
    return settings


@dataclass(frozen=True)
class Spec:
    """``factory``, if given, replaces the lookup of ``name``."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    title: str | None = None
    factory: Callable[..., Any] | None = None

    @classmethod
    def of(cls, given: Any, extra_settings: Iterable[str] = ()) -> Self:
        """From text, a callable, or a mapping of ``name``, an optional ``label`` and settings."""
        if isinstance(given, cls):
            return given
        if isinstance(given, Mapping):
            settings = {_normalize_keyword(key): value for key, value in given.items()}
            if "name" not in settings:
                raise InputError(f"{dict(given)} has no name")
            named, title = cls.of(settings.pop("name")), settings.pop("label", None)
            title = None if title is None else str(title)
            return replace(named, settings=named.settings | settings, title=title)
        if callable(given):
            return cls(getattr(given, "__name__", type(given).__name__), factory=given)
        if not isinstance(given, str):
            raise InputTypeError(f"expected a name or a function that makes one, not {given!r}")
        call = None if _is_file(given) else _CALL.fullmatch(given.strip())
        name, inside = call.groups() if call else (given.strip(), "")
        return cls(name, parse_settings([inside, *extra_settings]))

    @property
    def label(self) -> str:
        listed = ", ".join(f"{key.rstrip('_')}={value!r}" for key, value in self.settings.items())
        return self.title or (f"{self.name}({listed})" if listed else self.name)

    def resolve_paths(self, directory: Path) -> Self:
        """Return the same spec, with its file paths resolved against ``directory``."""
        path, colon, attribute = (
            self.name.rpartition(":") if imports_code(self.name) else (self.name, "", "")
        )
        name = self.name
        if path.lower().endswith((".py", ".pomdp")):
            name = f"{(directory / path).resolve()}{colon}{attribute}"
        settings = {
            key: str((directory / value).resolve()) if _is_file(value, directory) else value
            for key, value in self.settings.items()
        }
        return replace(self, name=name, settings=settings, title=self.label)

    def list_input_files(self) -> list[Path]:
        """Return the files that the name and the settings point to."""
        source = self.name.rpartition(":")[0] if imports_code(self.name) else self.name
        modules = [source, getattr(self.factory, "__module__", "")]
        files = [source, *self.settings.values()]
        files += [getattr(sys.modules.get(m), "__file__", None) for m in modules if m != "__main__"]
        return [Path(file) for file in files if _is_file(file)]

    def compute_checkpoint_digest(self) -> str:
        """Return the digest of the name, settings and named files that a checkpoint stores."""
        digest = hashlib.sha256(repr((self.name, sorted(self.settings.items()), None)).encode())
        for file in self.list_input_files():
            digest.update(file.read_bytes())
        return digest.hexdigest()

    def fingerprint_factory(self, factory: Callable[..., Any] | None) -> Fingerprint:
        """Return a digest that also covers the code and the objects that ``factory`` reaches."""
        files = list(map(compute_file_digest, self.list_input_files()))
        return fingerprint_object([self.name, sorted(self.settings.items()), factory, files])

    def build_environment(self, copies: int | None = None) -> AnyEnv:
        """Return the environment, or a vector environment of so many ``copies`` of it."""
        arguments = dict(self.settings)
        bins, factory = arguments.pop("bins", None), self.factory or find_factory(self.name)
        if copies is None:
            return build_env(self.name, factory, bins, arguments)

        def build_copy() -> Any:
            if isinstance(env := build_env(self.name, factory, bins, arguments), VectorEnv):
                raise InputError(f"{self.name} is a vector environment, so it takes no copies")
            return env

        builders = [build_copy] * validate_copies(copies)
        return SyncVectorEnv(builders, autoreset_mode=AutoresetMode.SAME_STEP)

    def resolve_agent(self) -> Self:
        """Return the same agent, with a built-in name spelled as in the registry."""
        if self.factory or imports_code(self.name):
            return self
        name = self.name.lower().replace("_", "-")
        if name not in AGENTS:
            error = make_unknown_name_error("agent", self.name, AGENTS)
            raise InputError(f"{error} (name your own as module:factory)")
        return replace(self, name=name)

    def find_agent_factory(self) -> Callable[..., Any] | None:
        """Return the user's factory, or None for a built-in agent."""
        return self.factory or (find_factory(self.name) if imports_code(self.name) else None)

    def build_agent(self, env: AnyEnv, seed: int | None) -> BaseAgent:
        if "seed" in self.settings:
            raise InputError("an agent takes its seed from the run, not from its settings")
        factory = self.find_agent_factory()
        with wrap_external_errors(f"making the agent {self.name}"):
            if factory is None:
                return make_agent(self.resolve_agent().name, env, seed, **self.settings)
            return call_agent_factory(factory, env, seed, **self.settings)


def validate_copies(copies: int) -> int:
    return validate_integer("the number of copies", copies, maximum=MAX_COPIES)


def _is_file(value: Any, directory: Path = Path()) -> bool:
    with suppress(OSError, ValueError):
        return isinstance(value, str | Path) and (directory / value).is_file()
    return False
