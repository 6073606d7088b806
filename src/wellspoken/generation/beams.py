"""Beam search, which `transformers` does for us."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from wellspoken.generation.choosing import Chooser
from wellspoken.models.backbone import decoder_start
from wellspoken.models.batch import NO_TOKEN, padded


def beam_search(
    model: Any, prompts: Sequence[Sequence[int]], max_new_tokens: int, chooser: Chooser, best: int
) -> list[list[int]]:
    """So many of the `best` replies to the first prompt, then to the second, and so on."""
    encoder_decoder, beams = model.config.is_encoder_decoder, chooser.decoding.beams
    tokens = padded(prompts, left=not encoder_decoder).to(model.device)
    context = padded(prompts, left=True).to(model.device).repeat_interleave(beams, 0)
    given = 1 if encoder_decoder else tokens.shape[1]

    def penalise(so_far: Tensor, scores: Tensor) -> Tensor:
        return chooser.penalised(scores, torch.cat([context, so_far[:, given:]], dim=1))

    options = GenerationConfig(
        num_beams=beams,
        num_return_sequences=best,
        do_sample=False,
        max_new_tokens=max_new_tokens,
        eos_token_id=chooser.stop_tokens,
        pad_token_id=chooser.stop_tokens[0],
        decoder_start_token_id=decoder_start(model) if encoder_decoder else None,
        use_cache=model.generation_config.use_cache,
    )
    # Whatever is left unset is filled in from the model's own settings, such as its penalties.
    own, model.generation_config = model.generation_config, options
    try:
        output = model.generate(
            input_ids=tokens.clamp(min=0),
            attention_mask=(tokens != NO_TOKEN).long(),
            logits_processor=[penalise],
        )
    finally:
        model.generation_config = own
    return [_up_to_stop(row, chooser.stop_tokens) for row in output[:, given:].tolist()]


def _up_to_stop(tokens: list[int], stop_tokens: list[int]) -> list[int]:
    ends = (place + 1 for place, token in enumerate(tokens) if token in stop_tokens)
    return tokens[: next(ends, None)]
