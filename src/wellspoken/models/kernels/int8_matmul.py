"""Products with frozen weights in 8 bits, which a CPU makes twice as fast as in bfloat16.

Each token and each row of weights has one scale. A few inputs are far larger than the rest, and
would use up the range, so both sides are first rotated by a Hadamard matrix, as in QuaRot
(Ashkboos et al. 2024). That spreads them over their neighbours and leaves the product as it was.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from wellspoken.models.hardware import best_device

BLOCK = 64  # Inputs that are rotated together.

_SIGNS = torch.tensor([[1, 1], [1, -1]], dtype=torch.bfloat16)
_HADAMARD = reduce(torch.kron, [_SIGNS] * 6) / BLOCK**0.5  # It is its own inverse.
_LARGEST = 126  # A scale that was rounded down must not make it 128.


class Int8Rows(NamedTuple):
    values: Tensor  # [rows, columns]
    scales: Tensor  # [rows, 1]


def int8_is_quicker() -> bool:
    """Than bfloat16, where that is native. Beside AMX's quick products, rounding may not pay."""
    has = torch.cpu.get_capabilities().get
    is_suited = has("avx512_vnni") and has("avx512_bf16") and not has("amx_bf16")
    return bool(is_suited) and best_device().type == "cpu" and torch.backends.mkldnn.is_available()


def int8_weights(matrix: Tensor) -> Int8Rows:
    """From [outputs, inputs]. Here and below, all that is not in 8 bits is in bfloat16."""
    return _rounded(_rotated(matrix))


def int8_outputs(inputs: Tensor, matrices: Sequence[Int8Rows]) -> list[Tensor]:
    """`inputs @ matrix.T` for each, from [tokens, inputs]."""
    rows = _rounded(_rotated(inputs))
    return [_product(rows, each.values.T).mul_(each.scales.T) for each in matrices]


def int8_input_gradient(gradients: Sequence[Tensor], matrices: Sequence[Int8Rows]) -> Tensor:
    """The sum of each `gradient @ matrix`, as [tokens, inputs]."""
    parts = (
        _product(_rounded(gradient * matrix.scales.T), matrix.values)
        for gradient, matrix in zip(gradients, matrices, strict=True)
    )
    return _rotated(reduce(Tensor.add_, parts))


def _product(left: Int8Rows, right: Tensor) -> Tensor:
    return torch._int_mm(left.values, right).bfloat16().mul_(left.scales)


def _rotated(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, BLOCK) @ _HADAMARD).view(rows.shape)


def _rounded(rows: Tensor) -> Int8Rows:
    # Positive floats are in the order of their bits, and integers are compared far sooner.
    largest = rows.abs().view(torch.int16).amax(1, keepdim=True).view(rows.dtype)
    scales = (largest / _LARGEST).clamp_(min=torch.finfo(rows.dtype).tiny)
    return Int8Rows((rows / scales).round_().to(torch.int8), scales)
