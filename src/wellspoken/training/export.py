"""Writing `RUN/model/`: an ordinary Hugging Face folder."""

import shutil
from pathlib import Path
from typing import Any

from transformers import GenerationConfig

from wellspoken.models.backbone import decoder_start
from wellspoken.models.loading import position_limit
from wellspoken.models.renderer import Renderer
from wellspoken.training.model_card import model_card
from wellspoken.training.recipe import Recipe


def export(
    model: Any, renderer: Renderer, recipe: Recipe, longest_reply: int, folder: Path
) -> None:
    if recipe.lora:
        model = model.merge_and_unload()
    tokenizer = renderer.tokenizer
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(renderer.stop_token)
    if not renderer.encoder_decoder:
        # Only the options that a tokenizer was made with are saved.
        tokenizer.padding_side = tokenizer.init_kwargs["padding_side"] = "left"
    limit = position_limit(model.config) // (1 if renderer.encoder_decoder else 2)
    # The base model's sampling and beam settings were chosen for other weights.
    model.generation_config = GenerationConfig(
        do_sample=False,
        num_beams=1,
        max_new_tokens=min(max(longest_reply, 32), limit - 1),
        eos_token_id=sorted({renderer.stop_token, tokenizer.eos_token_id} - {None}),
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=tokenizer.bos_token_id,
        decoder_start_token_id=decoder_start(model) if renderer.encoder_decoder else None,
        use_cache=getattr(model.config, "model_type", "") != "wellspoken-hred",
    )
    # Pipelines apply these to any model whose configuration has them.
    model.config.task_specific_params = None

    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    model.save_pretrained(partial)
    tokenizer.save_pretrained(partial)
    (partial / "README.md").write_text(model_card(recipe, renderer), encoding="utf-8")
    partial.rename(folder)
