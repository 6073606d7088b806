"""Giving an export its source's own files back.

`save_pretrained` rewrites them in the installed release's terms, which an older one silently
misreads, and it leaves out files that llama.cpp and processors need.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from wellspoken.models.loading import adapter_base, model_file
from wellspoken.models.templates import stored_template

_UNCHANGED = (
    "tokenizer.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tekken.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "processor_config.json",
    "preprocessor_config.json",
    "video_preprocessor_config.json",
)


def restore_config(source: str, folder: Path, model: Any) -> None:
    saved, config = _read(folder / "config.json"), _read(_source_file(source, "config.json"))
    config.pop("task_specific_params", None)
    for part in (config, *(each for each in config.values() if isinstance(each, dict))):
        part |= {key: saved["dtype"] for key in ("dtype", "torch_dtype") if key in part}
    # Some models open only as a part of what was saved.
    if config["model_type"] == saved["model_type"]:
        _write(config | {"architectures": [type(model).__name__]}, folder / "config.json")


def restore_tokenizer_files(source: str, folder: Path, tokenizer: Any) -> None:
    """Replace what was saved in `folder`, except where training changed it."""
    for name in _UNCHANGED:
        if file := _source_file(source, name):
            shutil.copyfile(file, folder / name)
    name = "tokenizer_config.json"
    options = _read(_source_file(source, name)) or _read(folder / name)
    options["pad_token"] = options.get("pad_token") or tokenizer.pad_token
    options |= {"chat_template": stored_template(tokenizer), "padding_side": tokenizer.padding_side}
    _write(options, folder / name)


def _source_file(source: str, name: str) -> Path | None:
    """An adapter has the files of its base, unless it brings its own."""
    return model_file(source, name) or model_file(adapter_base(source) or source, name)


def _read(file: Path | None) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file else {}


def _write(content: dict[str, Any], file: Path) -> None:
    file.write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding="utf-8")
