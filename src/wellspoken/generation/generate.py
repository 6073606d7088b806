"""`generate`: a system's reply wherever the data has one."""

from pathlib import Path

from wellspoken.data import ReadOptions, Source, read_corpus
from wellspoken.data.files.outputs import check_writable
from wellspoken.data.system_text import read_system_text, with_system_text
from wellspoken.generation.options import Decoding
from wellspoken.generation.queries import check_selection, queries_of, select
from wellspoken.generation.replies_file import write_replies
from wellspoken.generation.reply import Reply
from wellspoken.generation.systems import Location, ServerOptions, find_system
from wellspoken.keywords import accepts_fields


@accepts_fields
def generate(
    run: Location,
    data: Source,
    *,
    limit: int | None = None,
    sample: int | None = None,
    system: str | Path | None = None,
    output: str | Path | None = None,
    decoding: Decoding | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
) -> list[Reply]:
    """Reply to the prompts of `data`, or of its test split if it has splits.

    Args:
        run: A run folder, a model's name or folder, a server's URL, or what `load` gave.
        limit: Use the first so many prompts only.
        sample: Use one prompt from each of so many conversations.
        system: System text for every conversation, or a file that holds it.
        output: A replies file to write.
        decoding: Its fields may be given directly, as may those of `read_options` and `server`:
            `temperature=0.7, reply_as="Agent"`.
    """
    check_selection(limit, sample)
    if output:
        check_writable(Path(output), run, data, system, kind="replies")
    text = read_system_text(system)
    corpus = read_corpus(data, read_options, "test")
    corpus.announce()
    queries = select(queries_of(with_system_text(corpus.conversations, text)), limit, sample)
    replier = find_system(run, server)
    replies = replier.answer(queries, decoding or Decoding())
    if output:
        write_replies(replies, output)
    replier.finish()
    return replies
