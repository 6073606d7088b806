"""Two systems' replies to one prompt."""

from typing import NamedTuple

from wellspoken.data import Message
from wellspoken.generation.reply import Reply


class Matchup(NamedTuple):
    """Each reply has its own prompt, as the systems may differ in their system text."""

    baseline: Reply
    system: Reply

    @property
    def texts(self) -> tuple[str, str]:
        return self.baseline.completion.text, self.system.completion.text

    @property
    def is_identical(self) -> bool:
        """Whether a reader could not tell the replies apart."""
        return self.texts[0].strip() == self.texts[1].strip()

    @property
    def shown_messages(self) -> list[Message]:
        """The prompt without its system text, which could give a system away."""
        prompts = ([each for each in reply.messages if each.role != "system"] for reply in self)
        return max(prompts, key=len)
