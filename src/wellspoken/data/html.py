"""A message's HTML as the plain text that its author might have typed."""

import re
from html import unescape
from html.parser import HTMLParser

_BLOCKS = {"p", "div", "li", "tr", "pre", "blockquote", "ol", "ul", *(f"h{n}" for n in range(1, 7))}
_UNSEEN = {"script", "style", "title"}
_DEEPEST = 9  # Quotes and lists are indented no further.
_LAYS_OUT_LINES = re.compile(r"<(?:br|p|div|li|tr)\b", re.IGNORECASE)
_PARAGRAPH = re.compile(r'<p(?: class="no-margin")?>([^<]*)</p>')
_ADDRESS = re.compile(r"https?://(?:www\.)?(\S+?)/?|(?:mailto|tel):([^?]+).*", re.IGNORECASE)
# As in Gmail's `gmail_signature`, Thunderbird's `moz-signature` and Outlook's `Signature`.
_SIGNATURE = re.compile(r"(?:\b|_)signature(?![\w-])", re.IGNORECASE)


def text_of_html(html: str) -> str:
    """Links keep their address, and lists their numbers. Quotes and signatures look as in mail."""
    if paragraph := _PARAGRAPH.fullmatch(html):  # As most of a chat's are. It saves time.
        return " ".join(unescape(paragraph[1]).split())
    parser = _Text(keeps_lines=not _LAYS_OUT_LINES.search(html))
    parser.feed(html.replace("<![", "<!-["))  # It fails on conditions that it does not know.
    parser.close()
    parser.end_line()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parser.lines)).strip()


class _Text(HTMLParser):
    def __init__(self, keeps_lines: bool) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._pieces: list[str] = []  # Of the line.
        self._label: list[str] = []  # Of the link.
        self._bullet = self._address = ""
        self._numbers: list[int | None] = []  # For each open list. None if it has bullets.
        self._keeps_lines, self._is_code, self._is_unseen = keeps_lines, False, False
        self._quotes = 0

    def end_line(self, even_if_empty: bool = False) -> None:
        if not (self._pieces or even_if_empty):
            return
        line = "".join(self._pieces)
        line = line.rstrip() if self._is_code else " ".join(line.split())
        if line or even_if_empty:
            self._add(self._bullet + line)
            self._bullet = ""
        self._pieces = []

    def _add(self, line: str) -> None:
        self.lines.append("> " * min(self._quotes, _DEEPEST) + line)

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        values = dict(attributes)
        if tag in _BLOCKS or tag in ("br", "hr"):
            self.end_line(even_if_empty=tag == "br")
        if values and _SIGNATURE.search(f"{values.get('class')} {values.get('id')}"):
            self.end_line()
            self._add("-- ")
        self._is_unseen = tag in _UNSEEN
        match tag:
            case "a":
                self._address, self._label = (values.get("href") or "").strip(), []
            case "blockquote":
                self._quotes += 1
            case "pre":
                self._is_code = True
            case "hr":
                self._add("___")
            case "td" | "th":
                self._pieces.append(" ")
            case "ol" | "ul":
                start = (values.get("start") or "")[:9]
                first = int(start) if start.isdecimal() else 1
                self._numbers.append(first if tag == "ol" else None)
            case "li" if self._numbers:
                number, indent = self._numbers[-1], "   " * min(len(self._numbers) - 1, _DEEPEST)
                self._bullet = indent + ("- " if number is None else f"{number}. ")
                self._numbers[-1] = None if number is None else number + 1

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.end_line()
        self._is_unseen = False
        match tag:
            case "a":
                label, found = "".join(self._label).strip(), _ADDRESS.fullmatch(self._address)
                # Unless the label spells it, or is a picture or a mention.
                if found and label[:1] not in ("", "@") and (found[1] or found[2]) not in label:
                    self._pieces.append(f" ({found[2] or self._address})")
                self._address = ""
            case "blockquote":
                self._quotes = max(self._quotes - 1, 0)
            case "pre":
                self._is_code = False
            case "ol" | "ul":
                del self._numbers[-1:]

    def handle_data(self, data: str) -> None:
        if self._is_unseen:
            return
        if self._address:
            self._label.append(data)
        *ended, rest = data.split("\n") if self._is_code or self._keeps_lines else (data,)
        for line in ended:
            self._pieces.append(line)
            self.end_line(even_if_empty=True)
        self._pieces.append(rest)
