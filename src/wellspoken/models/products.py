"""Matrix products, by the quickest library that this machine has."""

import torch
from torch import Tensor

# MKL, torch's default for float32, uses AVX-512 on Intel's processors only.
_PREFERS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_FEWEST_ROWS = 32  # With fewer, oneDNN's planning for each new shape is not repaid.


def product(left: Tensor, right: Tensor, onto: Tensor | None = None) -> Tensor:
    """`left @ right`, outside autograd. It is added to `onto`, in place, if that is given."""
    is_suited = left.is_cpu and left.dtype == torch.float32 and min(left.shape) >= _FEWEST_ROWS
    if _PREFERS_ONEDNN and is_suited:
        result = torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")
    elif onto is not None and onto.dtype == left.dtype:
        return onto.addmm_(left, right)
    else:
        result = left @ right
    return result if onto is None else onto.add_(result)
