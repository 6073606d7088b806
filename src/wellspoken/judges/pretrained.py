"""The part of the judge that needs pretrained models. Importing it imports torch."""

from collections.abc import Sequence

import numpy as np

from wellspoken.data import Conversation, Exchange, pairs_of
from wellspoken.generation.reply import Reply
from wellspoken.judges.cache import Arrays, cached
from wellspoken.judges.matcher import Matcher, embed
from wellspoken.judges.pmi import Pmi
from wellspoken.judges.quality import Signals, with_models, word_signals
from wellspoken.text.vectors.encoder import SentenceEncoder


class PretrainedSignals:
    """A language model, a sentence encoder, and what was learnt on top of the encoder."""

    def __init__(self, language_model: str, encoder: str, chats: Sequence[Conversation]) -> None:
        self._pmi = Pmi(language_model)
        self._encoder = SentenceEncoder(encoder)
        learnt = cached(f"matcher {encoder}", chats, lambda: self._learn(chats)) if chats else {}
        self._matcher = Matcher(**learnt) if learnt else None

    @property
    def has_learnt(self) -> bool:
        return self._matcher is not None

    def measure(self, replies: Sequence[Reply]) -> list[Signals]:
        """The signals of each reply. None may be blank."""
        if not replies:
            return []
        meanings = embed(self._encoder, [Exchange(reply.context, reply.reply) for reply in replies])
        cosines = (meanings.last * meanings.reply).sum(axis=1)
        log_odds = np.zeros(len(replies))
        if self._matcher is not None:
            log_odds = self._matcher.log_odds(meanings.context, meanings.reply)
        gains = self._pmi.gains(replies)
        return [
            with_models(word_signals(reply), gain, float(cosine), float(odds))
            for reply, gain, cosine, odds in zip(replies, gains, cosines, log_odds, strict=True)
        ]

    def _learn(self, chats: Sequence[Conversation]) -> Arrays:
        exchanges = [pair.exchange for pair in pairs_of(chats)]
        if not exchanges:
            return {}
        meanings = embed(self._encoder, exchanges)
        matcher = Matcher.learn(meanings.context, meanings.reply)
        return {} if matcher is None else matcher._asdict()
