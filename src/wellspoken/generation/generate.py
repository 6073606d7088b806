"""A model's reply wherever the data has one."""

from pathlib import Path

from wellspoken.data import ReadOptions, Source, pairs_of, read_corpus
from wellspoken.errors import InputError
from wellspoken.generation.chat_model import ChatModel
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.reply import Reply


def generate(
    run: str | Path | ChatModel,
    data: Source,
    *,
    limit: int | None = None,
    decoding: Decoding | None = None,
    read_options: ReadOptions | None = None,
) -> list[Reply]:
    """Reply to the first `limit` contexts of `data`, or of its test split if it has splits."""
    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}. Give 1 or more, or none for all replies.")
    corpus = read_corpus(data, read_options, "test")
    corpus.announce()
    pairs = pairs_of(corpus.conversations)[:limit]
    model = run if isinstance(run, ChatModel) else ChatModel(run)
    texts = model._replies([pair.context for pair in pairs], decoding or Decoding())
    return [Reply(*pair.exchange, text) for pair, text in zip(pairs, texts, strict=True)]
