"""From any desk's tickets, messages and users to conversations."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple

from wellspoken.data.apps import timeline
from wellspoken.data.apps.times import likeliest, seconds, time_readings
from wellspoken.data.conversation import Conversation, Message, Role
from wellspoken.data.desks import layout
from wellspoken.data.desks.desk import BadField, Desk, Json, Side, at
from wellspoken.data.formats.marks import mark_of, marking_columns
from wellspoken.data.html import text_of_html
from wellspoken.data.mail.quotes import own_words, without_repeats
from wellspoken.data.reading import (
    ExportFormat,
    Reading,
    Record,
    RecordFormat,
    excerpt,
    field_name,
    named_fields,
)

_UNASKED = "messages by staff before any of the customer's, kept as context"
_GUESSED = (
    "Some authors have no role here. A ticket's requester or first writer is taken for its "
    "customer, and the others for staff. To be sure, export the users into the same folder."
)
# What a desk's plain copy of a message would lose.
_MARKED_UP = re.compile(r"<(?:a|li|blockquote)\b|signature")
_LINE_BREAK = re.compile(r"<br|</(?:p|div)>\s*<(?:p|div)")
_PAGE_OF = re.compile(r"/(?:tickets|conversations)/(\w+)/(?:comments|threads|messages)")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")


class _Entry(NamedTuple):
    id: object
    side: Side | str  # Or why it is left out.
    text: str = ""
    time: float | str | None = None  # A text waits for the others to show where its day stands.
    name: str | None = None
    author: str | None = None


@dataclass(slots=True)
class _Ticket:
    entries: list[_Entry] = field(default_factory=list)
    opening: _Entry | None = None
    requester: str | None = None
    copied: tuple[str | None, ...] = ()
    subject: str | None = None
    tags: tuple[str, ...] = ()
    is_discarded: bool = False


class _Export:
    """Pages may come in any order and overlap, so all is gathered before anything is handed on."""

    def __init__(self, desk: Desk, reading: Reading) -> None:
        self._desk, self._reading = desk, reading
        self._tickets: dict[object, _Ticket] = {}
        self._sides: dict[str | None, Side] = {}
        self._names: dict[str | None, str] = {}
        self._assignees: set[str | None] = set()
        self._dates: dict[str, None] = {}
        self._marked: dict[tuple[tuple[str, str], ...], bool] = {}
        self._place = ""

    def add(self, values: Iterable[tuple[str, Any]]) -> None:
        """Each is a ticket, a message or a user, or anything that holds them, after its place."""
        file = object()  # Loose messages that name no ticket are taken to share one.
        for place, value in values:
            self._place = place
            try:
                if not self._walk(value, file) and value:
                    self._reading.notes["entries that hold no ticket or message, skipped"] += 1
            except BadField as error:
                raise self._reading.error(place, str(error)) from None

    def _walk(self, value: Any, ticket: object, depth: int = 0) -> int:
        """How much was found. `ticket` is the key for messages that name none."""
        desk = self._desk
        if not isinstance(value, dict | list) or depth > layout.DEEPEST:
            return 0
        if isinstance(value, list):
            if not any(isinstance(each, dict) and desk.is_message(each) for each in value):
                return sum(self._walk(each, None, depth + 1) for each in value)
            # In a list of messages, a notice may lack the fields by which the others are known.
            ticket = ticket if isinstance(ticket, str) else object()
            for message in value:
                self._add_message(message, ticket)
        elif desk.is_message(value):
            self._add_message(value, ticket or object())
        elif desk.is_user(value):
            self._add_users([value])
        elif desk.is_ticket(value):
            self._add_users(value.get("users"))
            self._add_ticket(value)
        else:
            self._add_users(users := value.get("users"))
            link = _PAGE_OF.search(str(at(value, "next_page previous_page links _links")))
            own = link[1] if link else _key(at(value, "ticket.id ticket_id conversation_id id"))
            return bool(users) + sum(self._walk(each, own, depth + 1) for each in value.values())
        return 1

    def _add_users(self, users: Any) -> None:
        for user in users if isinstance(users, list) else ():
            if isinstance(user, dict):
                key = _key(user.get("id"))
                if name := user.get("name"):
                    self._names[key] = str(name)
                if side := self._desk.side_of_user(user):
                    self._sides[key] = side

    def _ids_at(self, ticket: Json, paths: str) -> list[str | None]:
        """A ticket has its people's ids, or their whole records."""
        values = filter(None, map(ticket.get, paths.split()))
        people = [each for v in values for each in (v if isinstance(v, list) else [v])]
        self._add_users(people)
        return [_key(each.get("id") if isinstance(each, dict) else each) for each in people]

    def _add_ticket(self, value: Json) -> None:
        desk = self._desk
        key = _key(at(value, desk.ticket_id)) or object()
        ticket = self._tickets.setdefault(key, _Ticket())
        ticket.is_discarded = bool(desk.is_discarded(value) or self._is_marked(value))
        ticket.subject = at(value, "subject title")
        tags = at(value, "tags.tags tags")
        tags = tags if isinstance(tags, list) else ()
        names = (at(tag, "name tag") if isinstance(tag, dict) else tag for tag in tags)
        ticket.tags = tuple(intern(name) for name in names if isinstance(name, str))
        ticket.requester = next(iter(self._ids_at(value, desk.requester)), None)
        ticket.copied = tuple(self._ids_at(value, desk.copied))
        self._assignees.update(self._ids_at(value, desk.assignee))
        if opening := desk.opening(value):
            ticket.opening = self._entry({desk.time: value.get(desk.time), **opening})
        if isinstance(messages := at(value, desk.messages), list):
            ticket.entries += map(self._entry, messages)

    def _add_message(self, message: Json, otherwise: object) -> None:
        key = _key(at(message, self._desk.belongs_to)) or otherwise
        if key not in self._tickets:
            self._tickets[key] = _Ticket()
            if not isinstance(key, str):
                self._reading.notes["lists of messages that name no ticket, each read as one"] += 1
        self._tickets[key].entries.append(self._entry(message))

    def _is_marked(self, value: Json) -> bool:
        """An export has few different marks, so each is judged once."""
        marks = tuple([(name, str(value[name])) for name in _marking(tuple(value))])
        if marks not in self._marked:
            record = Record(self._place, named_fields(dict(marks)))
            self._marked[marks] = bool(mark_of(record, self._reading))
        return self._marked[marks]

    def _entry(self, message: Json) -> _Entry:
        desk, reading = self._desk, self._reading
        own, time = at(message, desk.message_id), at(message, desk.time)
        if isinstance(time, str) and not time[:4].isdecimal():
            self._dates[time] = None
        else:
            time = time and seconds(time)
        side = timeline.PRIVATE if self._is_marked(message) else desk.side(message)
        if isinstance(side, str):
            return _Entry(own, side, time=time)
        if not (text := own_words(_text(message, desk), reading).strip()):
            has_files = at(message, "attachments _embedded.attachments")
            return _Entry(own, timeline.MEDIA if has_files else timeline.NOTICE, time=time)
        name, author = desk.author(message), _key(at(message, desk.author_id))
        return _Entry(own, side, text, time, intern(name) if name else None, author)

    def conversations(self) -> Iterator[Conversation]:
        reading, tickets = self._reading, self._tickets
        if not (tickets or self._names):
            raise reading.error(
                None,
                f"nothing in it is laid out as {self._desk.name} does. Leave out --format. If it "
                "is not recognised then, this format is not read.",
            )
        if not any(ticket.entries for ticket in tickets.values()):
            raise reading.error(
                None, f"it lists tickets or users, but not their messages. {self._desk.remedy}"
            )
        times = likeliest(time_readings(self._dates), reading)
        for ticket in tickets.values():
            ticket.entries = self._in_order(ticket, times)
        staff = self._likely_staff()
        for key in list(tickets):
            ticket = tickets.pop(key)  # Its memory goes to the conversations.
            if ticket.is_discarded:
                reading.notes["tickets that are spam, deleted, private or drafts, skipped"] += 1
            elif ticket.entries:
                fields = {"subject": ticket.subject, "tags": list(ticket.tags)}
                started = ticket.entries[0].time
                yield Conversation(
                    tuple(without_repeats(self._turns(ticket, staff))),
                    started=times.get(started) if isinstance(started, str) else started,
                    id=key if isinstance(key, str) else None,
                    fields={name: value for name, value in fields.items() if value},
                )

    def _in_order(self, ticket: _Ticket, times: dict[str, float]) -> list[_Entry]:
        """Its messages that are not left out, each once, the oldest first."""
        notes = self._reading.notes
        if not ticket.entries:
            notes["tickets whose messages are not in the export, skipped"] += 1
            return []
        once: dict[object, _Entry] = {}
        for number, entry in enumerate(ticket.entries):
            is_unique = entry.id is not None and not _ROUNDED.match(str(entry.id))
            key = (str(entry.id), entry.time) if is_unique else number
            if key not in once or isinstance(once[key].side, Side):  # Once private, always so.
                once[key] = entry
        entries = list(once.values())
        notes["copies of a message, skipped"] += len(ticket.entries) - len(entries)
        stamps = [times.get(e.time) if isinstance(e.time, str) else e.time for e in entries]
        known = [stamp for stamp in stamps if stamp is not None]
        # Messages of the same second keep the order that the desk gave them.
        if known[0] > known[-1] if len(set(known)) > 1 else self._desk.newest_first:
            stamps, entries = stamps[::-1], entries[::-1]
        dated = list(zip(stamps, entries, strict=True))
        if any(stamp is None and isinstance(entry.side, Side) for stamp, entry in dated):
            notes["tickets with a time that is missing or unclear, left in the desk's order"] += 1
        else:
            entries = [entry for _, entry in sorted(dated, key=lambda pair: pair[0] or 0)]
        if ticket.opening:
            entries.insert(0, ticket.opening)
        notes.update(entry.side for entry in entries if isinstance(entry.side, str))
        return [entry for entry in entries if isinstance(entry.side, Side)]

    def _likely_staff(self) -> set[str | None]:
        """Of authors without a role: assignees, and those who answer more than they ask."""
        balance = Counter[str | None]()
        for ticket in self._tickets.values():
            if authors := [each.author for each in ticket.entries if each.side is Side.UNKNOWN]:
                balance.update(set(authors))
                balance[ticket.requester or authors[0]] -= 2
        return self._assignees | {author for author, count in balance.items() if count > 0}

    def _turns(self, ticket: _Ticket, staff: set[str | None]) -> Iterator[Message]:
        reading, has_question = self._reading, False
        for entry in ticket.entries:
            side, name = entry.side, entry.name or self._names.get(entry.author)
            if side is Side.UNKNOWN:
                side = self._side_of(entry.author, ticket, staff)
            if side is Side.BOT and not reading.options.names_speaker(name := name or "bot"):
                reading.notes[timeline.BOT] += 1
                continue
            has_question |= side is Side.CUSTOMER
            if not has_question:
                reading.notes[_UNASKED] += 1
            role: Role = "user" if side is Side.CUSTOMER else "assistant"
            yield Message(role, entry.text, name, context_only=not has_question)

    def _side_of(self, author: str | None, ticket: _Ticket, staff: set[str | None]) -> Side:
        if author and author == ticket.requester:  # A colleague who asks is a customer too.
            return Side.CUSTOMER
        if author in self._sides:
            return self._sides[author]
        if author in self._assignees:
            return Side.STAFF
        self._reading.remark(_GUESSED)
        is_customer = author in ticket.copied or (not ticket.requester and author not in staff)
        return Side.CUSTOMER if is_customer or not author else Side.STAFF


@lru_cache(maxsize=1024)
def _marking(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name == "channel" or marking_columns([field_name(name)])]


def _key(value: Any) -> str | None:
    """One spelling for an id, which may be a number or the end of an address."""
    if isinstance(value, float):
        value = int(value) if value.is_integer() else None
    return None if value is None else _spelt(str(value))


@lru_cache(maxsize=4096)
def _spelt(key: str) -> str:
    if _ROUNDED.fullmatch(key):
        raise BadField(
            f"a spreadsheet has rounded the id {excerpt(key)}, so ids cannot be told "
            "apart. Use the file as the desk exported it."
        )
    return key.rpartition("/")[2] if key.startswith("http") else key


def _text(message: Json, desk: Desk) -> str:
    for plain, marked_up in desk.bodies:
        text, html = str(at(message, plain) or ""), at(message, marked_up)
        if html and (
            not text or _MARKED_UP.search(html) or ("\n" not in text and _LINE_BREAK.search(html))
        ):
            return text_of_html(html)
        if text:
            return text
    return ""


def _read_files(desk: Desk, files: list[Path], reading: Reading) -> Iterator[Conversation]:
    export, source = _Export(desk, reading), reading.source
    for file in files:
        reading.source = str(file) if len(files) > 1 else source
        export.add(layout.values_in(file, desk, reading))
    reading.source = source
    return export.conversations()


def _read_records(desk: Desk, rows: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    export = _Export(desk, reading)
    export.add((place, layout.nested(fields, desk)) for place, fields in rows)
    return export.conversations()


def format_of(desk: Desk) -> RecordFormat:
    """For rows and objects in any kind of file. JSON is streamed, and a folder is read as one."""
    matches, read = partial(layout.opens_like, desk), partial(_read_files, desk)
    export = ExportFormat(desk.name, matches, read, in_folders=True)
    return RecordFormat(
        desk.name, partial(layout.is_record_of, desk), partial(_read_records, desk), export
    )
