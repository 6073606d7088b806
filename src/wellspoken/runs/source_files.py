"""Giving an export its source's own files back.

`save_pretrained` rewrites them in the installed release's terms, which an older one silently
misreads, and it leaves out files that llama.cpp and processors need.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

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


def restore_source_files(source: str, folder: Path, model: Any, tokenizer: Any) -> None:
    """Replace what was saved in `folder`, except where training changed it."""
    for name in _UNCHANGED:
        if file := _source_file(source, name):
            shutil.copyfile(file, folder / name)

    saved, config = _read(folder / "config.json"), _read(_source_file(source, "config.json"))
    # A multimodal model may have been opened as its text model alone.
    if config.get("model_type") == saved["model_type"]:
        config.pop("task_specific_params", None)
        config |= {key: saved["dtype"] for key in ("dtype", "torch_dtype") if key in config}
        _write(config | {"architectures": [type(model).__name__]}, folder / "config.json")

    name = "tokenizer_config.json"
    options = _read(_source_file(source, name)) or _read(folder / name)
    if isinstance(template := tokenizer.chat_template, dict):
        template = [{"name": key, "template": text} for key, text in template.items()]
    options["pad_token"] = options.get("pad_token") or tokenizer.pad_token
    options |= {"chat_template": template, "padding_side": tokenizer.padding_side}
    _write(options, folder / name)


def _source_file(source: str, name: str) -> Path | None:
    found = cached_file(
        source,
        name,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return Path(found) if found else None


def _read(file: Path | None) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file else {}


def _write(content: dict[str, Any], file: Path) -> None:
    file.write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding="utf-8")
