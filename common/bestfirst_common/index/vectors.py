"""Vectors as compiled code sees them, and the two operations that numba has no words for.

A row's width is part of its type, so one source compiles to straight-line SIMD code for the
codec's axes and for SIFT's 128, on any processor that LLVM knows.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bestfirst_proto.arrays import Ints, Records
from bestfirst_proto.features import Received

SIFT_AXES = 128
CACHE_LINE = 64
FAR = np.iinfo(np.int32).max
"""Greater than any squared distance."""

_LANES = 16


@cache
def row_type(axes: int) -> np.dtype[np.void]:
    """One vector, padded with zeros to whole SIMD registers."""
    return np.dtype([("axes", np.int8, (-(-axes // _LANES) * _LANES,))])


def as_rows(vectors: Ints) -> Records:
    """A copy of int8 (n, axes) vectors as (n,) rows."""
    count, axes = vectors.shape
    rows = np.zeros(count, row_type(axes))
    rows["axes"][:, :axes] = vectors
    return rows


def sift_vectors(descriptors: Ints) -> Ints:
    """uint8 SIFT descriptors as int8 vectors the same distances apart."""
    return (descriptors ^ 0x80).view(np.int8)


def query_rows(features: Received, indexed: Records) -> Records:
    """The features in the space of the `indexed` rows: the codec's, or that of whole SIFT."""
    whole = indexed.itemsize == SIFT_AXES
    rows = as_rows(sift_vectors(features.descriptors) if whole else features.vectors)
    if rows.dtype != indexed.dtype:
        raise ValueError("An index of whole SIFT descriptors needs the `sift` encoding.")
    return rows


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [row])


@intrinsic  # type: ignore[untyped-decorator]
def squared_distance(_: Any, rows: Any, row: Any, others: Any, other: Any) -> Any:
    """The squared Euclidean distance between `rows[row]` and `others[other]`."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), _LANES) for bits in (8, 32))
    half = ir.VectorType(ir.IntType(32), _LANES // 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def load(address: Any, register: int) -> Any:
            start = builder.bitcast(address, narrow.as_pointer())
            lanes = builder.gep(start, [ir.IntType(32)(register)])
            return builder.sext(builder.load(lanes, align=1), wide)

        first = _address(context, builder, rows, *values[:2])
        second = _address(context, builder, others, *values[2:])
        total = half(None)
        for register in range(rows.dtype.size // _LANES):
            difference = builder.sub(load(first, register), load(second, register))
            squares = builder.mul(difference, difference)
            # Adding neighbouring lanes lets LLVM use one multiply-and-add instruction.
            even, odd = (
                builder.shuffle_vector(squares, squares, half(list(range(lane, _LANES, 2))))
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


@intrinsic  # type: ignore[untyped-decorator]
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
