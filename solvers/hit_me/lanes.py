"""A vector of doubles with one lane for each hidden card, which compiled code keeps in registers.

Numba leaves loops as short as these scalar, so the solvers name the vectors themselves. A card's lane is
`card + max_rank`: the middle lane and the padding stand for no card, of which no copy is ever left.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from handzoo.envs.compiled import compiler

kernel = compiler(_nrt=False)
# For functions that only compiled code calls: a way in from Python would take longer to compile than they do.
step = compiler(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
routine = compiler(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)

Vector = Any
Width = tuple[int, ...]  # One item for each BLOCK lanes: a tuple's length is known when compiling.

BLOCK = 8
_DOUBLES = ir.VectorType(ir.DoubleType(), BLOCK)


def width_for(max_rank: int) -> Width:
    return (0,) * (2 * max_rank // BLOCK + 1)


def lane_count(max_rank: int) -> int:
    return BLOCK * len(width_for(max_rank))


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        super().__init__(f"Vector({blocks})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        # In blocks, because LLVM takes a vector of 24 lanes apart into single numbers in every loop.
        super().__init__(manager, vector, ir.ArrayType(_DOUBLES, vector.blocks))


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any, vector: VectorType) -> list[Any]:
    """To each block from `array[row]` on, where these are the first two arguments."""
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    for extent in cgutils.unpack_tuple(builder, array.shape)[1:]:
        row = builder.mul(row, extent)
    stored = ir.VectorType(context.get_data_type(array_type.dtype), BLOCK).as_pointer()
    first = builder.gep(array.data, [row])
    return [
        builder.bitcast(builder.gep(first, [row.type(BLOCK * block)]), stored)
        for block in range(vector.blocks)
    ]


def _blocks(context: Any, builder: Any, value: Any, kind: Any, vector: VectorType) -> Any:
    """An operand's blocks, where a number stands for itself in each lane."""
    if isinstance(kind, VectorType):
        return cgutils.unpack_tuple(builder, value)
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), BLOCK)(None))] * vector.blocks


def _blockwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        operands = [_blocks(context, builder, *pair, signature.return_type) for pair in pairs]
        return cgutils.pack_array(builder, [emit(builder, *blocks) for blocks in zip(*operands, strict=True)])

    return generate


@intrinsic
def load(_: Any, array: Any, row: Any, width: Any) -> Any:
    """The lanes that start at `array[row]`, of a C-contiguous array of floats or unsigned integers."""
    vector = VectorType(len(width))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        widen = builder.fpext if isinstance(array.dtype, types.Float) else builder.uitofp
        pointers = _pointers(context, builder, signature, arguments, vector)
        return cgutils.pack_array(builder, [widen(builder.load(at, align=1), _DOUBLES) for at in pointers])

    return vector(array, row, width), generate


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write the lanes from `array[row]` on, in a C-contiguous array of floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = ir.VectorType(context.get_data_type(array.dtype), BLOCK)
        for block, at in enumerate(_pointers(context, builder, signature, arguments, vector)):
            builder.store(builder.fptrunc(builder.extract_value(arguments[2], block), stored), at, align=1)

    return types.none(array, row, vector), generate


@intrinsic
def full(_: Any, value: Any, width: Any) -> Any:
    vector = VectorType(len(width))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, _blocks(context, builder, arguments[0], signature.args[0], vector))

    return vector(value, width), generate


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where the vector `left` is above `right`, and `otherwise` in the rest."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return left(left, right, then, otherwise), _blockwise(emit)


@intrinsic
def positive_lanes(_: Any, vector: Any) -> Any:
    """A bit for each lane that is above zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        bits = word(0)
        for block, lanes in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            above = builder.bitcast(builder.fcmp_ordered(">", lanes, _DOUBLES(None)), ir.IntType(BLOCK))
            bits = builder.or_(bits, builder.shl(builder.zext(above, word), word(BLOCK * block)))
        return bits

    return types.int64(vector), generate


def _define_operator(instruction: str, *symbols: Any) -> None:
    def result(left: Any, right: Any) -> Any:
        return next((operand for operand in (left, right) if isinstance(operand, VectorType)), None)

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=("contract",))

    for symbol in symbols:
        type_callable(symbol)(lambda context: result)
        for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
            lower_builtin(symbol, *pair)(_blockwise(emit))


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)
