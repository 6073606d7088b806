"""Turns to tokens. Training and generation both go through here, and so cannot disagree."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple, cast

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from wellspoken.data.conversation import Message
from wellspoken.errors import InputError

_ASKED, _ANSWERED, _ASIDE = "Qzq asked", "Qzq answered", "Qzq aside"
_USER, _ASSISTANT, _SILENCE = (
    Message("user", _ASKED),
    Message("assistant", _ANSWERED),
    Message("user", ""),
)
_CALL = {"id": "call00001", "type": "function", "function": {"name": "qzq_tool", "arguments": {}}}


class Prompt(NamedTuple):
    tokens: list[int]
    dropped_turns: int = 0
    cut: bool = False


class Renderer:
    """Renders through the tokenizer's chat template, whose habits it learns from a few probes.

    Prompt and reply are tokenized apart, as they are when the model is served, so no role marker
    is ever searched for.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, encoder_decoder: bool) -> None:
        self.tokenizer = tokenizer
        self.encoder_decoder = encoder_decoder
        self._takes_system = self._shows([Message("system", _ASIDE), _USER], _ASIDE)
        self._takes_opener = self._shows([_ASSISTANT, _USER], _ANSWERED)
        self._takes_runs = self._shows([Message("user", _ASIDE), _USER], _ASIDE, _ASKED)
        call = Message("assistant", "", tool_calls=(_CALL,))
        result = Message("tool", _ASIDE, tool_call_id="call00001")
        self.takes_tools = self._shows([_USER, call, result], "qzq_tool", _ASIDE)

        if not self._shows([_USER], _ASKED):
            raise InputError(
                f"The chat template of {tokenizer.name_or_path} cannot render a user's message. "
                "Mend the template, or remove it to train with a plain one."
            )
        asked = self._text([_USER])
        self._cue = asked.partition(_ASKED)[2]
        self._cue_tokens = self._encode(self._cue)
        self._lead_in, self._ending, self.stop_token = self._reply_frame(asked)
        start = [token for token in self._encode(asked)[:1] if token == tokenizer.bos_token_id]
        # The shortest prompt that asks for a reply: what the model sees when denied the context.
        self.bare_prompt = (start + self._cue_tokens) or [self.stop_token]

    def prompt(self, context: Sequence[Message], room: int) -> Prompt:
        """The tokens that ask for the next reply, at most `room`. The oldest turns go first."""
        turns = [turn for turn in context if self.takes_tools or not is_tool_traffic(turn)]

        @cache
        def without(count: int) -> list[int]:
            return self._prompt_tokens(drop_oldest(turns, count))

        if len(without(0)) <= room:
            return Prompt(without(0))
        droppable = max(sum(turn.role != "system" for turn in turns) - 1, 0)
        dropped = bisect_left(range(droppable), True, key=lambda count: len(without(count)) <= room)
        tokens = without(dropped)
        if len(tokens) <= room:
            return Prompt(tokens, dropped)
        # The start holds the system text, the end the latest words and the cue to reply.
        head = room // 2
        return Prompt(tokens[:head] + tokens[head - room :], dropped, cut=True)

    def reply(self, text: str) -> list[int]:
        """The tokens to train on, which end with the stop token."""
        if self.encoder_decoder:
            tokens = self.tokenizer.encode(text, verbose=False)
        else:
            # Tokenized after the cue, since some tokenizers mark the start of a text with a space.
            framed = self._lead_in + text + self._ending
            tokens = self._encode(self._cue + framed)
            cue = len(self._cue_tokens)
            tokens = tokens[cue:] if tokens[:cue] == self._cue_tokens else self._encode(framed)
        return tokens if tokens[-1:] == [self.stop_token] else [*tokens, self.stop_token]

    def text_of(self, tokens: Sequence[int]) -> str:
        text = cast(str, self.tokenizer.decode(list(tokens), skip_special_tokens=True))
        return text.removeprefix(self._lead_in).strip()

    def _reply_frame(self, asked: str) -> tuple[str, str, int]:
        """What the template writes before a reply and after it, and the token that ends it."""
        lead_in = ending = ""
        stop = self.tokenizer.eos_token_id
        if not self.encoder_decoder:
            before, _, after = self._text([_USER, _ASSISTANT], ask=False).partition(_ANSWERED)
            lead_in = before.removeprefix(asked) if before.startswith(asked) else ""
            added = self.tokenizer.added_tokens_decoder
            markers = [t for t in self._encode(after) if t in added and added[t].content.strip()]
            if markers:
                stop = markers[0]
                ending = "".join(after.partition(added[stop].content)[:2])
        if stop is None:
            raise InputError(
                f"{self.tokenizer.name_or_path} has no token that ends a reply. "
                "Set eos_token in its tokenizer_config.json."
            )
        return lead_in, ending, stop

    def _prompt_tokens(self, turns: Sequence[Message]) -> list[int]:
        system = [turn for turn in turns if turn.role == "system"]
        rest = [turn for turn in turns if turn.role != "system"]
        if not rest or (rest[0].role != "user" and not self._takes_opener):
            turns = [*system, _SILENCE, *rest]
        if system and not self._takes_system:
            first, *later = (turn for turn in turns if turn.role != "system")
            turns = [_joined([*system, first], "\n\n"), *later]
        if not self._takes_runs:
            runs = groupby(turns, lambda turn: turn.role if turn.is_spoken else id(turn))
            turns = [_joined(list(run), "\n") for _, run in runs]
        try:
            return self._encode(self._text(turns))
        except TemplateError as error:
            raise InputError(
                f"The model's chat template refuses the conversation that reaches "
                f"{turns[-1].content[:60]!r}: {error}. Mend or remove that conversation."
            ) from error

    def _text(self, turns: Sequence[Message], ask: Any = True) -> str:
        messages = [turn.as_dict() for turn in turns]
        text = self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=ask
        )
        return cast(str, text)

    def _encode(self, text: str) -> list[int]:
        # The template writes the special tokens itself.
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _shows(self, turns: Sequence[Message], *expected: str) -> bool:
        try:
            text = self._text(turns)
        except (TemplateError, TypeError):
            return False
        return all(part in text for part in expected)


def _joined(turns: Sequence[Message], separator: str) -> Message:
    return replace(turns[-1], content=separator.join(t.content for t in turns if t.content))


def is_tool_traffic(turn: Message) -> bool:
    return turn.role != "system" and not turn.is_spoken


def drop_oldest(turns: Sequence[Message], count: int) -> list[Message]:
    """The turns without the `count` oldest. System text stays."""
    dropped = set([index for index, turn in enumerate(turns) if turn.role != "system"][:count])
    return [turn for index, turn in enumerate(turns) if index not in dropped]
