"""Small files that unpack to a great deal, and very long chats."""

import gzip
import random
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow
import pytest
import toy
from openpyxl import Workbook
from pyarrow.parquet import write_table

from wellspoken.data import read_corpus
from wellspoken.data.splitting import near_duplicates
from wellspoken.errors import InputError

TOO_PACKED = "over 200 times its size"


def workbook(path, reply, compression=ZIP_DEFLATED):
    """Excel and openpyxl cut a long cell short, so it is put in afterwards."""
    book = Workbook()
    book.active.append(["prompt", "reply"])
    book.active.append(["Tea?", "REPLY"])
    book.save(path)
    with ZipFile(path) as saved:
        parts = {name: saved.read(name) for name in saved.namelist()}
    with ZipFile(path, "w", compression) as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(b"REPLY", reply))
    return path


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_workbook_is_refused_before_it_is_unpacked(tmp_path):
    path = workbook(tmp_path / "a.xlsx", b"a" * 25_000_000)

    def refuse():
        with pytest.raises(InputError, match=TOO_PACKED):
            read_corpus(path)

    assert peak_bytes(refuse)[1] < 10_000_000


def test_a_cell_is_limited_however_loosely_it_is_packed(tmp_path):
    long = "a" * 32_000_001
    table = pyarrow.table({"prompt": ["Tea?"], "reply": [long]})
    write_table(table, tmp_path / "a.parquet", compression="none")
    for path in (tmp_path / "a.parquet", workbook(tmp_path / "a.xlsx", long.encode(), 0)):
        with pytest.raises(InputError, match=r"row \d: a cell is longer than the limit"):
            read_corpus(path)


@pytest.mark.parametrize(
    "rows",
    [
        [{"prompt": "Tea?", "reply": "a" * 25_000_000}],
        [{"prompt": "Tea?", "reply": "a" * 100_000}] * 250,
        [{"messages": toy.messages("Tea?", "a" * 100_000)}] * 250,
    ],
    ids=["one cell", "copies", "nested copies"],
)
def test_parquet_that_unpacks_too_far_is_refused(tmp_path, rows):
    write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(InputError, match=TOO_PACKED):
        read_corpus(tmp_path / "a.parquet")


def test_parquet_with_nested_columns_and_many_row_groups_is_read(tmp_path):
    rows = [{"messages": toy.messages("Tea?", f"Cup {n}."), "tags": ["a"]} for n in range(3000)]
    write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet", row_group_size=1300)
    assert len(read_corpus(tmp_path / "a.parquet").conversations) == 3000


def test_packed_files_in_a_zip_share_its_limit(tmp_path):
    with ZipFile(tmp_path / "a.zip", "w", ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(f"{name}.csv.gz", gzip.compress(b"prompt,reply\na," + b"a" * 10**7))
    with pytest.raises(InputError, match=rf"a\.zip unpacks to {TOO_PACKED}"):
        read_corpus(tmp_path / "a.zip")


def test_finding_duplicates_takes_no_more_memory_for_a_longer_chat():
    def peak(length):
        words = random.Random(0).choices([a + b for a in "bcdfg" for b in "aeiou"], k=length)
        texts = (" ".join(words), " ".join(words[50:]), "Something else entirely.")
        chats = read_corpus([{"prompt": text, "reply": "Yes."} for text in texts]).conversations
        groups, size = peak_bytes(lambda: near_duplicates(chats))
        assert groups[0] == groups[1] != groups[2]
        return size

    assert peak(120_000) < 1.3 * peak(30_000)
