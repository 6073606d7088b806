import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from wellspoken.models.kernels.attention import attend, attention_by_block
from wellspoken.models.kernels.packing import Packing
from wellspoken.rendering.batch import padded

OPENING = list(range(130))
LAYOUTS = {
    "apart": [[1] * 200, [2] * 97, [3]],
    "forks": [[*OPENING, 1], [*OPENING, *[2] * 110], OPENING[:50], [*OPENING[:7], 999, 5]],
    "many replies": [[*OPENING, n, n] for n in range(8)],
    "short turns": [[*OPENING[: 9 * turn], 999, n, n] for turn in range(14) for n in range(3)],
}


def each_example_alone(query, key, value, rows, packing):
    output = torch.zeros(*query.shape[:2], value.shape[2], dtype=query.dtype)
    for row, places in zip(rows, packing.place, strict=True):
        own = places[: len(row)]
        parts = (each[own].transpose(0, 1) for each in (query, key, value))
        attended = scaled_dot_product_attention(*parts, is_causal=True, scale=0.3, enable_gqa=True)
        output = output.index_copy(0, own, attended.transpose(0, 1))
    return output


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("way", ["by block", "padded"])
def test_it_is_causal_attention_within_each_example(rows, way):
    packing = Packing.of(padded(rows))
    torch.manual_seed(0)
    inputs = [
        torch.randn(len(packing.tokens), heads, width, dtype=torch.float64, requires_grad=True)
        for heads, width in [(4, 4), (2, 4), (2, 6)]
    ]
    if way == "by block":
        found = attention_by_block(*inputs, packing.blocks, 0.3)
    else:
        found = attend(*inputs, packing, 0.3)
    expected, slope = each_example_alone(*inputs, rows, packing), torch.randn_like(found)

    assert ("ByBlock" in found.grad_fn.name()) == (way == "by block")
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(each, inputs, slope) for each in (found, expected)))


def test_a_path_asks_with_its_new_tokens_and_sees_its_opening_too():
    ragged = Packing.of(padded([[7, 8, 2, 8], [7, 8, 1], [7, 8], [3, 8, 1]])).ragged
    assert ragged.seen.tolist() == [0, 1, 2, 3, 4, 5, 3, 4, 6, 7]
    assert ragged.query_ends.tolist() == [0, 3, 6, 8]
    assert ragged.key_ends.tolist() == [0, 3, 6, 10]
