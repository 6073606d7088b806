"""Picking the best of several replies by their attributes."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from wellspoken.attributes import ATTRIBUTES, Scorers
from wellspoken.data import Exchange, pairs_of
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.sampler import Sampler
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import Tokens, reply_log_probs
from wellspoken.runs.folder import RunFolder

_REPLIES_FOR_MEDIANS = 2000
_TEMPERATURE = 0.7


class Reranker:
    """Prefers the reply that is on the good side of the most attributes, then the likeliest.

    Bins, not scores: beyond the human range, more related means parroting and rarer means junk.
    """

    def __init__(self, sampler: Sampler, run: RunFolder) -> None:
        conversations = run.training_conversations()
        if not conversations:
            raise InputError(
                f"Reranking needs the training conversations, and {run.path} is a plain model. "
                "Give a run folder, or leave out --rerank."
            )
        self.sampler, self.backbone = sampler, Backbone(sampler.model)
        self.scorers = Scorers.fit(conversations, ATTRIBUTES, run.stored_recipe()["vectors"])
        pairs = pairs_of(conversations)
        sample = pairs[:: max(len(pairs) // _REPLIES_FOR_MEDIANS, 1)]
        self.scorers.fit_bins(self.scorers.score([pair.exchange for pair in sample]))

    def best(
        self, contexts: Sequence[tuple[str, ...]], prompts: Sequence[Tokens], decoding: Decoding
    ) -> list[list[int]]:
        """For each prompt, the tokens of the best among the usual reply and some sampled ones."""
        sampling = replace(decoding, temperature=decoding.temperature or _TEMPERATURE)
        ways = [replace(sampling, seed=decoding.seed + n) for n in range(1, decoding.rerank)]
        show = len(prompts) > 1
        rounds = [self.sampler.sample(prompts, way, show=show) for way in (decoding, *ways)]
        return self.pick(contexts, prompts, list(zip(*rounds, strict=True)))

    def pick(
        self,
        contexts: Sequence[tuple[str, ...]],
        prompts: Sequence[Tokens],
        candidates: Sequence[Sequence[list[int]]],
    ) -> list[list[int]]:
        """`candidates` has equally many replies for each prompt."""
        exchanges = [
            Exchange(context, self.sampler.renderer.text_of(tokens))
            for context, row in zip(contexts, candidates, strict=True)
            for tokens in row
        ]
        good = self.scorers.bins(self.scorers.score(exchanges)).sum(1).reshape(len(prompts), -1)
        return [
            self._likeliest(prompt, [row[each] for each in (counts == counts.max()).nonzero()[0]])
            for prompt, row, counts in zip(prompts, candidates, good, strict=True)
        ]

    @torch.no_grad()
    def _likeliest(self, prompt: Tokens, replies: list[list[int]]) -> list[int]:
        if all(reply == replies[0] for reply in replies):
            return replies[0]
        scores = reply_log_probs(self.backbone, [prompt] * len(replies), replies, mean=True)
        return replies[int(scores.argmax())]
