"""A base class for objects that cache derived values."""

from functools import cached_property
from typing import Any, override


class DerivedAttributes:
    """Leaves the values of cached properties out of copies and saved files."""

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
