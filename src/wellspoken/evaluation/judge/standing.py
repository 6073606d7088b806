"""Facts that people state in chat after chat, such as a shop's name, prices and policies."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

from pydantic import BaseModel

from wellspoken.evaluation.judge.assertions import stems
from wellspoken.evaluation.judge.details import PERSONAL, Detail
from wellspoken.evaluation.judge.support import Statement

_FEWEST_CHATS = 3
_CHATS_FOR_A_NAME = 0.01  # In a large corpus, any common name comes up three times.
_AMOUNTS = ("price", "number")
_SAME_FACT = 0.8  # The share of a fact's new words that a standing one must hold.
_MOST_FACTS = 2000


class StandingFacts(BaseModel, frozen=True):
    details: dict[str, frozenset[str]] = {}  # A detail's label, and the stems found beside it.
    facts: tuple[frozenset[str], ...] = ()  # The stems of a sentence.

    @classmethod
    def learn(
        cls, volunteered: Iterable[tuple[int, Statement]], confided: Counter[str], chats: int
    ) -> Self:
        """From what repliers stated unprompted, each with the number of its chat.

        `confided` counts the labels that the other side brought up: those are theirs.
        """
        beside: defaultdict[str, dict[int, set[str]]] = defaultdict(dict)
        facts: list[tuple[int, frozenset[str]]] = []
        for chat, statement in volunteered:
            if statement.detail.kind == "fact":
                facts.append((chat, frozenset(stems(statement.sentence))))
            elif statement.detail.kind != "action":  # That it was done for others proves nothing.
                beside[label(statement.detail)].setdefault(chat, set()).update(_subject(statement))

        def needed(name: str) -> float:
            kind = name.partition(":")[0]
            by_chance = _CHATS_FOR_A_NAME * chats if kind == "name" else 0
            return max(_FEWEST_CHATS, by_chance, confided[name] / 4 if kind in PERSONAL else 0)

        details = {
            name: _shared(list(subjects.values()))
            for name, subjects in beside.items()
            if len(subjects) >= needed(name)
        }
        return cls(details=details, facts=_recurring(facts[:_MOST_FACTS]))

    def holds(self, statement: Statement) -> bool:
        detail = statement.detail
        if detail.kind == "fact":
            new = set(detail.key.split())
            return any(len(new & fact) >= _SAME_FACT * len(new) for fact in self.facts)
        usual = self.details.get(label(detail))
        if usual is None or detail.kind not in _AMOUNTS:
            return usual is not None
        # A standing price is the price of something: "$40" for a year does not vouch for boots.
        return bool(usual & _subject(statement))


def label(detail: Detail) -> str:
    return f"{detail.kind}:{detail.key}"


def _subject(statement: Statement) -> set[str]:
    """What a price or number is about: the other content words of its sentence."""
    if statement.detail.kind not in _AMOUNTS:
        return set()
    return stems(statement.sentence) - stems(statement.detail.words)


def _shared(subjects: Sequence[set[str]]) -> frozenset[str]:
    counts = Counter(stem for subject in subjects for stem in subject)
    return frozenset(stem for stem, count in counts.items() if count >= max(2, len(subjects) / 5))


def _recurring(facts: Sequence[tuple[int, frozenset[str]]]) -> tuple[frozenset[str], ...]:
    """The facts that enough chats state in much the same words."""

    def chats_stating(fact: frozenset[str]) -> int:
        return len({chat for chat, other in facts if 3 * len(fact & other) >= 2 * len(fact)})

    distinct = dict.fromkeys(fact for _, fact in facts if len(fact) > 2)
    return tuple(fact for fact in distinct if chats_stating(fact) >= _FEWEST_CHATS)
