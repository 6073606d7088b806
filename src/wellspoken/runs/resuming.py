"""Making sure that a resumed run is the same run."""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

from wellspoken.data import Conversation
from wellspoken.errors import InputError
from wellspoken.runs.folder import RunFolder

TOKENS = "checksum of the tokens"

# These change neither the batches nor the weights.
_FREE_ON_RESUME = {"report_to", "gradient_checkpointing"}
_CORRECTED_RENDERING = (
    "An earlier release of wellspoken began this run, and rendering has been corrected since: tool "
    "calls, their results and the list of tools are kept, and text that spells a control token "
    "stays text. That changes the tokens of data that holds any of these. Finish the run with the "
    "release that began it, or train afresh in another --out."
)


def describe(conversations: Sequence[Conversation]) -> str:
    """A line that differs whenever the conversations' messages do."""
    digest = blake2b(digest_size=8)
    for conversation in conversations:
        messages = [turn.as_dict() for turn in conversation.turns]
        digest.update(json.dumps([conversation.both_sides, messages]).encode())
    return f"{len(conversations):,} conversations with checksum {digest.hexdigest()}"


def check_same(
    folder: RunFolder, recipe: Mapping[str, Any], facts: Mapping[str, Any], has_calls: bool
) -> None:
    """Refuse to resume with a recipe or facts that would make it another run.

    `has_calls` is whether the data holds tool calls: version 1 left out conversations that had
    only those to learn from, so its data's checksum can differ for the same file.
    """
    if not folder.is_started:
        return
    before, now = folder.facts(), dict(facts)
    if stored := folder.stored_recipe():
        # Before the key existed, LoRA left the markers alone.
        stored = ({"train_markers": False} if stored.get("lora") else {}) | stored
        before, now = _flat(stored) | before, _flat(recipe) | now
    differences = {
        key: f"{key} was {before.get(key, 'not set')} and is "
        + ("not set" if value is None else f"now {value}")
        for key, value in now.items()
        if key not in {"format_version", *_FREE_ON_RESUME} and before.get(key) != value
    }
    if not differences:
        return
    remedy = f"Give the same data and --config {folder.recipe}, or choose another --out."
    rendered = {TOKENS, *(("training data", "validation data") if has_calls else ())}
    if before["format_version"] == 1 and differences.keys() & rendered:
        remedy = _CORRECTED_RENDERING
    listed = "; ".join(list(differences.values())[:4])
    raise InputError(f"Cannot resume {folder.path}: {listed}. {remedy}")


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
