"""Making sure that a resumed run is the same run."""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any
from zlib import crc32

from wellspoken.data import Conversation
from wellspoken.errors import InputError
from wellspoken.models.loading import adapter_base, model_file
from wellspoken.runs.folder import CAST, PUBLIC, RunFolder

TOKENS = "checksum of the tokens"
FROZEN = "checksum of the base model's weights"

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
    folder: RunFolder,
    recipe: Mapping[str, Any],
    facts: Mapping[str, Any],
    has_calls: bool,
    unrecorded: Mapping[str, Any],
) -> None:
    """Refuse to resume with a recipe or facts that would make it another run.

    `has_calls` is whether the data holds tool calls: version 1 left out conversations that had
    only those to learn from, so its data's checksum can differ for the same file.
    `unrecorded` is what the objective's settings were, where the stored recipe lacks them.
    """
    if not folder.is_started:
        return
    before, now = folder.facts(), dict(facts)
    for key in {FROZEN, CAST, PUBLIC} - before.keys():  # An earlier release did not record it.
        now.pop(key, None)
    if stored := folder.stored_recipe():
        # Before the key existed, LoRA left the markers alone.
        stored = ({"train_markers": False} if stored.get("lora") else {}) | stored
        if "redact" not in stored:
            recipe = {key: value for key, value in recipe.items() if key != "redact"}
        before, now = _flat(unrecorded, "settings.") | _flat(stored) | before, _flat(recipe) | now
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
