"""A backbone and an objective as one module, which is what optimisers and Trainers expect."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import computing_in
from wellspoken.models.likelihood import token_log_probs
from wellspoken.rendering.batch import Batch
from wellspoken.runs.weights import load_part
from wellspoken.training.objective import NLL, Objective, Progress

HEAD_LEARNING_RATE = 1e-3


class Learner(nn.Module):
    def __init__(self, backbone: Backbone, objective: Objective, dtype: torch.dtype) -> None:
        super().__init__()
        self.backbone, self.objective, self.product_dtype = backbone, objective, dtype
        # FSDP finds the layers to shard by this name.
        self._no_split_modules = backbone.model._no_split_modules

    def forward(self, batch: Batch, progress: Progress) -> dict[str, Any]:
        device = self.backbone.device
        with computing_in(self.product_dtype, device):
            batch = batch.to(device)
            outcome = self.objective(self.backbone, batch, progress)
            metrics = dict(outcome.metrics)
            if not self.training and NLL not in metrics:
                with self.objective.replying(self.backbone):
                    metrics[NLL] = -token_log_probs(self.backbone, batch).sum(), len(batch.targets)
        return {"loss": outcome.loss, "metrics": metrics}

    def parameter_groups(self, weight_decay: float) -> list[dict[str, Any]]:
        """Decay for matrices only, and a pace of their own for heads, which start from nothing."""
        trained = [weight for weight in self.backbone.parameters() if weight.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [w for w in trained if w.ndim > 1], "weight_decay": weight_decay},
            {"params": [w for w in trained if w.ndim <= 1], "weight_decay": 0.0},
            {"params": [*self.objective.parameters()], "weight_decay": 0, "lr": HEAD_LEARNING_RATE},
        ]
        return [group for group in groups if group["params"]]


def learnt_part(learner: nn.Module, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """What training changes: tied weights once, frozen ones not at all."""
    trained = {name for name, weight in learner.named_parameters() if weight.requires_grad}
    kept = [name for name in state if name in trained or name.startswith("objective.")]
    return {name: state[name].contiguous() for name in kept}


def restore_model(model: nn.Module, file: Path) -> None:
    weights = load_part(file, "backbone.model")
    trained = {name for name, weight in model.named_parameters() if weight.requires_grad}
    if trained != weights.keys():
        raise RuntimeError(
            f"{file} does not fit this model: {sorted(trained ^ weights.keys())[:3]}"
        )
    model.load_state_dict(weights, strict=False)
