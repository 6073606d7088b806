"""Replies that repeat themselves, their speaker's earlier messages, or the other person."""

from collections.abc import Sequence

import regex

from wellspoken.data import Message
from wellspoken.text.ngrams import ngrams
from wellspoken.text.words import UNSPACED, located_words, plain_words, sentences

_RUN = 4  # Words in a row that count as repeated rather than as a common turn of phrase.
_LOOPING_SHARE = 1 / 3
_COPIED_SHARE = 0.8
_SHORTEST_OWN_REPEAT = 6
_SHORTEST_ECHO = 2
_RECENT_MESSAGES = 8
_UNSPACED, _HANGUL = regex.compile(UNSPACED), regex.compile(r"\p{Hangul}")
# After a question with a choice, to say one of its parts is to answer.
_CHOICE = regex.compile(
    r"(?i)\b(?:or|ou|oder|o|oppure|или|아니면|또는)\b|还是|或|それとも|(.)[不没]\1"
)
# It is polite to say these back.
_COURTESIES = frozenset(
    plain_words(
        """
        hi hello hey there good morning afternoon evening night day bye goodbye see you later soon
        thanks thank ok okay yes yeah no too nice to meet have a great how do are take care cheers
        olá oi bom boa dia tarde noite obrigado obrigada tchau até logo sim não tudo bem
        hola buenos buenas días tardes noches gracias adiós hasta luego sí vale
        hallo guten gute morgen tag abend nacht danke vielen dank tschüss auf wiedersehen ja nein
        bonjour bonsoir salut merci au revoir bonne journée oui non ciao buongiorno grazie
        привет здравствуйте добрый доброе день утро вечер спасибо до свидания пока да нет хорошо
        안녕하세요 안녕 안녕히 가세요 계세요 감사합니다 고맙습니다 좋은 하루 되세요 보내세요
        네 예 알겠습니다 你好 您好 谢谢 再见 拜拜 早上好 晚安 好的 嗯
        こんにちは こんばんは ありがとうございます はい
        """
    )
)
_NO_COURTESY_ALONE = frozenset({"there", "you", "to", "have", "a", "how", "do", "are"})


def is_looping(text: str) -> bool:
    """Whether `text` says a sentence twice, or a third of it repeats its own earlier words."""
    return find_loop(text) is not None


def find_loop(text: str) -> str | None:
    """The stretch of `text` that repeats what `text` already said, if it loops."""
    words = located_words(text)
    seen: set[tuple[str, ...]] = set()
    repeated: set[int] = set()
    size = _run_size(texts := [word.text for word in words])
    for start, run in enumerate(ngrams(texts, size)):
        if run in seen:
            repeated.update(range(start, start + size))
        seen.add(run)
    # One repeated run is mere parallel phrasing: "I would like tea and I would like cake".
    if len(repeated) > size and len(repeated) >= _LOOPING_SHARE * len(words):
        return text[words[min(repeated)].start : words[max(repeated)].end]
    return _repeated_sentence(text) or _stuck_characters(text)


def find_own_repeat(text: str, messages: Sequence[Message]) -> str | None:
    """`text`, if its speaker has just said the same: at some length, or in their last message."""
    words = plain_words(text)
    own = [m.content for m in messages[-_RECENT_MESSAGES:] if m.role == "assistant" and m.content]
    if length(words) < _SHORTEST_OWN_REPEAT:
        own = [] if len(words) < _SHORTEST_ECHO or _is_courtesy(words) else own[-1:]
    return text.strip() if any(plain_words(earlier) == words for earlier in own) else None


def find_parroting(text: str, messages: Sequence[Message]) -> str | None:
    """`text`, if it is little more than a copy of what the other person has just said."""
    words = plain_words(text)
    if _is_courtesy(words):
        return None
    heard = [m.content for m in messages[-_RECENT_MESSAGES:] if m.role == "user"]
    copied = any(copied_share(words, plain_words(said)) >= _COPIED_SHARE for said in heard)
    echoed = any(
        _echoes(words, sentence)
        for said in heard
        for sentence in sentences(said)
        if said is heard[-1] or sentence.endswith(("?", "？"))
    )
    return text.strip() if copied or echoed else None


def copied_share(words: Sequence[str], source: Sequence[str]) -> float:
    """The share of `words` that lie in runs taken from `source`; a short text must match whole."""
    if len(words) < (size := _run_size(words)):
        return float(bool(words) and words == source)
    runs = set(ngrams(source, size))
    starts = [start for start, run in enumerate(ngrams(words, size)) if run in runs]
    return len({start + step for start in starts for step in range(size)}) / len(words)


def length(words: Sequence[str]) -> float:
    """About how many English words say as much. A Korean word has its particles attached."""
    return sum(
        1 if word.isascii() else 0.6 if _UNSPACED.match(word) else 1.4 if _HANGUL.match(word) else 1
        for word in words
    )


def _run_size(words: Sequence[str]) -> int:
    return round(_RUN * len(words) / length(words)) if words else _RUN


def _is_courtesy(words: Sequence[str]) -> bool:
    is_stray = len(words) == _SHORTEST_ECHO and _NO_COURTESY_ALONE.issuperset(words)
    return _COURTESIES.issuperset(words) and not is_stray


def _echoes(words: Sequence[str], sentence: str) -> bool:
    """Whether `words` are half or more of a short `sentence`, in its order, and nothing else."""
    said = plain_words(sentence)
    if not _SHORTEST_ECHO <= len(words) <= _run_size(words) or 2 * len(words) < len(said):
        return False
    if said == [*words, "吗"]:  # That is how Chinese says yes.
        return False
    rest = iter(said)
    in_order = all(any(_is_form_of(word, other) for other in rest) for word in words)
    return in_order and not _CHOICE.search(sentence)


def _is_form_of(word: str, other: str) -> bool:
    """The same word, though it may have lost a Korean particle or an English "'s"."""
    if _HANGUL.match(word):
        return other.startswith(word) and len(other) - len(word) <= 2
    return word in (other, other.partition("'")[0])


def _repeated_sentence(text: str) -> str | None:
    """A long sentence said twice, or a short one said often: "No! No!" is only emphasis."""
    words_spent: dict[tuple[str, ...], float] = {}
    for sentence in sentences(text):
        words = tuple(plain_words(sentence))
        if words in words_spent and words_spent[words] + length(words) >= 2 * _RUN - 2:
            return sentence
        words_spent[words] = words_spent.get(words, 0) + length(words)
    return None


def _stuck_characters(text: str) -> str | None:
    """An ending such as "hahaha..." or "!!!...", which has no words to count."""
    ending = text.rstrip()[-48:]
    stuck = len(ending) == 48 and any(ending[step:] == ending[:-step] for step in range(1, 9))
    return ending if stuck else None
