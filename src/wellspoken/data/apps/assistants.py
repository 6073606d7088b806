"""Chats with a model: the exports of ChatGPT, Claude and Open WebUI, and SillyTavern's log.

In the first three, a chat is a tree, of which the user kept one path.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from wellspoken.data.apps import timeline
from wellspoken.data.apps.documents import has_keys, records
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation, Message, Role
from wellspoken.data.formats.blocks import NOT_TEXT, turns_of_blocks
from wellspoken.data.formats.messages import turns_of
from wellspoken.data.formats.verdicts import is_context_only, truth
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import ExportFormat, Reading, Record, RecordFormat

_REPLACED = "messages that were edited or regenerated since, skipped"
_HIDDEN = "hidden messages, reasoning and the app's own tools, skipped"
# Where an artifact or a tool was.
_CLAUDES_NOTICE = re.compile(
    r"```\n[^\n`]*supported on (?:your current device|mobile)[^\n`]*\n```\n*"
)
_DETAILS = re.compile(r'(?s)<details type="\w+".*?</details>\s*')  # Reasoning, or a tool's run.
_CITATION = re.compile(r" ?(?:\ue200(?!entity)[^\ue201]*\ue201|【[^】]*†[^】]*】)|[\ue203-\ue206]")
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201')


def _kept_branch(nodes: Mapping[Any, Any], parent: str, last: object) -> list[Any]:
    """The nodes from the root down to the id `last`. Each has its parent's id under `parent`."""
    path: dict[object, Any] = {}
    while last in nodes and last not in path:
        path[last] = nodes[last]
        last = nodes[last].get(parent)
    return list(reversed(path.values()))


def _read_chatgpt(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    for chat in records(files[0], reading):
        messages = {own: node.get("message") or {} for own, node in chat["mapping"].items()}
        latest = max(messages, key=lambda own: messages[own].get("create_time") or 0, default=None)
        branch = _kept_branch(chat["mapping"], "parent", chat.get("current_node") or latest)
        kept = [node["message"] for node in branch if node.get("message")]
        reading.notes[_REPLACED] += sum(map(bool, messages.values())) - len(kept)
        turns = (_chatgpt_turn(message, reading) for message in kept)
        started, own = seconds(chat.get("create_time")), chat.get("conversation_id", chat.get("id"))
        yield Conversation(tuple(filter(None, turns)), started=started, id=own)


def _chatgpt_turn(message: dict[str, Any], reading: Reading) -> Message | None:
    role, content = message["author"]["role"], message["content"]
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_text = content.get("content_type", "text") in ("text", "multimodal_text")
    is_said = role in ("system", "user", "assistant") and message.get("recipient") in ("all", None)
    if is_hidden or not (is_text and is_said):
        reading.notes[_HIDDEN] += 1
        return None
    # A spoken message is a part with a transcript.
    parts = [p.get("text") if isinstance(p, dict) else p for p in content.get("parts") or ()]
    reading.notes[NOT_TEXT] += parts.count(None)
    text = _CITATION.sub("", _ENTITY.sub(r"\1", "\n".join(filter(None, parts))))
    is_unfit = message.get("weight") == 0 or message.get("status") == "in_progress"
    return Message(role, text, context_only=role == "assistant" and is_unfit)


def _read_claude(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    for number, chat in enumerate(records(files[0], reading), 1):
        messages = _latest_branch(chat["chat_messages"], reading)
        turns = (
            turn for each in messages for turn in _claude_turns(each, f"chat {number}", reading)
        )
        started = seconds(chat.get("created_at"))
        yield Conversation(tuple(turns), started=started, id=chat.get("uuid"))


def _latest_branch(messages: list[dict[str, Any]], reading: Reading) -> list[dict[str, Any]]:
    """Newer exports hold every branch, with each message's parent. The latest is the one kept."""
    if not (messages and "parent_message_uuid" in messages[-1]):
        return messages
    by_id = {each["uuid"]: each for each in messages}
    branch = _kept_branch(by_id, "parent_message_uuid", messages[-1]["uuid"])
    reading.notes[_REPLACED] += len(by_id) - len(branch)
    return branch


def _claude_turns(message: dict[str, Any], place: str, reading: Reading) -> list[Message]:
    speaker = Message("user" if message["sender"] == "human" else "assistant", "")
    # The reply may well be about a pasted document.
    attached = [each.get("extracted_content") for each in message.get("attachments") or ()]
    blocks = [*filter(None, attached), *(message.get("content") or [message.get("text") or ""])]
    turns = turns_of_blocks(blocks, speaker, place, reading)
    return [_without(_CLAUDES_NOTICE, turn, timeline.NOTICE, reading) for turn in turns]


def _without(pattern: re.Pattern[str], turn: Message, what: str, reading: Reading) -> Message:
    """A reply without what the app has put into it."""
    if turn.role != "assistant":
        return turn
    text, count = pattern.subn("", turn.content)
    reading.notes[what] += count
    return replace(turn, content=text)


def _open_webui_chat(fields: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """An export of all chats has each under `chat`."""
    chat = fields["chat"] if isinstance(fields.get("chat"), Mapping) else fields
    history = chat.get("history")
    is_tree = isinstance(history, Mapping) and isinstance(history.get("messages"), Mapping)
    return chat if is_tree else None


def _read_open_webui(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    for place, fields in records:
        if not (chat := _open_webui_chat(fields)):
            raise reading.error(place, 'it has no "history", as Open WebUI\'s chats do. Remove it.')
        nodes = chat["history"]["messages"]
        last = chat["history"].get("currentId") or next(reversed(nodes), None)
        branch = _kept_branch(nodes, "parentId", last)
        system = (chat.get("params") or {}).get("system")
        turns = [Message("system", system)] if system else []
        for node in branch:
            is_unfit = node.get("done") is False or node.get("error")
            said = turns_of([node | {"weight": 0} if is_unfit else node], place, reading)
            turns += (_without(_DETAILS, turn, _HIDDEN, reading) for turn in said)
        reading.notes[_REPLACED] += len(nodes) - len(branch)
        started = seconds(fields.get("created_at") or chat.get("timestamp"))
        yield Conversation(tuple(turns), started=started, id=str(fields.get("id") or "") or None)


def _is_sillytavern(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    has_names = fields.keys() >= {"user_name", "character_name", "create_date"}
    return "chat_metadata" in fields or has_names or fields.keys() >= {"mes", "is_user"}


def _read_sillytavern(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    """A header, and then a message a line."""
    chats: list[list[Record]] = [[]]
    for record in records:
        extra = record.fields.get("extra")
        is_narrated = isinstance(extra, Mapping) and extra.get("type") == "narrator"
        if "mes" not in record.fields:
            chats.append([])
        elif truth(record.fields.get("is_system")) or is_narrated:
            reading.notes[timeline.NOTICE] += 1
        else:
            chats[-1].append(record)
            if isinstance(swipes := record.fields.get("swipes"), list):
                reading.notes["replies that were swiped away, skipped"] += len(swipes[1:])
    for chat in filter(None, chats):
        turns = tuple(_sillytavern_turn(record, reading) for record in chat)
        yield Conversation(turns, started=seconds(chat[0].fields.get("send_date")))


def _sillytavern_turn(record: Record, reading: Reading) -> Message:
    text, name = reading.text(record, "mes"), reading.text(record, "name") or None
    role: Role = "user" if truth(record.fields.get("is_user")) else "assistant"
    return Message(role, text, name, context_only=is_context_only(record, reading))


CHATGPT = ExportFormat(
    "chatgpt", lambda opening: has_keys(opening, "mapping", "parent|children"), _read_chatgpt
)
CLAUDE = ExportFormat(
    "claude", lambda opening: has_keys(opening, "chat_messages", "uuid"), _read_claude
)
OPEN_WEBUI = RecordFormat(
    "open-webui", lambda fields, _: _open_webui_chat(fields) is not None, _read_open_webui
)
SILLYTAVERN = RecordFormat("sillytavern", _is_sillytavern, _read_sillytavern)
