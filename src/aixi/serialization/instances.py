"""Instances as named fields, and back again without running a constructor.

A field that a schema declares is stored under its declared name. Any other attribute, such as one
of a user's class, is stored under ``EXTRA_PREFIX`` and its own name.
"""

import sys
from collections.abc import Iterable
from enum import Enum
from typing import Any

from aixi.core.errors import InputError, InputTypeError
from aixi.serialization.codecs import Codec, Serializer, flatten_items, pair_items
from aixi.serialization.schemas import (
    FORMAT_1_VERSION,
    Record,
    Schema,
    find_lineage,
    find_schema,
    get_class_path,
    import_function,
    load_format_1_classes,
    load_schemas,
)

EXTRA_PREFIX = "+"
OPAQUE_STATE = "*"
"""The name of a ``__getstate__`` result that is not a dictionary of attributes."""


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def _is_attribute_dict(state: Any) -> bool:
    return type(state) is dict and all(type(key) is str for key in state)


def _has_python_state(cls: type) -> bool:
    """Whether instances can exist and hold no state in C, other than a string or tuple."""
    if issubclass(cls, Enum | str) or _is_named_tuple(cls):
        return True
    try:
        object.__new__(cls)
    except TypeError:
        return False
    return True


def make_instance_serializer(cls: Any) -> tuple[str, Serializer] | None:
    """Return the node kind and the serializer for ``cls``, or None if it cannot be saved."""
    schema, package = find_schema(cls), cls.__module__.partition(".")[0]
    is_undeclared = package == "aixi" and schema is None
    if is_undeclared or package in sys.stdlib_module_names or not _has_python_state(cls):
        return None
    lineage = find_lineage(cls)
    names = {field.attribute: name for base in lineage for name, field in base.fields.items()}

    def serialize(instance: Any) -> Iterable[Any]:
        if isinstance(instance, Enum):
            return [instance.name]
        if isinstance(instance, tuple):
            if schema is None:
                return instance
            state = instance._asdict()  # type: ignore[attr-defined]
        else:
            state = instance.__getstate__()
        if not hasattr(instance, "__setstate__"):
            own, slots = state if isinstance(state, tuple) else (state, None)
            state = {**(own or {}), **(slots or {})}
        parts = [instance[:]] if isinstance(instance, str) else []
        if not _is_attribute_dict(state):
            return [*parts, OPAQUE_STATE, state]
        fields = {names.get(key) or EXTRA_PREFIX + key: value for key, value in state.items()}
        return [*parts, *flatten_items(fields)]

    return schema.tag if schema else get_class_path(cls), serialize


def validate_instance[T](instance: T) -> T:
    """Return ``instance``, or raise ValueError if it does not match its schemas.

    It is for objects that an upgrade builds. The objects that they hold are not validated.
    """
    cls: type = type(instance)
    lineage, sizes = find_lineage(cls), dict[str, Any]()
    for schema in lineage:
        fields = schema.fields.items()
        values = {
            n: getattr(instance, f.attribute) for n, f in fields if hasattr(instance, f.attribute)
        }
        schema.validate_fields(values, sizes)
    for schema in lineage:
        schema.validate_invariants(instance)
    return instance


def create_instance[T](cls: type[T], /, **fields: Any) -> T:
    """Return a validated instance with these fields, without running its constructor."""
    if _is_named_tuple(cls):
        return validate_instance(cls(**fields))
    instance = object.__new__(cls)
    instance_type: type = cls
    for schema in find_lineage(instance_type):
        for name, field in schema.fields.items():
            if name in fields or not field.optional:
                setattr(instance, field.attribute, fields[name])
    return validate_instance(instance)


class InstanceReader:
    """Rebuilds the instances of one file: declared classes, and those that the caller lists.

    Args:
        versions: The schema version of each tag in the file, or None for format 1.
        classes: The user's classes that the file may hold.
    """

    def __init__(self, versions: dict[str, int] | None, classes: Iterable[type]) -> None:
        allowed = [classes] if isinstance(classes, type) else list(classes)
        if not all(isinstance(cls, type) for cls in allowed):
            raise InputTypeError(f"classes must be a list of classes, not {classes!r}")
        # A script's classes are in __main__ when it runs, and in a module when it is imported.
        self._allowed = {cls.__qualname__: cls for cls in allowed}
        self._allowed |= {get_class_path(cls): cls for cls in allowed}
        self.versions = versions
        self.unvalidated: list[tuple[_ClassReader, Any, dict[str, Any]]] = []

    def make_codec(self, kind: str) -> Codec:
        """Return the codec for nodes of ``kind``. Only a declared class's module is imported."""
        tag = kind
        if self.versions is None:
            tag = getattr(load_format_1_classes().get(kind), "tag", "")
        if schema := load_schemas().get(tag):
            return _ClassReader(self, schema.import_class(), schema).make_codec()
        module, _, name = kind.partition(":")
        cls = self._allowed.get(kind) or self._allowed.get(name)
        if cls is None and name and not module.startswith("aixi."):
            raise InputError(
                f"it holds a {kind}, which is not one of aixi's classes; "
                f"in Python, allow it with aixi.load(path, classes=[{name}])"
            )
        if cls is None or not _has_python_state(cls):
            raise InputError(f"it holds a {kind}, which this version of aixi cannot rebuild")
        return _ClassReader(self, cls, None).make_codec()

    def validate_instances(self) -> None:
        """Validate the instances built so far. It waits until their containers are filled."""
        pending, self.unvalidated = self.unvalidated, []
        for reader, _, fields in pending:
            sizes: dict[str, Any] = {}
            for schema in reader.validated:
                schema.validate_fields(fields, sizes)
        for reader, instance, _ in pending:
            for schema in reader.lineage:
                schema.validate_invariants(instance)


class _ClassReader:
    """Rebuilds the instances of one class. ``schema`` is None for a user's class."""

    def __init__(self, reader: InstanceReader, cls: Any, schema: Schema | None) -> None:
        self.reader, self.cls, self.schema = reader, cls, schema
        self.lineage = schema.list_lineage() if schema else find_lineage(cls)
        self.fields = {name: field for base in self.lineage for name, field in base.fields.items()}
        self.attributes = {field.attribute for field in self.fields.values()}
        # A user's subclass need not call our constructor, so it may lack any inherited field.
        self.required = {key for key, field in self.fields.items() if schema and not field.optional}
        # It may also reuse an attribute for another type, unless a kernel depends on the type.
        self.validated = [base for base in self.lineage if schema or base.check]
        self.upgrades = [
            upgrade
            for base in self.lineage
            for upgrade in base.list_upgrades(self._get_version(base))
        ]
        self.format_1_names: dict[str, str] = {}
        if reader.versions is None:
            names_by_tag = dict(load_format_1_classes().values())
            for base in self.lineage:
                self.format_1_names |= names_by_tag.get(base.tag, {})

    def _get_version(self, schema: Schema) -> int:
        if self.reader.versions is None:
            return FORMAT_1_VERSION
        version = self.reader.versions.get(schema.tag, schema.version)
        if version > schema.version:
            raise InputError(
                f"its {schema.tag} has schema version {version}, from a newer aixi; "
                f"this one reads up to version {schema.version}"
            )
        return version

    def make_codec(self) -> Codec:
        cls = self.cls
        if issubclass(cls, Enum):
            return Codec(iter, cls.__members__.__getitem__)
        if _is_named_tuple(cls):
            return Codec(iter, self._build_tuple)
        if issubclass(cls, str):
            return Codec(iter, lambda text, *parts: self._fill(str.__new__(cls, text), parts))
        if cls is Record:
            return Codec(iter, self._build_retired)
        return Codec(iter, lambda: object.__new__(cls), self._fill)

    def _read_fields(self, parts: Any, is_positional: bool = False) -> dict[str, Any]:
        """Return the stored fields under their current names."""
        if self.reader.versions is not None:
            fields = dict(pair_items(parts))
        elif hasattr(self.cls, "__setstate__") and not _is_attribute_dict(*parts):
            fields = {OPAQUE_STATE: parts[0]}
        else:
            names = self.format_1_names
            if hasattr(self.cls, "__setstate__"):
                parts = list(flatten_items(parts[0]))
            items = zip(names, parts, strict=True) if is_positional else pair_items(parts)
            fields = {names.get(key, EXTRA_PREFIX + key): value for key, value in items}
            fields.pop("", None)
        if self.upgrades:
            self.reader.validate_instances()
        for upgrade in self.upgrades:
            upgrade(fields)
        if missing := self.required - fields.keys():
            raise ValueError(f"{self.lineage[-1].tag} lacks the field {min(missing)!r}")
        return fields

    def _get_attribute(self, name: str) -> str:
        if name in self.fields:
            return self.fields[name].attribute
        attribute = name.removeprefix(EXTRA_PREFIX)
        if attribute == name or attribute in self.attributes or attribute.startswith("__"):
            raise ValueError(f"{self.cls.__name__} has no field {name!r}")
        return attribute

    def _fill(self, instance: Any, parts: Any) -> Any:
        fields = self._read_fields(parts)
        if OPAQUE_STATE in fields:
            instance.__setstate__(fields[OPAQUE_STATE])
            return instance
        state = {self._get_attribute(name): value for name, value in fields.items()}
        if hasattr(instance, "__setstate__"):
            instance.__setstate__(state)
        else:
            for attribute, value in state.items():
                object.__setattr__(instance, attribute, value)
        self.reader.unvalidated.append((self, instance, fields))
        return instance

    def _build_tuple(self, *parts: Any) -> Any:
        if self.schema is None:
            return self.cls._make(parts)
        fields = self._read_fields(parts, is_positional=True)
        instance = self.cls(**{self._get_attribute(name): value for name, value in fields.items()})
        self.reader.unvalidated.append((self, instance, fields))
        return instance

    def _build_retired(self, *parts: Any) -> Any:
        schema = self.lineage[-1]
        record = Record(schema.tag, self._read_fields(parts, schema.is_named_tuple))
        self.reader.unvalidated.append((self, record, record.fields))
        if schema.convert is None:
            return record
        self.reader.validate_instances()
        return import_function(schema.convert)(record)
