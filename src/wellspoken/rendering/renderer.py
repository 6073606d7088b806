"""Messages to tokens and back. Training and replying both go through here, so they agree."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, cached_property
from os.path import commonprefix
from typing import Any, NamedTuple

from jinja2 import TemplateError

from wellspoken.data.conversation import Message, Tool
from wellspoken.errors import InputError
from wellspoken.rendering.call_syntax import CallSyntax
from wellspoken.rendering.chat_template import ASKED, CALL, TOOL, USER, ChatTemplate
from wellspoken.rendering.control_tokens import ControlTokens
from wellspoken.rendering.reply_frame import REASONING_TAGS, ReplyFrame, without_reasoning
from wellspoken.rendering.template_patches import patch_source

_OPEN_TAG = re.compile(r"<[^<>\s]*\Z")
_LONGEST_TOKEN = 32  # In characters, on average over a long text.


class SystemTextTooLong(InputError):
    pass


class RenderedPrompt(NamedTuple):
    tokens: list[int]
    dropped_turns: int = 0
    cut: bool = False  # What was left after dropping turns was still too long.


class Renderer:
    """Renders through the tokenizer's chat template; with `date`, as on that day.

    Prompt and reply are tokenized apart, as they are when the model is served, so no role marker
    is ever searched for.
    """

    def __init__(self, tokenizer: Any, encoder_decoder: bool, date: datetime | None = None) -> None:
        self.tokenizer, self.encoder_decoder = tokenizer, encoder_decoder
        self.template = ChatTemplate(tokenizer, date)
        if not self.template.shows([USER], ASKED):
            raise InputError(
                f"The chat template of {tokenizer.name_or_path} cannot render a user's message. "
                "Mend the template, or remove it to train with a plain one."
            )
        asked = self.template.text([USER])
        self._cue = asked.partition(ASKED)[2]
        self._added = {n: t.content for n, t in tokenizer.added_tokens_decoder.items()}
        self._special = {n for n, t in tokenizer.added_tokens_decoder.items() if t.special}
        self._unspoken = {n for n in self._special if self._added[n] not in REASONING_TAGS}
        self._frame = ReplyFrame() if encoder_decoder else ReplyFrame.of(self.template)
        self._ending, self.stop_token = self._reply_end()
        # Role markers are not always flagged as special. Reasoning tags are the model's to write.
        self.markers = sorted({*self._markers(asked + self._frame.lead_in), self.stop_token})
        roles = [token for token in self.markers if "think" not in self._added.get(token, "think")]
        controls = sorted({*self._special, *roles})
        self._control = ControlTokens(tokenizer, [self._added[token] for token in controls])
        opening = self._frame.answer_start
        is_marked = self._frame.reasons or self._markers(opening)
        self._answer_start = self._control.encode(opening) if is_marked else []
        start = [t for t in self._control.encode(asked)[:1] if t == tokenizer.bos_token_id]
        # The shortest prompt that asks for a reply: what the model sees when denied the context.
        self.bare_prompt = (start + self._control.encode(self._cue)) or [self.stop_token]

    def prompt(
        self, context: Sequence[Message], room: int, tools: Sequence[Tool] = ()
    ) -> RenderedPrompt:
        """The tokens that ask for the next reply, at most `room`. The oldest turns go first."""

        context = [clipped(message, room) for message in context]

        @cache
        def without(count: int) -> list[int]:
            return self._prompt_tokens(drop_oldest(context, count), tools)

        if len(without(0)) <= room:
            return RenderedPrompt(without(0))
        counts = _droppable(context)
        dropped = counts[bisect_left(counts[:-1], True, key=lambda n: len(without(n)) <= room)]
        tokens = without(dropped)
        if len(tokens) <= room:
            return RenderedPrompt(tokens, dropped)
        # The start holds the system text, the end the latest words and the cue to reply.
        head = room // 2
        return RenderedPrompt(tokens[:head] + tokens[head - room :], dropped, cut=True)

    def check_system_text(self, context: Sequence[Message], room: int) -> None:
        """Refuse system text that alone takes more than `room` tokens, as it would be cut."""
        system = [clipped(each, room) for each in context if each.role == "system"]
        if system and len(self._prompt_tokens(system, ())) > room:
            raise SystemTextTooLong(
                f"The system text {system[0].content[:40]!r}... leaves no room for the "
                f"conversation, as it takes over {room:,} tokens. Shorten it, or use a model or a "
                "--max-length that holds more."
            )

    def escape(self, text: str) -> str:
        """The text, spelt so that no tokenizer finds a control token in it."""
        return self._control.escape(text)

    def last_turn(self, context: Sequence[Message], length: int) -> tuple[int, int]:
        """Where the last message starts and ends, to a token or so, in a prompt of `length`."""
        said = clipped(context[-1], length).content if context else ""
        size = min(len(self._control.encode(self._control.escape(said) + self._cue)), length)
        return (0, size) if self.template.is_latest_first else (length - size, length)

    def reply(self, reply: str | Message) -> list[int]:
        """The tokens that the model must write for a text or a message, up to a stop token."""
        if isinstance(reply, Message) and not reply.tool_calls:
            reply = reply.content
        safe = self._control.escape(reply)
        if isinstance(safe, Message):
            text, stop = self._call_text(safe), self._call_stop_token
        else:
            text, stop = self._frame.written(safe) + self._ending, self.stop_token
        if not self.encoder_decoder:
            tokens = self._control.encode_after(self._cue, text)
        elif safe == reply:
            tokens = self.tokenizer.encode(text, verbose=False)  # With any start token of its own.
        else:
            tokens = self._control.encode(text)
        return tokens if tokens[-1:] == [stop] else [*tokens, stop]

    @cached_property
    def stop_tokens(self) -> list[int]:
        """Some templates end a tool call with another token than a spoken reply."""
        calls = [self._call_stop_token] if self.template.takes_calls else []
        return sorted({self.stop_token, *calls})

    @cached_property
    def reads_calls(self) -> bool:
        """Whether `message_of` can tell this model's tool calls from its words."""
        return self.template.takes_calls and self._call_syntax.is_understood

    @property
    def marks_answer(self) -> bool:
        """Whether reasoning or a channel's name may come before the words that a person reads."""
        return bool(self._answer_start)

    def loses_reasoning(self, reply: str) -> bool:
        return self._frame.is_closed and self._frame.answer_start in reply

    def word(self, word: str) -> list[int]:
        """The tokens of a word in the middle of a sentence."""
        return self._control.encode_after("a", f" {word}")

    def text_of(self, tokens: Sequence[int]) -> str:
        text = self.tokenizer.decode([t for t in self._answer(tokens) if t not in self._unspoken])
        return without_reasoning(text).removeprefix(self._frame.lead_in).strip()

    def message_of(self, tokens: Sequence[int]) -> Message:
        """What the model said with these tokens, and the tools that it called."""
        written = self.tokenizer.decode(list(tokens))
        words, calls = self._call_syntax.parse(written) if self.reads_calls else ("", ())
        if not calls:
            words = "" if self._frame.stays_open(written) else self.text_of(tokens)
            return Message("assistant", words)
        words = without_reasoning(words)
        if self._frame.reasons:
            words = words.rpartition(self._frame.answer_start)[2]
        for token in self._special.intersection(tokens):
            words = words.replace(self._added[token], "")
        return Message("assistant", words.strip(), tool_calls=calls)

    @cached_property
    def _call_syntax(self) -> CallSyntax:
        return CallSyntax(self._call_text)

    @cached_property
    def _call_stop_token(self) -> int:
        last = self._control.encode(self._call_text(CALL))[-1]
        return last if last in self._special else self.stop_token

    def _call_text(self, message: Message) -> str:
        """What the template writes for a message with tool calls, after the cue to reply."""
        if self.encoder_decoder:
            alone = patch_source("calls_as_text") + "{{ messages[0]['content'] }}"
            return self.tokenizer.apply_chat_template(
                [message.as_dict()], chat_template=alone, tokenize=False
            )
        asked = self.template.text([USER], [TOOL])
        answered = self.template.text(self.template.arranged([USER, message]), [TOOL], ask=False)
        # Where the two part ways inside a tag, the whole tag is the model's to write.
        text = answered.removeprefix(_OPEN_TAG.sub("", commonprefix([asked, answered])))
        text, end = self._frame.closed(text), self._ending.strip()
        # As for a spoken reply, whatever follows the end marker is not the model's to write.
        return "".join(text.rpartition(end)[:2]) if end and end in text else text.rstrip()

    def _reply_end(self) -> tuple[str, int]:
        """What the template writes after a reply, up to the token that ends it; and that token."""
        if markers := self._markers(self._frame.after):
            return "".join(self._frame.after.partition(self._added[markers[0]])[:2]), markers[0]
        if self.tokenizer.eos_token_id is None:
            raise InputError(
                f"{self.tokenizer.name_or_path} has no token that ends a reply. "
                "Set eos_token in its tokenizer_config.json."
            )
        return "", self.tokenizer.eos_token_id

    def _answer(self, tokens: Sequence[int]) -> list[int]:
        """What follows the reasoning or the channel's name, if the model wrote any."""
        tokens, marker = list(tokens), self._answer_start
        size = len(marker)
        ends = (n + size for n in range(len(tokens)) if tokens[n : n + size] == marker)
        return tokens[next(ends, 0) :]

    def _markers(self, text: str) -> list[int]:
        tokens = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return [token for token in tokens if self._added.get(token, "").strip()]

    def _prompt_tokens(self, context: Sequence[Message], tools: Sequence[Tool]) -> list[int]:
        messages = self.template.arranged(context)
        try:
            text = self.template.text(*self._control.escape((list(messages), list(tools))))
        except TemplateError as error:
            raise refused(messages[-1], error) from error
        return self._control.encode(text)


def clipped(message: Message, tokens: int) -> Message:
    """Without a middle that is sure to be cut from so many `tokens`, and slow to tokenize."""
    text, kept = message.content, _LONGEST_TOKEN * tokens
    return (
        message if len(text) <= 2 * kept else replace(message, content=text[:kept] + text[-kept:])
    )


def refused(message: Message, error: TemplateError) -> InputError:
    return InputError(
        "The model's chat template refuses the conversation that reaches "
        f"{(message.content or str(message.tool_calls))[:60]!r}: {error}. "
        "Mend or remove that conversation."
    )


def _droppable(messages: Sequence[Message]) -> list[int]:
    """How many of the oldest messages can go without parting a tool's result from its call."""
    counts, after_call = [0], False
    for count, message in enumerate(each for each in messages if each.role != "system"):
        is_result = after_call and message.role == "tool"
        if count and not is_result:
            counts.append(count)
        after_call = is_result or bool(message.tool_calls)
    return counts


def drop_oldest(messages: Sequence[Message], count: int) -> list[Message]:
    """The messages without the `count` oldest. System text stays."""
    dropped = set([index for index, each in enumerate(messages) if each.role != "system"][:count])
    return [message for index, message in enumerate(messages) if index not in dropped]


def stop_tokens(model: Any, renderer: Renderer) -> list[int]:
    """Those of the chat template, and those that the model states."""
    stated = model.generation_config.eos_token_id
    stated = stated if isinstance(stated, list) else [stated]
    return sorted({*renderer.stop_tokens, *stated} - {None})
