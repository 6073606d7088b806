"""ChatGPT's conversations.json. Each chat is a tree, of which the user kept one path."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wellspoken.data.apps.documents import has_keys, records
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.reading import ExportFormat, Reading

_CITATION = re.compile(r" ?(?:\ue200(?!entity)[^\ue201]*\ue201|【[^】]*†[^】]*】)|[\ue203-\ue206]")
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201')


def _read(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    for chat in records(files[0], reading):
        nodes, path = chat["mapping"], {}
        identity = chat.get("current_node") or max(
            nodes, key=lambda n: _time(nodes[n]), default=None
        )
        while identity in nodes and identity not in path:
            path[identity] = nodes[identity].get("message")
            identity = nodes[identity].get("parent")
        reading.notes["messages that were edited or regenerated since, skipped"] += sum(
            bool(node.get("message")) for each, node in nodes.items() if each not in path
        )
        turns = (_turn(message, reading) for message in reversed(path.values()) if message)
        yield Conversation(tuple(filter(None, turns)), started=seconds(chat.get("create_time")))


def _time(node: dict[str, Any]) -> float:
    return (node.get("message") or {}).get("create_time") or 0


def _turn(message: dict[str, Any], reading: Reading) -> Message | None:
    role, content = message["author"]["role"], message["content"]
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_text = content.get("content_type", "text") in ("text", "multimodal_text")
    if is_hidden or not is_text or role == "tool" or message.get("recipient") not in ("all", None):
        reading.notes["hidden messages, reasoning and the app's own tools, skipped"] += 1
        return None
    # A spoken message is a part with a transcript.
    parts = [p.get("text") if isinstance(p, dict) else p for p in content.get("parts") or ()]
    reading.notes["parts of messages that are not text (images, audio), skipped"] += parts.count(
        None
    )
    text = _CITATION.sub("", _ENTITY.sub(r"\1", "\n".join(filter(None, parts))))
    is_unfit = message.get("weight") == 0 or message.get("status") == "in_progress"
    return Message(role, text, context_only=role == "assistant" and is_unfit)


CHATGPT = ExportFormat(
    "chatgpt", lambda opening: has_keys(opening, "mapping", "parent|children"), _read
)
