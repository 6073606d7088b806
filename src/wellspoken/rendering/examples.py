"""Conversations as token sequences, with the replies marked by position."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import count
from typing import NamedTuple
from zlib import crc32

import numpy as np
from jinja2 import TemplateError

from wellspoken.data.conversation import Conversation, Message, Pair, Tool
from wellspoken.errors import InputError
from wellspoken.rendering.renderer import Renderer, SystemTextTooLong, clipped, drop_oldest, refused
from wellspoken.terminal import note, track


class Side(IntEnum):
    """A reply's part in DPO and in guided distillation."""

    NONE = 0
    CHOSEN = 1
    REJECTED = -1
    DRAFT = 2  # What the model itself said.
    BLIND = 3  # The draft again, after a blank last message. It does not train.


class Span(NamedTuple):
    """Where a reply lies in its example, and what objectives need to know of it."""

    start: int
    end: int
    conversation: int = -1
    wording: int = -1  # Equal for replies with the same letters and digits.
    bins: Sequence[bool] = ()
    pair: int = -1  # Its place among all the replies that were rendered together.
    calls: bool = False  # It holds a tool call.
    side: Side = Side.NONE
    character: int = 0  # Its speaker's place in the cast, where a stage needs it.
    last_turn: tuple[int, int] = (0, 0)  # Its start and end, with `bins`. If empty, not known.


@dataclass(slots=True)
class Example:
    """One sequence for a forward pass: its [length] tokens, and the replies among them."""

    tokens: np.ndarray
    spans: list[Span]
    rivals: tuple["Example", ...] = ()  # Other replies in its conversation, for the same batch.

    @property
    def size(self) -> int:
        """Its tokens, and those that its rivals add. Another character's shares no opening."""
        own = self.spans[0].character
        return len(self.tokens) + sum(
            rival.reply_tokens if rival.spans[0].character == own else len(rival.tokens)
            for rival in self.rivals
        )

    @property
    def reply_tokens(self) -> int:
        spans = (span for each in (self, *self.rivals) for span in each.spans)
        return sum(span.end - span.start for span in spans if span.side != Side.BLIND)

    @classmethod
    def of(
        cls, prompt: Sequence[int], reply: Sequence[int] | np.ndarray, like: Span | None = None
    ) -> "Example":
        tokens = np.concatenate([prompt, reply]).astype(np.int32)
        span = (like or Span(0, 0))._replace(start=len(prompt), end=len(tokens), last_turn=(0, 0))
        return cls(tokens, [span])


class Rendered(NamedTuple):
    examples: list[Example]
    notes: Counter[str]


def render(
    conversations: Sequence[Conversation],
    renderer: Renderer,
    max_length: int,
    bins: np.ndarray | None = None,
) -> Rendered:
    """Render every reply and tool call once. `bins` is [those, attributes]."""
    rendered = Rendered([], Counter())
    bins_left = iter(()) if bins is None else iter(bins.tolist())
    places = count()
    for number, conversation in enumerate(track(conversations, "Tokenizing", "conversations")):
        builder = _ExampleBuilder(renderer, max_length, rendered.notes)
        for pair in conversation.pairs(with_calls=True):
            span = Span(0, 0, number, _wording(pair.message), next(bins_left, ()), next(places))
            builder.add(pair, span._replace(calls=bool(pair.message.tool_calls)))
        rendered.examples.extend(builder.examples)
    return Rendered(rendered.examples, +rendered.notes)


def renderable(
    conversations: Sequence[Conversation], renderer: Renderer, max_length: int
) -> list[Conversation]:
    """Those that the chat template accepts, and whose system text fits.

    The others are counted, and the first is named.
    """
    accepted, refusals = [], list[InputError]()
    for conversation in conversations:
        try:
            for pair in conversation.pairs(with_calls=True)[-1 - conversation.both_sides :]:
                renderer.template.text(renderer.template.arranged(pair.context), conversation.tools)
                if pair.message.tool_calls:
                    renderer.reply(pair.message)
            renderer.check_system_text(conversation.turns[:1], part_limit(max_length))
            accepted.append(conversation)
        except TemplateError as error:
            refusals.append(refused(pair.message, error))
        except SystemTextTooLong as error:
            refusals.append(error)
    if refusals and not accepted:
        raise refusals[0]
    if refusals:
        note(f"  Conversations left out: {len(refusals):,}. The first: {refusals[0]}")
    return accepted


def part_limit(max_length: int) -> int:
    """The most tokens of a reply or of system text, which leave the rest of an example some."""
    return max_length - min(max_length // 4, 64)


def _wording(message: Message) -> int:
    calls = "".join(json.dumps(call["function"]) for call in message.tool_calls)
    return crc32("".join(filter(str.isalnum, (message.content + calls).casefold())).encode())


def without_context(example: Example, bare_prompt: Sequence[int]) -> list[Example]:
    """Each reply of the example on its own."""
    return [Example.of(bare_prompt, example.tokens[s.start : s.end], s) for s in example.spans]


class _ExampleBuilder:
    """One conversation's examples. A reply joins an example whenever its prompt extends it.

    That gives one forward pass per conversation where the template allows it, and one per reply
    where it rewrites earlier turns.
    """

    def __init__(self, renderer: Renderer, max_length: int, notes: Counter[str]) -> None:
        self.renderer, self.max_length, self.notes = renderer, max_length, notes
        self.examples: list[Example] = []
        self.dropped = 0

    def add(self, pair: Pair, span: Span) -> None:
        reply = self._reply(clipped(pair.message, self.max_length))
        shared = not self.renderer.encoder_decoder
        longest = part_limit(self.max_length) if shared else self.max_length
        if len(reply) > longest:
            # It keeps no stop token: the speaker did not stop there.
            self.notes["replies cut, as they alone pass the length limit"] += 1
            reply = reply[:longest]
        prompt = self._prompt(*pair.prompt, self.max_length - (len(reply) if shared else 0))
        tokens = np.array(prompt + reply, dtype=np.int32)
        span = span._replace(start=len(prompt), end=len(tokens))
        if span.bins:
            span = span._replace(last_turn=self.renderer.last_turn(pair.context, len(prompt)))
        # Two may be open, one for each side of a conversation without roles.
        for example in self.examples[-2:] if shared else []:
            known = len(example.tokens)
            if known <= span.start and np.array_equal(example.tokens, tokens[:known]):
                example.tokens = tokens
                example.spans.append(span)
                return
        self.examples.append(Example(tokens, [span]))

    def _reply(self, message: Message) -> list[int]:
        try:
            tokens = self.renderer.reply(message)
        except TemplateError as error:
            raise refused(message, error) from error
        self.notes["replies whose reasoning the chat template has no place for"] += (
            self.renderer.loses_reasoning(message.content)
        )
        if message.content and message.tool_calls:
            is_lost = tokens == self.renderer.reply(replace(message, content=""))
            self.notes["texts beside a tool call that the chat template leaves out"] += is_lost
        if further := len(message.tool_calls[1:]):
            is_lost = tokens == self.renderer.reply(
                replace(message, tool_calls=message.tool_calls[:1])
            )
            self.notes["further calls in a message that the chat template leaves out"] += (
                is_lost * further
            )
        return tokens

    def _prompt(self, context: Sequence[Message], tools: Sequence[Tool], room: int) -> list[int]:
        if self.dropped:
            context = drop_oldest(context, self.dropped)
        prompt = self.renderer.prompt(context, room, tools)
        if prompt.dropped_turns and not self.renderer.encoder_decoder:
            # Leaving room lets the next replies join this example, and not start one each.
            roomy = self.renderer.prompt(context, room * 2 // 3, tools)
            prompt = prompt if roomy.cut else roomy
        self.dropped += prompt.dropped_turns
        self.notes["replies whose oldest context turns were dropped to fit"] += self.dropped > 0
        self.notes["replies whose remaining context was cut in the middle to fit"] += prompt.cut
        return prompt.tokens


def reply_tokens_of(examples: Sequence[Example]) -> list[np.ndarray]:
    return [example.tokens[span.start : span.end] for example in examples for span in example.spans]


def tokens_met(examples: Sequence[Example], renderer: Renderer) -> dict[int, str]:
    """Each token that the examples hold, with its text."""
    met = np.unique(np.concatenate([example.tokens for example in examples])).tolist()
    return {token: renderer.text_of([token]) for token in met}


def number_tokens(vocabulary: dict[int, str]) -> list[int]:
    return [token for token, text in vocabulary.items() if any(map(str.isdigit, text))]
