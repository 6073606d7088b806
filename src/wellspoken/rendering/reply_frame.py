"""What a model must write between the serving prompt and the words of its reply."""

from dataclasses import dataclass
from typing import Self

from wellspoken.rendering.chat_template import ANSWERED, ASKED, ASSISTANT, USER, ChatTemplate

_THINK, _THOUGHT = "<think>", "</think>"
# What opens and closes reasoning: for most models, for Mistral's, Gemma 4 and gpt-oss.
_BLOCKS = {
    _THINK: _THOUGHT,
    "[THINK]": "[/THINK]",
    "<|channel>": "<channel|>",
    "<|channel|>": "<|channel|>final<|message|>",
}
REASONING_TAGS = {*_BLOCKS, *_BLOCKS.values()}


def without_reasoning(text: str) -> str:
    """What follows the reasoning that opens `text`. That is nothing if it never ends."""
    for opening, closing in _BLOCKS.items():
        if text.lstrip().startswith(opening):
            return text.partition(closing)[2]
    return text


@dataclass(frozen=True)
class ReplyFrame:
    lead_in: str = ""  # Before a reply without reasoning: an empty block, or a channel's name.
    after: str = ""
    is_open: bool = False  # The prompt ends inside a block of reasoning.
    is_closed: bool = False  # The prompt has ended that block already.

    @classmethod
    def of(cls, template: ChatTemplate) -> Self:
        asked = template.text([USER])
        before, _, after = template.text([USER, ASSISTANT], ask=False).partition(ANSWERED)
        cue = asked.partition(ASKED)[2]
        is_open = cue.rstrip().endswith(_THINK)
        lead_in = before.removeprefix(asked) if before.startswith(asked) else ""
        if is_open and _THOUGHT not in lead_in:
            # The template writes past turns without the block that its prompt opens.
            _, closes, gap = before.partition(ASKED)[2].partition(_THOUGHT)
            lead_in = cue.rpartition(_THINK)[2] + _THOUGHT + (gap if closes else "\n\n")
        return cls(lead_in, after, is_open, cue.rstrip().endswith(_THOUGHT))

    @property
    def reasons(self) -> bool:
        return self.is_closed or _THOUGHT in self.lead_in

    @property
    def answer_start(self) -> str:
        """What the model writes last before the words that a person reads."""
        return _THOUGHT if self.reasons else self.lead_in.strip()

    def written(self, reply: str) -> str:
        """The text for `reply`. Reasoning that it brings goes into the one block there is."""
        reasoning, has_block, answer = reply.partition(_THOUGHT)
        if not (self.reasons and has_block):
            return self.lead_in + reply
        if self.is_closed:
            return self.lead_in + answer.lstrip()
        opening, _, gap = self.lead_in.partition(_THOUGHT)
        head = opening.removesuffix("\n")
        reasoning = reasoning.strip().removeprefix(_THINK).strip()
        return head + reasoning + opening.removeprefix(head) + _THOUGHT + gap + answer.lstrip()

    def stays_open(self, text: str) -> bool:
        """Whether the prompt opened a block of reasoning, and `text` does not end it."""
        return self.is_open and _THOUGHT not in text

    def closed(self, text: str) -> str:
        """A tool call's `text`, after the end of any block that the prompt left open."""
        return self.lead_in + text if self.stays_open(text) else text
