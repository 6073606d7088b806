"""Several models that answer the same chat, each as quickly as it can."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import anyio
from anyio.to_thread import run_sync

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.comparison.measuring import known_conversations
from wellspoken.data import Message, Prompt, ReadOptions, Source
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.generation.systems import ServerOptions, System, load, names_of
from wellspoken.generation.systems.server import Server
from wellspoken.playground.event_stream import Emit
from wellspoken.playground.history import Turn, bounded, messages_for
from wellspoken.playground.marks import Marker

_SHORTENED = "The model could not hold the whole chat, so the oldest text was left out."
_CUT_OFF = "The reply was cut off at the length limit, which --max-new-tokens sets."
_NO_GUIDANCE = "A server takes no guidance, so this reply is without it."


class Opening(NamedTuple):
    """Either may be empty."""

    system: str
    character: str


class Chat:
    """Keeps no conversation: the browser does, so one outlives the server."""

    def __init__(self, models: Sequence[System], decoding: Decoding, marker: Marker) -> None:
        self.models, self.names = models, names_of(models)
        self.decoding, self.marker = decoding, marker
        self._in_use = [anyio.Lock() for _ in models]
        # Local models take turns token by token, as at once they would fight for the cores.
        self._cores = anyio.CapacityLimiter(1)

    async def answer(
        self, opening: Opening, turns: Sequence[Turn], decoding: Decoding, emit: Emit
    ) -> None:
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
                    chat = messages_for(number, turns)
                    await self._reply(model, opening, chat, decoding, tell)
                except InputError as error:
                    await tell({"state": "failed", "error": str(error)})

        async with anyio.create_task_group() as tasks:
            for number in range(len(self.models)):
                tasks.start_soon(answer_with, number)

    async def _reply(
        self, model: System, opening: Opening, chat: list[Message], decoding: Decoding, tell: Emit
    ) -> None:
        messages, notes = bounded(opening.system, chat)
        if opening.character:
            messages = model.in_character(opening.character, messages)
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
                await tell({"text": step.text, "notes": notes})
        await tell({"state": "marking", "notes": notes + [_CUT_OFF] * bool(last.cut_off)})
        reply = Reply.of(Query(Prompt(messages), Message("assistant", "")), last)
        said = [each.content for each in (*chat, last.message) if each.role == "assistant"]
        marks = await run_sync(self.marker.marks, reply, said, limiter=self._cores)
        await tell({"state": "done", **marks})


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
