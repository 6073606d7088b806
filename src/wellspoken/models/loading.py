"""Opening a Hugging Face model by name or folder."""

import json
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
from transformers.utils import cached_file

from wellspoken.errors import InputError
from wellspoken.models.adapters import merged, with_stored_adapter
from wellspoken.models.integrity import is_intact
from wellspoken.models.memory import release_memory
from wellspoken.rendering.chat_template import ensure_template
from wellspoken.terminal import without_transformers_bars

_UNLIMITED = 4096
_LONGEST_BY_DEFAULT = 1024


def load_config(name: str | Path) -> Any:
    return _opened(AutoConfig, adapter_base(name) or name)


def load_tokenizer(name: str | Path) -> Any:
    has_own = model_file(name, "tokenizer_config.json")
    source = name if has_own else adapter_base(name) or name
    # Where `mistral-common` is installed, it would stand in, and it has no chat template.
    tokenizer = _opened(AutoTokenizer, source, mistral_format=False)
    ensure_template(tokenizer)
    return tokenizer


def load_model(name: str | Path, dtype: torch.dtype = torch.float32) -> Any:
    """In the class that it was saved from. An adapter comes merged into its base."""
    release_memory()
    if base := adapter_base(name):
        return merged(with_stored_adapter(load_model(base, dtype), name))
    config = load_config(name)
    for part in (config, config.get_text_config()):
        if stored := getattr(part, "quantization_config", None):
            stored["dequantize"] = True  # FP8 and MXFP4 can neither train nor take an adapter.
    return _opened(_auto_class(config), name, config=config, dtype=dtype)


def adapter_base(name: str | Path) -> str | None:
    """The model that `name` adapts, if it is only an adapter."""
    file = None if model_file(name, "config.json") else model_file(name, "adapter_config.json")
    if file is None:
        return None
    try:
        base = json.loads(file.read_bytes())["base_model_name_or_path"]
    except (ValueError, KeyError) as error:
        raise InputError(f"{file} is damaged ({error}). Restore it.") from error
    if not (base and model_file(base, "config.json")):
        raise InputError(
            f"{name} is an adapter, and its base model {base!r} cannot be found. "
            f"Set base_model_name_or_path in {file} to that model's name or folder."
        )
    return base


def model_file(name: str | Path, file: str) -> Path | None:
    """One of a model's files, fetched if need be."""
    try:
        found = cached_file(str(name), file)
    except (OSError, ValueError):
        return None
    return Path(found) if found else None


def stored_dtype(config: Any) -> torch.dtype:
    return config.dtype or config.get_text_config().dtype or torch.float32


def skeleton(config: Any) -> Any:
    """The model's shapes, without weights."""
    with torch.device("meta"):
        return _auto_class(config).from_config(deepcopy(config))


def position_limit(config: Any) -> int:
    """The most tokens that the model reads at once."""
    config = config.get_text_config()
    stated = (getattr(config, key, None) for key in ("max_position_embeddings", "n_positions"))
    return next((limit for limit in stated if limit and limit > 0), _UNLIMITED)


def rope_switch(config: Any) -> int | None:
    """The length past which `longrope` turns every position of a batch at other rates."""
    config = config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else None


def stated_reply_length(model: Any) -> int | None:
    """The most tokens that we let the model write unasked, if its folder says."""
    options = model.generation_config
    return getattr(options, "wellspoken_reply_length", options.max_new_tokens)


def require_embedding(token: int, rows: int, tokenizer: Any) -> None:
    """A tokenizer may know more tokens than its model, which is harmless until one is used."""
    if token >= rows:
        raise InputError(
            f"The tokenizer of {tokenizer.name_or_path} gives {tokenizer.decode([token])!r} the "
            f"number {token:,}, but the model has only {rows:,} embeddings. Use the model's own "
            "tokenizer, or save the model again after `resize_token_embeddings`."
        )


def example_length(asked: int | None, config: Any) -> int:
    """The most tokens in a training example."""
    limit = position_limit(config)
    if asked is not None and asked > limit:
        raise InputError(f"max_length is {asked}, but this model reads at most {limit} tokens.")
    return asked or min(limit, _LONGEST_BY_DEFAULT)


@without_transformers_bars()
def _opened(kind: Any, name: str | Path, **options: Any) -> Any:
    own = Path(name, "config.json")
    if own.is_file() and b'"wellspoken-hred"' in own.read_bytes():
        import_module("wellspoken.research.hred")  # It registers itself with the Auto classes.
    try:
        return kind.from_pretrained(str(name), trust_remote_code=False, **options)
    except (OSError, ValueError, SafetensorError) as error:
        if damaged := _damaged_file(Path(name)):
            raise InputError(
                f"{damaged} is damaged or cut short. Restore it, or copy it again."
            ) from error
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"Cannot open the model {str(name)!r}: {cause} Give a run folder, a model folder or "
            "a Hugging Face name; `train` also takes `transformer` and `hred`."
        ) from error


def _damaged_file(folder: Path) -> Path | None:
    files = (*folder.glob("*.json"), *folder.glob("*.safetensors"))
    return next((file for file in files if not is_intact(file)), None)


def _auto_class(config: Any) -> Any:
    if config.is_encoder_decoder:
        return AutoModelForSeq2SeqLM
    multimodal = MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.get(config.model_type)
    is_multimodal = multimodal and config.get_text_config() is not config
    return AutoModelForImageTextToText if is_multimodal else AutoModelForCausalLM
