"""Beam search, which `transformers` does for us."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from wellspoken.generation.choosing import Chooser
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

    output = model.generate(
        input_ids=tokens.clamp(min=0),
        attention_mask=(tokens != NO_TOKEN).long(),
        num_beams=beams,
        num_return_sequences=best,
        do_sample=False,
        max_new_tokens=max_new_tokens,
        eos_token_id=chooser.stop_tokens,
        pad_token_id=chooser.stop_tokens[0],
        logits_processor=[penalise],
    )
    return [
        list(takewhile(lambda token: token not in chooser.stop_tokens, row))
        for row in output[:, given:].tolist()
    ]
