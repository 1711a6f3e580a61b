"""Two vector instructions that the compiler does not find by itself. Only kernels can call them."""

from typing import Any

from llvmlite import ir
from numba import extending, types

WIDTH = 4  # the sums in a row
# Its functions are called without their first argument, which a type checker cannot know.
intrinsic: Any = extending.intrinsic


def _vector(context: Any, builder: Any, kind: Any, place: Any, vector: Any) -> Any:
    """Point to a `vector`, whose `place` is a contiguous array and an index."""
    array, index = place
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


@intrinsic
def add_row(_: Any, sums: Any, target: Any, rows: Any, source: Any) -> Any:
    """Do ``sums[target] += rows[source]``, for arrays of `WIDTH` floats a row."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), WIDTH)
        into = _vector(context, builder, sums, values[:2], vector)
        row = _vector(context, builder, rows, values[2:], vector)
        total = builder.fadd(builder.load(into, align=8), builder.load(row, align=8))
        builder.store(total, into, align=8)

    return types.void(sums, types.intp, rows, types.intp), generate


@intrinsic
def take_flags(_: Any, flags: Any, word: Any) -> Any:
    """Turn the `word`-th 64 bytes of `flags` into the bits of an integer, and clear them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        place, zeros = _vector(context, builder, flags, values, vector), ir.Constant(vector, None)
        raised = builder.icmp_unsigned("!=", builder.load(place, align=1), zeros)
        builder.store(zeros, place, align=1)
        return builder.bitcast(raised, ir.IntType(64))

    return types.int64(flags, types.intp), generate
