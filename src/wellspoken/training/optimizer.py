"""AdamW. On a CPU it holds gradients and moments in bfloat16: 10 bytes a weight instead of 16."""

from typing import Any

import torch
from accelerate import PartialState
from torch import Tensor
from torch.optim.adamw import adamw

from wellspoken.models.hardware import best_device
from wellspoken.training.config import TrainConfig

_MOMENTS = ("exp_avg", "exp_avg_sq")
_WIDENED_AT_ONCE = 2**18  # Few enough to stay in the processor's cache.
_MOST_PASSES = 16  # In a longer sum of gradients, 16 bits would round too much of each away.
_GOLDEN_STRIDE = 40503  # 2**16 over the golden ratio, so its multiples spread evenly.


def make_optimizer(
    groups: list[dict[str, Any]], learning_rate: float, config: TrainConfig
) -> torch.optim.AdamW:
    kind = Bfloat16AdamW if has_16_bit_state(config) else torch.optim.AdamW
    return kind(groups, learning_rate, fused=True)


def has_16_bit_state(config: TrainConfig) -> bool:
    """Several processes exchange gradients in the weights' type, and a GPU pays for each call."""
    return (
        config.precision in ("auto", "bfloat16")
        and config.accumulation <= _MOST_PASSES
        and best_device().type == "cpu"
        and PartialState().num_processes == 1
    )


class Bfloat16AdamW(torch.optim.AdamW):
    """Weights and arithmetic stay in float32. It and torch's AdamW read each other's state."""

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """The moments are made now, as later they would lie scattered among a pass's gaps."""
        super().add_param_group(param_group)
        for weight in param_group["params"]:
            weight.data, weight.grad_dtype = weight.data.contiguous(), torch.bfloat16
            moments = {name: torch.zeros_like(weight, dtype=torch.bfloat16) for name in _MOMENTS}
            self.state[weight] = {"step": torch.zeros(()), **moments}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """torch's own would widen all moments to the weights' type."""
        own = self.state
        super().load_state_dict(state_dict | {"state": {}})
        self.state = own
        weights = [weight for group in self.param_groups for weight in group["params"]]
        for index, stored in state_dict["state"].items():
            for name, value in stored.items():
                own[weights[index]][name].copy_(value)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                state = self.state[weight]
                tensors = weight, weight.grad, *(state[name] for name in _MOMENTS)
                parts = (each.flatten().split(_WIDENED_AT_ONCE) for each in tensors)
                for part in zip(*parts, strict=True):
                    _update(group, int(state["step"]), *part)
                state["step"] += 1


def _update(
    group: dict[str, Any], step: int, weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor
) -> None:
    wide_mean, wide_square, (beta1, beta2) = mean.float(), square.float(), group["betas"]
    options = {key: group[key] for key in ("lr", "weight_decay", "eps", "amsgrad", "maximize")}
    options |= {"fused": True, "beta1": beta1, "beta2": beta2}
    steps = [torch.tensor(float(step))]
    adamw([weight], [gradient.float()], [wide_mean], [wide_square], [], steps, **options)
    mean.copy_(wide_mean)
    # The square decays by a thousandth a step, which plain rounding would undo. An offset on the
    # bits that are dropped makes it right on average. It follows the step, so a resumed run agrees.
    bits = wide_square.view(torch.int32).add_(step * _GOLDEN_STRIDE % 2**16)
    square.copy_(bits.bitwise_and_(-(2**16)).view(torch.float32))
