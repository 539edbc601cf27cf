"""Single-threaded linear algebra.

On small matrices, more BLAS threads only spin, and the rounding would depend on their number.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

lazy from scipy import linalg
lazy from threadpoolctl import ThreadpoolController


@cache
def _find_libraries() -> list[Any]:
    assert linalg  # SciPy has its own BLAS, which must be loaded to be found.
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Use one BLAS thread within the block, or within the function that this decorates."""
    counts = [(library, library.get_num_threads()) for library in _find_libraries()]
    threaded = [(library, count) for library, count in counts if count != 1]
    try:
        for library, _ in threaded:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in threaded:
            library.set_num_threads(count)


def limit_generator_threads[Item, Result](
    steps: Generator[Item, None, Result],
) -> Generator[Item, None, Result]:
    """Run each step of ``steps`` with one BLAS thread."""
    while True:
        try:
            with limit_blas_threads():
                item = next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        yield item
