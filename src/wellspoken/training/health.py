"""Failures that show in a handful of replies, and need no model to see."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from wellspoken.data.reading import excerpt
from wellspoken.generation.reply import Reply, spoken_replies
from wellspoken.judges.faults.repeats import is_looping
from wellspoken.text.overlap import wording

# By how large a share of the replies each must pass the people's own rate.
_TOO_MANY_EMPTY, _TOO_MANY_LOOPS, _TOO_MANY_ALIKE = 0.15, 0.2, 0.3
_FEWEST_ALIKE = 3


def health_warnings(replies: Sequence[Reply]) -> Iterator[str]:
    """A sentence for each of these that holds: many replies are empty, loop, or are the same."""
    replies = [reply for reply in spoken_replies(replies) if not reply.tool_calls]
    total = len(replies)

    def excess(shows: Callable[[str], bool], share: float) -> int:
        """How many replies show it, if that is too many; else 0."""
        ours = sum(shows(reply.reply) for reply in replies)
        return ours if ours - sum(shows(r.reference) for r in replies) >= share * total else 0

    if empty := excess(lambda text: not text.strip(), _TOO_MANY_EMPTY):
        yield (
            f"{empty} of {total} validation replies are empty. Train for longer, and check what "
            "trains with `wellspoken inspect DATA --model M`."
        )
    if loops := excess(is_looping, _TOO_MANY_LOOPS):
        yield (
            f"{loops} of {total} validation replies loop. Try more data or another learning rate, "
            "or reply with --no-repeat-ngram 3."
        )
    said = {wording(reply.reply): reply.reply for reply in replies}
    for commonest, _ in Counter(filter(None, (wording(r.reply) for r in replies))).most_common(1):
        alike = excess(lambda text: wording(text) == commonest, _TOO_MANY_ALIKE)  # noqa: B023
        if alike >= _FEWEST_ALIKE:
            yield (
                f"{alike} of {total} validation replies are the same, {excerpt(said[commonest])}. "
                "The model hardly reads its context: give it more data, or start from a larger one."
            )
