import itertools

import pytest
import torch
from torch.testing import assert_close

from wellspoken.models.kernels import matmul
from wellspoken.models.kernels.int8_matmul import int8_outputs, int8_weights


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


def test_8_bit_products_bear_a_huge_input_a_huge_token_and_an_empty_one():
    torch.manual_seed(0)
    inputs, weights = torch.randn(20, 256).bfloat16(), torch.randn(32, 256).bfloat16()
    inputs[:, 7], weights[:, 7] = 100, 0  # Without the rotation, the error is over a fifth.
    inputs[1] *= 1e4
    inputs[2] = 0
    (found,), expected = int8_outputs(inputs, [int8_weights(weights)]), inputs @ weights.T
    assert ((found - expected).norm(dim=1) <= 0.1 * expected.norm(dim=1)).all()
