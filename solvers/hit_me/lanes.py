"""A vector of doubles with one lane for each hidden card, which compiled code keeps in registers.

Numba leaves loops as short as these scalar, so the solvers name the vectors themselves. A card's lane is
`card + max_rank`: the middle lane and the padding stand for no card, of which no copy is ever left.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any
Width = tuple[int, ...]  # One item for each BLOCK lanes: a tuple's length is known when compiling.

BLOCK = 8


def width_for(max_rank: int) -> Width:
    return (0,) * (2 * max_rank // BLOCK + 1)


def lane_count(max_rank: int) -> int:
    return BLOCK * len(width_for(max_rank))


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vector({count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.DoubleType(), vector.count))


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    for extent in cgutils.unpack_tuple(builder, array.shape)[1:]:
        row = builder.mul(row, extent)
    stored = ir.VectorType(context.get_data_type(array_type.dtype), count)
    return builder.bitcast(builder.gep(array.data, [row]), stored.as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, count: int) -> Any:
    if isinstance(kind, VectorType):
        return value
    empty = ir.Constant(ir.VectorType(ir.DoubleType(), count), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, types.float64), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), count), None))


@intrinsic
def load(_: Any, array: Any, row: Any, width: Any) -> Any:
    """The lanes that start at `array[row]`, of a C-contiguous array of floats or unsigned integers."""
    vector = VectorType(BLOCK * len(width))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = builder.load(_row_pointer(context, builder, signature, arguments, vector.count), align=1)
        widen = builder.fpext if isinstance(array.dtype, types.Float) else builder.uitofp
        return widen(stored, context.get_value_type(vector))

    return vector(array, row, width), generate


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write the lanes from `array[row]` on, in a C-contiguous array of floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _row_pointer(context, builder, signature, arguments, vector.count)
        stored = ir.VectorType(context.get_data_type(array.dtype), vector.count)
        builder.store(builder.fptrunc(arguments[2], stored), pointer, align=1)

    return types.none(array, row, vector), generate


@intrinsic
def full(_: Any, value: Any, width: Any) -> Any:
    vector = VectorType(BLOCK * len(width))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], signature.args[0], vector.count)

    return vector(value, width), generate


def _as_vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The operands, where a number stands for itself in each lane."""
    pairs = zip(arguments, signature.args, strict=True)
    return [_spread(context, builder, *pair, signature.return_type.count) for pair in pairs]


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where the vector `left` is above `right`, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, then, otherwise = _as_vectors(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return left(left, right, then, otherwise), generate


def _define_operator(instruction: str, *symbols: Any) -> None:
    def result(left: Any, right: Any) -> Any:
        return next((operand for operand in (left, right) if isinstance(operand, VectorType)), None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _as_vectors(context, builder, signature, arguments)
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for symbol in symbols:
        type_callable(symbol)(lambda context: result)
        for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
            lower_builtin(symbol, *pair)(generate)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)
