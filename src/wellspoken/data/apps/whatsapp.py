"""WhatsApp's "Export chat", from iOS and Android."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from wellspoken.data.apps import timeline
from wellspoken.data.apps.timeline import Post
from wellspoken.data.apps.times import DATE, TIME, clock_seconds, day_starts
from wellspoken.data.conversation import Conversation
from wellspoken.data.reading import ExportFormat, Reading

_MARK = "\u200e"  # iOS puts it before all that the app wrote, in any language.
_HEAD = re.compile(
    rf"(?P<marked>[\u200e\u200f]*)(?P<ios>\[)?(?:(?P<date>{DATE})[,،]?\s(?:à\s|klo\s)?(?P<time>{TIME})"
    rf"|(?P<early>{TIME}),\s(?P<late>{DATE}))(?(ios)\]|\s[-–])\s(?P<rest>.*)"
)
_SAID = re.compile(r'(?P<speaker>[^"“„«]{1,80}?):(?:\s(?P<text>.*)|$)')

# Android has no such mark. These are its words in the commonest languages.
_OMITTED = "omit|omis|omess|ausgeschlossen|weggela|ocult|dahil|disertakan|медиа|省略|استبعاد|pomini"
_MEDIA = re.compile(
    rf"(?i)<[^<>]{{0,40}}(?:{_OMITTED})[^<>]{{0,40}}>|null|live location shared"
    r"|\w+: https://maps\.google\S+"
)
_ENCLOSED = "attached|angehängt|adjunto|joint|anexado|allegato|bijgevoegd|добавлен|terlampir|ekli"
# A document's name is repeated where a picture has its caption.
_ATTACHED = re.compile(
    rf"(?i)(\S[^\n]{{0,200}}\.\w{{2,5}}) \([^()]{{0,20}}(?:{_ENCLOSED})\)(?:\n\1)?(?:\n|$)"
)
_CALL = re.compile(
    r"Missed (?:group )?(?:voice|video) call|Waiting for this message|POLL:\n.*", re.S
)
_I_DELETED = (
    "You deleted this message|Du hast diese Nachricht gelöscht|Eliminaste este mensaje"
    "|Vous avez supprimé ce message|Você apagou esta mensagem|Hai eliminato questo messaggio"
    "|Je hebt dit bericht verwijderd|Вы удалили данное сообщение|Anda menghapus pesan ini"
    "|Bu mesajı sildiniz"
)
_DELETED = re.compile(
    f"(?:(?P<own>{_I_DELETED})|This message was deleted|Diese Nachricht wurde gelöscht"
    "|Se eliminó este mensaje|Este mensaje fue eliminado|Ce message a été supprimé"
    "|Mensagem apagada|Ess?t?a mensagem foi apagada|Questo messaggio è stato eliminato"
    r"|Dit bericht is verwijderd|Данное сообщение удалено|Pesan ini (?:telah )?dihapus"
    r"|Bu mesaj silindi)\.?"
)
_EDITED = re.compile(
    r"\s*(?:\u200e<[^<>]*>|<[^<>]*(?:edit|bearbeitet|modifi|bewerkt|измен|düzenlen)[^<>]*>)$"
)
_PARTNER = re.compile(r"WhatsApp(?:[ _-]Chat)?[ _](?:-|with|mit|con|com|avec|met|с)[ _](.+)")


def _matches(opening: str) -> bool:
    heads = [head for line in opening.splitlines()[:200] if (head := _HEAD.match(line))]
    return any(_SAID.match(head["rest"]) for head in heads) and bool(
        _HEAD.match(opening.lstrip()) or len(heads) > 1
    )


def _read(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    (file,) = files
    lines = reading.lines(file)
    heads = (head for line in lines if (head := _HEAD.match(line.text)))
    days = day_starts(list(dict.fromkeys(head["date"] or head["late"] for head in heads)), reading)
    clock = cache(clock_seconds)

    def posts() -> Iterator[Post | str]:
        for head, more in _entries(file, reading):
            day = days.get(head["date"] or head["late"])
            time = day and day + clock(head["time"] or head["early"])
            yield _post(head, more, time, reading)

    named = _PARTNER.search(file.stem) or _PARTNER.search(Path(reading.source).parent.stem)
    return timeline.conversations_in(posts(), reading, named and named[1])


def _entries(file: Path, reading: Reading) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each message's first line, and the lines that continue it."""
    head, more = None, list[str]()
    for _, text in reading.lines(file):
        found = _HEAD.match(text)
        # A line in the other system's style was pasted into a message.
        if found and (head is None or found["ios"] == head["ios"]):
            if head:
                yield head, more
            head, more = found, []
        elif head:
            more.append(text)
        elif text.strip():
            reading.notes["lines above the first turn, skipped"] += 1
    if head:
        yield head, more


def _post(head: re.Match[str], more: list[str], time: float | None, reading: Reading) -> Post | str:
    if not (said := _SAID.match(head["rest"])):
        return timeline.NOTICE
    text = "\n".join([said["text"] or "", *more]).strip()
    text = text.replace("\u2068", "").replace("\u2069", "")  # Around a mention.
    if deleted := _DELETED.fullmatch(text.lstrip(_MARK)):
        if deleted["own"]:
            reading.owners[said["speaker"]] += 1
        return timeline.DELETED
    if head["ios"] and _MARK in head["marked"]:
        caption = text.rpartition(_MARK)[0].strip(f"{_MARK} \n")
        # A document has its name and size where a picture has its caption.
        text = "" if re.search(r"\.\w{2,5}(?: •.*)?$", caption) else caption
    elif (head["ios"] and text.startswith(_MARK)) or _CALL.fullmatch(text):
        return timeline.NOTICE
    elif attached := _ATTACHED.match(text.lstrip(_MARK)):
        text = text.lstrip(_MARK)[attached.end() :]
    elif not head["ios"] and _MEDIA.fullmatch(text.partition("\n")[0]):
        text = text.partition("\n")[2]
    speaker = said["speaker"].removeprefix("~").strip()
    return Post(speaker, _EDITED.sub("", text) if text.endswith(">") else text, time)


WHATSAPP = ExportFormat("whatsapp", _matches, _read)
