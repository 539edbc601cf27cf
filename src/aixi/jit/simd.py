"""Short vectors as values inside kernels, for loops that the compiler would leave scalar.

Operators work lane by lane, and a scalar operand is broadcast. Integers wrap. LLVM maps
a vector to whatever registers the machine has, and nothing is reordered, so every machine gets
the same numbers. Offsets count items from the start of a contiguous array and are not checked.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from aixi.jit.errors import JitDisabledError

type SimdVector = Any
"""A vector, in the signature of a compiled function."""

_INDEX = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any, width: int) -> None:
        self.item, self.width = item, width
        super().__init__(f"SimdVector({item} x {width})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        item = manager.lookup(vector_type.item).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(item, vector_type.width))


register_model(_VectorType)(_VectorModel)


def _define_intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    if not config.DISABLE_JIT:
        return intrinsic(prefer_literal=True)(typer)  # type: ignore[no-any-return]

    def raise_jit_disabled(*arguments: Any) -> Any:
        raise JitDisabledError(
            "this model uses SIMD intrinsics, which run only in compiled code: "
            "unset the environment variable NUMBA_DISABLE_JIT"
        )

    return raise_jit_disabled


def _emit_shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(lanes))


def _emit_broadcast(
    context: Any, builder: Any, value: Any, operand_type: Any, vector_type: _VectorType
) -> Any:
    if isinstance(operand_type, _VectorType):
        return value
    item = context.cast(builder, value, operand_type, vector_type.item)
    vector = builder.insert_element(context.get_value_type(vector_type)(None), item, _INDEX(0))
    return _emit_shuffle(builder, vector, [0] * vector_type.width)


def _emit_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _define_operator(
    operation: Any, float_instruction: str, integer_instruction: str, comparison: str = ""
) -> None:
    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, operand_types: Any, keywords: Any) -> Any:
            for vector_type in operand_types:
                if isinstance(vector_type, _VectorType):
                    return (
                        _VectorType(types.boolean, vector_type.width) if comparison else vector_type
                    )(*operand_types)
            return None

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector_type = next(
            operand_type for operand_type in signature.args if isinstance(operand_type, _VectorType)
        )
        operands = [
            _emit_broadcast(context, builder, value, operand_type, vector_type)
            for value, operand_type in zip(values, signature.args, strict=True)
        ]
        method = getattr(
            builder,
            float_instruction if vector_type.item in types.real_domain else integer_instruction,
        )
        return method(comparison, *operands) if comparison else method(*operands)

    infer_global(operation)(Template)
    for pair in (
        (_VectorType, _VectorType),
        (_VectorType, types.Number),
        (types.Number, _VectorType),
    ):
        lower_builtin(operation, *pair)(emit_code)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "")
_define_operator(operator.and_, "", "and_")
_define_operator(operator.or_, "", "or_")
_define_operator(operator.xor, "", "xor")
_define_operator(operator.lshift, "", "shl")
_define_operator(operator.rshift, "", "ashr")
_define_operator(operator.eq, "fcmp_ordered", "icmp_signed", "==")
_define_operator(operator.lt, "fcmp_ordered", "icmp_signed", "<")
_define_operator(operator.gt, "fcmp_ordered", "icmp_signed", ">")


@_define_intrinsic
def load(typing_context: Any, array: Any, offset: Any, width: Any) -> Any:
    """``array[offset : offset + width]``, for a constant power of two as the width."""
    vector_type = _VectorType(array.dtype, width.literal_value)

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _emit_address(context, builder, array, *values[:2])
        pointer = builder.bitcast(start, context.get_value_type(vector_type).as_pointer())
        return builder.load(pointer, align=1)

    return vector_type(array, types.intp, width), emit_code


@_define_intrinsic
def store(typing_context: Any, array: Any, offset: Any, vector: Any) -> Any:
    """``array[offset : offset + width] = vector``."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _emit_address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(start, values[2].type.as_pointer()), align=1)

    return types.void(array, types.intp, _VectorType(array.dtype, vector.width)), emit_code


def _extract_lanes(builder: Any, vector: Any) -> Iterator[Any]:
    """Yield each lane of an int32 vector. A spill to memory is faster than ``extractelement``."""
    spilled = cgutils.alloca_once(builder, vector.type)
    builder.store(vector, spilled)
    first = builder.bitcast(spilled, _INDEX.as_pointer())
    # Empty inline assembly makes the address opaque, so that LLVM does not remove the spill.
    opaque_pointer = builder.asm(
        ir.FunctionType(first.type, [first.type]), "", "=r,0", [first], True
    )
    for lane in range(vector.type.count):
        yield builder.load(builder.gep(opaque_pointer, [_INDEX(lane)]))


@_define_intrinsic
def gather(typing_context: Any, array: Any, offsets: Any) -> Any:
    """``array[offsets]``, by scalar loads, which are faster than hardware gathers."""
    vector_type = _VectorType(array.dtype, offsets.width)

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        result = context.get_value_type(vector_type)(None)
        for lane, offset in enumerate(_extract_lanes(builder, values[1])):
            item = builder.load(builder.gep(data, [offset]))
            result = builder.insert_element(result, item, _INDEX(lane))
        return result

    return vector_type(array, offsets), emit_code


@_define_intrinsic
def scatter(typing_context: Any, array: Any, offsets: Any, vector: Any) -> Any:
    """``array[offsets] = vector``, for int32. Where offsets repeat, the last lane wins."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        for offset, item in zip(
            _extract_lanes(builder, values[1]), _extract_lanes(builder, values[2]), strict=True
        ):
            builder.store(item, builder.gep(data, [offset]))

    return types.void(array, offsets, _VectorType(types.int32, offsets.width)), emit_code


@_define_intrinsic
def prefetch(typing_context: Any, array: Any, offsets: Any) -> Any:
    """Begin to fetch ``array[offsets]`` into the cache, for a vector of offsets or for one."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        hint_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        hint = cgutils.get_or_insert_function(builder.module, hint_type, "llvm.prefetch.p0")
        read_access, locality, data = _INDEX(0), _INDEX(2), _INDEX(1)
        for offset in (
            _extract_lanes(builder, values[1]) if isinstance(offsets, _VectorType) else values[1:]
        ):
            address = _emit_address(context, builder, array, values[0], offset)
            pointer = builder.bitcast(address, cgutils.voidptr_t)
            builder.call(hint, [pointer, read_access, locality, data])

    return types.void(array, offsets), emit_code


@_define_intrinsic
def where(typing_context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """``np.where``. One of the two choices may be a scalar."""
    vector_type = if_true if isinstance(if_true, _VectorType) else if_false

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _emit_broadcast(context, builder, values[1], if_true, vector_type)
        return builder.select(
            values[0], first, _emit_broadcast(context, builder, values[2], if_false, vector_type)
        )

    return vector_type(mask, if_true, if_false), emit_code


@_define_intrinsic
def sum_lanes(typing_context: Any, vector: Any) -> Any:
    """Return the pairwise sum of the lanes of a float vector."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        partial_sums = values[0]
        while half := partial_sums.type.count // 2:
            halves = [
                _emit_shuffle(builder, partial_sums, [*range(start, start + half)])
                for start in (0, half)
            ]
            partial_sums = builder.fadd(*halves)
        return builder.extract_element(partial_sums, _INDEX(0))

    return vector.item(vector), emit_code


@_define_intrinsic
def sqrt(typing_context: Any, vector: Any) -> Any:
    """``np.sqrt``, for a float vector."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.sqrt.v{vector.width}f{vector.item.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, values)

    return vector(vector), emit_code


@_define_intrinsic
def pack_mask(typing_context: Any, mask: Any) -> Any:
    """Pack a mask into an integer, with lane 0 as the lowest bit."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit_code


def _define_conversion(item: Any, instruction: str) -> Callable[..., Any]:
    def convert_lanes(typing_context: Any, vector: Any) -> Any:
        vector_type = _VectorType(item, vector.width)

        def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(values[0], context.get_value_type(vector_type))

        return vector_type(vector), emit_code

    return _define_intrinsic(convert_lanes)


to_floats = _define_conversion(types.float32, "sitofp")
to_integers = _define_conversion(types.int32, "fptosi")
view_as_floats = _define_conversion(types.float32, "bitcast")
view_as_integers = _define_conversion(types.int32, "bitcast")
