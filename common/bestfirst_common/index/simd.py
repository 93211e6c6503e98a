"""Operations that numba has no words for, as LLVM vector code for any processor.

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
BLOCK = 8
"""How many rows `measure_block` takes."""
FAR = 2**31 - 1
"""Greater than any squared distance."""

WORD_BEAM = 3
"""Nodes kept at each level on the way to a vector's word. With 1, a track near a boundary is filed
where searches do not look; more than 3 only slows indexing. After Schindler et al. (2007)."""
PLACE_BITS = 5
NO_DISTANCE = FAR >> PLACE_BITS

CODED_AXES = 32
CODE_STEP = 20
"""A code is a uint64 with two bits for each axis of a vector. They choose among four levels this
far apart around its word's centre. It is about the spread of a word's vectors along an axis."""

_INT8, _INT16, _INT32, _INT64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))

# Each function below gives a signature and a code generator. Callers omit its first argument.
_operation: Callable[[Callable[..., Any]], Callable[..., int]] = intrinsic


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [row])


def _lanes(kind: Any, values: Any) -> Any:
    return ir.VectorType(kind, len(values))(list(values))


def _repeated(builder: Any, value: Any, count: int) -> Any:
    lanes = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT32(0))
    return builder.shuffle_vector(lanes, lanes, _lanes(_INT32, [0] * count))


def _axes(builder: Any, address: Any, count: int) -> Any:
    """A row as 16-bit lanes."""
    row = builder.load(builder.bitcast(address, ir.VectorType(_INT8, count).as_pointer()), align=1)
    return builder.sext(row, ir.VectorType(_INT16, count))


def _levels(builder: Any, address: Any) -> Any:
    """How far a code lies above its lowest level. Axis a is in quarter a % 4, at bit a // 4 × 2."""
    copies = _repeated(builder, builder.load(address), CODED_AXES // 4)
    quarters = builder.bitcast(copies, ir.VectorType(_INT16, CODED_AXES))
    shifted = builder.lshr(quarters, _lanes(_INT16, [a // 4 * 2 for a in range(CODED_AXES)]))
    levels = builder.and_(shifted, _lanes(_INT16, [3] * CODED_AXES))
    return builder.mul(levels, _lanes(_INT16, [CODE_STEP] * CODED_AXES))


def _add_halves(builder: Any, first: Any, second: Any, count: int, group: int) -> Any:
    """Of two vectors end to end, `count` sums: each `group` of lanes folded in two."""
    low = [lane for lane in range(2 * count) if lane % group < group // 2]
    sides = (_lanes(_INT32, [lane + shift for lane in low]) for shift in (0, group // 2))
    return builder.add(*(builder.shuffle_vector(first, second, side) for side in sides))


def _squares(builder: Any, differences: Any) -> Any:
    """At most 16 lanes that add up to the sum of the squares."""
    wide = builder.sext(differences, ir.VectorType(_INT32, differences.type.count))
    sums, group = builder.mul(wide, wide), 2  # neighbours first: one multiply-and-add instruction
    while group == 2 or group > 16:
        sums = _add_halves(builder, sums, sums, sums.type.count // 2, group)
        group = sums.type.count
    return sums


def _totals(builder: Any, rows: list[Any]) -> Any:
    """A lane for each of the vectors, with the sum of its lanes."""
    width = group = rows[0].type.count
    while group > 1:
        if len(rows) == 1:
            rows, width = rows * 2, width // 2
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows, group = [_add_halves(builder, *pair, width, group) for pair in pairs], group // 2
    return rows[0]


def _lesser(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


def _reduce(builder: Any, operation: str, lanes: Any) -> Any:
    name = f"llvm.vector.reduce.{operation}.v{lanes.type.count}i32"
    kind = ir.FunctionType(_INT32, [lanes.type])
    result = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [lanes])
    return builder.zext(result, _INT64)


@_operation
def squared_distance(_: Any, rows: Any, row: Any, others: Any, other: Any) -> Any:
    """The squared Euclidean distance between `rows[row]` and `others[other]`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _axes(builder, _address(context, builder, rows, *values[:2]), rows.dtype.size)
        second = _axes(builder, _address(context, builder, others, *values[2:]), rows.dtype.size)
        return _reduce(builder, "add", _squares(builder, builder.sub(first, second)))

    return types.int64(rows, types.intp, others, types.intp), emit


@_operation
def measure_block(
    _: Any,
    queries: Any,
    query: Any,
    centres: Any,
    centre: Any,
    rows: Any,
    first: Any,
    count: Any,
    distances: Any,
    place: Any,
) -> Any:
    """The least squared distance from `queries[query]` to the `count` rows from `first`.

    Writes them all, padded with FAR, to int32 `distances[place : place + BLOCK]`. The rows are
    whole vectors, or codes around `centres[centre]`.
    """
    axes, is_coded = queries.dtype.size, rows.dtype == types.uint64

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wanted = _axes(builder, _address(context, builder, queries, *values[:2]), axes)
        if is_coded:
            middle = _axes(builder, _address(context, builder, centres, *values[2:4]), axes)
            lowest = builder.sub(middle, _lanes(_INT16, [3 * CODE_STEP // 2] * axes))
            wanted = builder.sub(wanted, lowest)
        array, start, size = values[4:7]
        sums = []
        for step in map(_INT64, range(BLOCK)):
            row = builder.select(builder.icmp_signed("<", step, size), step, _INT64(0))
            address = _address(context, builder, rows, array, builder.add(start, row))
            vector = _levels(builder, address) if is_coded else _axes(builder, address, axes)
            sums.append(_squares(builder, builder.sub(wanted, vector)))
        sizes = _repeated(builder, builder.trunc(size, _INT32), BLOCK)
        is_row = builder.icmp_signed("<", _lanes(_INT32, range(BLOCK)), sizes)
        found = builder.select(is_row, _totals(builder, sums), _lanes(_INT32, [FAR] * BLOCK))
        target = _address(context, builder, distances, *values[7:])
        builder.store(found, builder.bitcast(target, found.type.as_pointer()), align=4)
        return _reduce(builder, "smin", found)

    index = types.intp
    return types.int64(queries, index, centres, index, rows, index, index, distances, index), emit


@_operation
def least_key(_: Any, distances: Any, start: Any, above: Any) -> Any:
    """Of the WORD_BEAM blocks of int32 `distances` from `start`, the least key that is `above`.

    A key is a distance, NO_DISTANCE at most, and in its low PLACE_BITS the place. FAR if none is.
    """
    count = WORD_BEAM * BLOCK

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, distances, *values[:2])
        floor = _repeated(builder, builder.trunc(values[2], _INT32), BLOCK)
        far, cap, bits = (_lanes(_INT32, [n] * BLOCK) for n in (FAR, NO_DISTANCE, PLACE_BITS))
        best = far
        for first in range(0, count, BLOCK):
            block = builder.bitcast(builder.gep(address, [_INT32(first)]), far.type.as_pointer())
            keys = builder.shl(_lesser(builder, builder.load(block, align=4), cap), bits)
            keys = builder.or_(keys, _lanes(_INT32, range(first, first + BLOCK)))
            keys = builder.select(builder.icmp_signed(">", keys, floor), keys, far)
            best = _lesser(builder, best, keys)
        return _reduce(builder, "smin", best)

    return types.int64(distances, types.intp, types.intp), emit


@_operation
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Ask the processor to start loading `array[row]`. Any row is safe, in bounds or not."""
    byte_pointer = _INT8.as_pointer()

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *values), byte_pointer)
        instruction = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [byte_pointer, _INT32, _INT32, _INT32]),
            "llvm.prefetch.p0",
        )
        for_reading, every_cache, data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(instruction, [address, for_reading, every_cache, data])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit
