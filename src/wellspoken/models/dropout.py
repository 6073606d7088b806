"""Training without dropout, also where a layer needs training mode for something else."""

from collections.abc import Callable
from typing import Any

from torch import nn
from transformers.modeling_layers import GradientCheckpointingLayer


def train_without_dropout(model: nn.Module) -> None:
    """Evaluation mode, except where gradient checkpointing and cuDNN's backward pass need more."""
    model.eval()
    for module in model.modules():
        if isinstance(module, nn.RNNBase):
            module.training = True
        elif isinstance(module, GradientCheckpointingLayer) and module.gradient_checkpointing:
            module.training = True
            layer: Any = module
            if not isinstance(layer._gradient_checkpointing_func, _Checkpoint):
                layer._gradient_checkpointing_func = _Checkpoint(layer)


class _Checkpoint:
    """Checkpoints a layer that runs in the mode of its parts.

    A layer is checkpointed only in training mode, and some apply dropout by that same flag.
    """

    def __init__(self, layer: Any) -> None:
        self.layer, self.checkpoint = layer, layer._gradient_checkpointing_func

    def __call__(self, forward: Callable[..., Any], *inputs: Any) -> Any:
        def run(*inputs: Any) -> Any:
            mode, self.layer.training = self.layer.training, next(self.layer.children()).training
            try:
                return forward(*inputs)
            finally:
                self.layer.training = mode

        return self.checkpoint(run, *inputs)
