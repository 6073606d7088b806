"""Tensors on the meta device have no values, so a step fails wherever a GPU's would be awaited."""

from contextlib import nullcontext

import pytest
import torch
from steps import WITHOUT_WAITS, last_stages_step


@pytest.mark.parametrize("objective", WITHOUT_WAITS)
def test_a_step_reads_no_value_back_from_its_device(objective, monkeypatch):
    # That device knows nothing of autocast.
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    assert all(each.is_meta for each in last_stages_step(objective, torch.device("meta"))())
