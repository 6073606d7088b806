import itertools

import pytest
import torch
from torch.testing import assert_close

from wellspoken.models.kernels import matmul


@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16])
def test_each_way_gives_the_product_in_any_layout(monkeypatch, onednn, stored):
    if onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("needs oneDNN")
    monkeypatch.setattr(matmul, "_PREFERS_ONEDNN", onednn)
    monkeypatch.setattr(matmul, "_WIDENED_AT_ONCE", 1500)
    torch.manual_seed(0)
    inputs, weights = torch.randn(67, 67), torch.randn(67, 67).to(stored)
    for rows, left, right in itertools.product([1, 40], [inputs, inputs.T], [weights, weights.T]):
        left, start = left[:rows], torch.randn(rows, 67)
        expected = (left.double() @ right.double()).float()
        assert_close(matmul.product(left, right), expected, atol=1e-4, rtol=0)
        onto = start.clone()
        assert matmul.product(left, right, onto) is onto
        assert_close(onto, start + expected, atol=1e-4, rtol=0)
