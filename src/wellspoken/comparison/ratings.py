"""One system's drafts, for people to mark send, edit or discard. They are kept as feedback."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, cast, get_args

from wellspoken.comparison.prompt_set import PromptSet
from wellspoken.comparison.sampling import Sample
from wellspoken.data import Message
from wellspoken.data.files.outputs import check_writable
from wellspoken.data.options import REDACTION
from wellspoken.errors import InputError
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.replying.feedback import Draft, FeedbackStore, Mark, privacy_of, read_feedback
from wellspoken.terminal import note

_PREFIX = "rating-"  # Of a draft's id, before a hash of how all were made, and its number.


class Ballot(NamedTuple):
    """All that a rater is shown. The confidence is left out, as their marks are to test it."""

    number: int
    messages: Sequence[Message]
    draft: str
    sources: list[dict[str, str]]
    choices: dict[str, str]  # The `mark` so far, and the text to go with `edit` and `discard`.


class Ratings:
    """It has the methods of a `Study`, but a draft takes one mark, from whoever comes to it."""

    def __init__(self, store: FeedbackStore) -> None:
        self._store, self._drafts = store, store.read()
        self.asked = range(len(self._drafts))
        self.identity = _hash([(each.id, each.time) for each in self._drafts])
        self._on_show: dict[str, int] = {}

    def judged(self, rater: str) -> set[int]:
        return {number for number, each in enumerate(self._drafts) if each.mark}

    def ballot(self, rater: str, number: int) -> Ballot:
        stored = self._drafts[self._checked(number)]
        self._on_show[rater] = number
        choices = {"mark": stored.mark or "", "edit": stored.draft.message.content, "discard": ""}
        if stored.mark in choices and stored.sent:
            choices[stored.mark] = stored.sent
        sources = [each._asdict() for each in stored.draft.sources]
        return Ballot(number, stored.prompt.messages, stored.draft.text, sources, choices)

    def next_ballot(self, rater: str, after: int = -1) -> Ballot | None:
        """The next without a mark; then those skipped; then those that others have before them."""
        taken = {number for other, number in self._on_show.copy().items() if other != rater}
        waiting = set(self.asked) - self.judged(rater)
        number = min(waiting, key=lambda n: (n in taken, n <= after, n), default=None)
        return None if number is None else self.ballot(rater, number)

    def vote(self, rater: str, number: int, choices: Mapping[str, str]) -> str | None:
        """On disk when this returns, in place of any earlier mark. Gives a remark for the rater."""
        stored, mark = self._drafts[self._checked(number)], cast(Mark, choices.get("mark"))
        if mark not in get_args(Mark):
            raise InputError("Choose Send, Edit or Discard.")
        text = choices.get(mark, "").strip()
        # A draft that was left as it was is no correction, and must not be learnt as one.
        sent = None if text.split() in ([], stored.draft.message.content.split()) else text
        self._drafts[number] = self._store.mark(stored.id, mark, sent)
        if sent and self._drafts[number].sent != sent:
            return "Personal details in your text were swapped for made-up ones."
        return None

    def _checked(self, number: int) -> int:
        if number not in self.asked:
            raise InputError("There is no such draft. Reload the page.")
        return number


def open_ratings(path: Path, sample: Sample) -> Ratings:
    """The ratings in `path`, or else new ones of this sample."""
    path, systems = path.expanduser(), sample.systems
    stored = read_feedback(path) if path.exists() else []
    if not all(each.id.startswith(_PREFIX) for each in stored):
        raise InputError(f"{path} holds the feedback of `serve`. Give --rate a file of its own.")
    if len(systems) != 1 and (systems or sample.data is not None or not stored):
        raise InputError(
            "--rate takes one run, model or replies file. To go on with a file's stored drafts, "
            "give --rate alone."
        )
    privacy = privacy_of(systems[0] if systems else path.parent).stated(REDACTION)
    privacy_options = sample.read_options.over(privacy)
    if systems:
        reading = sample.read_options
        if not reading.redact:  # Then these are for the file alone.
            reading = replace(reading, keep=(), redact_patterns=(), names_model=None)
        prompts = replace(sample, read_options=reading).prompts()
        stem = f"{_PREFIX}{_hash([sample.origin(), _known_of(prompts)])}-"
        if not stored:
            check_writable(path, *systems, sample.data)
            (replies,) = prompts.replies(sample.decoding)
            drafts = [
                Draft(f"{stem}{n}", r.query.prompt, r.completion) for n, r in enumerate(replies)
            ]
            FeedbackStore(path, privacy_options).add(drafts)
            prompts.finish()
        elif not stored[0].id.startswith(stem):
            raise InputError(
                f"{path} holds the drafts of another system, other data or other options. Give "
                f"--rate a new file, or go on with those: wellspoken playground --rate {path}"
            )
    if stored:
        note(f"Going on with the {len(stored):,} drafts stored in {path}; none is made anew.")
    return Ratings(FeedbackStore(path, privacy_options))


def _known_of(prompts: PromptSet) -> object:
    """What tells one set of drafts from another, before any is made."""
    (system,) = prompts.systems
    if isinstance(system, StoredReplies):
        return [(each.query, each.completion) for each in prompts.replies()[0]]
    return system.name, prompts.queries


def _hash(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]
