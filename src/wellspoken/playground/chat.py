"""Chat with several models side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from secrets import randbits
from typing import Any

import gradio as gr

from wellspoken import sample
from wellspoken.attributes import Scorers
from wellspoken.comparison.measuring import known_conversations
from wellspoken.data import Exchange, ReadOptions, Source, read_corpus
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.systems import ServerOptions, load, names_of
from wellspoken.personas.personas import Personas
from wellspoken.playground.server import new_page, parts, refusal
from wellspoken.terminal import note


@dataclass
class Talk:
    """One model's side of the page. `notes` has what stands under a message, by its position."""

    messages: list[dict[str, str]] = field(default_factory=list)
    notes: dict[int, list[str]] = field(default_factory=dict)


class Playground:
    def __init__(
        self,
        runs: Sequence[str],
        decoding: Decoding,
        vectors: str,
        persona: Path | None = None,
        train: Source | None = None,
        read_options: ReadOptions | None = None,
        server: ServerOptions | None = None,
    ) -> None:
        if not runs:
            raise InputError("Name a run or a model to chat with.")
        self.personas = None if persona is None else Personas(persona)
        self.models = [load(run, server=server) for run in runs]
        self.names, self.decoding = names_of(self.models), decoding
        known = known_conversations(self.models, train, read_options)
        if not known:
            note("Attribute scores rest on the bundled sample. For your own data, add --train.")
        self.scorers = Scorers.fit(known or read_corpus(sample.TRAIN).conversations, None, vectors)

    def page(self) -> gr.Blocks:
        with new_page("wellspoken playground") as page:
            talks = gr.State([Talk() for _ in self.models])
            with gr.Row():
                columns = []
                for shown in self._shown(talks.value):
                    with gr.Column(min_width=260):
                        columns.append(gr.HTML(shown, padding=False))
            message = gr.Textbox("", label="Your message", submit_btn="Send", autofocus=True)
            with gr.Accordion("Settings", open=False):
                system = gr.Textbox("", label="System text")
                temperature = gr.Slider(0, 2, self.decoding.temperature, label="Temperature")
                guidance = gr.Slider(0, 3, self.decoding.guidance, label="Guidance")
            inputs = [talks, message, system, temperature, guidance]
            outputs = [talks, message, *columns]
            message.submit(self._answer, inputs, outputs, show_progress="hidden")
            gr.Button("Start afresh").click(self._afresh, None, outputs)
        return page

    def _afresh(self) -> list[Any]:
        talks = [Talk() for _ in self.models]
        return [talks, "", *self._shown(talks)]

    def _answer(
        self, earlier: list[Talk], text: str, system: str, temperature: float, guidance: float
    ) -> Iterator[list[Any]]:
        if not text.strip():
            yield [earlier, "", *self._shown(earlier)]
            return
        asked = {"role": "user", "content": text.strip()}
        opening = [{"role": "system", "content": system}] if system.strip() else []
        talks = [Talk([*talk.messages, asked], dict(talk.notes)) for talk in earlier]
        try:
            decoding = replace(
                self.decoding, temperature=temperature, guidance=guidance, seed=randbits(31)
            )
            streams = [
                model.stream(opening + talk.messages, decoding)
                for model, talk in zip(self.models, talks, strict=True)
            ]
            replies = [{"role": "assistant", "content": ""} for _ in talks]
            for talk, reply in zip(talks, replies, strict=True):
                talk.messages.append(reply)
            yield [earlier, "", *self._shown(talks)]
            for texts in zip_longest(*streams):
                for reply, so_far in zip(replies, texts, strict=True):
                    reply["content"] = reply["content"] if so_far is None else so_far
                yield [earlier, gr.skip(), *self._shown(talks)]
        except InputError as error:
            yield [earlier, text, *self._shown(earlier)]
            raise refusal(error) from error
        for talk in talks:
            talk.notes[len(talk.messages) - 1] = self._notes(talk)
        yield [talks, gr.skip(), *self._shown(talks)]

    def _notes(self, talk: Talk) -> list[str]:
        *context, reply = (message["content"] for message in talk.messages)
        scores = self.scorers.score([Exchange(tuple(context), reply)])[0]
        notes = [f"{name} {s:.2f}" for name, s in zip(self.scorers.names, scores, strict=True)]
        said = [message["content"] for message in talk.messages[1::2] if message["content"]]
        if self.personas and said:
            label, probability = next(iter(self.personas.identify(said)["labels"].items()))
            notes.append(f"so far sounds like {label} ({probability:.0%})")
        return notes

    def _shown(self, talks: Sequence[Talk]) -> list[str]:
        return [
            str(parts.conversation(name, talk.messages, talk.notes))
            for name, talk in zip(self.names, talks, strict=True)
        ]
