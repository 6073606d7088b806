"""The judge's signals that need pretrained models. Importing this imports torch."""

from collections.abc import Sequence

import numpy as np

from wellspoken.data import Conversation
from wellspoken.generation.reply import Reply
from wellspoken.judges.pmi import Pmi
from wellspoken.judges.quality import Signals, word_signals
from wellspoken.judges.selector.features import RECENT_MESSAGES, encode_texts, lines_of
from wellspoken.judges.selector.selector import Selector
from wellspoken.text.vectors.encoder import SentenceEncoder

_MIDDLING = 0.25  # Between what another chat's reply gains from a context and what its own does.
_SAME_MEANING = 0.6  # A cosine.


class PretrainedSignals:
    """A sentence encoder, the selector that is trained on top of it, and any language model."""

    def __init__(
        self, language_model: str | None, encoder: str, chats: Sequence[Conversation]
    ) -> None:
        self.pmi = Pmi(language_model) if language_model else None
        self._encoder = SentenceEncoder(encoder)
        self.selector = Selector.learn(self._encoder, encoder, chats)

    def measure(self, replies: Sequence[Reply]) -> list[Signals]:
        """The signals of each of at least one reply. None may be blank."""
        heard = encode_texts(self._encoder, ["".join(each.context[-1:]) for each in replies])
        said = encode_texts(self._encoder, [each.reply for each in replies])
        found = {"on_topic": (heard.meanings * said.meanings)[:, 0].sum(1).clip(0, 0.5)}
        if self.selector:
            fits = self.selector.fits(replies, said)
            found["usual"] = np.tanh(fits.gains / 4)
            found["agreed"] = fits.agreements
            found["new"] = np.array([-self._said_before(each) for each in replies])
        if self.pmi:
            # A sum would favour long replies and a mean short ones; the root treats both alike.
            evidence = np.array([each.sum() / len(each) ** 0.5 for each in self.pmi.gains(replies)])
            found["expected"] = np.tanh(evidence / 5) - _MIDDLING
        return [
            word_signals(reply)._replace(**{name: float(found[name][row]) for name in found})
            for row, reply in enumerate(replies)
        ]

    def _said_before(self, reply: Reply) -> float:
        """How nearly its lines mean the same as the replier's recent ones, from 0 to 0.4."""
        own = [m.content for m in reply.messages[-RECENT_MESSAGES:] if m.role == "assistant"]
        now, before = (
            self._encoder.embed_sentences([line for text in texts for line in lines_of(text)], {})
            for texts in ([reply.reply], own)
        )
        return float((now @ before.T).max(1, initial=_SAME_MEANING).mean() - _SAME_MEANING)
