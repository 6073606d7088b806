"""All the personal details of a corpus. What one text gives away is looked for in the others."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import regex

from wellspoken.data.conversation import Conversation
from wellspoken.data.languages import zipf
from wellspoken.data.options import ReadOptions
from wellspoken.data.privacy import names
from wellspoken.data.privacy.chats import Chat, chat_of
from wellspoken.data.privacy.details import (
    END,
    KINDS,
    START,
    UNSPACED,
    Detail,
    apart,
    bare,
    outside,
    outside_placeholders,
    plain,
)
from wellspoken.data.privacy.name_lists import is_listed, is_ordinary
from wellspoken.data.privacy.open_words import NAMES_MODEL, open_phrases, people_among
from wellspoken.data.privacy.public import NEVER_PUBLIC, identity
from wellspoken.data.privacy.texts import Text
from wellspoken.data.privacy.unspaced_names import UNSPACED_NAME, surname_of
from wellspoken.errors import InputError
from wellspoken.terminal import track

DetailsByText = Mapping[Text, list[Detail]]

_TOKEN = regex.compile(rf"[^\W{UNSPACED}](?:[^\s\"'{UNSPACED}]{{0,200}}[^\W{UNSPACED}])?!?")
_REPEATED_KINDS = ("key", "account", "id", "card", "phone", "link", "birthday")


def chats_of(
    conversations: Sequence[Conversation], options: ReadOptions, finds_names: bool = True
) -> list[Chat]:
    """Each with the details that its texts give away one by one."""
    patterns = list(map(_compiled, options.redact_patterns))
    chats = [chat_of(each, patterns) for each in track(conversations, "Finding details", "chats")]
    if finds_names:
        _add_open_names(chats, options.names_model or NAMES_MODEL)
        return chats
    for chat in chats:
        chat.speakers = []
        for text, details in chat.details.items():
            chat.details[text] = [each for each in details if each.kind != "name"]
    return chats


def count_details(conversations: Sequence[Conversation]) -> dict[str, int]:
    """How many of each kind, each once a conversation. Names are found without the tagger."""
    chats = chats_of(conversations, ReadOptions(redact=True, names_model="none"))
    finder, counts = Finder(chats, ()), Counter[str]()
    for chat in chats:
        counts += counted(finder.details(chat), chat)
    return {name: counts[kind] for kind, name in KINDS.items() if counts[kind]}


def counted(found: DetailsByText, chat: Chat) -> Counter[str]:
    """The different details of each kind in its texts. A name's first word stands for it."""
    texts = (text for texts in chat.texts for text in texts)
    said = {(each.kind, each.text(text.words)) for text in texts for each in found[text]}
    distinct = {(k, bare(text.partition(" ")[0] if k == "name" else text)) for k, text in said}
    return Counter(kind for kind, _ in distinct)


class Finder:
    """Knows a corpus's names. A whole one is found in any chat, and its parts where it is."""

    def __init__(self, chats: Sequence[Chat], keep: Iterable[str]) -> None:
        kept = [plain(each) for each in keep if each.strip()]
        whole_words = rf"(?i)(?:{START}|(?!\w)|(?=[{UNSPACED}]))\L<kept>(?:{END}|(?<=[{UNSPACED}]))"
        self._kept = regex.compile(whole_words, kept=kept) if kept else None
        self._kept_numbers = {identity("phone", each) for each in kept if bare(each).isdecimal()}
        people = (names.parts_of(name) for chat in chats for name in self._names_in(chat))
        self._whole = {(parts[0], parts[-1]) for parts in people if len(parts) > 1}
        self._speakers = {
            part
            for chat in chats
            for name in self._named_speakers(chat)
            for part in names.parts_of(name)
            if is_listed(part) or not zipf(part, chat.language)
        }

    def details(self, chat: Chat) -> DetailsByText:
        """For each of its texts and speakers, in order and without overlaps."""
        private = {text: self._private(found, text.words) for text, found in chat.details.items()}
        people = list(self._names_in(chat))
        parts = {part for name in people for part in names.parts_of(name)} | self._met_again(chat)
        unspaced = _unspaced_forms(people)
        values = _repeatable_values(private, chat.language)
        speakers = set(map(Text, chat.speakers))

        def completed(text: Text) -> list[Detail]:
            words = plain(text.words)
            more = [
                *(_repeated(words, values) if values else ()),
                *(names.mentions(words, parts, chat.language) if parts else ()),
                *(Detail.of(m, "name") for m in (unspaced.finditer(words) if unspaced else ())),
            ]
            if text in speakers:
                more += _speakers_details(words)
            more = self._private(outside_placeholders(more, words), words)
            return _joined(apart([*private[text], *more]), words)

        return {text: completed(text) for text in private}

    def _private(self, details: list[Detail], text: str) -> list[Detail]:
        if not (details and self._kept):
            return details
        others = outside(details, (each.span() for each in self._kept.finditer(plain(text))))
        return [
            each
            for each in others
            if each.kind in NEVER_PUBLIC
            or identity("phone", each.text(text)) not in self._kept_numbers
        ]

    def _named_speakers(self, chat: Chat) -> Iterator[str]:
        for name in chat.speakers:
            is_kept = self._kept and self._kept.fullmatch(plain(name))
            if not is_kept and all(each.kind == "name" for each in chat.details[Text(name)]):
                yield name

    def _names_in(self, chat: Chat) -> Iterator[str]:
        yield from self._named_speakers(chat)
        for text, details in chat.details.items():
            found = [each for each in details if each.kind == "name"]
            yield from (plain(each.text(text.words)) for each in self._private(found, text.words))

    def _met_again(self, chat: Chat) -> set[str]:
        """The parts of names that are known from other chats."""
        found: set[str] = set()
        for text in chat.details if self._whole or self._speakers else ():
            words = names.WORD.findall(plain(text.words))
            keys = list(map(str.casefold, words))
            for pair in self._whole.intersection(pairwise(keys)):
                is_a_phrase = all(is_ordinary(key, chat.language) for key in pair)
                found.update(pair if not is_a_phrase or pair[1].title() in words else ())
            found.update(
                key
                for key, word in zip(keys, words, strict=True)
                if key in self._speakers and word.istitle() and not is_ordinary(key, chat.language)
            )
        return found


def _add_open_names(chats: Sequence[Chat], model: str) -> None:
    """The names that no wording gives away: the tagger's in English, and otherwise common ones."""
    phrases = []
    for chat in chats:
        if chat.language != "en" or model.casefold() == "none":
            for text, details in chat.details.items():
                if lone := list(names.lone_given_names(plain(text.words), chat.language)):
                    chat.details[text] = list(apart([*details, *lone]))
            continue
        said = (d.text(t.words) for t, ds in chat.details.items() for d in ds if d.kind == "name")
        known = {part for name in (*said, *chat.speakers) for part in names.parts_of(name)}
        for text, details in chat.details.items():
            settled = {place for each in details for place in range(each.start, each.end)}
            for phrase in open_phrases(words := plain(text.words), settled):
                if not known.issuperset(names.parts_of(phrase.text(words))):
                    phrases.append((chat, text, words, phrase))
    people = people_among(((words, phrase) for *_, words, phrase in phrases), model)
    for chat, text, words, phrase in phrases:
        if phrase.text(words) in people:
            chat.details[text].append(phrase)


def _repeatable_values(found: DetailsByText, language: str) -> dict[str, str]:
    """The kinds of the passwords and numbers that would be known again without their label."""
    values = {
        plain(each.text(text.words)).casefold(): each.kind
        for text, details in found.items()
        for each in details
        if each.kind in _REPEATED_KINDS
    }
    return {
        value: kind
        for value, kind in values.items()
        if len(value) > (2 if kind == "key" else 3)
        and not (value.isalpha() and is_ordinary(value, language))
    }


def _repeated(text: str, values: Mapping[str, str]) -> Iterator[Detail]:
    for token in _TOKEN.finditer(text):
        for spelling in (token[0], token[0].removesuffix("!")):
            if kind := values.get(spelling.casefold()):
                yield Detail(token.start(), token.start() + len(spelling), kind)
                break


def _unspaced_forms(people: Iterable[str]) -> regex.Pattern[str] | None:
    """Whole names, and the parts that people are called by: in Korean, the given name."""
    forms = {form for name in people for form in UNSPACED_NAME.findall(name)}
    called = {form[1:] for form in forms if len(form) == 3 and surname_of(form, "ko")}
    forms |= {name for form in forms if len(name := surname_of(form, "ja")) > 1}
    if not forms:
        return None
    pattern = r"\L<forms>" + r"|(?<!\p{Hangul})\L<called>(?= ?[님씨아야]|\s고객)" * bool(called)
    lists = {"forms": sorted(forms)} | ({"called": sorted(called)} if called else {})
    return regex.compile(pattern, **lists)


def _speakers_details(name: str) -> list[Detail]:
    """All of a speaker's label is personal, even if it is an ordinary word."""
    if regex.search(r"\p{L}[\d_]|[\d_]\p{L}", name) and " " not in name:
        return [Detail(0, len(name), "account")]
    words = (*names.WORD.finditer(name), *UNSPACED_NAME.finditer(name))
    return [Detail.of(word, "name") for word in words if len(word[0]) > 1]


def _joined(details: Iterable[Detail], text: str) -> list[Detail]:
    """The words of one name make one detail."""
    joined: list[Detail] = []
    for detail in details:
        is_next = joined and text[joined[-1].end : detail.start] in " "
        if is_next and joined[-1].kind == detail.kind == "name":
            detail = joined.pop()._replace(end=detail.end)
        joined.append(detail)
    return joined


def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise InputError(
            f"--redact-pattern {pattern!r} is no regular expression: {error}."
        ) from error
