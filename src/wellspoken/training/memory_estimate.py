"""The memory that a run's weights take, and the flags that would make a run fit. In bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import torch

from wellspoken.choices import FROM_SCRATCH
from wellspoken.errors import TrainingStopped
from wellspoken.models.adapters import adaptable_layers
from wellspoken.models.hardware import best_device, dtype_of
from wellspoken.models.loading import example_length, skeleton, stored_dtype
from wellspoken.models.memory import device_memory
from wellspoken.training.config import TrainConfig
from wellspoken.training.defaults import MOST_BATCH_TOKENS
from wellspoken.training.optimizer import has_16_bit_state

_NF4 = 0.5 + 4 / 64  # With a float32 scale for each block.


class ModelSize(NamedTuple):
    parameters: int
    linear: int  # Those in the layers that get adapters, and that 4 bits apply to.
    per_rank: int  # An adapter's.
    stored_bytes: int  # Of one parameter.

    @classmethod
    def of(cls, model_config: Any) -> Self:
        model = skeleton(model_config)
        shapes = [layer.weight.shape for layer in adaptable_layers(model).values()]
        linear, per_rank = sum(each.numel() for each in shapes), sum(map(sum, shapes))
        return cls(model.num_parameters(), linear, per_rank, stored_dtype(model_config).itemsize)

    def weight_bytes(self, config: TrainConfig) -> int:
        """Weights, gradients, optimiser state and any reference model."""
        gradient_and_moments = 3 * (2 if has_16_bit_state(config) else 4)
        trained = 4 + gradient_and_moments + 4 * config.objective_settings.has_reference
        if not config.lora:
            return trained * self.parameters
        rest = dtype_of(config.precision).itemsize
        linear = _NF4 if config.quantize else min(rest, self.stored_bytes)
        frozen = linear * self.linear + rest * (self.parameters - self.linear)
        return int(frozen + trained * config.lora_rank * self.per_rank)

    def pass_bytes(self, config: TrainConfig, longest: int) -> int:
        """About what the largest pass keeps: each linear layer's inputs and outputs."""
        tokens = config.batch_tokens or MOST_BATCH_TOKENS
        tokens = config.batch_size * longest if config.batch_size else max(tokens, longest)
        return tokens * self.per_rank * dtype_of(config.precision).itemsize


def is_tight(config: TrainConfig, model_config: Any) -> bool:
    """Whether a run without gradient checkpointing may take over half of the device's memory."""
    size, longest = ModelSize.of(model_config), example_length(config.max_length, model_config)
    needed = size.weight_bytes(config) + size.pass_bytes(config, longest)
    return needed > device_memory(best_device()) / 2


def smaller_weights(config: TrainConfig) -> dict[str, TrainConfig]:
    """The flags that take less memory for the weights, each with the recipe that results."""
    if config.quantize or config.model in FROM_SCRATCH:
        return {}
    adapted = config.model_copy(update={"lora": True})
    quantized = {"--lora --quantize 4bit": adapted.model_copy(update={"quantize": "4bit"})}
    return quantized if config.lora else {"--lora": adapted} | quantized


def smaller_passes(config: TrainConfig) -> list[str]:
    """The flags that take less memory for a forward pass, with updates of the same size."""
    flags = [] if config.gradient_checkpointing else ["--gradient-checkpointing"]
    twice = f"--accumulation {2 * config.accumulation}"
    if config.batch_size and config.batch_size > 1:
        flags.append(f"--batch-size {config.batch_size // 2} {twice}")
    elif config.batch_tokens and not config.batch_size:
        flags.append(f"--set batch_tokens={config.batch_tokens // 2} {twice}")
    if config.max_length and config.max_length >= 128:
        flags.append(f"--max-length {config.max_length // 2}")
    return flags


def is_out_of_memory(error: BaseException) -> bool:
    """A CPU's allocator and Apple's raise a plain RuntimeError."""
    signs = ("can't allocate memory", "not enough memory", "out of memory")
    is_plain = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    return is_plain or isinstance(error, torch.OutOfMemoryError | MemoryError)


@contextmanager
def advising_on_memory(config: TrainConfig) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, TrainingStopped) or not is_out_of_memory(error):
            raise
        flags = "; ".join([*smaller_passes(config), *smaller_weights(config)])
        raise TrainingStopped(
            f"The run is out of memory. Each of these takes less: {flags}. All but "
            "--gradient-checkpointing make it another run, for a new --out. Try --dry-run first."
        ) from error
