"""Validation of the keyword arguments that a user passes to a factory."""

from collections.abc import Callable, Iterable
from inspect import signature

from aixi.core.errors import InputError, make_unknown_name_error


def check_keywords(
    kind: str, name: str, factory: Callable[..., object], keywords: Iterable[str]
) -> None:
    """Raise InputError for a keyword that ``factory`` lacks. ``kind`` is its label in errors."""
    parameters = signature(factory).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    for keyword in keywords:
        if not parameters:
            raise InputError(f"{name} takes no {kind}s, but was given {keyword!r}")
        if keyword not in parameters:
            raise make_unknown_name_error(f"{kind} of {name}", keyword, parameters)
