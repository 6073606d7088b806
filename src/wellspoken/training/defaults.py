"""The settings that a user did not give, worked out from the model and the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wellspoken.choices import FROM_SCRATCH
from wellspoken.data import Conversation, pairs_of
from wellspoken.data.characters import cast_of
from wellspoken.errors import InputError
from wellspoken.judges.local import learnt_rules, may_use_models
from wellspoken.models.loading import example_length, position_limit
from wellspoken.rendering.examples import Example
from wellspoken.replying.confidence import Policy
from wellspoken.training.config import TrainConfig

MOST_BATCH_TOKENS = 4096

_SCRATCH_LEARNING_RATE = 1e-3


def resolved(config: TrainConfig, model_config: Any, examples: Sequence[Example]) -> TrainConfig:
    from_scratch = config.model in FROM_SCRATCH
    # Wider layers take smaller steps: 1.3e-4 at a width of 768, 2.4e-5 at 4,096.
    pretrained_rate = (0.5 if config.lora else 0.1) / model_config.get_text_config().hidden_size
    pretrained_rate *= 1 if config.memory else config.objective_settings.learning_rate_factor
    defaults: dict[str, Any] = {
        "max_length": example_length(config.max_length, model_config),
        "learning_rate": _SCRATCH_LEARNING_RATE
        if from_scratch
        else float(f"{pretrained_rate:.2g}"),
    }
    if config.max_steps is None:
        defaults["epochs"] = 10.0 if from_scratch else 3.0
    if config.batch_size is None and config.batch_tokens is None:
        # Small data gets small batches, so that an epoch still has enough updates.
        if model_config.is_encoder_decoder:
            defaults["batch_size"] = min(max(len(examples) // 100, 8), 128)
        else:
            tokens = sum(len(example.tokens) for example in examples)
            defaults["batch_tokens"] = min(max(tokens // 300, 512), MOST_BATCH_TOKENS)
    return config.model_copy(
        update={key: value for key, value in defaults.items() if getattr(config, key) is None}
    )


def with_memory_decided(
    config: TrainConfig, chats: Sequence[Conversation], has_documents: bool
) -> TrainConfig:
    """A memory suits one replier who says the same things to many people."""
    settings, is_asked = config.objective_settings, has_documents or config.memory
    obstacle = None
    if config.memory is False:
        obstacle = "--no-memory is given"
    elif not settings.can_remember:
        obstacle = f"the {config.objective} objective has none"
    elif config.persona:
        obstacle = "a run with --persona has none"
    elif not pairs_of(chats):
        obstacle = "the conversations hold no reply in words"
    if obstacle and is_asked:
        flag = "--documents" if has_documents else "--memory"
        raise InputError(f"{flag} needs a memory, and {obstacle}. Leave out one of the two.")
    # Whoever changes the round's settings wants the round.
    may_try = not obstacle and config.model not in FROM_SCRATCH and settings == type(settings)()
    without = config.model_copy(update={"memory": False})
    if not (is_asked or (may_try and may_use_models())):
        return without
    is_desk = not (cast_of(chats) or learnt_rules(chats).base_rates.is_small_talk)
    if not (is_desk or is_asked):
        return without
    usual = Policy().threshold if is_desk else 0.0
    threshold = usual if config.threshold is None else config.threshold
    return config.model_copy(update={"memory": True, "threshold": threshold})


def reply_length(model_config: Any, examples: Sequence[Example]) -> int:
    """The most tokens that the exported model writes, unless it is asked for more."""
    lengths = [span.end - span.start for example in examples for span in example.spans]
    limit = position_limit(model_config) // (1 if model_config.is_encoder_decoder else 2)
    return min(max(int(1.5 * np.quantile(lengths, 0.99)), 32), limit - 1)


def warmup_steps(config: TrainConfig, updates: int) -> int:
    return min(200, updates // 10) if config.warmup_steps is None else config.warmup_steps


def save_steps(config: TrainConfig, updates: int) -> int:
    return config.save_steps or min(max(-(-updates // 5), 20), 500)
