"""Vectors of eight floats for kernels, since Numba does not vectorise short loops by itself.

They support + - * / with each other and with numbers. LLVM maps them to whatever the processor has.
Arrays must be contiguous, positions count entries from their start, and nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

from harness.ops.kernels import inner_helper

LANES = 8
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_VECTOR = _Lanes("lanes")


def _operation(*inputs: Any, result: Any = _VECTOR) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call `emit(builder, *arguments)`, which writes LLVM instructions.

    An input of None takes any contiguous array, and `emit` is given a pointer to its data.
    """

    def declare(emit: Callable[..., Any]) -> Any:
        def typed(_: Any, *given: Any) -> Any:
            kinds = [kind or own for kind, own in zip(inputs, given, strict=False)]
            if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
                return None

            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                unwrapped = [
                    value if kind else context.make_array(own)(context, builder, value).data
                    for kind, own, value in zip(inputs, kinds, values, strict=True)
                ]
                return emit(builder, *unwrapped) or context.get_dummy_value()

            return result(*kinds), generate

        # Numba reads the number of arguments from the signature.
        by_count = [
            lambda c, x: typed(c, x),
            lambda c, x, y: typed(c, x, y),
            lambda c, x, y, z: typed(c, x, y, z),
        ]
        return intrinsic(by_count[len(inputs) - 1])

    return declare


def _from_scalars(builder: Any, scalars: list[Any]) -> Any:
    vector = _FLOATS(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, ir.IntType(32)(lane))
    return vector


@_operation(types.float32)
def splat(builder: Any, number: Any) -> Any:
    return _from_scalars(builder, [number] * LANES)


@_operation(None, types.intp)
def load(builder: Any, data: Any, position: Any) -> Any:
    """Eight entries of a float32 array, or of a uint8 array as floats."""
    kind = ir.VectorType(data.type.pointee, LANES)
    vector = builder.load(
        builder.bitcast(builder.gep(data, [position]), kind.as_pointer()), align=1
    )
    return vector if kind == _FLOATS else builder.uitofp(vector, _FLOATS)


@_operation(None, types.intp, types.intp)
def load_repeated(builder: Any, data: Any, position: Any, count: Any) -> Any:
    """`count` entries, a power of two, repeated until the lanes are full."""
    last = builder.sub(count, count.type(1))
    offsets = [builder.add(position, builder.and_(last, count.type(n))) for n in range(LANES)]
    return _from_scalars(builder, [builder.load(builder.gep(data, [n])) for n in offsets])


@_operation(None, types.intp, _VECTOR, result=types.void)
def store(builder: Any, data: Any, position: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(data, [position]), _FLOATS.as_pointer()), 1)


@_operation(_VECTOR, _VECTOR)
def larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


@_operation(_VECTOR, _VECTOR, _VECTOR)
def if_positive(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, _FLOATS(None)), then, otherwise)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=("reassoc", "nsz"))


@_operation(_VECTOR, result=types.float32)
def total(builder: Any, x: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), x)


@_operation(None, types.intp, types.UniTuple(_VECTOR, 4), result=types.void)
def store_totals(builder: Any, data: Any, position: Any, vectors: Any) -> None:
    """Store the totals of four vectors side by side, in half the steps that `total` would take."""

    def add_picked(x: Any, y: Any, picked: list[int], distance: int) -> Any:
        """Of the 16 lanes of x and y, add each picked one to the one `distance` after it."""
        kind = ir.VectorType(ir.IntType(32), len(picked))
        partners = [lane + distance for lane in picked]
        return builder.fadd(
            builder.shuffle_vector(x, y, kind(picked)), builder.shuffle_vector(x, y, kind(partners))
        )

    a, b, c, d = (builder.extract_value(vectors, index) for index in range(4))
    even = [0, 2, 8, 10, 4, 6, 12, 14]  # in the order of x86's horizontal add
    halves = add_picked(add_picked(a, b, even, 1), add_picked(c, d, even, 1), even, 1)
    totals = add_picked(halves, halves, [0, 1, 2, 3], 4)
    builder.store(
        totals, builder.bitcast(builder.gep(data, [position]), totals.type.as_pointer()), 1
    )


@_operation(_VECTOR)
def _nearest_whole(builder: Any, x: Any) -> Any:
    return _call(builder, "rint", _FLOATS, x)


@_operation(_VECTOR)
def _two_to_the(builder: Any, whole: Any) -> Any:
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS([127] * LANES))
    return builder.bitcast(builder.shl(exponent, _INTEGERS([23] * LANES)), _FLOATS)


def _define_arithmetic(symbol: Any, instruction: str) -> None:
    @_operation(_VECTOR, _VECTOR)
    def combine(builder: Any, x: Any, y: Any) -> Any:
        return getattr(builder, instruction)(x, y, flags=("contract",))

    def implementation(x: Any, y: Any) -> Any:
        if x == _VECTOR and y == _VECTOR:
            return lambda x, y: combine(x, y)
        if x == _VECTOR:
            return lambda x, y: combine(x, splat(np.float32(y)))
        return (lambda x, y: combine(splat(np.float32(x)), y)) if y == _VECTOR else None

    for each in (getattr(operator, symbol), getattr(operator, f"i{symbol}")):
        overload(each, strict=False)(implementation)


for _names in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_arithmetic(*_names)


@inner_helper
def exp(x: Any) -> Any:
    """e^x for x <= 0, to float32 precision: a power of two times a short Taylor series."""
    power = larger(splat(-115), x * np.log2(np.e))
    whole = _nearest_whole(power)
    r = (power - whole) * np.log(2)
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _two_to_the(whole)


@inner_helper
def scalar_exp(x: Any) -> Any:
    """`exp` for one number, so that a loop over it gets the widest vectors that there are."""
    single = np.float32
    power = max(x * single(np.log2(np.e)), single(-115))
    whole = np.rint(power)
    r, series = (power - whole) * single(np.log(2)), single(1 / 720)
    series = single(1 / 6) + r * (single(1 / 24) + r * (single(1 / 120) + r * series))
    series = single(1) + r * (single(1) + r * (single(1 / 2) + r * series))
    return series * np.int32(np.int32(whole + single(127)) << np.int32(23)).view(single)


@inner_helper
def sin_and_cos(x: Any) -> Any:
    """To float32 precision, from Taylor series at half the angle, which is within ±π/2."""
    turns = x * (1 / (2 * np.pi))
    half = (turns - _nearest_whole(turns)) * np.pi
    sin = cos = splat(1)
    for n in range(12, 0, -2):
        sin = 1 - half * half * (1 / (n * (n + 1))) * sin
        cos = 1 - half * half * (1 / (n * (n - 1))) * cos
    sin *= half
    return 2 * sin * cos, 1 - 2 * sin * sin


@inner_helper
def add_to(array: Any, position: int, vector: Any) -> None:
    store(array, position, load(array, position) + vector)


@inner_helper
def dot(x: Any, start: int, y: Any, other: int, width: int) -> Any:
    """The product of two stretches of `width` entries, which is a multiple of eight."""
    result = splat(0)
    for k in range(0, width, LANES):
        result += load(x, start + k) * load(y, other + k)
    return total(result)
