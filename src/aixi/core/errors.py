"""User-facing exceptions, and validators that raise them."""

import difflib
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class AixiError(Exception):
    """A failure whose message is complete without a traceback."""


class InputError(AixiError, ValueError):
    """A value that cannot be used. Nothing was changed."""


class InputTypeError(AixiError, TypeError):
    """A value of the wrong type. Nothing was changed."""


class LimitError(InputError):
    """A request that exceeds a documented size or depth limit."""


class ImpossiblePerceptError(InputError):
    """A percept to which the model assigns probability 0."""


class MissingExtraError(AixiError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that a failure names its extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is missing: install the extra aixi[{extra}] "
            f'(in a checkout: pip install ".[{extra}]")'
        ) from error


def make_unknown_name_error(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for an unknown ``name``, with the closest match in ``known``."""
    names = {candidate.lower(): candidate for candidate in known}
    close_matches = difflib.get_close_matches(name.lower(), names, n=1)
    if close_matches:
        return InputError(f"unknown {kind} {name!r}; did you mean {names[close_matches[0]]!r}?")
    choices = f"; choose from {', '.join(map(repr, names.values()))}" if len(names) <= 25 else ""
    return InputError(f"unknown {kind} {name!r}{choices}")


def validate_integer(name: str, value: object, minimum: int = 1, maximum: int | None = None) -> int:
    """Return ``value`` as an int in [``minimum``, ``maximum``]. ``name`` labels it in errors.

    Raises:
        InputTypeError: ``value`` is a bool or not an integer.
        InputError: It is below ``minimum``.
        LimitError: It is above ``maximum``.
    """
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputTypeError(f"{name} must be an integer, not {value!r}")
    number = int(value)
    if number < minimum:
        raise InputError(f"{name} must be at least {minimum:,}, not {number:,}")
    if maximum is not None and number > maximum:
        raise LimitError(f"{name} is {number:,}; the limit is {maximum:,}")
    return number


def validate_finite_float(name: str, value: object) -> float:
    """Return ``value``, which may be a NumPy scalar or a one-item array, as a finite float."""
    if type(value) is float and math.isfinite(value):  # Every cycle's reward passes here.
        return value
    if getattr(value, "size", None) == 1:
        value = value.item()  # type: ignore[attr-defined]
    if not isinstance(value, Real):
        raise InputTypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise InputError(f"{name} must be finite, not {value!r}")
    return float(value)


def validate_probability(name: str, value: object) -> float:
    """Return ``value`` as a float in [0, 1]. ``name`` labels it in errors."""
    if not 0 <= (number := validate_finite_float(name, value)) <= 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value}")
    return number
