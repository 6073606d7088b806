"""Claude's conversations.json."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wellspoken.data.apps.documents import has_keys, records
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.blocks import turns_of_blocks
from wellspoken.data.reading import ExportFormat, Reading


def _read(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    for number, chat in enumerate(records(files[0], reading), 1):
        messages = _kept(chat["chat_messages"], reading)
        turns = (turn for each in messages for turn in _turns(each, f"chat {number}", reading))
        yield Conversation(tuple(turns), started=seconds(chat.get("created_at")))


def _kept(messages: list[dict[str, Any]], reading: Reading) -> list[dict[str, Any]]:
    """Newer exports hold every branch, with each message's parent. The latest is the one kept."""
    if not (messages and "parent_message_uuid" in messages[-1]):
        return messages
    unseen, identity, path = {each["uuid"]: each for each in messages}, messages[-1]["uuid"], []
    while message := unseen.pop(identity, None):
        path.append(message)
        identity = message.get("parent_message_uuid")
    reading.notes["messages that were edited or regenerated since, skipped"] += len(unseen)
    return path[::-1]


def _turns(message: dict[str, Any], place: str, reading: Reading) -> list[Message]:
    speaker = Message("user" if message["sender"] == "human" else "assistant", "")
    # The reply may well be about a pasted document.
    attached = [each.get("extracted_content") for each in message.get("attachments") or ()]
    blocks = [*filter(None, attached), *(message.get("content") or [message.get("text") or ""])]
    return turns_of_blocks(blocks, speaker, place, reading)


CLAUDE = ExportFormat("claude", lambda opening: has_keys(opening, "chat_messages", "uuid"), _read)
