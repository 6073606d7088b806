"""A tokenizer and its chat template in llama.cpp's terms."""

import json
from pathlib import Path
from typing import Any

import gguf
from gguf import TokenType
from sentencepiece import SentencePieceProcessor
from tokenizers import pre_tokenizers

from wellspoken.errors import InputError
from wellspoken.models.loading import adapter_base, model_file
from wellspoken.rendering.chat_template import USER, stored_template
from wellspoken.rendering.renderer import Renderer

# llama.cpp has a name for each way of splitting text, so we see how this tokenizer splits a probe.
_PROBE = "He'S camelCase (ok) 12345"
_SPLITTERS = {
    "He|'|S|ĠcamelCase|Ġ(|ok|)|Ġ12345": "gpt-2",
    "He|'|S|ĠcamelCase|Ġ(|ok|)|Ġ|1|2|3|4|5": "smollm",
    "He|'S|ĠcamelCase|Ġ(|ok|)|Ġ|123|45": "llama-bpe",
    "He|'S|ĠcamelCase|Ġ(|ok|)|Ġ|1|2|3|4|5": "qwen2",
    "He|'S|Ġcamel|Case|Ġ(|ok|)|Ġ|1|2|3|4|5": "tekken",
    "He'S|Ġcamel|Case|Ġ(|ok|)|Ġ|123|45": "gpt-4o",
}

_Entry = tuple[str, TokenType, float]  # A token's text, kind and score.


def add_vocabulary(writer: gguf.GGUFWriter, location: str, renderer: Renderer, size: int) -> None:
    """`size` is the number of embeddings, which the tokenizer need not match."""
    tokenizer = renderer.tokenizer
    pieces = model_file(adapter_base(location) or location, "tokenizer.model")
    entries = _from_pieces(writer, pieces, tokenizer) if pieces else _from_merges(writer, tokenizer)
    for number, token in tokenizer.added_tokens_decoder.items():
        is_control = token.special or number in renderer.stop_tokens
        if number != tokenizer.unk_token_id or not pieces:
            # llama.cpp matches and prints a user's token as it stands, and Gemma's hold spaces.
            text = token.content if is_control else token.content.replace("▁", " ")
            entries[number] = text, TokenType.CONTROL if is_control else TokenType.USER_DEFINED, 0.0
    unused = ((f"[PAD{number}]", TokenType.UNUSED, 0.0) for number in range(size))
    texts, kinds, scores = zip(*map(entries.get, range(size), unused), strict=True)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    if pieces:
        writer.add_token_scores(scores)
    _add_roles(writer, renderer)


def start_of(renderer: Renderer) -> str:
    """The start token that llama.cpp adds by itself, if the template's prompts open with one."""
    tokenizer = renderer.tokenizer
    adds_one = tokenizer.encode("a")[0] == tokenizer.bos_token_id
    opens_with_it = adds_one and renderer.template.text([USER]).startswith(tokenizer.bos_token)
    return tokenizer.bos_token if opens_with_it else ""


def _from_merges(writer: gguf.GGUFWriter, tokenizer: Any) -> dict[int, _Entry]:
    backend = tokenizer.backend_tokenizer
    splitter = backend.pre_tokenizer or pre_tokenizers.Sequence([])
    name = _SPLITTERS.get("|".join(part for part, _ in splitter.pre_tokenize_str(_PROBE)))
    model = json.loads(backend.to_str())["model"]
    if name is None or model["type"] != "BPE":
        raise InputError(
            f"The tokenizer of {tokenizer.name_or_path} has no tokenizer.model, and splits text in "
            "a way that we cannot name to llama.cpp. Try llama.cpp's convert_hf_to_gguf.py."
        )
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(name)
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    return {number: (text, TokenType.NORMAL, 0.0) for text, number in model["vocab"].items()}


def _from_pieces(writer: gguf.GGUFWriter, file: Path, tokenizer: Any) -> dict[int, _Entry]:
    pieces = SentencePieceProcessor(model_file=str(file))
    writer.add_tokenizer_model("llama")
    writer.add_tokenizer_pre("default")
    writer.add_add_space_prefix(tokenizer.tokenize("a")[0].startswith("▁"))
    tests = {
        TokenType.UNKNOWN: pieces.is_unknown,
        TokenType.CONTROL: pieces.is_control,
        TokenType.UNUSED: pieces.is_unused,
        TokenType.BYTE: pieces.is_byte,
    }

    def entry(number: int) -> _Entry:
        kind = next((kind for kind, holds in tests.items() if holds(number)), TokenType.NORMAL)
        return pieces.id_to_piece(number), kind, pieces.get_score(number)

    return {number: entry(number) for number in range(pieces.vocab_size())}


def _add_roles(writer: gguf.GGUFWriter, renderer: Renderer) -> None:
    tokenizer = renderer.tokenizer
    others = sorted({*renderer.stop_tokens, tokenizer.eos_token_id} - {renderer.stop_token, None})
    writer.add_eos_token_id(renderer.stop_token)
    # llama.cpp stops at these two as well.
    for add, token in zip((writer.add_eot_token_id, writer.add_eom_token_id), others, strict=False):
        add(token)
    for role in ("bos", "unk", "pad"):
        if (token := getattr(tokenizer, f"{role}_token_id")) is not None:
            getattr(writer, f"add_{role}_token_id")(token)
    writer.add_add_bos_token(bool(start_of(renderer)))
    writer.add_chat_template(stored_template(tokenizer))
