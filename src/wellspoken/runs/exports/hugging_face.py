"""Writing a model or an adapter as an ordinary Hugging Face folder.

An export gets its source's own files back. `save_pretrained` rewrites them in the terms of the
installed release, which an older one silently misreads, and leaves out files that llama.cpp and
processors need.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from transformers import GenerationConfig

from wellspoken.atomic import atomic_write
from wellspoken.models.adapters import merged
from wellspoken.models.backbone import decoder_start
from wellspoken.models.loading import adapter_base, model_file, position_limit
from wellspoken.rendering.chat_template import stored_template
from wellspoken.rendering.renderer import Renderer, stop_tokens
from wellspoken.terminal import without_transformers_bars

# Training changes none of these.
_UNCHANGED = (
    "tokenizer.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tekken.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "processor_config.json",
    "preprocessor_config.json",
    "video_preprocessor_config.json",
)


def write_model(
    model: Any,
    renderer: Renderer,
    reply_length: int | None,
    card: str,
    folder: Path,
    source: str | None,
) -> None:
    """Write the model, with any adapter merged into it, its tokenizer and its `card`.

    `source` is the pretrained model that it was, if any.
    """
    if hasattr(model, "peft_config"):
        model = merged(model)
    tokenizer = renderer.tokenizer
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(renderer.stop_token)
    if not renderer.encoder_decoder:
        # Only the options that a tokenizer was made with are saved.
        tokenizer.padding_side = tokenizer.init_kwargs["padding_side"] = "left"
    # The base model's sampling and beam settings were chosen for other weights.
    model.generation_config = GenerationConfig(
        do_sample=False,
        num_beams=1,
        # Servers apply `max_new_tokens` to every request, and with no limit `generate` stops at 20.
        max_length=position_limit(model.config),
        wellspoken_reply_length=reply_length,
        eos_token_id=sorted({*stop_tokens(model, renderer), tokenizer.eos_token_id} - {None}),
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=tokenizer.bos_token_id,
        decoder_start_token_id=decoder_start(model) if renderer.encoder_decoder else None,
        use_cache=getattr(model.config, "model_type", "") != "wellspoken-hred",
    )
    # Pipelines apply these to any model whose configuration has them.
    model.config.task_specific_params = None

    with atomic_write(folder, shared=True) as draft, without_transformers_bars():
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
        if source:
            restore_config(source, draft, model)
            restore_tokenizer_files(source, draft, tokenizer)
        (draft / "README.md").write_text(card, encoding="utf-8")


def write_adapter(model: Any, tokenizer: Any, card: str, folder: Path, source: str) -> None:
    """Write the adapter alone, for `peft`, with the chat template that it was trained on."""
    with atomic_write(folder, shared=True) as draft:
        model.save_pretrained(draft, save_embedding_layers=False)
        tokenizer.save_pretrained(draft)
        restore_tokenizer_files(source, draft, tokenizer)
        (draft / "README.md").write_text(card, encoding="utf-8")


def restore_config(source: str, folder: Path, model: Any) -> None:
    """Put the source's configuration in `folder`, with the saved weights' type and class."""
    saved, config = _read(folder / "config.json"), _read(_source_file(source, "config.json"))
    config.pop("task_specific_params", None)
    for part in (config, *(each for each in config.values() if isinstance(each, dict))):
        part |= {key: saved["dtype"] for key in ("dtype", "torch_dtype") if key in part}
        if not getattr(model, "is_quantized", False):
            part.pop("quantization_config", None)
    # Some models open only as a part of what was saved.
    if config["model_type"] == saved["model_type"]:
        _write(config | {"architectures": [type(model).__name__]}, folder / "config.json")


def restore_tokenizer_files(source: str, folder: Path, tokenizer: Any) -> None:
    """Replace what was saved in `folder`, except where training changed it."""
    for name in _UNCHANGED:
        if file := _source_file(source, name):
            shutil.copyfile(file, folder / name)
    name = "tokenizer_config.json"
    options = _read(_source_file(source, name)) or _read(folder / name)
    options["pad_token"] = options.get("pad_token") or tokenizer.pad_token
    options |= {"chat_template": stored_template(tokenizer), "padding_side": tokenizer.padding_side}
    _write(options, folder / name)


def _source_file(source: str, name: str) -> Path | None:
    """An adapter has the files of its base, unless it brings its own."""
    return model_file(source, name) or model_file(adapter_base(source) or source, name)


def _read(file: Path | None) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file else {}


def _write(content: dict[str, Any], file: Path) -> None:
    file.write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding="utf-8")
