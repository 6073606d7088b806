"""The model that a run starts from."""

import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from wellspoken.choices import FROM_SCRATCH
from wellspoken.data import Conversation, Message
from wellspoken.errors import InputError
from wellspoken.models.adapters import text_modules, with_new_adapter, with_stored_adapter
from wellspoken.models.hardware import best_device, dtype_of
from wellspoken.models.kernels.int8_matmul import int8_is_quicker
from wellspoken.models.loading import (
    adapter_base,
    load_config,
    load_model,
    load_tokenizer,
    position_limit,
    require_embedding,
    skeleton,
    stored_dtype,
)
from wellspoken.models.memory import device_memory, release_memory, trim_between_layers
from wellspoken.models.quantization import load_frozen
from wellspoken.rendering.renderer import Renderer
from wellspoken.rendering.template_patches import extend_template
from wellspoken.runs.folder import model_location
from wellspoken.terminal import note
from wellspoken.training.config import TrainConfig
from wellspoken.training.learner import restore_model
from wellspoken.training.memory_estimate import is_tight

_LARGE = 10**9  # Parameters.

_ASKED, _ANSWERED = "Thank you, goodbye!", "You're welcome. Goodbye!"
_LIKELIEST = 20


class ModelFactory:
    """Makes the untrained model afresh for each stage, since sharding changes a model for good.

    Its `config` has the defaults that depend on the model's weights filled in.
    """

    def __init__(
        self,
        config: TrainConfig,
        train: Sequence[Conversation],
        valid: Sequence[Conversation],
        date: datetime | None,
    ) -> None:
        self.config = config
        self.built = None
        self.location: str | None = None
        if config.model in FROM_SCRATCH:
            if config.lora:
                raise InputError(
                    f"LoRA adapts a pretrained model, and {config.model} starts from nothing. "
                    "Leave out --lora."
                )
            scratch = import_module("wellspoken.research.scratch")
            torch.manual_seed(config.seed)
            positions = config.max_length or scratch.POSITIONS
            self.built, tokenizer = scratch.build(config.model, train, config.vectors, positions)
            self.model_config = self.built.config
        else:
            self.location = model_location(config.model)
            self.model_config, tokenizer = load_config(self.location), load_tokenizer(self.location)
        # The template writes the system text itself, so nothing later could escape it.
        system = config.system and Renderer(tokenizer, self.model_config.is_encoder_decoder).escape(
            config.system
        )
        if added := extend_template(tokenizer, [*train, *valid], system):
            note(f"  Added to the chat template, and exported with it: {', '.join(added)}.")
        self.renderer = Renderer(tokenizer, self.model_config.is_encoder_decoder, date)
        self.base = self.location and adapter_base(self.location)
        self._quantized: Any = None
        self._markers: list[int] = []
        # Loaded now, so that a model without weights is refused before the data is prepared.
        first = self._load()
        self.parameters = (
            skeleton(self.model_config) if config.quantize else first
        ).num_parameters()
        self.is_large = self.parameters >= _LARGE
        self.embedding_rows = len(first.get_input_embeddings().weight)
        can_save = config.lora and self.is_large and first.supports_gradient_checkpointing
        self._decide(
            "gradient_checkpointing", lambda: can_save and is_tight(config, self.model_config)
        )
        if config.lora and not self.base:
            self._decide("train_markers", lambda: not knows_when_to_stop(first, self.renderer))
            if self.config.train_markers:
                note("  The embeddings of the chat template's markers train too (train_markers).")
                self._markers = self.renderer.markers
        self._first: Any = self._prepared(first)

    def model(self, weights: Path | None = None) -> Any:
        """The model in training, as it began or with the trained `weights`."""
        model, self._first = self._first, None
        model = self._prepared(self._load()) if model is None else model
        if weights:
            restore_model(model, weights)
        return model

    def for_export(self, weights: Path) -> Any:
        """The trained model, with any adapter on the source's own weights, never 4-bit ones."""
        if not (self.config.lora and self.location):
            return self.model(weights)
        self.release()
        model = self._with_adapter(load_model(self.base or self.location, self.export_dtype))
        restore_model(model, weights)
        return model

    def release(self) -> None:
        """Let go of the weights that are kept for later stages."""
        self._first = self._quantized = None
        release_memory()

    @property
    def export_dtype(self) -> torch.dtype:
        """A small model can afford float32, which loses nothing of an adapter's small update."""
        return (
            stored_dtype(self.model_config) if self.config.lora and self.is_large else torch.float32
        )

    @property
    def trains_in_int8(self) -> bool:
        """Whether to add an 8-bit copy of the frozen weights. It saves little in narrow layers."""
        has_room = (2 + 1) * self.parameters <= device_memory(best_device()) / 2
        is_suited = self.config.lora and self.config.precision == "auto" and self.is_large
        return is_suited and has_room and int8_is_quicker()

    def _decide(self, key: str, default: Callable[[], bool]) -> None:
        if getattr(self.config, key) is None:
            self.config = self.config.model_copy(update={key: default()})

    def _load(self) -> Any:
        if not self.location:
            return deepcopy(self.built)
        if not self.config.lora:
            return load_model(self.location)
        if self._quantized is None:
            dtype, quantize = dtype_of(self.config.precision), self.config.quantize
            model = load_frozen(self.base or self.location, dtype, quantize)
            if not quantize:
                return model
            self._quantized = model  # Slow to make, so all stages share its weights.
        release_memory()
        return deepcopy(self._quantized, {id(w): w for w in self._quantized.parameters()})

    def _prepared(self, model: Any) -> Any:
        if self.config.gradient_checkpointing:
            _enable_checkpointing(model)
        if self.config.lora:
            return self._with_adapter(model)
        # Several processes would wait for gradients that the parts for images never get.
        text = {weight for layer in text_modules(model) for weight in layer.parameters()}
        for weight in set(model.parameters()) - text:
            weight.requires_grad_(False)
        return model

    def _with_adapter(self, model: Any) -> Any:
        if self.base:
            return with_stored_adapter(model, self.config.model)
        torch.manual_seed(self.config.seed)
        return with_new_adapter(model, self.config.lora_rank, self._markers)


def _enable_checkpointing(model: Any) -> None:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            model.gradient_checkpointing_enable({"use_reentrant": False})
    except ValueError as error:
        raise InputError(f"{error} Leave out --gradient-checkpointing.") from error
    if best_device().type == "cpu":
        trim_between_layers(model)


@torch.no_grad()
def knows_when_to_stop(model: Any, renderer: Renderer) -> bool:
    """Whether the stop token is among the likeliest after a finished reply."""
    if renderer.encoder_decoder:
        return True
    tokens = renderer.prompt([Message("user", _ASKED)], 512).tokens + renderer.reply(_ANSWERED)
    require_embedding(max(tokens), len(model.get_input_embeddings().weight), renderer.tokenizer)
    said = torch.tensor([tokens[:-1][-position_limit(model.config) :]], device=model.device)
    logits = model(input_ids=said, use_cache=False).logits[0, -1]
    return int((logits >= logits[renderer.stop_token]).sum()) <= _LIKELIEST
