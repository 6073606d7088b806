"""Replies that repeat themselves, their speaker's earlier messages, or the other person."""

from collections.abc import Sequence

from wellspoken.data import Message
from wellspoken.text.ngrams import ngrams
from wellspoken.text.words import located_words, plain_words, sentences

_RUN = 4  # Words in a row that count as repeated rather than as a common turn of phrase.
_LOOPING_SHARE = 1 / 3
_COPIED_SHARE = 0.8
_SHORTEST_OWN_REPEAT = 6
_RECENT_MESSAGES = 8
# It is polite to say these back.
_COURTESIES = frozenset(
    """
    hi hello hey there good morning afternoon evening night day bye goodbye see you later soon
    thanks thank ok okay yes yeah no too nice to meet have a great how do are take care cheers
    """.split()  # noqa: SIM905
)


def is_looping(text: str) -> bool:
    """Whether `text` says a sentence twice, or a third of it repeats its own earlier words."""
    return find_loop(text) is not None


def find_loop(text: str) -> str | None:
    """The stretch of `text` that repeats what `text` already said, if it loops."""
    words = located_words(text)
    seen: set[tuple[str, ...]] = set()
    repeated: set[int] = set()
    for start, run in enumerate(ngrams([word.text for word in words], _RUN)):
        if run in seen:
            repeated.update(range(start, start + _RUN))
        seen.add(run)
    # One repeated run is mere parallel phrasing: "I would like tea and I would like cake".
    if len(repeated) > _RUN and len(repeated) >= _LOOPING_SHARE * len(words):
        return text[words[min(repeated)].start : words[max(repeated)].end]
    return _repeated_sentence(text) or _stuck_characters(text)


def find_own_repeat(text: str, messages: Sequence[Message]) -> str | None:
    """`text`, if its speaker has just said the same at some length."""
    words = plain_words(text)
    if len(words) < _SHORTEST_OWN_REPEAT:
        return None
    own = (m.content for m in messages[-_RECENT_MESSAGES:] if m.role == "assistant")
    return text.strip() if any(plain_words(earlier) == words for earlier in own) else None


def find_parroting(text: str, messages: Sequence[Message]) -> str | None:
    """`text`, if it is little more than a copy of what the other person has just said."""
    words = plain_words(text)
    if _COURTESIES.issuperset(words):
        return None
    heard = (m.content for m in messages[-_RECENT_MESSAGES:] if m.role == "user")
    copied = any(copied_share(words, plain_words(said)) >= _COPIED_SHARE for said in heard)
    return text.strip() if copied else None


def copied_share(words: Sequence[str], source: Sequence[str]) -> float:
    """The share of `words` that lie in runs taken from `source`; a short text must match whole."""
    if len(words) < _RUN:
        return float(bool(words) and words == source)
    runs = set(ngrams(source, _RUN))
    starts = [start for start, run in enumerate(ngrams(words, _RUN)) if run in runs]
    return len({start + step for start in starts for step in range(_RUN)}) / len(words)


def _repeated_sentence(text: str) -> str | None:
    """A long sentence said twice, or a short one said often: "No! No!" is only emphasis."""
    words_spent: dict[tuple[str, ...], int] = {}
    for sentence in sentences(text):
        words = tuple(plain_words(sentence))
        if words in words_spent and words_spent[words] + len(words) >= 2 * _RUN - 2:
            return sentence
        words_spent[words] = words_spent.get(words, 0) + len(words)
    return None


def _stuck_characters(text: str) -> str | None:
    """An ending such as "hahaha..." or "!!!...", which has no words to count."""
    ending = text.rstrip()[-48:]
    stuck = len(ending) == 48 and any(ending[step:] == ending[:-step] for step in range(1, 9))
    return ending if stuck else None
