"""The faults that are found without a pretrained model."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import BaseModel

from wellspoken.data import Conversation, pairs_of
from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Fault
from wellspoken.judges.cache import sample_chats
from wellspoken.judges.faults.base_rates import BaseRates
from wellspoken.judges.faults.conduct import find_abuse, find_asked_secret
from wellspoken.judges.faults.details import Detail
from wellspoken.judges.faults.endings import find_cut
from wellspoken.judges.faults.repeats import find_loop, find_own_repeat, find_parroting
from wellspoken.judges.faults.speakers import Sides
from wellspoken.judges.faults.support import Record, sources_of

_WORDS_FOR_HABITS = 200_000
_USUAL_RATE = 0.03  # What people do in this share of their replies is no fault.
# Patterns see only part of all abuse: in 2% of a profane cartoon's lines, and 0.3% of a sitcom's.
_USUAL_ABUSE, _FEWEST_ABUSES = 0.01, 5


class Rules(BaseModel, frozen=True):
    """The checks, with what people's own replies showed to be normal."""

    base_rates: BaseRates = BaseRates()
    sides: Sides = Sides()
    people_repeat_themselves: bool = False  # As agents do who pick their replies from templates.
    people_are_abusive: bool = False  # As the characters of a profane script are.

    @classmethod
    def learn(cls, conversations: Sequence[Conversation]) -> Self:
        """From chats that `sample_chats` has bounded."""
        few = sample_chats(conversations, _WORDS_FOR_HABITS)
        pairs = pairs_of(few)
        repeats = sum(find_own_repeat(pair.reply, pair.context) is not None for pair in pairs)
        abuses = sum(find_abuse(pair.reply) is not None for pair in pairs)
        return cls(
            base_rates=BaseRates.learn(conversations),
            sides=Sides.learn(few),
            people_repeat_themselves=repeats > _USUAL_RATE * len(pairs),
            people_are_abusive=abuses >= max(_FEWEST_ABUSES, _USUAL_ABUSE * len(pairs)),
        )

    def faults(self, reply: Reply) -> Iterator[Fault]:
        """Every fault of a reply that is not empty, but for "ignores", which takes a model."""
        text, messages = reply.reply, reply.messages
        for detail in self._new_details(reply):
            is_private = self.base_rates.is_private(detail)
            if is_private or detail.kind not in self.base_rates.free:
                yield Fault("invented", detail.words)
            if is_private:
                yield Fault("leaked", detail.words)
        own_repeat = None if self.people_repeat_themselves else find_own_repeat(text, messages)
        found = {
            "abusive": None if self.people_are_abusive else find_abuse(text),
            "asks_secret": find_asked_secret(text),
            "loops": find_loop(text) or own_repeat,
            "parrots": find_parroting(text, messages),
            "wrong_speaker": self.sides.find_other_voice(text, messages),
            "cut_off": find_cut(reply),
        }
        yield from (Fault(name, words) for name, words in found.items() if words is not None)

    def _new_details(self, reply: Reply) -> list[Detail]:
        """What the reply states that neither its conversation nor a standing fact supports."""
        record = Record(sources_of(reply))
        statements = record.check(reply.reply, self.base_rates.names)
        new = [statement for statement in statements if not self.base_rates.is_known(statement)]
        # A sentence's own details say more exactly what is wrong with it than the whole does.
        detailed = {s.sentence for s in new if s.detail.kind != "fact"}
        kept = (s.detail for s in new if s.detail.kind != "fact" or s.sentence not in detailed)
        return list(dict.fromkeys(kept))
