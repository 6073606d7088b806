"""Picking the best of several replies by their attributes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wellspoken.attributes import ATTRIBUTES, Scorers
from wellspoken.data import Exchange, pairs_of
from wellspoken.errors import InputError
from wellspoken.training.recipe import make_recipe
from wellspoken.training.run_folder import RunFolder, training_conversations

_REPLIES_FOR_MEDIANS = 2000


class Reranker:
    """Prefers the reply that is on the good side of the most attributes, then the likeliest.

    Bins, not scores: beyond the human range, more related means parroting and rarer means junk.
    """

    def __init__(self, run: str | Path) -> None:
        conversations = training_conversations(run)
        if conversations is None:
            raise InputError(
                f"Reranking needs the training conversations, and {run} is a plain model. "
                "Give a run folder, or leave out --rerank."
            )
        vectors = make_recipe(RunFolder(run).recipe, {}).vectors
        self.scorers = Scorers.fit(conversations, ATTRIBUTES, vectors)
        pairs = pairs_of(conversations)
        sample = pairs[:: max(len(pairs) // _REPLIES_FOR_MEDIANS, 1)]
        self.scorers.fit_bins(self.scorers.score([pair.exchange for pair in sample]))

    def best(
        self, contexts: Sequence[tuple[str, ...]], texts: np.ndarray, likelihoods: np.ndarray
    ) -> list[str]:
        """`texts` and their `likelihoods` per token, from 0 to 1, are [contexts, candidates]."""
        exchanges = [
            Exchange(c, text) for c, row in zip(contexts, texts, strict=True) for text in row
        ]
        good = self.scorers.bins(self.scorers.score(exchanges)).sum(1).reshape(texts.shape)
        return texts[np.arange(len(texts)), (good + likelihoods).argmax(1)].tolist()
