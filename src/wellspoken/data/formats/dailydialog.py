"""DailyDialog's text: a conversation a line, with `__eou__` after each turn."""

import re
from collections.abc import Iterator, Sequence

from wellspoken.data.conversation import Conversation
from wellspoken.data.files.text import Line
from wellspoken.data.reading import Reading, TextFormat
from wellspoken.data.speakers import alternating

_END_OF_TURN = re.compile("__eou__", re.IGNORECASE)


def _matches(head: Sequence[str]) -> bool:
    return any(_END_OF_TURN.search(text) for text in head)


def _read(lines: Iterator[Line], reading: Reading) -> Iterator[Conversation]:
    for line in lines:
        if not line.text.strip():
            continue
        texts = [text.strip() for text in _END_OF_TURN.split(line.text)]
        if len(texts) == 1:
            raise reading.error(
                line.place,
                "no __eou__ ends a turn here. DailyDialog text has one whole conversation on "
                "each line: join this line to its conversation, or remove it.",
            )
        yield alternating(texts if texts[-1] else texts[:-1])


DAILYDIALOG = TextFormat("dailydialog", _matches, _read)
