"""`evaluate`: finds the replies and the training data that its arguments stand for."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from wellspoken.attributes import DEFAULT_VECTORS
from wellspoken.data import Conversation, ReadOptions, Source, has_split, read_corpus
from wellspoken.errors import InputError
from wellspoken.evaluation.evaluator import DEFAULT_SIMILARITY_MODEL, Evaluator
from wellspoken.evaluation.replies_file import read_replies
from wellspoken.evaluation.scored import Scores
from wellspoken.generation.reply import Reply
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.personas.character import Character


def evaluate(
    source: str | Path,
    data: Source | None = None,
    *,
    train: Source | None = None,
    vectors: str = DEFAULT_VECTORS,
    similarity_model: str = DEFAULT_SIMILARITY_MODEL,
    fluency_model: str | None = None,
    persona: str | Path | None = None,
    persona_label: str | None = None,
    limit: int | None = None,
    read_options: ReadOptions | None = None,
) -> Scores:
    """Score a replies file, or the replies that a run or model gives to `data`.

        evaluate("replies.jsonl", train="chats.jsonl")
        evaluate("my-run", "test.jsonl")

    `train` gives the word statistics and decides which pairs count as seen; a run has its own.
    The result maps each metric to its score, also with the prefixes `unseen_`, `human_` and
    `human_unseen_`.
    """
    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}. Give 1 or more, or none to score every reply.")
    models = vectors, similarity_model, fluency_model
    if data is None:
        replies = _replies_in_file(source, limit)
        if train is None:
            raise InputError(
                f"Scoring {source} needs the training data, for word statistics and to tell "
                "which pairs were seen. Add --train DATA."
            )
        conversations = read_training(train, read_options)
        character = character_for(persona, persona_label, conversations)
        evaluator = Evaluator(conversations, *models, character=character)
        return evaluator.report(evaluator.score(replies))

    if Path(source).is_file():
        raise InputError(
            f"{source} is a file, not a run or a model. To score a replies file, name the "
            f"training data with --train: wellspoken evaluate {source} --train DATA"
        )
    from wellspoken.generation.chat_model import ChatModel  # Imports torch.
    from wellspoken.generation.generate import generate
    from wellspoken.training.run_folder import training_conversations

    # Everything that can be refused is read before the long work of generating.
    data = list(data) if isinstance(data, Iterator) else data
    test = read_corpus(data, read_options, "test")
    model = ChatModel(source)
    known = training_conversations(source) if train is None else read_training(train, read_options)
    if (
        known is None
        and has_split(data, "train", read_options)
        and has_split(data, "test", read_options)
    ):
        known = read_training(data, read_options)
    if known is None:
        note(
            f"{source} comes without training data, so word statistics are taken from the test "
            "data and no pair counts as seen. To compare it with a run, add --train DATA."
        )
    character = character_for(persona, persona_label, test.conversations)
    basis = known or test.conversations
    evaluator = Evaluator(basis, *models, trained=bool(known), character=character)
    replies = generate(model, data, limit=limit, read_options=read_options)
    return evaluator.report(evaluator.score(replies))


def character_for(
    persona: str | Path | None, label: str | None, chats: list[Conversation]
) -> "Character | None":
    if persona is None:
        if label:
            raise InputError("--persona-label names a persona of a model. Add --persona DIR.")
        return None
    from wellspoken.personas.character import Character  # Imports torch.

    return Character(persona, label, chats)


def _replies_in_file(path: str | Path, limit: int | None) -> list[Reply]:
    if Path(path).is_dir():
        raise InputError(
            f"{path} is a folder. To score a run, add the conversations to reply to: "
            f"wellspoken evaluate {path} DATA"
        )
    replies = read_replies(path)
    if limit is not None and limit < len(replies):
        note(f"Scoring the first {limit:,} of {len(replies):,} replies.")
    return replies[:limit]


def read_training(source: Source, options: ReadOptions | None) -> list[Conversation]:
    corpus = read_corpus(source, options, "train")
    corpus.announce()
    return corpus.conversations
