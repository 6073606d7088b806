"""Who is the user and who the assistant."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from wellspoken.data.conversation import Conversation, Message, Role
from wellspoken.data.reading import Reading, excerpt, listing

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

    place: str
    speaker: str
    text: str
    name: str | None = None


@lru_cache(maxsize=4096)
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
    turns = (
        Message("assistant" if index % 2 else "user", text) for index, text in enumerate(texts)
    )
    return Conversation(tuple(turns), both_sides=True)


def conversations_of(scenes: list[list[Said]], reading: Reading) -> Iterator[Conversation]:
    """Speakers are roles if, throughout the source, they are named like roles; otherwise names."""
    skipped = set(map(str.casefold, reading.options.skip_speakers))
    # A lone line holds no reply, and may be a heading such as `Title: Refunds`.
    heard = Counter(said.speaker for scene in scenes if len(scene) > 1 for said in scene)
    labels = [label for label, _ in heard.most_common() if label.casefold() not in skipped]
    roles = {label: role for label in labels if (role := role_called(label))}
    names = [label for label in labels if label not in roles]
    sides = {"user", "assistant"} & set(roles.values())
    # A play may have a Customer and an Assistant among its characters.
    mostly_roles = 2 * sum(heard[label] for label in roles) > sum(heard[label] for label in labels)
    if names and mostly_roles and len(sides) == 2 and not reading.options.reply_as:
        odd = next(said for scene in scenes for said in scene if said.speaker == names[0])
        raise reading.error(
            odd.place,
            f"unknown role {excerpt(odd.speaker)} among {listing(roles)}. Correct it, leave it "
            "out with --skip-speaker, or choose the speaker to imitate with --reply-as.",
        )
    both_sides = bool(names) or "assistant" not in sides
    if both_sides:
        roles = {label: role for label, role in roles.items() if role == "system"}
        if labels and not (reading.options.reply_as or reading.as_script):
            reading.remark(f"Speakers: {listing(labels, 6)}. To imitate one, use --reply-as.")
    for scene in scenes:
        turns = (
            Message(role, said.text, said.name)
            if (role := roles.get(said.speaker))
            else Message("user", said.text, said.name or said.speaker)
            for said in scene
        )
        yield Conversation(tuple(turns), both_sides)
