"""Fields that say whether a text should train. Each is honoured or refused, never passed over."""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data import columns
from wellspoken.data.reading import Reading, Record, excerpt

_APPROVING = ("label", "kto_tag", "loss", "train", "training", "chosen")
_SCALING = ("weight", "loss_scale")
_TRUTH = {"true": True, "1": True, "1.0": True, "yes": True}
_TRUTH |= {"false": False, "0": False, "0.0": False, "no": False}
VERDICTS = (*_APPROVING, *_SCALING, "rejected", "rank")
_FIELDS = frozenset(VERDICTS)


def truth(value: Any) -> bool | None:
    """What a JSON value or a table's cell says, if it is a yes or a no."""
    return (
        _TRUTH.get(str(value).strip().casefold()) if isinstance(value, str | int | float) else None
    )


def objection(fields: Mapping[str, Any]) -> str | None:
    """The field by which a record or a message is not to be learnt."""
    if _FIELDS.isdisjoint(fields):
        return None
    against = (name for name in (*_APPROVING, *_SCALING) if truth(fields.get(name)) is False)
    return next(against, "rejected" if truth(fields.get("rejected")) else None)


def without_classes(records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    """A `label` of 0 is a class, not a verdict, where other records have a 2 or a name."""
    for first in records:
        if "label" not in first.fields:
            yield first
            continue
        rest = [first, *records]
        labels = {str(each.fields.get("label") or "") for each in rest} - {""}
        if classes := sorted(label for label in labels if truth(label) is None):
            reading.remark(f"'label' holds classes such as {excerpt(classes[0])}, and is not used.")
            for each in rest:
                each.fields.pop("label", None)
        yield from rest


def approved(records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    """Of records that each hold a reply: those with no objection, and the best ranked."""
    ranked: dict[str, list[tuple[float, Record]]] = {}
    for record in without_classes(records, reading):
        if name := objection(record.fields):
            reading.notes[f"records that {name!r} marks as not to be learnt, skipped"] += 1
        elif (rank := rank_of(record.fields)) is not None:
            ranked.setdefault(prompt_key(record, reading), []).append((rank, record))
        else:
            yield record
    for rivals in ranked.values():
        best = min(rank for rank, _ in rivals)
        kept = [record for rank, record in rivals if rank == best]
        reading.notes["replies behind another in 'rank', skipped"] += len(rivals) - len(kept)
        yield from kept


def rank_of(fields: Mapping[str, Any]) -> float | None:
    """The lowest is the best."""
    try:
        return float(fields["rank"]) if "rank" in fields else None
    except (TypeError, ValueError):
        return None


def prompt_key(record: Record, reading: Reading) -> str:
    """Equal for records whose replies answer the same prompt."""
    fields = record.fields
    for name in ("messages", "conversations"):
        if isinstance(fields.get(name), list):
            return repr(fields[name][:-1])
    names = (columns.PROMPT.find(fields, reading.options), "instruction", "system", "history")
    return repr([fields.get(name or "") for name in names]) if names[0] else record.place


def refuse_unheeded(record: Record, names: tuple[str, ...], reading: Reading) -> None:
    for name in names:
        value = record.fields.get(name)
        if (
            (rank_of(record.fields) is not None)
            if name == "rank"
            else value and truth(value) is None
        ):
            raise reading.error(
                record.place,
                f"{name!r} says which text should train, but has no meaning in this layout. "
                "Put that text in the turns, or rename or remove the field.",
            )
