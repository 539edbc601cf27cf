"""Limits and types of the mixture that callers can import without loading Numba."""

from collections.abc import Callable

from aixi.models.context_mixing.state import MAX_DEPTH

SMALL_ALPHABET = 16
MAX_ALPHABET = 1 << MAX_DEPTH
DEFAULT_MEMORY = 400
"""Megabytes."""
CHUNK = 1 << 16
"""The maximum number of symbols in one kernel call."""

type Progress = Callable[[int], object]
"""Called with the number of symbols processed since the last call."""
