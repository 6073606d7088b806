"""`update`: a run with new conversations, feedback or documents, or without some conversations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from scipy.special import logit

from wellspoken.atomic import atomic_write
from wellspoken.comparison.compare import compare
from wellspoken.data import Conversation, Message, ReadOptions, Source, pairs_of
from wellspoken.data.characters import cast_of
from wellspoken.data.files.outputs import check_new_folder
from wellspoken.data.splits import merge_corpora
from wellspoken.errors import InputError
from wellspoken.keywords import accepts_fields
from wellspoken.memory.documents import Passage
from wellspoken.memory.store import FROM_FEEDBACK, Memory, id_of
from wellspoken.replying.confidence import Policy
from wellspoken.replying.feedback import Feedback, is_feedback, read_feedback
from wellspoken.runs.folder import RunFolder, model_location
from wellspoken.terminal import listed, note
from wellspoken.training.data import passages_of, read_as_run
from wellspoken.training.pipeline import train

_HELD_OUT, _MOST_HELD_OUT = 0.2, 200  # Of the new conversations, to compare two runs on.
_COMPARED = 400  # Of their prompts.


@accepts_fields
def update(
    run: str | Path,
    *data: Source,
    out: str | Path,
    documents: str | Path | None = None,
    forget: str | Sequence[str] = (),
    retrain: bool = False,
    read_options: ReadOptions | None = None,
) -> Path:
    """Write a changed copy of `run` to the new folder `out`, and return that.

    Args:
        data: Conversations, or feedback from `serve` or `playground --rate`.
        documents: They replace the run's own.
        forget: The ids of conversations to take out.
        retrain: Train again, on the old and the new conversations. Otherwise only the memory
            changes.
    """
    old, out = RunFolder(run), Path(out).expanduser()
    forgotten = {forget} if isinstance(forget, str) else set(map(str, forget))
    if not old.is_started:
        raise InputError(f"{run} is no run. Name a folder that `train` or `update` wrote.")
    model_location(run)
    if not (data or documents or forgotten or retrain):
        raise InputError("Nothing would change. Give DATA, --documents, --forget or --retrain.")
    if not (retrain or old.has_memory):
        raise InputError(f"{run} has no memory to change. Add --retrain.")
    check_new_folder(out)

    passages, known = passages_of(documents, old), old.training_conversations()
    feedback, new = _read(old, data, read_options or ReadOptions())
    new = merge_corpora([known, new])[len(known) :]
    _announce_forgetting(old, forgotten, known, new, retrain)
    known, new = ([c for c in chats if id_of(c) not in forgotten] for chats in (known, new))
    if not pairs_of([*known, *new]):
        raise InputError("No conversation would be left. Forget fewer, or give new ones.")
    note(f"New conversations: {len(new):,}, with {len(pairs_of(new)):,} replies.")

    if retrain:
        _retrain(old, known, new, passages, out)
        return out
    with atomic_write(out, parents=True) as draft:
        folder = RunFolder(draft)
        folder.copy_from(old, lambda chat: id_of(chat) not in forgotten, new)
        Memory.build([*known, *new], passages).save(folder.memory)
        _recalibrated(Policy.read(old.policy), feedback).save(folder.policy)
    note(f"The updated run is in {out}. Its weights are those of {run}.")
    return out


def _read(
    run: RunFolder, data: Sequence[Source], options: ReadOptions
) -> tuple[list[Feedback], list[Conversation]]:
    feedback, chats = list[Feedback](), list[Conversation]()
    for source in data:
        if isinstance(source, str | Path) and is_feedback(source):
            rows = read_feedback(source)
            feedback += (marked := [row for row in rows if row.mark])
            note(
                f"Read {len(rows):,} drafts from {source}, of which {len(marked):,} have feedback."
            )
        else:
            corpus, _ = read_as_run(run, source, options)
            corpus.announce()
            chats += corpus.conversations
    return feedback, chats + conversations_of(feedback)


def conversations_of(feedback: Sequence[Feedback]) -> list[Conversation]:
    """What was sent, in its conversation. A draft that goes on from another joins that one's."""
    open_chats: dict[tuple[tuple[str, str], ...], Conversation] = {}
    for row in feedback:
        if not (row.sent or "").strip():
            continue
        turns = (*row.prompt.messages, Message("assistant", row.sent or ""))
        said = tuple((turn.role, turn.content) for turn in turns)
        opening = next(
            (said[:n] for n in range(len(said) - 1, 0, -1) if said[:n] in open_chats), ()
        )
        earlier = open_chats.pop(opening, Conversation((), id=FROM_FEEDBACK + row.id))
        # Nobody has vouched for the replies in between.
        between = (replace(t, context_only=True) for t in turns[len(opening) : -1])
        whole = (*earlier.turns, *between, turns[-1])
        open_chats[said] = replace(earlier, turns=whole, tools=row.prompt.tools)
    return list(open_chats.values())


def _recalibrated(policy: Policy, feedback: Sequence[Feedback]) -> Policy:
    """By the drafts that a person saw, and that no earlier update has counted."""
    seen = [
        (row, row.draft.confidence)
        for row in feedback
        if row.draft.confidence
        and (row.origin == "rating" or not row.draft.declined)
        and (policy.feedback_until is None or row.time > policy.feedback_until)
    ]
    if not seen:
        return policy
    log_odds = [(logit(min(chance, 0.9999)) - policy.offset) / policy.slope for _, chance in seen]
    policy = policy.calibrated(log_odds, [row.mark == "send" for row, _ in seen])
    note(f"The confidence is now calibrated on {len(seen):,} drafts. {policy.promise}")
    return policy.model_copy(update={"feedback_until": max(row.time for row, _ in seen)})


def _announce_forgetting(
    run: RunFolder,
    forgotten: set[str],
    known: Sequence[Conversation],
    new: Sequence[Conversation],
    retrains: bool,
) -> None:
    if unknown := forgotten - set(map(id_of, [*known, *new])):
        raise InputError(
            f"{run.path} has no conversation with the id {listed(sorted(unknown))}. An id is the "
            "one in your data, or the one that a reply gives as its source."
        )
    if not forgotten:
        return
    parent = RunFolder.around(run.stored_recipe()["model"])
    if retrains and parent and forgotten & set(map(id_of, parent.training_conversations())):
        raise InputError(
            f"{run.path} was trained on top of {parent.path}. Forget them there first."
        )
    trained = set(map(id_of, known)) - set(map(id_of, run.added_conversations()))
    if (seen := forgotten & trained) and not retrains:
        note(
            f"The weights trained on {listed(sorted(seen))}, and can still repeat what was said "
            "there. To train without, add --retrain."
        )
    note(f"Left out: {listed(sorted(forgotten))}. {run.path} itself is unchanged, so delete it.")


def _retrain(
    old: RunFolder,
    known: list[Conversation],
    new: list[Conversation],
    passages: Sequence[Passage],
    out: Path,
) -> None:
    """From the run's own start, by its recipe. Only new conversations are unseen by both runs."""
    new = Random(0).sample(new, len(new))
    count = min(round(_HELD_OUT * len(new)), _MOST_HELD_OUT)
    unseen, chats = new[:count], [*known, *new[count:]]
    memory = True if passages and not cast_of(chats) else None
    train(chats, out=out, config=old.recipe, documents=passages, memory=memory)
    if not unseen:
        note(f"There are too few new conversations to compare {out} with {old.path} on.")
        return
    report = out / "report.html"
    (verdict,) = compare([old.path, out], unseen, report=report, limit=_COMPARED)[
        "verdicts"
    ].values()
    advice = f"Use {out}" if verdict["outcome"] == "better" else f"That is no reason to use {out}"
    note(f"On {count:,} new conversations that neither has seen: {verdict['text']}")
    note(f"{advice}. The replies are in {report}.")
