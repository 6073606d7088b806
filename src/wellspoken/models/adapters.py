"""Low-rank adapters (Hu et al. 2021), through `peft`, which is slow to import."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from wellspoken.errors import InputError
from wellspoken.models.memory import trim_heap

# On import, it warns that it lacks a kernel which we never use.
logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)


def with_new_adapter(model: Any, rank: int, tokens: Sequence[int] = ()) -> Any:
    """Adapters on the linear layers that read text. The embeddings of `tokens` train too."""
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules=list(adaptable_layers(model)),
        trainable_token_indices=_in_each_table(model, tokens) if tokens else None,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # peft corrects it for GPT-2's layers.
        return get_peft_model(model, config)


def with_stored_adapter(model: Any, folder: str | Path) -> Any:
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(model, str(folder), is_trainable=True, torch_device="cpu")
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"Cannot put the adapter {folder} on its base model: {cause}") from error


@torch.no_grad()
def merged(model: Any) -> Any:
    """The base model with the adapter added to its weights, a layer at a time and in place."""
    from peft.tuners.lora import Linear

    for layer in model.modules():
        # `peft` rounds the update to the weight's type first, and so rounds twice.
        if type(layer) is Linear and not layer.lora_variant and not layer.lora_bias["default"]:
            weight, down, up = layer.weight, layer.lora_A["default"], layer.lora_B["default"]
            update = layer.scaling["default"] * up.weight @ down.weight
            weight.copy_((update.T if layer.fan_in_fan_out else update).add_(weight))
            layer.merged_adapters.append("default")
            trim_heap()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All adapters are already merged")
        return model.merge_and_unload().requires_grad_()


def adaptable_layers(model: Any) -> dict[str, Any]:
    head = model.get_output_embeddings()
    # A state-space mixer reads these layers' weights, and never calls them.
    bypassed = {
        getattr(mixer, name, None)
        for mixer in model.modules()
        if hasattr(mixer, "conv1d") and hasattr(mixer, "D")
        for name in ("out_proj", "dt_proj")
    }
    wanted = set(text_modules(model)) - bypassed - {head}
    return {
        name: layer
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear | Conv1D) and layer in wanted
    }


def text_modules(model: Any) -> list[nn.Module]:
    """All but the parts for images and sound, which conversations never reach."""
    if model.config.is_encoder_decoder or model.config.get_text_config() is model.config:
        return list(model.modules())
    return [*model.get_decoder().modules(), model.get_output_embeddings()]


def _in_each_table(model: Any, tokens: Sequence[int]) -> list[int] | dict[str, list[int]]:
    tables = model.get_input_embeddings(), model.get_output_embeddings()
    if tables[0].weight is tables[1].weight:
        return list(tokens)
    return {name: list(tokens) for name, layer in model.named_modules() if layer in tables}
