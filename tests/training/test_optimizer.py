from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close

from wellspoken.training import optimizer
from wellspoken.training.optimizer import Bfloat16AdamW


def made(kind, start):
    weight = torch.nn.Parameter(start.detach().clone())
    return weight, kind([weight], 0.01, weight_decay=0.1, fused=True)


def train(weight, adamw, gradients):
    for gradient in gradients:
        weight.grad = gradient.to(weight.grad_dtype)
        adamw.step()


@pytest.fixture
def gradients():
    return torch.randn(400, 5, 8, generator=torch.Generator().manual_seed(0)).bfloat16()


def test_it_follows_float32_even_as_the_gradients_fade(monkeypatch, gradients):
    """Plain rounding would leave the second moment where it was, a third too high."""
    monkeypatch.setattr(optimizer, "_WIDENED_AT_ONCE", 24)
    gradients[20:] /= 16
    results = []
    for kind in (Bfloat16AdamW, torch.optim.AdamW):
        weight, adamw = made(kind, torch.ones(5, 8))
        train(weight, adamw, gradients)
        results.append((weight, adamw.state[weight]["exp_avg_sq"]))
    (ours, our_squares), (exact, squares) = results
    assert our_squares.dtype == ours.grad.dtype == torch.bfloat16
    assert_close(our_squares.float(), squares, rtol=0.05, atol=0)
    assert_close(ours, exact, rtol=0, atol=0.005)


@pytest.mark.parametrize(
    ("before", "after", "tolerance"),
    [
        (Bfloat16AdamW, Bfloat16AdamW, 0),
        (torch.optim.AdamW, Bfloat16AdamW, 1e-3),  # As a released run's checkpoint.
        (Bfloat16AdamW, torch.optim.AdamW, 1e-3),  # As on a GPU.
    ],
)
def test_either_kind_resumes_from_the_others_state(gradients, before, after, tolerance):
    weight, first = made(before, torch.ones(5, 8))
    train(weight, first, gradients[:10])
    resumed, second = made(after, weight)
    second.load_state_dict(deepcopy(first.state_dict()))
    train(weight, first, gradients[10:20])
    train(resumed, second, gradients[10:20])
    assert_close(resumed, weight, rtol=0, atol=tolerance)
