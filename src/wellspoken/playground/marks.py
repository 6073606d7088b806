"""What the chat page says about a reply, and what that means."""

import inspect
import random
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wellspoken import sample
from wellspoken.data import Conversation, Exchange, read_corpus
from wellspoken.data.conversation import pairs_of
from wellspoken.generation.reply import Reply
from wellspoken.judges.base import FAULTS, marked
from wellspoken.judges.local import LocalJudge
from wellspoken.metrics.attributes.bins import Scorers
from wellspoken.metrics.labels import MEANINGS, label
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.personas.personas import Personas

_PEOPLES_REPLIES, _TELLING_WORDS = 100, 3


class Measure(NamedTuple):
    """A score, with the quartiles of people's replies."""

    name: str
    meaning: str
    low: float
    median: float
    high: float


class Marker:
    """`known` are the conversations that the models were trained on, if any are known."""

    def __init__(
        self, known: Sequence[Conversation], vectors: str, personas: "Personas | None" = None
    ) -> None:
        self._judge = LocalJudge(known)
        self.basis, self.faults = self._judge.basis, {label(k): v for k, v in FAULTS.items()}
        self.source = "the training data"
        if not pairs_of(known):
            note("Attribute scores rest on the bundled sample. For your own data, add --train.")
            self.source, known = "the bundled sample", read_corpus(sample.TRAIN).conversations
        self._scorers, self._personas = Scorers.fit(known, None, vectors), personas
        pairs = pairs_of(known)
        pairs = random.Random(0).sample(pairs, min(len(pairs), _PEOPLES_REPLIES))
        peoples = self._scorers.score([pair.exchange for pair in pairs])
        self.measures = [
            Measure(name, _meaning(name, scorer), *np.percentile(column, [25, 50, 75]).tolist())
            for (name, scorer), column in zip(self._scorers.scorers.items(), peoples.T, strict=True)
        ]

    def marks(self, reply: Reply, said: Sequence[str]) -> dict[str, Any]:
        """`said` is all that the model has said in this chat, with `reply`."""
        scores = self._scorers.score([Exchange(reply.context, reply.reply)])[0].tolist()
        ((quality, faults, *_),) = self._judge.assess([reply])
        return {
            "quality": quality,
            "faults": [{"name": label(name), "words": words} for name, words in faults],
            "stretches": marked(reply.completion.text, faults),
            "scores": [
                {"name": measure.name, "value": score, "people": measure.median}
                for measure, score in zip(self.measures, scores, strict=True)
            ],
            "persona": self._persona(reply.reply, said),
        }

    def _persona(self, reply: str, said: Sequence[str]) -> list[str]:
        """Whom the reply sounds like and by which words; then the same of all that was said."""
        if self._personas is None or not reply.strip():
            return []
        spoken = [text for text in said if text.strip()]
        bags = {"This reply sounds": [reply]} | ({"So far it sounds": spoken} if spoken[1:] else {})
        return [
            f"{what} like {_likeness(self._personas.identify(bag))}." for what, bag in bags.items()
        ]


def _likeness(found: dict[str, Any]) -> str:
    name, probability = next(iter(found["labels"].items()))
    whom = f"{name} ({probability:.0%})"
    by_rank = zip_longest(*(line["telling_words"] for line in reversed(found["lines"])))
    telling = list(dict.fromkeys(filter(None, chain(*by_rank))))[:_TELLING_WORDS]
    why = f", by {', '.join(f'“{word}”' for word in telling)}" if telling else ""
    return (
        f"{whom}{why}" if found["answer"] else f"none of the personas. The nearest is {whom}{why}"
    )


def _meaning(name: str, scorer: object) -> str:
    """A plug-in's attribute is explained by its docstring."""
    return MEANINGS.get(name) or inspect.cleandoc(scorer.__doc__ or "").partition("\n\n")[0]
