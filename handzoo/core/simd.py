"""SIMD vectors for compiled code, since LLVM runs loops of a few dozen numbers one at a time.

A vector takes `+`, `-`, `*`, `/`, `abs`, `<` and `==`, with another or with a number, and a comparison gives
1 or 0. Arrays must be C-contiguous, and nothing checks their bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros
from numpy.typing import NDArray

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

Vector = Any
Width = tuple[Any, ...]  # A zero for each block, since a tuple's length and type are known when compiling.

BLOCK_BYTES = 64
_INT = ir.IntType(32)
_WORD = ir.IntType(64)


def width_of(lanes: int, dtype: type[np.floating]) -> Width:
    """The width of a vector with at least this many lanes."""
    return (dtype(0),) * -(-lanes * np.dtype(dtype).itemsize // BLOCK_BYTES)


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.floating]) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no block straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + BLOCK_BYTES, np.uint8)
    return memory[-memory.ctypes.data % BLOCK_BYTES :][:size].view(dtype).reshape(shape)


class VectorType(types.Type):  # type: ignore[misc]
    """In blocks, because LLVM takes a vector of 24 lanes apart into single numbers in every loop."""

    def __init__(self, width: Any) -> None:
        self.dtype = width.dtype
        self.blocks = len(width)
        self.lanes = 8 * BLOCK_BYTES // width.dtype.bitwidth  # In each block.
        self.block = ir.VectorType(ir.FloatType() if self.lanes == 16 else ir.DoubleType(), self.lanes)
        super().__init__(f"Vector({self.dtype}, {self.blocks})")


@extending.register_model(VectorType)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.ArrayType(vector.block, vector.blocks))


@intrinsic
def load(_: Any, array: Any, row: Any, width: Any) -> Any:
    """The numbers from `array[row]` on."""
    vector = VectorType(width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(array.dtype, types.Float):
            widen = builder.fpext
        else:
            widen = builder.sitofp if array.dtype.signed else builder.uitofp
        pointers = _pointers(context, builder, signature, values, vector)
        blocks = [widen(builder.load(at, align=1), vector.block) for at in pointers]
        return cgutils.pack_array(builder, blocks)

    return vector(array, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write every lane, from `array[row]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = ir.VectorType(context.get_data_type(array.dtype), vector.lanes)
        for block, at in enumerate(_pointers(context, builder, signature, values, vector)):
            builder.store(builder.fptrunc(builder.extract_value(values[2], block), stored), at, align=1)

    return types.none(array, types.intp, vector), emit


@intrinsic
def store_first(_: Any, array: Any, row: Any, count: Any, vector: Any) -> Any:
    """Write the first `count` lanes, of float32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for block, at in enumerate(_pointers(context, builder, signature, values, vector)):
            lanes = builder.extract_value(values[3], block)
            left = builder.sub(values[2], _WORD(block * 16))
            if "+avx512f" in context.codegen().magic_tuple()[2]:
                limit = _spread(builder, builder.trunc(left, _INT), 16)
                mask = builder.icmp_signed("<", _indices(0, 16), limit)
                _call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), lanes, at, _INT(1), mask)
            else:  # A masked store can take dozens of cycles here.
                _store_in_pieces(builder, lanes, at, left)

    if array.dtype == vector.dtype == types.float32:
        return types.none(array, types.intp, types.intp, vector), emit


@intrinsic
def full(_: Any, value: Any, width: Any) -> Any:
    """A vector with `value` in every lane."""
    return VectorType(width)(value, width), _blockwise(lambda builder, lanes: lanes)


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where the vector `left` is above `right`, and `otherwise` in the rest."""
    emit = _blockwise(
        lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices)
    )
    return left(left, right, then, otherwise), emit


@intrinsic
def add_up(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in no fixed order: exact for whole numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, *rest = cgutils.unpack_tuple(builder, values[0])
        for block in rest:
            total = builder.fadd(total, block, flags=("nsz",))
        name = f"llvm.vector.reduce.fadd.{_suffix(total)}"
        number = total.type.element
        return _call(builder, name, number, number(-0.0), total, fastmath=("reassoc", "nsz"))

    return vector.dtype(vector), emit


@intrinsic
def positive_lanes(_: Any, vector: Any) -> Any:
    """A bit for each lane that is above zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = _WORD(0)
        for block, lanes in enumerate(cgutils.unpack_tuple(builder, values[0])):
            is_above = builder.fcmp_ordered(">", lanes, lanes.type(None))
            above = builder.bitcast(is_above, ir.IntType(vector.lanes))
            bits = builder.or_(bits, builder.shl(builder.zext(above, _WORD), _WORD(vector.lanes * block)))
        return bits

    return types.int64(vector), emit


@intrinsic
def prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Ask the processor to fetch `table[row, column]` into its cache. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(table)(context, builder, values[0])
        address = cgutils.get_item_pointer(context, builder, table, array, values[1:])
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(_INT, (1, 3, 1)))

    return types.none(table, types.intp, types.intp), emit


@intrinsic
def copy_record(_: Any, target: Any, source: Any) -> Any:
    """Numba's own assignment moves a record field by field, which is slow to compile and to run."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cgutils.raw_memcpy(builder, *values, _WORD(target.size), 1)

    if target == source:
        return types.none(target, source), emit


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def _suffix(block: Any) -> str:
    return f"v{block.type.count}{block.type.element.intrinsic_name}"


def _indices(first: int, count: int) -> Any:
    return ir.VectorType(_INT, count)(list(range(first, first + count)))


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INT(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT, lanes)(None))


def _pointers(context: Any, builder: Any, signature: Any, values: Any, vector: VectorType) -> list[Any]:
    """To each block from `array[row]` on, where these are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    row = values[1]
    for extent in cgutils.unpack_tuple(builder, array.shape)[1:]:
        row = builder.mul(row, extent)
    stored = ir.VectorType(context.get_data_type(signature.args[0].dtype), vector.lanes).as_pointer()
    first = builder.bitcast(builder.gep(array.data, [row]), stored)
    return [builder.gep(first, [_INT(block)]) for block in range(vector.blocks)]


def _store_in_pieces(builder: Any, lanes: Any, address: Any, count: Any) -> None:
    """One plain store for each bit of `count`, the longest first. A constant count leaves no branch."""
    address = builder.bitcast(address, lanes.type.element.as_pointer())
    count = _call(builder, "llvm.smin.i64", _WORD, count, _WORD(16))
    count = _call(builder, "llvm.smax.i64", _WORD, count, _WORD(0))
    for size in (16, 8, 4, 2, 1):
        stored = builder.and_(count, _WORD(size))
        is_due = cgutils.is_not_null(builder, stored)
        piece = builder.shuffle_vector(lanes, lanes, _indices(0, size))
        rest = builder.shuffle_vector(lanes, lanes, _indices(size, size))
        with builder.if_then(is_due):
            builder.store(piece, builder.bitcast(address, piece.type.as_pointer()), align=4)
        lanes = builder.select(is_due, rest, piece)
        address = builder.gep(address, [stored])


def _blockwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Apply `emit` to each block of the operands, where a number stands for itself in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        operands = []
        for value, kind in zip(values, signature.args, strict=True):
            if kind == vector:
                operands.append(cgutils.unpack_tuple(builder, value))
            elif not isinstance(kind, types.UniTuple):  # A width is no operand.
                number = context.cast(builder, value, kind, vector.dtype)
                operands.append([_spread(builder, number, vector.lanes)] * vector.blocks)
        return cgutils.pack_array(builder, [emit(builder, *blocks) for blocks in zip(*operands, strict=True)])

    return generate


def _define(emit: Callable[..., Any], *operations: Any) -> None:
    """Teach numba these operators."""
    for operation in operations:

        @templates.infer_global(operation)
        class Typing(templates.AbstractTemplate):  # type: ignore[misc]
            def generic(self, operands: Any, _: Any) -> Any:
                vector = next((kind for kind in operands if isinstance(kind, VectorType)), None)
                return vector and vector(*operands)

        for kinds in (
            (VectorType,),
            (VectorType, VectorType),
            (VectorType, types.Number),
            (types.Number, VectorType),
        ):
            extending.lower_builtin(operation, *kinds)(_blockwise(emit))


def _as_number(builder: Any, symbol: str, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(symbol, left, right), left.type(1.0), left.type(None))


_FUSED = {"flags": ("contract",)}  # A product and a sum may become one instruction.
_define(lambda builder, *both: builder.fadd(*both, **_FUSED), operator.add, operator.iadd)
_define(lambda builder, *both: builder.fsub(*both, **_FUSED), operator.sub, operator.isub)
_define(lambda builder, *both: builder.fmul(*both, **_FUSED), operator.mul)
_define(lambda builder, *both: builder.fdiv(*both), operator.truediv)
_define(lambda builder, *both: _as_number(builder, "<", *both), operator.lt)
_define(lambda builder, *both: _as_number(builder, "==", *both), operator.eq)
_define(lambda builder, lanes: _call(builder, f"llvm.fabs.{_suffix(lanes)}", lanes.type, lanes), abs)
