"""Pass a NumPy ``Generator`` to a kernel by address, which is 10 µs a call faster than by value."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

_BITGEN_FIELDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
"""Numba's names for the leading members of ``bitgen_t``, the struct of NumPy's C API."""


def get_generator_handle(rng: np.random.Generator) -> Any:
    """Return the argument for ``open_generator``. It is valid only while ``rng`` is alive."""
    return rng if config.DISABLE_JIT else rng.bit_generator.ctypes.bit_generator.value


def _open_generator(typing_context: Any, handle: Any) -> Any:
    """Inside a kernel, return the generator of ``handle``. It must not be returned to Python."""
    generator_type = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    bit_generator_type = types.NumPyRandomBitGeneratorType("bit_generator")

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        members = builder.inttoptr(values[0], cgutils.intp_t.as_pointer())
        bit_generator = cgutils.create_struct_proxy(bit_generator_type)(context, builder)
        for index, name in enumerate(_BITGEN_FIELDS):
            setattr(
                bit_generator, name, builder.load(builder.gep(members, [ir.IntType(32)(index)]))
            )
        generator = cgutils.create_struct_proxy(generator_type)(context, builder)
        generator.bit_generator = bit_generator._getvalue()
        return generator._getvalue()

    return generator_type(types.intp), emit_code


open_generator: Any = (lambda handle: handle) if config.DISABLE_JIT else intrinsic(_open_generator)
