"""Telegram Desktop's HTML, its default: messages.html, messages2.html and so on."""

import re
from collections.abc import Iterator
from pathlib import Path

from wellspoken.data.apps import timeline
from wellspoken.data.apps.markup import text_of_html
from wellspoken.data.apps.timeline import Post
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation
from wellspoken.data.files.text import text_lines
from wellspoken.data.reading import ExportFormat, Reading

# A program writes these pages, with people's own angle brackets escaped.
_MESSAGE = re.compile(r'<div class="message (default|service)[^"]*" id="message(-?\d+)">')
_NAME = re.compile(r'<div class="from_name">([^<]*)')
_TEXT = re.compile(r'<div class="text">(.*?)</div>', re.DOTALL)
_TIME = re.compile(r'date details" title="(\d\d)\.(\d\d)\.(\d{4}) (\d\d:\d\d:\d\d)')
_PARENT = re.compile(r"#go_to_message(\d+)")


def _read(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    return timeline.conversations_in(_posts(files, reading), reading)


def _posts(files: list[Path], reading: Reading) -> Iterator[Post | str]:
    speaker = ""
    for file in files:
        page = "\n".join(line.text for line in text_lines(file, reading.options.encoding))
        _, *parts = _MESSAGE.split(page)
        for kind, number, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            own, is_forwarded, _ = body.partition('class="forwarded body"')
            # A speaker's further messages carry no name.
            speaker = text_of_html(named[1]) if (named := _NAME.search(own)) else speaker
            if kind == "service" or is_forwarded:
                yield timeline.FORWARDED if is_forwarded else timeline.NOTICE
                continue
            text, time, parent = (pattern.search(own) for pattern in (_TEXT, _TIME, _PARENT))
            when = time and seconds(time.expand(r"\3-\2-\1T\4"))
            said = text_of_html(text[1]) if text else ""
            yield Post(speaker, said, when, number, parent and parent[1])


TELEGRAM_HTML = ExportFormat(
    "telegram-html", lambda opening: bool(_MESSAGE.search(opening)), _read, in_parts=True
)
