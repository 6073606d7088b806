"""Whether data is a script, whose speakers are characters and nobody's personal details."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from wellspoken.data.characters import character_asked, part_of
from wellspoken.data.conversation import Conversation, spoken
from wellspoken.data.names import name_key
from wellspoken.data.options import ReadOptions
from wellspoken.data.speakers import role_called

_FEWEST_SCENES = 3
_SMALL_CAST = (3, 4)  # Two who only ever talk to each other are more likely to be real.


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
