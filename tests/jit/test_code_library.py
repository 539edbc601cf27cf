import numba
import numpy as np
from numba.core.registry import cpu_target

from aixi.jit.code_library import KernelLibrary
from aixi.jit.decorators import inline, kernel


@inline
def clip_value(value, limit):
    return min(value, limit)


def test_a_kernel_links_its_helpers_and_leaves_other_numba_code_working():
    def sum_clipped(values):
        total = np.zeros(1, np.int16)
        for value in values:
            total[0] += clip_value(value, np.int16(3))
        return total[0]

    values = np.arange(6, dtype=np.int16)
    compiled = kernel(sum_clipped)
    compiled._cache.disable()
    assert compiled(values) == 12
    assert isinstance(compiled.overloads[compiled.signatures[0]].library, KernelLibrary)

    assert cpu_target.target_context.codegen()._library_class is not KernelLibrary
    # This reuses the helpers above, for which no machine code was emitted.
    assert numba.njit(error_model="numpy", nogil=True)(sum_clipped)(values) == 12
