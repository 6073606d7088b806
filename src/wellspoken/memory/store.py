"""A run's memory, and the folder that holds it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Self

from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from wellspoken.atomic import atomic_write
from wellspoken.data import Conversation, Pair, pairs_of
from wellspoken.data.characters import cast_of, character_key
from wellspoken.data.conversation import spoken
from wellspoken.data.names import name_key
from wellspoken.errors import InputError, check_version
from wellspoken.judges.cache import sample_chats
from wellspoken.judges.faults.base_rates import WORDS_READ
from wellspoken.judges.faults.rules import Rules
from wellspoken.judges.local import encoder_for, language_of_chats, learnt_rules
from wellspoken.judges.selector.network import DualEncoder
from wellspoken.judges.selector.selector import learnt_network
from wellspoken.memory.blanks import Blanks
from wellspoken.memory.documents import Passage
from wellspoken.memory.passages import PassageIndex
from wellspoken.memory.replies import PastReply, ReplyIndex
from wellspoken.terminal import track
from wellspoken.text.vectors.encoder import SentenceEncoder

FORMAT_VERSION = 1
FROM_FEEDBACK = "feedback-"  # How the id of such a conversation begins.
_CONTENTS, _INDEX = "contents.json", "index.safetensors"


class Contents(BaseModel):
    """All of a memory but its vectors."""

    format_version: int = FORMAT_VERSION
    encoder: str
    rules: Rules
    blanks: Blanks
    replies: list[PastReply]
    passages: list[Passage]


@dataclass
class Memory:
    contents: Contents
    replies: ReplyIndex

    def __post_init__(self) -> None:
        self.encoder, self.blanks = self.replies.encoder, self.contents.blanks
        passages, language = self.contents.passages, self.blanks.language
        self.passages = PassageIndex(passages, self.encoder, language) if passages else None

    @classmethod
    def build(cls, chats: Sequence[Conversation], passages: Sequence[Passage]) -> Self:
        """`chats` hold at least one spoken reply."""
        language, some = language_of_chats(chats) or "en", sample_chats(chats, WORDS_READ)
        name, rules = encoder_for(language), learnt_rules(chats)
        encoder = SentenceEncoder(name)
        blanks = Blanks.learn(some, language, rules.base_rates.known_facts)
        network = learnt_network(encoder, name, some) or DualEncoder.indifferent(encoder.width)
        pairs = pairs_of([replace(chat, id=id_of(chat)) for chat in chats])
        cast = set(map(name_key, cast_of(chats)))
        replies = [_remembered(p, blanks, cast) for p in track(pairs, "Remembering", "replies")]
        index = ReplyIndex.build(encoder, network, replies, [each.context for each in pairs])
        contents = Contents(
            encoder=name, rules=rules, blanks=blanks, replies=replies, passages=list(passages)
        )
        return cls(contents, index)

    def save(self, folder: Path) -> None:
        with atomic_write(folder) as draft:
            draft.mkdir()
            (draft / _CONTENTS).write_text(self.contents.model_dump_json(), encoding="utf-8")
            save_file(
                {k: w.contiguous() for k, w in self.replies.tensors().items()}, draft / _INDEX
            )

    @classmethod
    def open(cls, folder: Path) -> Self:
        contents = read_contents(folder)
        try:
            tensors = load_file(folder / _INDEX)
        except (OSError, SafetensorError) as error:
            raise _damaged(folder, error) from error
        # What customers write now has not been redacted, so not even its vectors go to disk.
        encoder = SentenceEncoder(contents.encoder, stores=False)
        return cls(contents, ReplyIndex.of_tensors(encoder, contents.replies, tensors))


def read_contents(folder: Path) -> Contents:
    try:
        stored = json.loads((folder / _CONTENTS).read_bytes())
        check_version(folder, stored["format_version"], FORMAT_VERSION)
        return Contents.model_validate(stored)
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise _damaged(folder, error) from error


def id_of(chat: Conversation) -> str:
    """Its own, or else a checksum of what was said."""
    return chat.id or blake2b(json.dumps(spoken(chat.turns)).encode(), digest_size=4).hexdigest()


def _remembered(pair: Pair, blanks: Blanks, cast: set[str]) -> PastReply:
    text = blanks.without_own_details(pair.reply, pair.context)
    character = character_key(pair.context)
    return PastReply(text, str(pair.conversation.id), character if character in cast else None)


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"{folder} is damaged ({str(error).partition(chr(10))[0]}). Restore it.")
