"""Opening a Hugging Face model by name or folder."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import wellspoken.models.hred  # noqa: F401  (registers HRED with the Auto classes)
from wellspoken.errors import InputError
from wellspoken.models.templates import ensure_template
from wellspoken.terminal import without_transformers_bars

_UNLIMITED = 4096
_LONGEST_BY_DEFAULT = 1024


def load_config(name: str | Path) -> Any:
    return _opened(AutoConfig, name)


def load_tokenizer(name: str | Path) -> Any:
    tokenizer = _opened(AutoTokenizer, name)
    ensure_template(tokenizer)
    return tokenizer


def load_model(name: str | Path, dtype: torch.dtype = torch.float32) -> Any:
    kind = AutoModelForSeq2SeqLM if load_config(name).is_encoder_decoder else AutoModelForCausalLM
    return _opened(kind, name, dtype=dtype)


def position_limit(config: Any) -> int:
    """The most tokens that the model reads at once."""
    config = config.get_text_config()
    stated = (getattr(config, key, None) for key in ("max_position_embeddings", "n_positions"))
    return next((limit for limit in stated if limit and limit > 0), _UNLIMITED)


def stated_reply_length(model: Any) -> int | None:
    """The most tokens that we let the model write unasked, if its folder says."""
    options = model.generation_config
    return getattr(options, "wellspoken_reply_length", options.max_new_tokens)


def example_length(asked: int | None, config: Any) -> int:
    """The most tokens in a training example."""
    limit = position_limit(config)
    if asked is not None and asked > limit:
        raise InputError(f"max_length is {asked}, but this model reads at most {limit} tokens.")
    return asked or min(limit, _LONGEST_BY_DEFAULT)


@without_transformers_bars()
def _opened(kind: Any, name: str | Path, **options: Any) -> Any:
    try:
        return kind.from_pretrained(str(name), trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"Cannot open the model {str(name)!r}: {cause} Give a run folder, a model folder or "
            "a Hugging Face name; `train` also takes `transformer` and `hred`."
        ) from error
