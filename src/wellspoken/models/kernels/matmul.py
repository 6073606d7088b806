"""Matrix multiplication, in the quickest way that this machine has."""

import torch
from torch import Tensor

# MKL, torch's default for float32, uses AVX-512 on Intel's processors only, and takes twice
# oneDNN's time on AMD's. The operator is private: the public way, `to_mkldnn`, copies the operands.
_PREFERS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_FEWEST_ROWS = 32  # With fewer, oneDNN's planning for each new shape is not repaid.
_WIDENED_AT_ONCE = 2**22  # Whole copies of large weights leave gaps in the heap.


def product(left: Tensor, right: Tensor, onto: Tensor | None = None) -> Tensor:
    """`left @ right` in `left`'s type, outside autograd. It is added to any `onto`, in place."""
    is_tuned = left.is_cpu and left.dtype == torch.float32
    if is_tuned and right.dtype != left.dtype and right.numel() > _WIDENED_AT_ONCE:
        return _in_halves(left, right, onto)
    right = right.to(left.dtype)
    if is_tuned and _PREFERS_ONEDNN and min(left.shape) >= _FEWEST_ROWS:
        result = torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")
    elif onto is not None and onto.dtype == left.dtype:
        return onto.addmm_(left, right)
    else:
        result = left @ right
    return result if onto is None else onto.add_(result)


def _in_halves(left: Tensor, right: Tensor, onto: Tensor | None) -> Tensor:
    """`right` is cut so that each half lies together in memory."""
    if right.is_contiguous():
        (one, other), (upper, lower) = left.chunk(2, 1), right.chunk(2)
        return product(other, lower, onto=product(one, upper, onto))
    result = left.new_zeros(len(left), right.shape[1]) if onto is None else onto
    for half, columns in zip(right.chunk(2, 1), result.chunk(2, 1), strict=True):
        product(left, half, onto=columns)
    return result
