"""The chat as the browser sends it, and as much of it as a model is given."""

from collections.abc import Sequence

from pydantic import BaseModel

from wellspoken.data import Message

# Reading a prompt cannot be interrupted, so its length bounds how long Stop can take.
MOST_CHARACTERS = 8000

_GAP = "\n[…]\n"


class Turn(BaseModel):
    message: str
    replies: list[str] = []  # One for each model; none yet in the newest turn.


def messages_for(model: int, turns: Sequence[Turn]) -> list[Message]:
    """One model's side of the chat. An unanswered message joins the next, so roles alternate."""
    messages: list[Message] = []
    for turn in turns:
        unanswered = [messages.pop().content] if messages and messages[-1].role == "user" else []
        messages.append(Message("user", "\n\n".join([*unanswered, turn.message])))
        if turn is not turns[-1] and model < len(turn.replies) and turn.replies[model]:
            messages.append(Message("assistant", turn.replies[model]))
    return messages


def bounded(system: str, messages: Sequence[Message]) -> tuple[tuple[Message, ...], list[str]]:
    """A prompt of at most `MOST_CHARACTERS`, and a sentence for each cut that it took."""
    kept, cuts = list(messages), []
    room = max(MOST_CHARACTERS - len(kept[-1].content), MOST_CHARACTERS // 2)
    if len(system) > room:
        cuts.append(_cut("The system text", system, room))
        system = _ends(system, room)
    room = MOST_CHARACTERS - len(system)
    size = sum(len(message.content) for message in kept)
    while len(kept) > 1 and size > room:
        size -= len(kept.pop(0).content) + len(kept.pop(0).content)
    if len(kept) < len(messages):
        cuts.append(f"The first {len(messages) - len(kept)} messages of the chat were left out.")
    if size > room:
        cuts.append(_cut("Your message", kept[0].content, room))
        kept = [Message("user", _ends(kept[0].content, room))]
    return (*([Message("system", system)] if system else []), *kept), cuts


def _ends(text: str, room: int) -> str:
    """The question about a pasted text may stand before it or after it."""
    half = (room - len(_GAP)) // 2
    return text[:half] + _GAP + text[-half:]


def _cut(what: str, text: str, room: int) -> str:
    return f"{what} was cut from {len(text):,} to {room:,} characters, in the middle."
