"""Array copies for kernels."""

from typing import Any

from numpy.typing import NDArray

from aixi.jit.decorators import inline


@inline
def copy_matrix(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy ``source`` into ``target``, which has the same shape [row_count, column_count]."""
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
