"""Tiny random models of today's families, each with the family's own chat template."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import torch
import toy
import transformers as hf

MARKER = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]+\]")
POSITIONS, LONGROPE_SWITCH = 1024, 24


class Family(NamedTuple):
    model_type: str
    template: str  # As `trl` ships it.
    target: str  # What the model must write to say "purrs".
    options: dict = {}  # noqa: RUF012
    vision: dict | None = None


_ONE_WINDOW = {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"]}
_EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 32}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
_VISION |= {"num_attention_heads": 1}
_LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 16, "long_factor": [4.0] * 16}
_MLA = {"q_lora_rank": 16, "kv_lora_rank": 16, "qk_rope_head_dim": 8, "qk_nope_head_dim": 16}
_MLA |= {"v_head_dim": 16, "num_key_value_heads": 2, "head_dim": 8}
_ROUTED = {"n_routed_experts": 4, "n_group": 1, "topk_group": 1, "first_k_dense_replace": 1}
_LINEAR = {"layer_types": ["linear_attention", "full_attention"]}
_LINEAR |= {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
_LINEAR |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
_HYBRID = {"mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_state": 4, "mamba_chunk_size": 16}
_EMPTY_THOUGHT = "\n</think>\n\npurrs"

FAMILIES = {
    "llama-3": Family("llama", "llama3_1", "purrs<|eot_id|>"),
    "qwen-2.5": Family("qwen2", "qwen2_5", "purrs<|im_end|>"),
    "qwen-3": Family("qwen3", "qwen3", f"<think>\n{_EMPTY_THOUGHT}<|im_end|>"),
    "qwen-3.5": Family(
        "qwen3_5",
        "qwen3_5_think",
        f"{_EMPTY_THOUGHT}<|im_end|>",
        _LINEAR,
        {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 1}
        | {"out_hidden_size": 64, "num_position_embeddings": 4},
    ),
    "gemma-2": Family(
        "gemma2", "gemma", "purrs<end_of_turn>", _ONE_WINDOW | {"final_logit_softcapping": 3.0}
    ),
    "gemma-3": Family("gemma3", "gemma3", "purrs<end_of_turn>", _ONE_WINDOW, _VISION),
    "gemma-4": Family(
        "gemma4",
        "gemma4",
        "purrs<turn|>",
        _ONE_WINDOW
        | {"vocab_size_per_layer_input": 512, "hidden_size_per_layer_input": 8}
        | {"global_head_dim": 32, "final_logit_softcapping": 3.0},
        _VISION | {"num_key_value_heads": 1, "head_dim": 16, "position_embedding_size": 4},
    ),
    "mistral": Family("mistral", "mistral", " purrs</s>", {"sliding_window": 6}),
    "mistral-3": Family("mistral3", "mistral", " purrs</s>", {"sliding_window": None}, _VISION),
    "phi": Family(
        "phi3",
        "phi3_5",
        "purrs<|end|>",
        {"original_max_position_embeddings": LONGROPE_SWITCH, "rope_parameters": _LONGROPE},
    ),
    "gpt-oss": Family(
        "gpt_oss",
        "gptoss",
        "<|channel|>final<|message|>purrs<|return|>",
        _ONE_WINDOW | {"num_local_experts": 4, "num_experts_per_tok": 2},
    ),
    "deepseek": Family(
        "deepseek_v3",
        "deepseek_r1_distill",
        f"{_EMPTY_THOUGHT}<｜end▁of▁sentence｜>",
        _MLA | _EXPERTS | _ROUTED,
    ),
    "mixture": Family(
        "qwen3_moe", "qwen3_instruct_2507", "purrs<|im_end|>", _EXPERTS | {"num_experts": 4}
    ),
    "mamba": Family("mamba", "smollm2", "purrs<|im_end|>", {"state_size": 4}),
    "falcon-h1": Family("falcon_h1", "smollm2", "purrs<|im_end|>", _HYBRID),
}


def template(name):
    folder = Path(find_spec("trl").origin).parent / "chat_templates"
    return (folder / f"{name}.jinja").read_text(encoding="utf-8")


def tokenizer(template_name):
    """Each marker that the template writes is one token, as in the family's own tokenizer."""
    made = toy.tokenizer(template(template_name))
    chat = toy.messages("a", "b", "c", "d")
    texts = [made.apply_chat_template(chat, tokenize=False)]
    texts.append(made.apply_chat_template(chat[:1], tokenize=False, add_generation_prompt=True))
    made.add_tokens(["<think>", "</think>"])
    markers = {each for each in MARKER.findall("".join(texts)) if "think" not in each}
    made.add_tokens(sorted(markers), special_tokens=True)
    return made


def model(name, **changes):
    """With weights large enough, and an output layer of its own, for the context to matter."""
    family = FAMILIES[name]
    text = {"vocab_size": 512, "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 32}
    text |= {"max_position_embeddings": POSITIONS, "initializer_range": 0.15}
    text |= {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1, "tie_word_embeddings": False}
    text |= family.options | changes
    if family.vision:
        text = {"text_config": text, "vision_config": family.vision, "tie_word_embeddings": False}
    torch.manual_seed(0)
    return auto_class(name).from_config(hf.AutoConfig.for_model(family.model_type, **text)).eval()


def auto_class(name):
    return hf.AutoModelForImageTextToText if FAMILIES[name].vision else hf.AutoModelForCausalLM


def save(name, folder, dtype=torch.float32, **changes):
    tokenizer(FAMILIES[name].template).save_pretrained(folder)
    model(name, **changes).to(dtype).save_pretrained(folder)
    return folder
