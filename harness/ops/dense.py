"""Products of a tall matrix and a small one, which is what a layer computes on all nodes.

On AMD processors torch's BLAS leaves the widest vectors unused. Where those exist, one compiled
tile does these products in under half the time.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from harness.ops.kernels import arrays, has_kernels, inner_helper, kernel

HAS_WIDE_VECTORS = torch.backends.cpu.get_cpu_capability() == "AVX512"
WIDE_LANES = 16
# Below this many multiplications, a call through Python costs more than the tile saves.
SMALLEST_PRODUCT = 2**21
# A panel of the right matrix stays in the first cache, and a band of the left one in the second.
PANEL_ROWS, PANEL_COLUMNS, BAND_ROWS = 128, 64, 512


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight + bias`, over the last dimension of `x`."""
    if not _is_tiled(x, weight):
        return torch.nn.functional.linear(x, weight.T, bias)
    if x.dim() == 2:
        return _Product.apply(x, weight, bias, None)
    return _Product.apply(x.flatten(0, -2), weight, bias, None).unflatten(0, x.shape[:-1])


def add_product(total: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """`total + x @ weight`, for matrices. It may overwrite `total`."""
    if _is_tiled(x, weight) and total.is_contiguous() and total._base is None:
        return _Product.apply(x, weight, None, total)
    return torch.addmm(total, x, weight)


def _is_tiled(x: Tensor, weight: Tensor) -> bool:
    columns = weight.shape[1]
    is_large = x.numel() * columns >= SMALLEST_PRODUCT and columns % WIDE_LANES == 0
    is_plain = type(x) is Tensor and x.layout == torch.strided and x.dtype == weight.dtype
    return HAS_WIDE_VECTORS and is_large and is_plain and has_kernels(x)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        x, weight, bias, total = inputs
        context.save_for_backward(x, weight)
        if total is None:
            output = x.new_empty(len(x), weight.shape[1])
            start = weight.new_zeros(weight.shape[1]) if bias is None else bias
        else:
            context.mark_dirty(total)
            output, start = total, weight.new_empty(0)
        _multiply(output.detach().numpy(), *arrays(x, weight, start), False)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        for_x, for_weight, for_bias, for_total = context.needs_input_grad
        return (
            affine(gradient, weight.T) if for_x else None,
            _transposed_product(x, gradient) if for_weight else None,
            gradient.sum(0) if for_bias else None,
            gradient if for_total else None,
        )


def _transposed_product(x: Tensor, y: Tensor) -> Tensor:
    if torch.is_grad_enabled():  # this gradient is to be differentiated in turn
        return x.T @ y
    output = x.new_empty(x.shape[1], y.shape[1])
    _multiply(output.numpy(), *arrays(x, y, y.new_zeros(y.shape[1])), True)
    return output


def _tile(rows: int, vectors: int) -> Any:
    """A function that computes so many rows and vectors of a product, all in registers.

    `left`, `start` and `output` are each an array, a position in it, and the step from one row to
    the next. `left` also has the step along a row. The product is added to `start`.
    """
    vector = ir.VectorType(ir.FloatType(), WIDE_LANES)
    first_lane = ir.VectorType(ir.IntType(32), WIDE_LANES)(None)
    places = [(row, column * WIDE_LANES) for row in range(rows) for column in range(vectors)]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def addresses_in(argument: int) -> Any:
            array, position, *steps = cgutils.unpack_tuple(builder, arguments[argument])
            data = context.make_array(signature.args[argument][0])(context, builder, array).data

            def address(column: int, *indices: Any) -> Any:
                at = builder.add(position, position.type(column))
                for index, step in zip(indices, steps, strict=True):
                    index = step.type(index) if isinstance(index, int) else index
                    at = builder.add(at, builder.mul(index, step))
                return builder.gep(data, [at])

            return address

        def load(address: Any) -> Any:
            return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)

        left, panel, start, output = map(addresses_in, range(4))
        sums = {
            (row, column): cgutils.alloca_once_value(builder, load(start(column, row)))
            for row, column in places
        }
        with cgutils.for_range(builder, arguments[4]) as loop:
            for row, column in places:
                factor = builder.load(left(0, row, loop.index))
                factor = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
                factor = builder.shuffle_vector(factor, factor, first_lane)
                term = builder.fmul(factor, load(panel(column, loop.index)), flags=["contract"])
                so_far = builder.load(sums[row, column])
                builder.store(builder.fadd(so_far, term, flags=["contract"]), sums[row, column])
        for row, column in places:
            target = builder.bitcast(output(column, row), vector.as_pointer())
            builder.store(builder.load(sums[row, column]), target, align=4)
        return context.get_dummy_value()

    @intrinsic
    def tile(_: Any, left: Any, panel: Any, start: Any, output: Any, terms: Any) -> Any:
        return types.void(left, panel, start, output, types.intp), generate

    return tile


_four_by_four, _eight_by_two, _eight_by_one = _tile(4, 4), _tile(8, 2), _tile(8, 1)
_one_by_one = _tile(1, 1)


@kernel
def _multiply(output: Any, x: Any, y: Any, bias: Any, transposed: bool) -> None:
    """Write `x @ y + bias`, or `x.T @ y + bias`. With an empty bias, add to what is there."""
    (rows, columns), terms = output.shape, len(y)
    row_step, term_step = (1, rows) if transposed else (terms, 1)
    flat, room = output.reshape(-1), np.empty(PANEL_ROWS * PANEL_COLUMNS + WIDE_LANES, np.float32)
    panel = room[-np.intp(room.ctypes.data // 4) % WIDE_LANES :]  # at the start of a cache line
    for band in range(0, rows, BAND_ROWS):
        for term in range(0, terms, PANEL_ROWS):
            count, column = min(PANEL_ROWS, terms - term), 0
            while column < columns:
                width = 64 if columns - column >= 64 else 32 if columns - column >= 32 else 16
                for line in range(count):
                    source, target = y[term + line, column:], panel[line * width :]
                    for at in range(width):
                        target[at] = source[at]
                row, end = band, min(band + BAND_ROWS, rows)
                while row < end:
                    left = (x, row * row_step + term * term_step, row_step, term_step)
                    into = (flat, row * columns + column, columns)
                    start = (bias, column, 0 * columns) if len(bias) and not term else into
                    row += _fill_rows(left, panel, start, into, (count, width, end - row))
                column += width


@inner_helper
def _fill_rows(left: Any, panel: Any, start: Any, into: Any, sizes: Any) -> int:
    """Compute as many rows as the largest tile that fits has, and return their number."""
    terms, width, rows_left = sizes
    if width == 64 and rows_left >= 4:
        _four_by_four(left, (panel, 0, width), start, into, terms)
        return 4
    if rows_left >= 8:
        if width == 32:
            _eight_by_two(left, (panel, 0, width), start, into, terms)
        else:
            _eight_by_one(left, (panel, 0, width), start, into, terms)
        return 8
    for at in range(0, width, WIDE_LANES):
        shifted = (start[0], start[1] + at, start[2]), (into[0], into[1] + at, into[2])
        _one_by_one(left, (panel, at, width), shifted[0], shifted[1], terms)
    return 1
