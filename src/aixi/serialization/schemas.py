"""The saved classes as ``schemas.toml`` declares them, and their names in format 1."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from aixi.serialization.field_types import Predicate, compile_type

FORMAT_1_VERSION = 0
"""The schema version of every object in a format 1 file."""


class Field(NamedTuple):
    attribute: str
    type: str
    optional: bool = False


@dataclass(eq=False)
class Record:
    """The validated fields of an object whose class no longer exists."""

    tag: str
    fields: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


class Schema:
    """One table of ``schemas.toml``, whose header describes the keys."""

    def __init__(self, tag: str, table: dict[str, Any]) -> None:
        self.tag = tag
        self.class_path: str | None = table.get("class")
        self.version: int = table.get("version", 1)
        self.base: str | None = table.get("base")
        self.is_named_tuple: bool = table.get("named_tuple", False)
        self.check: str | None = table.get("check")
        self.convert: str | None = table.get("convert")
        self.upgrades: dict[str, str] = table.get("upgrades", {})
        self.fields = {
            key.lstrip("_"): Field(key, declared)
            if isinstance(declared, str)
            else Field(**{"attribute": key, **declared})
            for key, declared in table.get("fields", {}).items()
        }

    @cached_property
    def _predicates(self) -> dict[str, Predicate]:
        return {name: compile_type(field.type, _has_tag) for name, field in self.fields.items()}

    def import_class(self) -> Any:
        """Return the class, or ``Record`` if it is retired."""
        return resolve_name(f"aixi.{self.class_path}") if self.class_path else Record

    def list_lineage(self) -> tuple[Schema, ...]:
        """Return the schemas of the base classes, outermost first, and then this one."""
        if self.class_path:
            return find_lineage(self.import_class())
        return (*(load_schemas()[self.base].list_lineage() if self.base else ()), self)

    def list_upgrades(self, stored_version: int) -> list[Callable[[dict[str, Any]], None]]:
        """Return the functions that bring fields of ``stored_version`` up to date, in order."""
        versions = sorted(int(key) for key in self.upgrades if int(key) >= stored_version)
        return [import_function(self.upgrades[str(version)]) for version in versions]

    def validate_fields(self, values: dict[str, Any], sizes: dict[str, Any]) -> None:
        """Raise ValueError unless each of these fields that is present has its declared type."""
        for name, is_valid in self._predicates.items():
            if name in values and not is_valid(value := values[name], sizes):
                is_array = isinstance(value, np.ndarray)
                actual = f"{value.dtype}{list(value.shape)}" if is_array else type(value).__name__
                raise ValueError(
                    f"the {actual} in {self.tag}.{name} does not match {self.fields[name].type}"
                )
            if isinstance(values.get(name), int | np.integer):
                sizes[name] = int(values[name])

    def validate_invariants(self, instance: Any) -> None:
        """Raise ValueError at the first invariant of ``check`` that ``instance`` violates."""
        for description, holds in import_function(self.check)(instance) if self.check else ():
            if not holds:
                raise ValueError(f"{self.tag} violates the invariant: {description}")


class Format1Class(NamedTuple):
    tag: str
    names: dict[str, str]
    """The field name for each attribute of format 1, in order. An empty name drops the value."""


def _read_table(file_name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(file_name).read_text())


@cache
def import_function(name: str) -> Any:
    """Return the function that a schema names as ``module:function``."""
    return resolve_name(name if name.startswith("aixi.") else f"{__package__}.{name}")


@cache
def load_schemas() -> dict[str, Schema]:
    """Return the schemas by tag."""
    return {tag: Schema(tag, table) for tag, table in _read_table("schemas.toml").items()}


@cache
def load_format_1_classes() -> dict[str, Format1Class]:
    """Return the classes of format 1 by their ``module:Class`` names there."""
    return {
        f"aixi.{path}": Format1Class(tag, dict(map(_parse_rename, attributes)))
        for path, (tag, *attributes) in _read_table("format1.toml").items()
    }


def _parse_rename(text: str) -> tuple[str, str]:
    attribute, separator, name = text.partition("=")
    return attribute, name if separator else attribute.lstrip("_")


def get_class_path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


@cache
def _index_by_class_path() -> dict[str, Schema]:
    return {f"aixi.{schema.class_path}": schema for schema in load_schemas().values()}


def find_schema(cls: type) -> Schema | None:
    """Return the schema declared for exactly this class."""
    return _index_by_class_path().get(get_class_path(cls))


@cache
def find_lineage(cls: type) -> tuple[Schema, ...]:
    """Return the schemas of ``cls`` and of its base classes, outermost first."""
    return tuple(filter(None, map(find_schema, reversed(cls.__mro__))))


def _has_tag(value: Any, tag: str) -> bool:
    schemas = load_schemas()
    cls: type = type(value)
    return schemas[tag] in (
        schemas[value.tag].list_lineage() if cls is Record else find_lineage(cls)
    )
