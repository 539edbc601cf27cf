"""An experiment as a TOML file. docs/reference/formats.md gives its keys."""

import re
import tomllib
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from aixi.core.errors import InputError, LimitError, make_unknown_name_error
from aixi.environments.lookup import imports_code
from aixi.experiments.specs import Spec, parse_value

MAX_BYTES = 10_000_000
KEYS = (
    "agents",
    "environments",
    "suite",
    "seeds",
    "cycles",
    "evaluate",
    "level",
    "score",
    "bins",
    "copies",
)
_SYNONYMS = frozendict(
    {
        "agent": "agents",
        "environment": "environments",
        "envs": "environments",
        "env": "environments",
        "suites": "suite",
    }
)


def read_experiment(path: Path, allow_imports: bool = False) -> dict[str, Any]:
    """The keywords of ``Experiment`` that a file gives."""
    if path.stat().st_size > MAX_BYTES:
        raise LimitError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    keywords: dict[str, Any] = {}
    for raw_key, value in content.items():
        key = _SYNONYMS.get(raw_key.lower(), raw_key.lower())
        if key not in KEYS:
            raise make_unknown_name_error(f"key of {path}", raw_key, KEYS)
        if key in keywords:
            raise InputError(f"{path} gives {key} twice")
        if key in ("agents", "environments"):
            value = _parse_specs(value)
        elif isinstance(value, str):
            value = parse_seeds(value) if key == "seeds" else parse_value(value)
        keywords[key] = value
    for spec in [*keywords.get("environments", []), *keywords.get("agents", [])]:
        if imports_code(spec.name) and not allow_imports:
            raise InputError(
                f"{path} would import and call {spec.name}; if you trust it, add --allow-imports"
            )
    return keywords | {"directory": path.parent}


def _parse_specs(value: Any) -> list[Spec]:
    if isinstance(value, dict) and "name" not in value:  # [agents.LABEL]
        value = [
            {"name": label, "label": label} | (item if isinstance(item, dict) else {"name": item})
            for label, item in value.items()
        ]
    items = value if isinstance(value, list) else [value]
    return [
        spec
        for item in items
        for spec in (parse_names([item]) if isinstance(item, str) else [Spec.of(item)])
    ]


def parse_names(texts: Iterable[str]) -> list[Spec]:
    """Each text holds a name with any settings in brackets, or several with commas between."""
    return [Spec.of(name) for text in texts for name in _split_names(text) if name.strip()]


def _split_names(text: str) -> list[str]:
    names, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            names.append("")
        else:
            names[-1] += character
    return [text] if text.lower().endswith(".pomdp") and Path(text).is_file() else names


def parse_seeds(text: str) -> int | Iterable[int]:
    """A count such as 10, a list such as 3,5,8 or a range such as 10-19.

    >>> parse_seeds("10"), list(parse_seeds("3, 5-7"))
    (10, [3, 5, 6, 7])
    """
    if text.strip().isdecimal():
        return int(text)
    spans = []
    for item in filter(str.strip, text.split(",")):
        span = re.fullmatch(r"\s*(\d+)\s*(?:(?:-|\.\.)\s*(\d+)\s*)?", item)
        if span is None or int(span[2] or span[1]) < int(span[1]):
            raise InputError(
                f"seeds are a count, a list as in 3,5,8 or a range as in 10-19, not {text!r}"
            )
        spans.append(range(int(span[1]), int(span[2] or span[1]) + 1))
    return chain.from_iterable(spans)
