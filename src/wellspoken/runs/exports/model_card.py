"""The README of an exported model. It holds no local path, system text or conversation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import tomli_w

from wellspoken.choices import FROM_SCRATCH
from wellspoken.data import ReadOptions
from wellspoken.data.characters import character_line
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import printable

_DECODER_ONLY = """\
from transformers import pipeline

chat = pipeline("text-generation", "FOLDER", max_new_tokens=LENGTH)
print(chat([{"role": "user", "content": "Hello!"}])[0]["generated_text"][-1]["content"])"""

_ENCODER_DECODER = """\
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("FOLDER")
model = AutoModelForSeq2SeqLM.from_pretrained("FOLDER")
messages = [{"role": "user", "content": "Hello!"}]
prompt = tokenizer.apply_chat_template(messages, return_tensors="pt", truncation=True)
written = model.generate(**prompt, max_new_tokens=LENGTH)
print(tokenizer.decode(written[0], skip_special_tokens=True))"""

_HRED = """\
import wellspoken

print(wellspoken.load("FOLDER").reply("Hello!"))"""

# Whatever says how the data was read may name people, and `system` is the user's own text.
_PRIVATE = {"system", "persona_label", *(each.name for each in fields(ReadOptions))} - {"redact"}

WITHOUT_MEMORY = (
    "These are the weights alone. The run's memory of past replies and documents stays behind, so "
    "they cite no source, never decline, and can state old or invented facts. For the whole "
    "system, use `wellspoken serve`."
)
# `transformers` refuses to save a model again whose own settings hold that temperature.
_FOR_VLLM = """For greedy replies, give vLLM `--override-generation-config '{"temperature": 0}'`."""
_ADAPTER = "Put it on its base with `PeftModel.from_pretrained`, and use this folder's tokenizer."


def model_card(
    recipe: Mapping[str, Any],
    encoder_decoder: bool,
    stands_alone: bool,
    reply_length: int,
    cast: Sequence[str] = (),
    has_memory: bool = False,
) -> str:
    """Unless the model `stands_alone`, its run replies with more than these weights."""
    is_hred = recipe["model"] == "hred"
    usage = _HRED if is_hred else _ENCODER_DECODER if encoder_decoder else _DECODER_ONLY
    sections = [_fenced(usage.replace("LENGTH", str(reply_length)), "python")]
    if not encoder_decoder:
        sections.append(_FOR_VLLM)
    if cast:
        lines = _fenced("\n".join(map(character_line, cast)), "text")
        sections.append(f"It plays a cast. End the system text with one of these:\n\n{lines}")
    if has_memory:
        sections.append(WITHOUT_MEMORY)
    if not stands_alone:
        sections.append("This is a part of the system. For all of it, open the run in wellspoken.")
    return _card(recipe, "transformers", "Chat model", sections)


def adapter_card(recipe: Mapping[str, Any]) -> str:
    return _card(recipe, "peft", "Chat adapter", [_ADAPTER])


def merged_card(card: str) -> str:
    """An adapter's card, for the model that it was merged into."""
    card = card.replace("library_name: peft", "library_name: transformers", 1)
    return card.replace("# Chat adapter", "# Chat model", 1).replace(f"{_ADAPTER}\n\n", "", 1)


def _card(recipe: Mapping[str, Any], library: str, title: str, usage: list[str]) -> str:
    runs = _lineage(recipe)
    base = runs[0]["model"]
    header = [f"library_name: {library}", "tags: [conversational, wellspoken]"]
    if not Path(base).is_absolute() and base not in FROM_SCRATCH:
        header.append(f"base_model: {base}")
    steps = ", and then ".join(_code(run["objective"]) for run in runs)
    sections = [
        "\n".join(["---", *header, "---"]),
        f"# {title}",
        f"{_code(_shareable(runs[0])['model'])}, trained with wellspoken's {steps}. It can repeat "
        "what its training conversations say, and any base model's licence applies.",
        _on_redaction([run.get("redact") for run in runs]),
        *usage,
        "## Recipe" if len(runs) == 1 else "## Recipes, in order",
        *(_fenced(tomli_w.dumps(_shareable(run)).strip(), "toml") for run in runs),
    ]
    return "\n\n".join(sections) + "\n"


def _on_redaction(redacted: list[bool | str | None]) -> str:
    if all(redacted):
        spared = ", but for a script's names and published data sets" * ("auto" in redacted)
        return f"The personal details found in its conversations were swapped first{spared}."
    which = "an earlier run's conversations" if redacted[-1] else "its conversations"
    return f"Personal details in {which} may not have been redacted."


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(_longest_backticks(text) + 1, 3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def _code(text: str) -> str:
    ticks, pad = "`" * (_longest_backticks(text) + 1), " " * ("`" in text)
    return f"{ticks}{pad}{printable(' '.join(text.split()))}{pad}{ticks}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _lineage(recipe: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The recipe of each run since the base model, the earliest first."""
    runs, seen = [recipe], set()
    while (model := Path(runs[0]["model"])) not in seen and model.name in ("model", "adapter"):
        seen.add(model)  # A run that was moved into its parent's place names itself.
        if earlier := RunFolder(model.parent).stored_recipe():
            runs.insert(0, earlier)
    return runs


def _shareable(recipe: Mapping[str, Any]) -> dict[str, Any]:
    paths = {key: Path(recipe[key]) for key in ("model", "vectors", "persona") if key in recipe}
    names = {key: path.name for key, path in paths.items() if path.is_absolute() or path.exists()}
    return {key: value for key, value in {**recipe, **names}.items() if key not in _PRIVATE}
