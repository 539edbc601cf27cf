import os
import subprocess
import sys

import numpy as np

from aixi.jit import simd
from aixi.jit.decorators import kernel


@kernel
def apply_operations(table, offsets, floats, integers_out, floats_out):
    indices, values = simd.load(offsets, 0, 8), simd.load(floats, 1, 8)
    simd.prefetch(table, indices)
    gathered = simd.gather(table, indices)
    simd.store(integers_out, 0, ((gathered * 0x2C1B3C6D >> 3) ^ 5 | 1 << indices) & -2)
    simd.store(integers_out, 8, simd.to_integers(values * 100.0))
    simd.store(integers_out, 16, simd.view_as_integers(values))
    simd.store(floats_out, 0, simd.where(values > 0, 1 / values, simd.to_floats(gathered) - values))
    simd.scatter(table, indices, indices + 1)
    return simd.sum_lanes(values), simd.pack_mask(values < 0)


def test_simd_operations_match_numpy():
    rng = np.random.default_rng(0)
    table = rng.integers(-1000, 1000, 30, np.int32)
    offsets = rng.permutation(30)[:8].astype(np.int32)
    floats = rng.normal(size=9).astype(np.float32)
    gathered, values, expected_table = table[offsets], floats[1:], table.copy()
    expected_table[offsets] = offsets + 1
    integers, results = np.zeros(24, np.int32), np.zeros(8, np.float32)

    total, mask = apply_operations(table, offsets, floats, integers, results)

    assert (integers[:8] == ((gathered * 0x2C1B3C6D >> 3) ^ 5 | 1 << offsets) & -2).all()
    assert (integers[8:16] == (values * 100).astype(np.int32)).all()
    assert (integers[16:] == values.view(np.int32)).all()
    assert (results == np.where(values > 0, 1 / values, gathered.astype(np.float32) - values)).all()
    assert (table == expected_table).all()
    assert np.isclose(total, values.sum())
    assert mask == sum(1 << lane for lane in range(8) if values[lane] < 0)


def test_intrinsic_with_jit_disabled_raises_error_that_names_the_variable():
    command = [sys.executable, "-c", "from aixi.jit.simd import load; load([0.0], 0, 1)"]
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "NUMBA_DISABLE_JIT" in result.stderr.splitlines()[-1]
