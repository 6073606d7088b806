"""The page on which several models answer the same chat, each as quickly as it can."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from secrets import randbits
from typing import Any

import anyio
from anyio.to_thread import run_sync
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.comparison.measuring import known_conversations
from wellspoken.data import Message, Prompt, ReadOptions, Source
from wellspoken.data.characters import member
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.generation.systems import ServerOptions, System, load, names_of
from wellspoken.generation.systems.server import Server
from wellspoken.playground.marks import Marker
from wellspoken.playground.page import Emit, EventStream, Page

# Reading a prompt cannot be interrupted, so its length bounds how long Stop can take.
MOST_CHARACTERS = 8000

_GAP = "\n[…]\n"
_SHORTENED = "The model could not hold the whole chat, so the oldest text was left out."
_CUT_OFF = "The reply was cut off at the length limit, which --max-new-tokens sets."
_NO_GUIDANCE = "A server takes no guidance, so this reply is without it."


class Turn(BaseModel):
    """As the browser sends it."""

    message: str
    replies: list[str] = []  # One for each model; none yet in the newest turn.


class Asking(BaseModel):
    """The chat, and the page's settings."""

    turns: list[Turn] = Field(min_length=1)
    system: str
    temperature: float
    guidance: float
    character: str = ""

    def decoding(self, given: Decoding) -> Decoding:
        """The command's other settings hold only as far as they go with the sliders."""
        changes: dict[str, Any] = {"temperature": self.temperature, "guidance": self.guidance}
        if not self.temperature:
            changes |= {"top_k": 0, "top_p": 1.0}
        if self.temperature or self.guidance:
            changes |= {"beams": 1}
        return replace(given, **changes)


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


class Chat:
    """Keeps no conversation: the browser does, so one outlives the server."""

    def __init__(self, models: Sequence[System], decoding: Decoding, marker: Marker) -> None:
        self.models, self.names = models, names_of(models)
        self.decoding, self.marker = decoding, marker
        self._in_use = [anyio.Lock() for _ in models]
        # Local models take turns token by token, as at once they would fight for the cores.
        self._cores = anyio.CapacityLimiter(1)

    async def answer(self, asking: Asking, decoding: Decoding, emit: Emit) -> None:
        """Each event has a `model`'s number, and what has changed about its reply."""

        async def answer_with(number: int) -> None:
            async def tell(changes: Mapping[str, Any]) -> None:
                await emit({"model": number, **changes})

            model = self.models[number]
            # A server has its own queue, and a stopped request to it must not hold up the next.
            in_use = anyio.Lock() if isinstance(model, Server) else self._in_use[number]
            if in_use.locked():
                await tell({"state": "waiting"})
            async with in_use:
                try:
                    chat = messages_for(number, asking.turns)
                    own = replace(decoding, seed=randbits(31))
                    await self._reply(model, asking, chat, own, tell)
                except InputError as error:
                    await tell({"state": "failed", "error": str(error)})

        async with anyio.create_task_group() as tasks:
            for number in range(len(self.models)):
                tasks.start_soon(answer_with, number)

    async def _reply(
        self, model: System, asking: Asking, chat: list[Message], decoding: Decoding, tell: Emit
    ) -> None:
        messages, notes = bounded(asking.system.strip(), chat)
        if asking.character:
            messages = model.in_character(asking.character, messages)
        is_remote = isinstance(model, Server)
        if is_remote and decoding.guidance:
            decoding, notes = replace(decoding, guidance=0), [*notes, _NO_GUIDANCE]
        await tell({"state": "writing", "notes": notes})
        last = Completion(Message("assistant", ""))
        growing = model.complete_gradually(Prompt(messages), decoding)
        with ExitStack() as ending:
            if close := getattr(growing, "close", None):
                ending.callback(close)
            limiter = None if is_remote else self._cores
            while step := await run_sync(lambda: next(growing, None), limiter=limiter):
                if step.shortened and _SHORTENED not in notes:
                    notes.append(_SHORTENED)
                last = step
                await tell({**_shown(step), "notes": notes})
        await tell({"state": "marking", "notes": notes + [_CUT_OFF] * bool(last.cut_off)})
        reply = Reply.of(Query(Prompt(messages), Message("assistant", "")), last)
        said = [each.content for each in (*chat, last.message) if each.role == "assistant"]
        marks = await run_sync(self.marker.marks, reply, said, limiter=self._cores)
        await tell({"state": "done", **marks})


def _shown(reply: Completion) -> dict[str, Any]:
    """The browser sends `text` back as the history, so a model never builds on a declined draft."""
    sources = [source._asdict() for source in reply.sources]
    shown = {"text": reply.shown, "confidence": reply.confidence, "sources": sources}
    return shown | ({"declined": True, "draft": reply.text} if reply.declined else {})


def open_chat(
    runs: Sequence[str],
    decoding: Decoding,
    vectors: str | None = None,
    persona: str | Path | None = None,
    train: Source | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
) -> Chat:
    if not runs:
        raise InputError("Name a run or a model to chat with.")
    personas = None
    if persona is not None:
        from wellspoken.personas.personas import Personas  # Imports torch.

        personas = Personas(persona)
    models = [load(run, server=server) for run in runs]
    known = known_conversations(models, train, read_options)
    return Chat(models, decoding, Marker(known, vectors or DEFAULT_VECTORS, personas))


def chat_page(chat: Chat, system: str | None = None, character: str | None = None) -> Page:
    """The page starts with this `system` text, and with the replies of this `character`."""
    cast = list(dict.fromkeys(name for model in chat.models for name in model.cast))
    if character:
        cast = list(dict.fromkeys([member(character, cast), *cast]))

    async def reply(request: Request) -> Response:
        asking = Asking.model_validate_json(await request.body())
        return EventStream(partial(chat.answer, asking, asking.decoding(chat.decoding)))

    identity = sha256(ascii([chat.names, system, cast, chat.decoding]).encode()).hexdigest()[:16]
    values = {
        "names": chat.names,
        "system": system or "",
        "cast": cast,
        "decoding": chat.decoding,
        "marker": chat.marker,
    }
    return Page("chat.html", identity, values, {"reply": reply})
