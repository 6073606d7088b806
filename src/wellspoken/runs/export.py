"""Writing `RUN/model/`: an ordinary Hugging Face folder."""

from pathlib import Path
from typing import Any

from transformers import GenerationConfig

from wellspoken.atomic import atomic_write
from wellspoken.models.adapters import merged
from wellspoken.models.backbone import decoder_start
from wellspoken.models.loading import position_limit
from wellspoken.models.renderer import Renderer, stop_tokens
from wellspoken.runs.source_files import restore_config, restore_tokenizer_files
from wellspoken.terminal import without_transformers_bars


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
