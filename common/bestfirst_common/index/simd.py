"""Three operations that numba has no words for, as LLVM vector code for any processor.

They can be called only from compiled code. numba's cache does not notice edits to this file.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROW_LANES = 16
"""A vector's bytes are read this many at a time."""
KEPT = 32
"""How many numbers `keep_smallest` keeps."""
FAR = 2**31 - 1
"""Greater than any squared distance."""

# Each function below gives a signature and a code generator. Callers omit its first argument.
_operation: Callable[[Callable[..., Any]], Callable[..., int]] = intrinsic


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [row])


@_operation
def squared_distance(_: Any, rows: Any, row: Any, others: Any, other: Any) -> Any:
    """The squared Euclidean distance between `rows[row]` and `others[other]`."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), ROW_LANES) for bits in (8, 32))
    half = ir.VectorType(ir.IntType(32), ROW_LANES // 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def load(address: Any, register: int) -> Any:
            start = builder.bitcast(address, narrow.as_pointer())
            lanes = builder.gep(start, [ir.IntType(32)(register)])
            return builder.sext(builder.load(lanes, align=1), wide)

        first = _address(context, builder, rows, *values[:2])
        second = _address(context, builder, others, *values[2:])
        total = half(None)
        for register in range(rows.dtype.size // ROW_LANES):
            difference = builder.sub(load(first, register), load(second, register))
            squares = builder.mul(difference, difference)
            # Adding neighbouring lanes lets LLVM use one multiply-and-add instruction.
            even, odd = (
                builder.shuffle_vector(squares, squares, half(list(range(lane, ROW_LANES, 2))))
                for lane in (0, 1)
            )
            total = builder.add(total, builder.add(even, odd))
        add_lanes = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.IntType(32), [half]),
            f"llvm.vector.reduce.add.v{half.count}i32",
        )
        return builder.zext(builder.call(add_lanes, [total]), ir.IntType(64))

    return types.int64(rows, types.intp, others, types.intp), emit


@_operation
def keep_smallest(_: Any, numbers: Any, count: Any, smallest: Any) -> Any:
    """Fill int32 `smallest[:KEPT]` with the least of int32 `numbers[:count]` in order, then FAR.

    It is an insertion sort with no branches, whose wrong guesses would cost most of the time.
    """
    lanes = ir.VectorType(ir.IntType(32), KEPT)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kept = cgutils.alloca_once_value(builder, lanes([FAR] * KEPT))
        with cgutils.for_range(builder, values[1]) as loop:
            number = builder.load(_address(context, builder, numbers, values[0], loop.index))
            new = builder.insert_element(lanes(None), number, ir.IntType(32)(0))
            new = builder.shuffle_vector(new, new, lanes(None))
            old = builder.load(kept)
            # Each lane takes its left neighbour or the number if they are less than it holds.
            left = builder.shuffle_vector(old, new, lanes([KEPT, *range(KEPT - 1)]))
            offered = builder.select(builder.icmp_signed(">", left, new), left, new)
            builder.store(
                builder.select(builder.icmp_signed("<", offered, old), offered, old), kept
            )
        target = _address(context, builder, smallest, values[2], ir.IntType(64)(0))
        builder.store(builder.load(kept), builder.bitcast(target, lanes.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.void(numbers, types.intp, smallest), emit


@_operation
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Ask the processor to start loading `array[row]`. Any row is safe, in bounds or not."""
    byte_pointer, integer = ir.IntType(8).as_pointer(), ir.IntType(32)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *values), byte_pointer)
        instruction = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [byte_pointer, integer, integer, integer]),
            "llvm.prefetch.p0",
        )
        for_reading, every_cache, data = integer(0), integer(3), integer(1)
        builder.call(instruction, [address, for_reading, every_cache, data])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit
