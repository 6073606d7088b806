"""What is nobody's personal detail, and so stays.

The firm's own details are those that repliers give unprompted, in many different chats. In a
script, the speakers are characters.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import sqrt
from statistics import median

import regex

from wellspoken.data.characters import character_asked, part_of
from wellspoken.data.conversation import Conversation, spoken
from wellspoken.data.names import name_key
from wellspoken.data.options import ReadOptions
from wellspoken.data.privacy.chats import Chat
from wellspoken.data.privacy.details import Detail, bare, plain
from wellspoken.data.privacy.names import ADDRESSING, phrases_with_names
from wellspoken.data.privacy.patterns import is_toll_free
from wellspoken.data.speakers import role_called
from wellspoken.data.tidy import MAX_TURNS

NEVER_PUBLIC = ("card", "id", "key", "birthday", "own")

_ROLE_MAILBOX = regex.compile(
    r"(?i)(?:help|helpdesk|support|info|contact|sales|service|billing|orders|returns|hello|care|team"
    r"|customer[._-]?(?:care|service|support)|no-?reply|privacy|kontakt|kundenservice|hilfe|suporte"
    r"|soporte|ayuda|ajuda|contato|contacto|atendimento|sac|assistenza)@"
)
_FEWEST_CHATS, _FEWEST_PROMPTS, _FEWEST_FOR_A_HELP_LINE = 3, 3, 2
_NATIONAL_DIGITS = 9
_REMEMBERED = 100_000  # Characters of what customers and tools have said.

_FEWEST_SCENES = 3
_SMALL_CAST = (3, 4)  # Two who only ever talk to each other are more likely to be real.


@dataclass
class _Evidence:
    spelling: str
    is_help_line: bool
    listeners: set[object] = field(default_factory=set)
    prompts: set[str] = field(default_factory=set)
    in_system_texts: int = 0


def identity(kind: str, detail: str) -> str:
    """Equal for one detail's spellings, with or without a country code."""
    return bare(detail)[-_NATIONAL_DIGITS:] if kind == "phone" else bare(detail)


def public_details(chats: Sequence[Chat], is_app_export: bool) -> list[str]:
    """As they are first spelt, the commonest first."""
    chats = list(_each_once(chats))
    evidence: dict[str, _Evidence] = {}
    customers: set[str] = set()
    brought = Counter[str]()
    for number, chat in enumerate(chats):
        customers |= (here := set(_customers_names(chat)))
        brought.update(_brought_by_customer(chat))
        listener = _partners(chat) or number  # All of a regular's chats count as one.
        for key, spelling, kind, prompt in _unprompted(chat, here):
            if key not in evidence:
                evidence[key] = _Evidence(spelling, _is_help_line(kind, spelling, chat.language))
            evidence[key].in_system_texts += prompt is None
            if prompt is not None or evidence[key].is_help_line:
                evidence[key].listeners.add(listener)
                evidence[key].prompts.add(prompt or "")
    # More chats bring more coincidences, so the bar rises with them.
    fewest = max(_FEWEST_CHATS, sqrt(len(chats)) / 4)
    is_private = is_app_export and _is_among_friends(chats)

    def is_public(key: str, found: _Evidence) -> bool:
        if found.is_help_line:
            return len(found.listeners) >= _FEWEST_FOR_A_HELP_LINE
        is_often = len(found.listeners) >= max(fewest, brought[key])
        # What only some chats' system text tells the replier is a customer's record.
        if len(found.listeners) <= 2 * found.in_system_texts < len(chats):
            return False
        is_varied = len(found.prompts) >= _FEWEST_PROMPTS
        pairs = map("".join, pairwise(map(bare, found.spelling.split())))
        return is_often and is_varied and not is_private and customers.isdisjoint([key, *pairs])

    public = [found for key, found in evidence.items() if is_public(key, found)]
    return [each.spelling for each in sorted(public, key=lambda each: -len(each.listeners))]


def _each_once(chats: Sequence[Chat]) -> Iterator[Chat]:
    """Without copies, later pieces of a long chat, and chats in which nobody is the firm."""
    seen, was_cut = set(), False
    for chat in chats:
        conversation = chat.conversation
        opening = next((turn for turn in conversation.turns if turn.is_spoken), None)
        words, is_piece = spoken(conversation.turns), was_cut and opening and opening.context_only
        if not (conversation.both_sides or is_piece or words in seen):
            seen.add(words)
            yield chat
        was_cut = len(conversation.turns) >= MAX_TURNS


def _partners(chat: Chat) -> frozenset[str]:
    names = (turn.name for turn in chat.conversation.turns if turn.role == "user")
    return frozenset(name for name in names if name in chat.speakers and name)


def _is_among_friends(chats: Sequence[Chat]) -> bool:
    """Most of a firm's customers come once or twice. Friends come back."""
    visits = Counter(name for chat in chats for name in _partners(chat))
    return bool(visits) and median(visits.values()) > 2


def _unprompted(chat: Chat, customers: set[str]) -> Iterator[tuple[str, str, str, str | None]]:
    """Each detail's identity, spelling and kind, and the message that it answers.

    System text answers nothing. It may hold the firm's help line, or the customer's record.
    """
    turns, heard, seen = chat.conversation.turns, "", set()
    chat_names = [name for name in customers if len(name) > 2]  # A user name may be made of one.
    # A greeting that opens the chat is told apart by what the customer says next.
    prompt = next((turn.content for turn in turns if turn.role == "user"), "")
    for turn, texts in zip(turns, chat.texts, strict=True):
        is_firm = turn.role == "system" or (turn.role == "assistant" and not turn.tool_calls)
        for text in texts if is_firm else ():
            # A product may have a customer's name inside its own.
            for detail in (*chat.details[text], *phrases_with_names(text.words, chat.language)):
                spelling = detail.text(text.words)
                key = identity(detail.kind, spelling)
                if detail.kind in NEVER_PUBLIC or (key, turn.role) in seen or key in heard:
                    continue
                seen.add((key, turn.role))
                is_theirs = detail.kind != "name" and any(part in key for part in chat_names)
                if not (is_theirs or _is_addressed(detail, text.words)):
                    answered = bare(prompt.rpartition("\n")[2][-200:])
                    yield key, spelling, detail.kind, None if turn.role == "system" else answered
        if turn.role in ("user", "tool"):
            heard = (heard + bare(" ".join(text.words for text in texts)))[-_REMEMBERED:]
            prompt = turn.content if turn.role == "user" else prompt


def _customers_names(chat: Chat) -> Iterator[str]:
    """Those of the speakers, those given as one's own, and those that repliers greet."""
    names = list(_partners(chat))
    for role, text, detail in chat.said():
        is_own = role != "assistant" and (text, detail.start) in chat.introduced
        if is_own or (role == "assistant" and _is_addressed(detail, text.words)):
            names.append(detail.text(text.words))
    for name in names:
        yield from map(bare, (name, *name.split()))


def _brought_by_customer(chat: Chat) -> set[str]:
    """The details that a customer is first to give. Names are not, as customers name products."""
    first: dict[str, str] = {}
    for role, text, detail in chat.said():
        if detail.kind != "name":
            first.setdefault(identity(detail.kind, detail.text(text.words)), role)
    return {key for key, role in first.items() if role == "user"}


def _is_addressed(detail: Detail, text: str) -> bool:
    if detail.kind != "name":
        return False
    before, after = text[max(detail.start - 2, 0) : detail.start], text[detail.end : detail.end + 4]
    is_set_off = (before == ", " and after[:1] in ".!?,") or (not detail.start and after[:1] == ",")
    is_titled = regex.match(r" ?(?:고객|님|씨|先生|女士|小姐|様|さ[んま])", after)
    return bool(is_set_off or is_titled or ADDRESSING.match(text, detail.start))


def _is_help_line(kind: str, detail: str, language: str) -> bool:
    if kind == "email":
        return bool(_ROLE_MAILBOX.match(detail))
    return kind == "phone" and is_toll_free(plain(detail), language)


def cast_member(conversation: Conversation, options: ReadOptions) -> str | None:
    """Whom its "You are NAME." line names, if that is a member of a cast."""
    asked = character_asked(conversation.turns)
    is_replier = asked and name_key(asked) in map(name_key, options.repliers)
    return asked if is_replier else part_of(conversation)


def characters_of(conversations: Sequence[Conversation]) -> list[str]:
    """A script's recurring speakers, the busiest first. Nobody, if it is no script.

    A help desk's agents recur too, and so do a few customers. But those say few of the customers'
    lines, and they never meet one another.
    """
    scenes = {spoken(each.turns): each for each in conversations}.values()  # A cast has copies.
    casts = [_speakers(each) for each in scenes]
    appearances = Counter(name for cast in casts for name in cast)
    recurring = {name for name, count in appearances.items() if count >= _FEWEST_SCENES}
    casts = [cast & recurring for cast in casts]
    if 2 * sum(len(cast) > 1 for cast in casts) <= len(casts):
        return []
    lines = [(each, turn) for each in scenes for turn in each.turns if turn.is_spoken]
    heard = [turn.name for each, turn in lines if each.both_sides or turn.role == "user"]
    share = sum(name in recurring for name in heard) / max(len(heard), 1)
    is_small_cast = len(recurring) in _SMALL_CAST and share >= 0.9
    if not (is_small_cast or (share > 0.5 and 2 * len(_in_threes(casts)) > len(recurring))):
        return []
    busiest = Counter(turn.name for _, turn in lines if turn.name and turn.name in recurring)
    return [name for name, _ in busiest.most_common()]


def _speakers(conversation: Conversation) -> set[str]:
    names = {turn.name for turn in conversation.turns if turn.name and turn.is_spoken}
    return {name for name in names if not role_called(name)}


def _in_threes(casts: Sequence[set[str]]) -> set[str]:
    """The speakers who meet two others who also meet."""
    met = defaultdict[str, set[str]](set)
    for cast in casts:
        for name in cast:
            met[name] |= cast - {name}
    return {
        name
        for name, others in met.items()
        if any(not others.isdisjoint(met[other]) for other in others)
    }
