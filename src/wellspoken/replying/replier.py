"""How a run with a memory replies: recall, draft, choose, and perhaps decline."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wellspoken.choices import ReplyPrecision
from wellspoken.data import Message, Prompt
from wellspoken.generation.engine import Sampler
from wellspoken.generation.int8 import is_int8
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion
from wellspoken.generation.run_decoder import RunDecoder
from wellspoken.memory.store import Memory
from wellspoken.replying.candidates import Candidate
from wellspoken.replying.choice import Chooser
from wellspoken.replying.confidence import Policy
from wellspoken.replying.situation import Situation, with_notes
from wellspoken.terminal import track

# Prompts, whose situations are all in memory. In 8 bits, so are their states, for the choice.
_AT_ONCE, _AT_ONCE_IN_INT8 = 512, 16


def drafted(
    memory: Memory,
    sampler: Sampler,
    prompts: Sequence[Prompt],
    decoding: Decoding,
    reads_notes: bool,
) -> Iterator[tuple[Situation, list[Completion]]]:
    """For each, a draft from the conversation alone, and one more after the notes."""
    size = _AT_ONCE_IN_INT8 if is_int8(sampler.model) else _AT_ONCE
    for start in range(0, len(prompts), size):
        situations = [Situation(memory, prompt) for prompt in prompts[start : start + size]]
        asked = [each.prompt for each in situations]
        asked += [with_notes(each.prompt, each.notes) for each in situations if reads_notes]
        written = sampler.complete(asked, decoding)
        yield from ((each, written[row :: len(situations)]) for row, each in enumerate(situations))


class Replier(RunDecoder):
    def __init__(self, run: str | Path, precision: ReplyPrecision) -> None:
        super().__init__(run, precision)
        self.policy = Policy.read(self.run.policy)
        self.chooser = Chooser(Memory.open(self.run.memory), self.sampler)

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        self.render(prompts, decoding)  # For its notes.
        drafts = drafted(
            self.chooser.memory, self.sampler, prompts, decoding, self.policy.reads_notes
        )
        return [
            self._reply(*next(drafts), decoding.max_new_tokens)
            for _ in track(prompts, "Replying", "replies")
        ]

    def stream(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        """It comes whole, as nothing is known of it until all drafts are."""
        yield from self.complete([prompt], decoding)

    def _reply(
        self, situation: Situation, drafts: Sequence[Completion], most_tokens: int | None
    ) -> Completion:
        if drafts[0].message.tool_calls:
            return drafts[0]  # The memory holds only what was said.
        ranked = self.chooser.ranked(situation, drafts, most_tokens)
        safe = self.chooser.first_safe(situation, ranked)
        candidate = (safe or ranked[0]).candidate if ranked else Candidate("")
        confidence = self.policy.confidence(safe.log_odds) if safe else 0.0
        return Completion(
            Message("assistant", candidate.text),
            candidate.cut_off,
            drafts[0].shortened,
            confidence,
            declined=confidence < self.policy.threshold,
            sources=(candidate.source,) if candidate.source else (),
        )
