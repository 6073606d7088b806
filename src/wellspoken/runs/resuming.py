"""Making sure that a resumed run is the same run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from hashlib import blake2b
from typing import Any
from zlib import crc32

from wellspoken.data import Conversation, ReadOptions
from wellspoken.errors import InputError
from wellspoken.migrations.runs import remedy_for_other_tokens
from wellspoken.models.loading import adapter_base, model_file
from wellspoken.runs.folder import CAST, PUBLIC, RunFolder

TOKENS = "checksum of the tokens"
FROZEN = "checksum of the base model's weights"

# These change neither the batches nor the weights.
_FREE_ON_RESUME = {"report_to", "gradient_checkpointing"}
# The data's checksum shows whether these matter.
_FREE_ON_RESUME |= {each.name for each in fields(ReadOptions)} - {"redact"}


def describe(conversations: Sequence[Conversation]) -> str:
    """A line that differs whenever the conversations' messages do."""
    digest = blake2b(digest_size=8)
    for conversation in conversations:
        messages = [turn.as_dict() for turn in conversation.turns]
        digest.update(json.dumps([conversation.both_sides, messages]).encode())
    return f"{len(conversations):,} conversations with checksum {digest.hexdigest()}"


def weights_checksum(model: str) -> str:
    """Of the files that a LoRA run reads again, as its checkpoints hold only the adapter."""
    config, checksum = model_file(adapter_base(model) or model, "config.json"), 0
    for file in sorted(config.parent.iterdir()) if config else ():
        if file.suffix in (".safetensors", ".bin"):
            with file.open("rb") as opened:
                while block := opened.read(2**24):
                    checksum = crc32(block, checksum)
    return f"{checksum:08x}"


def check_same(
    folder: RunFolder, recipe: Mapping[str, Any], facts: Mapping[str, Any], has_calls: bool
) -> None:
    """Refuse to resume with a recipe or facts that would make it another run.

    With `has_calls`, the data's own checksum depends on how tool calls are rendered.
    """
    if not folder.is_started:
        return
    stored = folder.stored_recipe()
    before, now = _flat(stored) | folder.facts(), _flat(recipe if stored else {}) | dict(facts)
    # A fact that an earlier release did not record cannot have changed.
    unrecorded = {FROZEN, CAST, PUBLIC, "redact"} - before.keys()
    differences = {
        key: f"{key} was {before.get(key, 'not set')} and is "
        + ("not set" if value is None else f"now {value}")
        for key, value in now.items()
        if key not in {"format_version", *_FREE_ON_RESUME, *unrecorded} and before.get(key) != value
    }
    if not differences:
        return
    remedy = f"Give the same data and --config {folder.recipe}, or choose another --out."
    if differences.keys() & {TOKENS, *(("training data", "validation data") if has_calls else ())}:
        remedy = remedy_for_other_tokens(folder.version) or remedy
    if FROZEN in differences:
        remedy = "Put back the weights that the adapter was trained on, or choose another --out."
    listed = "; ".join(list(differences.values())[:4])
    raise InputError(f"Cannot resume {folder.path}: {listed}. {remedy}")


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
