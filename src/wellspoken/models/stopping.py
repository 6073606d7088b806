"""Whether a pretrained model has ever learnt its chat template's end of a turn."""

from typing import Any

import torch
from accelerate import PartialState

from wellspoken.data import Message
from wellspoken.models.loading import position_limit, require_embedding
from wellspoken.models.renderer import Renderer

_ASKED, _ANSWERED = "Thank you, goodbye!", "You're welcome. Goodbye!"
_LIKELIEST = 20


@torch.no_grad()
def knows_when_to_stop(model: Any, renderer: Renderer) -> bool:
    """Whether the stop token is among the likeliest after a finished reply."""
    if renderer.encoder_decoder:
        return True
    tokens = renderer.prompt([Message("user", _ASKED)], 512).tokens + renderer.reply(_ANSWERED)
    require_embedding(max(tokens), len(model.get_input_embeddings().weight), renderer.tokenizer)
    model.to(PartialState().device)
    said = torch.tensor([tokens[:-1][-position_limit(model.config) :]], device=model.device)
    logits = model(input_ids=said, use_cache=False).logits[0, -1]
    return int((logits >= logits[renderer.stop_token]).sum()) <= _LIKELIEST
