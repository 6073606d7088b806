"""The README of an exported model. It holds no local path and none of the conversations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from wellspoken.models.scratch import FROM_SCRATCH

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


def model_card(
    recipe: Mapping[str, Any], encoder_decoder: bool, stands_alone: bool, reply_length: int
) -> str:
    """Unless the model `stands_alone`, its run replies with more than these weights."""
    model = recipe["model"]
    paths = {key: Path(recipe[key]) for key in ("model", "vectors", "persona") if key in recipe}
    shared = {**recipe, **{key: path.name for key, path in paths.items() if path.exists()}}
    if "teacher" in recipe.get("settings", {}):  # A folder or a server's address.
        shared["settings"] = {**recipe["settings"], "teacher": "(not shown)"}
    usage = _HRED if model == "hred" else _ENCODER_DECODER if encoder_decoder else _DECODER_ONLY
    header = ["library_name: transformers", "tags: [conversational, wellspoken]"]
    if not Path(model).is_absolute() and model not in FROM_SCRATCH:
        header.append(f"base_model: {model}")
    sections = [
        "\n".join(["---", *header, "---"]),
        "# Chat model",
        f"`{shared['model']}`, trained with wellspoken's `{recipe['objective']}` objective. It can "
        "repeat what its training conversations say, and any base model's licence applies.",
        f"```python\n{usage.replace('LENGTH', str(reply_length))}\n```",
    ]
    if not stands_alone:
        sections.append("This is a part of the system. For all of it, open the run in wellspoken.")
    return "\n\n".join([*sections, "## Recipe", f"```toml\n{tomli_w.dumps(shared)}```\n"])
