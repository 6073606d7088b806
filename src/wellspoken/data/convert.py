"""`convert`: conversations in any format, written as JSON Lines."""

from pathlib import Path

from wellspoken.data.corpus import Source, read_corpus, require_split
from wellspoken.data.files.json import write_json_lines
from wellspoken.data.files.outputs import check_writable
from wellspoken.data.options import ReadOptions
from wellspoken.keywords import accepts_fields
from wellspoken.terminal import track


@accepts_fields
def convert(
    data: Source,
    output: str | Path | None = None,
    *,
    split: str = "train",
    swaps: str | Path | None = None,
    read_options: ReadOptions | None = None,
) -> int:
    """Write one `{"messages": [...]}` a line, and return how many conversations there were.

    Args:
        output: The file to write. By default, standard output.
        split: Of a folder or a data set: train, validation or test.
        swaps: A CSV file in which to list what redaction swapped.
        read_options: How to read `data`. Its fields may be given directly: `reply_as="Agent"`.
    """
    if output:
        check_writable(Path(output), data, kind="conversations")
    if isinstance(data, str | Path):
        require_split(str(data), split, read_options)
    corpus = read_corpus(data, read_options, split, swaps)
    corpus.announce()
    conversations = track(corpus.conversations, "Writing", "conversations")
    write_json_lines((conversation.as_record() for conversation in conversations), output)
    return len(corpus.conversations)
