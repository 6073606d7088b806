"""Runs, models and replies files, all brought to the same prompts."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from wellspoken.data import Conversation, Exchange, ReadOptions, Source, pairs_of, read_corpus
from wellspoken.data.conversation import Pair
from wellspoken.errors import InputError
from wellspoken.evaluation.replies_file import read_replies
from wellspoken.evaluation.sources import read_training
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.reply import Reply
from wellspoken.terminal import note
from wellspoken.training.run_folder import model_location, training_conversations

System = str | Path


def names_of(systems: Sequence[System]) -> list[str]:
    """The last part of each path, or all of it where those are alike."""
    short = [Path(system).name or str(system) for system in systems]
    names = short if len(set(short)) == len(set(map(str, systems))) else list(map(str, systems))
    earlier: Counter[str] = Counter()
    distinct = []
    for name in names:
        earlier[name] += 1
        distinct.append(name if earlier[name] == 1 else f"{name} ({earlier[name]})")
    return distinct


def known_conversations(
    systems: Sequence[System], train: Source | None, options: ReadOptions | None
) -> list[Conversation]:
    """`train`, or else all that any of the runs trained on."""
    if train is not None:
        return read_training(train, options)
    trained = (training_conversations(system) or [] for system in systems)
    return list({repr(chat): chat for each in trained for chat in each}.values())


class Prompts:
    """What the systems answer: the replies of `data`, or else those of the first replies file."""

    def __init__(
        self, systems: Sequence[System], data: Source | None, options: ReadOptions | None
    ) -> None:
        self.systems = systems
        self._files = {s: read_replies(s) for s in systems if Path(s).is_file()}
        for model in (system for system in systems if system not in self._files):
            model_location(model)  # Refuses an unfinished run before another has replied.
            if data is None:
                raise InputError(f"{model} is no replies file, so it needs prompts. Add --data.")
        self.conversations: list[Conversation] = []
        self._pairs: list[Pair] = []
        if data is not None:
            corpus = read_corpus(data, options, "test")
            corpus.announce()
            self.conversations, self._pairs = corpus.conversations, pairs_of(corpus.conversations)
        first = next(iter(self._files.values()), [])
        asked = [pair.exchange for pair in self._pairs]
        self.exchanges = asked or [Exchange(each.context, each.reference) for each in first]

    def replies(self, rows: Sequence[int], decoding: Decoding | None = None) -> list[list[Reply]]:
        """Each system's replies to these of the prompts."""
        for file in self._files:
            self._check(file, rows)
        made = {file: [replies[row] for row in rows] for file, replies in self._files.items()}
        for system in self.systems:
            if system not in made:
                from wellspoken.generation.chat_model import ChatModel  # Imports torch.

                note(f"Replying with {system}.")
                pairs = [self._pairs[row] for row in rows]
                contexts = [pair.context for pair in pairs]
                texts = ChatModel(system)._replies(contexts, decoding or Decoding())
                made[system] = [Reply(*p.exchange, t) for p, t in zip(pairs, texts, strict=True)]
        return [made[system] for system in self.systems]

    def _check(self, file: System, rows: Sequence[int]) -> None:
        replies = self._files[file]
        if max(rows) >= len(replies) or len(self.exchanges) == len(rows) < len(replies):
            raise InputError(
                f"{file} has {len(replies):,} replies, for {len(self.exchanges):,} prompts. Make "
                f"it from the same data, or add --limit {min(len(replies), len(self.exchanges))}."
            )
        if odd := [row for row in rows if replies[row][:2] != self.exchanges[row]]:
            raise InputError(
                f"Reply {odd[0] + 1} of {file} answers another prompt than the others do. Make "
                "all replies from the same data, read with the same options."
            )

    def first(self, limit: int | None) -> range:
        if limit is not None and limit < 1:
            raise InputError(f"The limit is {limit}. Give 1 or more, or none for all prompts.")
        if limit is not None:
            self._files = {file: replies[:limit] for file, replies in self._files.items()}
        return range(len(self.exchanges))[:limit]
