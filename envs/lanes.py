"""Short vectors of float32 for compiled code, held in the processor's vector registers.

An observation is many short fields whose lengths depend on the flags. LLVM runs loops that short one
number at a time, which is several times slower than writing each field in one go. Lanes take `+`, `-`,
`*`, `/`, `<` and `==`, with each other or with numbers, and a comparison gives 1 or 0.
"""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

if TYPE_CHECKING:

    def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]: ...
else:
    intrinsic = extending.intrinsic(prefer_literal=True)

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@extending.register_model(Lanes)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.width))


@intrinsic
def lane_numbers(_: Any, width: Any) -> Any:
    """0, 1, 2 and so on, in `width` lanes. The width must be a constant power of two."""
    count = width.literal_value
    return Lanes(count)(width), lambda *_: ir.VectorType(_FLOAT, count)(list(map(float, range(count))))


@intrinsic
def load(_: Any, numbers: Any, start: Any, count: Any, width: Any) -> Any:
    """`numbers[start : start + count]` in `width` lanes, with zeros after them. Integers or float32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(numbers.dtype), width.literal_value)
        address, mask = _span(context, builder, signature, values, vector)
        name = f"llvm.masked.load.v{vector.count}{vector.element.intrinsic_name}.p0"
        loaded = _call(builder, name, vector, [address, _INT(1), mask, vector(None)])
        floats = ir.VectorType(_FLOAT, vector.count)
        return loaded if vector == floats else builder.sitofp(loaded, floats)

    return Lanes(width.literal_value)(numbers, types.int64, types.int64, width), emit


@intrinsic
def store(_: Any, floats: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Write the first `count` lanes to `floats[start : start + count]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, mask = _span(context, builder, signature, values, values[3].type)
        # Without AVX-512, a masked store can take dozens of cycles.
        if "+avx512f" in context.codegen().magic_tuple()[2]:
            name = f"llvm.masked.store.v{lanes.width}f32.p0"
            _call(builder, name, ir.VoidType(), [values[3], address, _INT(1), mask])
        else:
            _store_in_pieces(builder, values[3], address, values[2])
        return context.get_dummy_value()

    if floats.dtype == types.float32 and floats.layout == "C":
        return types.none(floats, types.int64, types.int64, lanes), emit


@intrinsic
def magnitude(_: Any, lanes: Any) -> Any:
    """Each lane's absolute value."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.fabs.v{lanes.width}f32", values[0].type, list(values))

    return lanes(lanes), emit


@intrinsic
def multiply_add(_: Any, lanes: Any, factor: Any, sums: Any) -> Any:
    """`lanes * factor + sums`, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [values[0], _spread(builder, values[1], lanes.width), values[2]]
        return _call(builder, f"llvm.fmuladd.v{lanes.width}f32", values[0].type, operands)

    return lanes(lanes, types.float32, lanes), emit


@intrinsic
def add_up(_: Any, lanes: Any, count: Any) -> Any:
    """The sum of the first `count` lanes, in no fixed order: exact for whole numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{lanes.width}f32"
        # Adding −0 changes nothing, so the compiler drops lanes that a constant count leaves out.
        terms = builder.select(_first_lanes(builder, values[1], lanes.width), values[0], values[0].type(-0.0))
        return _call(builder, name, _FLOAT, [_FLOAT(-0.0), terms], fastmath=("reassoc",))

    return types.float32(lanes, types.int64), emit


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def _spread(builder: Any, value: Any, width: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, width)(None), value, _INT(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT, width)(None))


def _first_lanes(builder: Any, count: Any, width: int) -> Any:
    numbers = ir.VectorType(_INT, width)(list(range(width)))
    return builder.icmp_signed("<", numbers, _spread(builder, builder.trunc(count, _INT), width))


def _span(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> tuple[Any, Any]:
    """The address of `array[start]`, and a mask of the first `count` lanes."""
    array, start, count = values[:3]
    data = context.make_array(signature.args[0])(context, builder, array).data
    mask = _first_lanes(builder, count, vector.count)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer()), mask


def _store_in_pieces(builder: Any, vector: Any, address: Any, count: Any) -> None:
    """One plain store for each bit of `count`, the longest first. A constant count leaves no branch."""
    width, address = vector.type.count, builder.bitcast(address, _FLOAT.as_pointer())
    count = _call(builder, "llvm.smin.i64", count.type, [count, count.type(width)])
    count = _call(builder, "llvm.smax.i64", count.type, [count, count.type(0)])
    for size in (1 << bit for bit in reversed(range(width.bit_length()))):
        stored = builder.and_(count, count.type(size))
        is_due = cgutils.is_not_null(builder, stored)
        piece, rest = (
            builder.shuffle_vector(
                vector, vector, ir.VectorType(_INT, size)(list(range(first, first + size)))
            )
            for first in (0, size)
        )
        with builder.if_then(is_due):
            builder.store(piece, builder.bitcast(address, piece.type.as_pointer()), align=4)
        vector, address = builder.select(is_due, rest, piece), builder.gep(address, [stored])


def _define(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Teach numba a binary operator. `emit` takes the builder and both operands as vectors."""

    @templates.infer_global(operation)
    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, operands: Any, _: Any) -> Any:
            lanes = next((kind for kind in operands if isinstance(kind, Lanes)), None)
            return lanes and lanes(*(lanes if kind == lanes else types.float32 for kind in operands))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = signature.return_type.width
        return emit(builder, *(_spread(builder, v, width) if v.type == _FLOAT else v for v in values))

    for kinds in ((Lanes, Lanes), (Lanes, types.float32), (types.float32, Lanes)):
        extending.lower_builtin(operation, *kinds)(lower)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return builder.select(builder.fcmp_ordered(symbol, left, right), left.type(1.0), left.type(None))

    return emit


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, _comparison("<"))
_define(operator.eq, _comparison("=="))
