"""PersonaChat and ConvAI2 text: numbered lines of persona, then of `partner<TAB>reply`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.files.text import Line
from wellspoken.data.reading import Reading, TextFormat, excerpt

_NUMBERED = re.compile(r"\s*(\d{1,9})[^\S\t](.*)")
_PERSONA = re.compile(r"\s*(your|partner['’]s)\spersona:(.*)", re.IGNORECASE)


def is_persona(text: str) -> bool:
    return _PERSONA.match(text) is not None


def is_silence(text: str) -> bool:
    return text.replace(" ", "").upper() == "__SILENCE__"


def persona_turns(lines: Iterable[str], reading: Reading) -> list[Message]:
    """The replier's own persona as one system turn."""
    own = []
    for match in filter(None, map(_PERSONA.match, lines)):
        if match[1].lower() == "your":
            own.append(match[2].strip())
        else:
            reading.notes["lines of the partner's persona, skipped"] += 1
    return [Message("system", "\n".join(own))] if own else []


def partner_turns(text: str) -> list[Message]:
    """What the partner said, which is nothing where the replier opens the conversation."""
    return [] if is_silence(text) else [Message("user", text)]


def _matches(head: Sequence[str]) -> bool:
    numbered = filter(None, map(_NUMBERED.match, head))
    return any(line[1] == "1" and (is_persona(line[2]) or "\t" in line[2]) for line in numbered)


def _read(lines: Iterator[Line], reading: Reading) -> Iterator[Conversation]:
    persona: list[str] = []
    turns: list[Message] = []
    previous = 0
    for line in lines:
        if not line.text.strip():
            continue
        numbered = _NUMBERED.match(line.text)
        if not numbered or not (is_persona(numbered[2]) or "\t" in numbered[2]):
            raise reading.error(
                line.place,
                f"{excerpt(line.text)} is neither 'N your persona: ...' nor 'N partner<TAB>reply'. "
                "Mend or remove that line.",
            )
        number, text = int(numbered[1]), numbered[2]
        if number <= previous:
            yield Conversation((*persona_turns(persona, reading), *turns))
            persona, turns = [], []
        previous = number
        if is_persona(text):
            persona.append(text)
        else:
            partner, reply, *_reward_and_candidates = text.split("\t")
            turns += [*partner_turns(partner), Message("assistant", reply)]
    yield Conversation((*persona_turns(persona, reading), *turns))


PERSONACHAT = TextFormat("personachat", _matches, _read)
