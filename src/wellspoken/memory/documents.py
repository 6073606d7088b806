"""A user's documents as short passages. Every kind of prose is turned into HTML first."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from zipfile import ZipFile

import lxml.html
import mammoth
from lxml.etree import iterwalk, strip_elements
from markdown_it import MarkdownIt
from pypdf import PdfReader

from wellspoken.data.files.kinds import read_table
from wellspoken.data.files.text import TABLES, WORKBOOKS, text_lines
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, listing
from wellspoken.errors import InputError
from wellspoken.terminal import note, track
from wellspoken.text.words import located_words, sentences, words

MAX_WORDS, MAX_PAGES, MAX_PASSAGES = 120, 1000, 20_000
MAX_TEXT_BYTES, MAX_FILE_BYTES = 10_000_000, 100_000_000  # The second allows for pictures.

_QUESTIONS = (
    *("question", "questions", "q", "faq", "title", "frage", "pregunta", "pergunta", "domanda"),
    *("vraag", "问题", "質問", "질문"),
)
_ANSWERS = (
    *("answer", "answers", "a", "response", "reply", "body", "antwort", "réponse", "respuesta"),
    *("resposta", "risposta", "antwoord", "答案", "回答", "답변"),
)

_FOR_A_SCAN = "A scan needs text recognition (OCR) first."

_HEADINGS = {f"h{level}": level for level in range(1, 7)} | {"summary": 7, "dt": 7}
_BLOCKS = {*_HEADINGS, "p", "div", "li", "dd", "pre", "td", "tr", "section", "article", "footer"}
_BREAK = "\u2028"  # A line break that was meant, unlike one in the source of a page.
# A line that goes on in the next: that one starts in lower case, or this one fills the width.
_WRAPPED = re.compile(r"(?<![.!?:])\n(?=[a-zß-ÿа-я])|(?<=[^\n]{55}[\w,])\n(?![-•*]|\d+[.)] )")
_TAG = re.compile(r"<(?=/?([A-Za-z]+\d?)[^<>@:]*>)")
_QUESTION_LINE = re.compile(r"(?<!\w\n)^[^\sa-z\d][^.?\n]*[?？] *$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)


class Passage(NamedTuple):
    document: str  # The file's name within its folder.
    heading: str  # Its own heading, or a table's question. It may be empty.
    text: str
    title: str = ""  # The headings above its own, or else the file's name.
    number: int = 0  # Its place in a numbered list.
    is_row: bool = False  # Whether it is an answer in a table of questions and answers.

    @property
    def name(self) -> str:
        return f"{self.document}: {self.heading}" if self.heading else self.document


def read_documents(path: str | Path) -> list[Passage]:
    """The passages of a file, or of all files in a folder. A note names each that is not read."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There are no documents at {path}. Name a file or a folder.")
    passages: list[Passage] = []
    for file in track(_files_in(path) if path.is_dir() else [path], "Reading documents", "files"):
        name = file.name if file == path else file.relative_to(path).as_posix()
        try:
            passages += _read(file, name)
        except InputError as error:
            if file == path:
                raise InputError(_without_flags(error)) from error
            note(f"Left out {_without_flags(error)}")
        if len(passages) > MAX_PASSAGES:
            raise InputError(
                f"{path} holds more than the limit of {MAX_PASSAGES:,} passages. "
                "Keep only the documents that replies rest on."
            )
    if not passages:
        raise InputError(f"{path} holds no document that can be read. {_KINDS_READ}")
    return passages


def _without_flags(error: InputError) -> str:
    """The readers of text and tables suggest flags that only apply to conversations."""
    message = re.sub(r", or [^.]* --\w.*", ".", str(error))
    return re.sub(r"hold conversations\. .*", "hold questions. Save each alone.", message)


def _files_in(folder: Path) -> list[Path]:
    hidden = (".", "~$", "__")  # Word's locks and a Mac's leftovers too.
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(hidden) for p in path.relative_to(folder).parts)
    ]


def _read(path: Path, name: str) -> list[Passage]:
    kind = path.suffix.lower()
    if kind not in (*_AS_HTML, *TABLES, *WORKBOOKS):
        raise InputError(f"{path}: this kind of file is not read. {_KINDS_READ}")
    limit = MAX_FILE_BYTES if kind in (".pdf", ".docx") else MAX_TEXT_BYTES
    _check_size(path, path.stat().st_size, limit)
    blank = Passage(name, "", "", re.sub(r"[\W_]+", " ", path.stem))
    try:
        whole = _prose(_AS_HTML[kind](path), blank) if kind in _AS_HTML else _rows(path, blank)
        passages = [each._replace(text=text) for each in whole for text in _pieces(each.text)]
    except InputError:
        raise
    except Exception as error:  # For a damaged file, the libraries raise all kinds.
        raise InputError(
            f"{path}: not a readable {kind} file ({error}). Save it again, with no password."
        ) from error
    if not passages:
        remedy = _FOR_A_SCAN if kind == ".pdf" else "Check that it is the right file."
        raise InputError(f"{path}: there is no text in it. {remedy}")
    return passages


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path}: over the limit of {limit // 10**6} MB. Split it up.")


def _rows(path: Path, blank: Passage) -> Iterator[Passage]:
    reading = Reading(str(path), ReadOptions(), header_names=_QUESTIONS)
    for record in read_table(path, reading):
        columns = record.first_of(_QUESTIONS), record.first_of(_ANSWERS)
        if not all(columns):
            raise reading.error(None, f"none of {listing(record.fields)} is 'answer'. Rename one.")
        question, answer = (_tidy(record.fields[column]) for column in columns)
        if not answer:
            note(f"{path}, {record.place}: left out, as it has no answer.")
        yield blank._replace(heading=" ".join(question.split()), text=answer, is_row=True)
    for remark in reading.remarks:
        note(f"{path}: {remark}")


def _text_of(path: Path) -> str:
    return "\n".join(line.text for line in text_lines(path))


def _markdown(path: Path) -> str:
    text = _FRONT_MATTER.sub("", _text_of(path))
    # As HTML, a blank such as <your name> would vanish.
    text = _TAG.sub(lambda tag: "<" if tag[1].lower() in lxml.html.defs.tags else "&lt;", text)
    return str(MarkdownIt("commonmark", {"breaks": True}).enable("table").render(text))


def _plain(text: str) -> str:
    """Blank lines part paragraphs, and a short line that stands alone is a heading."""
    html = []
    text = _QUESTION_LINE.sub(r"\n\g<0>\n", re.sub(r"(?m)^[-=]{3,}$", "", text))
    for paragraph in re.split(r"\n\s*\n|\n(?= *\d+[.)] )", text):
        body = escape(paragraph.strip()).replace("\n", "<br>")
        if step := re.fullmatch(r"(\d{1,3})[.)] (.*)", body):
            html.append(f'<ol start="{step[1]}"><li>{step[2]}</li></ol>')
        else:
            html.append(f"<p><b>{body}</b></p>" if "<br>" not in body else f"<p>{body}</p>")
    return "".join(html)


def _pdf(path: Path) -> str:
    pages = PdfReader(path).pages
    if len(pages) > MAX_PAGES:
        raise InputError(f"{path}: over the limit of {MAX_PAGES:,} pages. Split it up.")
    runs: list[tuple[str, int]] = []  # Each stretch of text, with the height of its letters.

    def keep(text: str, page: list[float], line: list[float], font: Any, size: float) -> None:
        text = re.sub("[ﬀ-ﬆ]", lambda ligature: normalize("NFKC", ligature[0]), text)
        height = round(abs(size * page[3] * line[3]))
        runs.append((text, height if text.strip() or not runs else runs[-1][1]))

    empty = []
    for number, page in enumerate(pages, 1):
        if not page.extract_text(visitor_text=keep).strip():
            empty.append(str(number))
        runs.append(("\n", 0))
    if 0 < len(empty) < len(pages):
        note(f"{path}: found no text on page {', '.join(empty)}. {_FOR_A_SCAN}")
    heights: Counter[int] = Counter()
    for text, height in runs:
        heights[height] += len(text)
    usual = max(heights, key=heights.__getitem__, default=0)
    larger = sorted((height for height in heights if height > 1.1 * usual), reverse=True)
    levels = {height: min(level, 6) for level, height in enumerate(larger, 1)}
    html = []
    for level, alike in groupby(runs, lambda run: levels.get(run[1])):
        text = "".join(text for text, _ in alike)
        html.append(f"<h{level}>{escape(text)}</h{level}>" if level else _plain(text))
    return "".join(html)


def _word(path: Path) -> str:
    with ZipFile(path) as archive:
        parts = [each for each in archive.infolist() if "/media/" not in each.filename]
    _check_size(path, sum(each.file_size for each in parts), MAX_TEXT_BYTES)
    with path.open("rb") as file:
        options = {"style_map": "p.Title => h1:fresh", "convert_image": lambda image: []}
        return str(mammoth.convert_to_html(file, **options).value)


_AS_HTML: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".html", ".htm"), _text_of),
    ".txt": lambda path: _plain(_text_of(path)),
    ".pdf": _pdf,
    ".docx": _word,
}
_KINDS_READ = f"Documents can be {', '.join([*_AS_HTML, *TABLES, *WORKBOOKS])}."


class _Block(NamedTuple):
    text: str
    level: int = 0  # A heading's.
    number: int = 0
    is_item: bool = False  # A bullet or a table's row, which stays with what comes before it.


def _prose(html: str, blank: Passage) -> list[Passage]:
    """A passage for each paragraph and each numbered item, with the bullets that follow it."""
    passages: list[Passage] = []
    above: list[_Block] = []
    blocks = list(_blocks(html))
    if len(blocks) > 1 and blocks[0].level == blocks[1].level > 0:
        blocks[0] = blocks[0]._replace(level=-1)  # A title that looks like the headings below it.
    is_open = False  # Whether the last passage is under the present heading.
    for block, following in zip(blocks, [*blocks[1:], _Block("", 1)], strict=False):
        if block.level:
            above = [each for each in above if each.level < block.level]
            is_open = False
            # A heading with nothing under it is itself what there is to know.
            if not 0 < following.level <= block.level:
                above.append(block)
                continue
        *outer, heading = [" ".join(each.text.split()) for each in above] or [""]
        last = passages[-1].text if is_open else ""
        if last and not block.number and (block.is_item or last.endswith((":", "?", "：", "？"))):
            passages[-1] = passages[-1]._replace(text=f"{last}\n{block.text}")
        else:
            title = ". ".join(outer) or blank.title
            passages.append(Passage(blank.document, heading, block.text, title, block.number))
        is_open = True
    return passages


def _blocks(html: str) -> Iterator[_Block]:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    page = lxml.html.document_fromstring(f"{html}<p>".encode(), parser)
    if fatal := parser.error_log.filter_from_fatals():  # The rest of the page would be missing.
        raise ValueError(fatal[0].message)
    strip_elements(page, "head", "script", "style", "nav", "svg", "template", with_tail=False)
    for table in list(page.iter("table")):
        _spell_out(table)
    text, block = "", _Block("")
    for event, element in iterwalk(page, ("start", "end")):
        if element.tag in _BLOCKS:
            if said := _tidy(re.sub(r"[ \t\r\n]+", " ", text)):
                yield block._replace(text=said)
            text = ""
            block = _kind_of(element) if event == "start" else _Block("")
        if event == "start":
            text += _BREAK if element.tag == "br" else element.text or ""
        else:
            # A reply cannot be clicked on, so it needs the address.
            link = element.get("href", "")
            text += f" ({link})" if link.startswith("http") and link not in text else ""
            text += element.tail or ""


def _kind_of(element: Any) -> _Block:
    items = element.xpath("ancestor-or-self::li")
    opens_item = items and (element is items[0] or element is items[0].find("*"))
    if opens_item and element.tag in ("li", "p") and items[0].getparent().tag == "ol":
        start = items[0].getparent().get("start", "")
        before = int(items[0].xpath("count(preceding-sibling::li)"))
        return _Block("", number=(int(start) if start.isdecimal() else 1) + before)
    if element.tag == "p" and not items:
        # Many writers make a heading by putting a line in bold.
        bold = "".join(element.xpath("(b|strong)//text()")).strip()
        is_short = 0 < len(bold) < (120 if bold.endswith(("?", "？")) else 60)
        if is_short and bold == element.text_content().strip() and bold[-1] not in ".!。！":
            return _Block("", level=7)
    return _Block("", _HEADINGS.get(element.tag, 0), is_item=bool(items) or element.tag == "tr")


def _spell_out(table: Any) -> None:
    """Make each row a line that names its columns, unless the table only lays out a page."""
    rows = table.xpath(".//tr[td|th]")
    if not rows or table.xpath(".//table|.//h1|.//h2|.//h3"):
        return
    cells = [[" ".join(" ".join(cell.itertext()).split()) for cell in row] for row in rows]
    has_header = len(rows) > 1 and (rows[0].find("td") is None or len(cells[0]) > 2)
    names = cells[0] if has_header else []
    for row, texts in zip(rows, cells, strict=True):
        row.clear()
        if len(texts) != len(names):
            row.text = ": ".join(filter(None, texts))
        elif texts is not names:
            pairs = zip(names, texts, strict=True)
            row.text = "; ".join(f"{name}: {text}".lstrip(": ") for name, text in pairs if text)


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return _WRAPPED.sub(" ", "\n".join(filter(None, lines)))


def _pieces(text: str) -> Iterator[str]:
    """`text` in stretches of at most MAX_WORDS words, cut between sentences where it has any."""
    start = end = count = 0
    for sentence in sentences(text):
        end = text.index(sentence, end)
        found = located_words(sentence)
        for first in range(0, len(found), MAX_WORDS):
            size = min(len(found) - first, MAX_WORDS)
            if count + size > MAX_WORDS:
                cut = end + (found[first].start if first else 0)
                yield text[start:cut].strip()
                start, count = cut, 0
            count += size
        end += len(sentence)
    if words(text[start:]):
        yield text[start:].strip()
