"""The part of the judge that needs pretrained models. Importing it imports torch."""

from collections.abc import Sequence

import numpy as np

from wellspoken.attributes.vectors.encoder import SentenceEncoder
from wellspoken.data import Conversation, Exchange, pairs_of
from wellspoken.evaluation.judge.cache import Arrays, cached
from wellspoken.evaluation.judge.expectation import Expectation
from wellspoken.evaluation.judge.matcher import Matcher
from wellspoken.evaluation.judge.meaning import embed
from wellspoken.evaluation.judge.signals import Signals, with_models, word_signals
from wellspoken.generation.reply import Reply


class PretrainedSignals:
    """A language model, a sentence encoder, and what was learnt on top of the encoder."""

    def __init__(self, language_model: str, encoder: str, chats: Sequence[Conversation]) -> None:
        self._expectation = Expectation(language_model)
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
        gains = self._expectation.gains(replies)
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
