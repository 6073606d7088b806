"""The model that a run starts from."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any

import torch

from wellspoken.data import Conversation
from wellspoken.errors import InputError
from wellspoken.models import scratch
from wellspoken.models.loading import load_config, load_model, load_tokenizer
from wellspoken.models.preludes import extend_template
from wellspoken.models.renderer import Renderer
from wellspoken.runs.folder import model_location
from wellspoken.terminal import note
from wellspoken.training.recipe import Recipe


class ModelFactory:
    """Makes the untrained model afresh for each stage, since sharding changes a model for good."""

    def __init__(
        self,
        recipe: Recipe,
        train: Sequence[Conversation],
        valid: Sequence[Conversation],
        date: datetime | None,
    ) -> None:
        self.recipe = recipe
        self.built = None
        self.location: str | None = None
        if recipe.model in scratch.FROM_SCRATCH:
            if recipe.lora:
                raise InputError(
                    f"LoRA adapts a pretrained model, and {recipe.model} starts from nothing. "
                    "Leave out --lora."
                )
            torch.manual_seed(recipe.seed)
            positions = recipe.max_length or scratch.POSITIONS
            self.built, tokenizer = scratch.build(recipe.model, train, recipe.vectors, positions)
            self.config = self.built.config
        else:
            self.location = model_location(recipe.model)
            self.config, tokenizer = load_config(self.location), load_tokenizer(self.location)
        if added := extend_template(tokenizer, [*train, *valid], recipe.system):
            note(f"  Added to the chat template, and exported with it: {', '.join(added)}.")
        self.renderer = Renderer(tokenizer, self.config.is_encoder_decoder, date)
        # Loaded now, so that a model without weights is refused before the data is prepared.
        self._first: Any = self._make()

    def model(self) -> Any:
        model, self._first = self._first, None
        return self._make() if model is None else model

    def _make(self) -> Any:
        model = load_model(self.location) if self.location else deepcopy(self.built)
        if self.recipe.gradient_checkpointing:
            _enable_checkpointing(model)
        return _with_lora(model, self.recipe) if self.recipe.lora else model


def _enable_checkpointing(model: Any) -> None:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            model.gradient_checkpointing_enable({"use_reentrant": False})
    except ValueError as error:
        raise InputError(f"{error} Leave out --gradient-checkpointing.") from error


def _with_lora(model: Any, recipe: Recipe) -> Any:
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(recipe.seed)
    rank = recipe.lora_rank
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # peft corrects it for GPT-2's layers.
        return get_peft_model(
            model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        )
