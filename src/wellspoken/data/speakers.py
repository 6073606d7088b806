"""Who is the user and who the assistant."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wellspoken.data.conversation import Conversation, Role, Turn
from wellspoken.data.reading import Reading, excerpt

_ALIASES: dict[Role, str] = {
    "system": "system developer",
    "user": "user human customer client prompter usr",
    "assistant": "assistant gpt chatgpt bot chatbot ai model agent bard bing",
    "tool": "tool function observation function_response ipython",
}
_ROLES: dict[str, Role] = {
    alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()
}


class Said(NamedTuple):
    """A line and its speaker, who may turn out to be a role or a name."""

    speaker: str
    text: str


def role_called(label: str) -> Role | None:
    return _ROLES.get(label.strip().casefold())


def role_of(label: str, place: str, reading: Reading) -> tuple[Role, str | None]:
    """The role that a label stands for. With --reply-as, other labels are speakers' names."""
    if role := role_called(label):
        return role, None
    options = reading.options
    skipped = label.strip().casefold() in map(str.casefold, options.skip_speakers)
    if label.strip() and (options.reply_as or skipped):
        return "user", label.strip()
    raise reading.error(
        place,
        f"unknown role {excerpt(label)}. Use system, user, assistant or tool; or, if roles are "
        "speakers' names, choose the one to imitate with --reply-as.",
    )


def alternating(texts: Iterable[str]) -> Conversation:
    """A conversation of two nameless speakers who take turns."""
    turns = (Turn("assistant" if index % 2 else "user", text) for index, text in enumerate(texts))
    return Conversation(tuple(turns), both_sides=True)


def conversations_of(scenes: list[list[Said]], reading: Reading) -> Iterator[Conversation]:
    """Speakers are roles if all of them, throughout the source, are named like roles."""
    skipped = set(map(str.casefold, reading.options.skip_speakers))
    labels = {said.speaker for scene in scenes for said in scene}
    roles = {label: role_called(label) for label in labels if label.casefold() not in skipped}
    have_roles = all(roles.values()) and "assistant" in roles.values()
    if not have_roles:
        roles = {label: role for label, role in roles.items() if role == "system"}
    for scene in scenes:
        turns = (
            Turn(role, text) if (role := roles.get(speaker)) else Turn("user", text, speaker)
            for speaker, text in scene
        )
        yield Conversation(tuple(turns), both_sides=not have_roles)
