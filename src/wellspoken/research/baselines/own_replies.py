"""Replies that the model writes during training."""

from collections.abc import Sequence

import torch

from wellspoken.generation.engine import Sampler
from wellspoken.generation.options import Decoding
from wellspoken.models.likelihood import Tokens
from wellspoken.models.loading import position_limit
from wellspoken.rendering.batch import Batch

_NEW_TOKENS = 24


def random_replies(batch: Batch, count: int) -> list[int]:
    """The numbers of a random few of the batch's replies."""
    return torch.randperm(len(batch.row))[:count].tolist()


def prompts_of(batch: Batch, chosen: Sequence[int]) -> list[list[int]]:
    return [batch.tokens[batch.row[each], : batch.start[each]].tolist() for each in chosen]


def replies_of(batch: Batch, chosen: Sequence[int]) -> list[list[int]]:
    return [batch.targets[batch.reply == each].tolist() for each in chosen]


def write(sampler: Sampler, prompts: Sequence[Tokens], temperature: float = 0) -> list[list[int]]:
    """The start of the model's reply to each prompt."""
    new_tokens = min(_NEW_TOKENS, position_limit(sampler.model.config) // 2)
    # The trainer seeds torch by the step, so a resumed run draws the same replies.
    seed = int(torch.randint(2**31, ())) if temperature else 0
    decoding = Decoding(max_new_tokens=new_tokens, temperature=temperature, seed=seed)
    return sampler.sample(prompts, decoding)
