"""A model's settings and weights in llama.cpp's terms."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch
from gguf import GGMLQuantizationType as Type
from torch import Tensor
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from wellspoken.errors import InputError, unknown
from wellspoken.models.loading import load_config, load_model, position_limit, stored_dtype
from wellspoken.models.memory import discard_pages
from wellspoken.rendering.renderer import Renderer
from wellspoken.runs.exports.gguf_vocabulary import add_vocabulary
from wellspoken.terminal import track

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "gemma2": gguf.MODEL_ARCH.GEMMA2,
    "gemma3_text": gguf.MODEL_ARCH.GEMMA3,
}
_OWN_TYPES = ("f32", "f16", "bf16", "q8_0", "q5_0", "q4_0")
_LLAMA_CPPS_TYPES = ("q6_k", "q5_k_m", "q4_k_m", "q3_k_m")
_UNQUANTISED = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}


def write_gguf(location: str, renderer: Renderer, quantize: str | None, file: Path) -> None:
    """Without `quantize`, the weights stay exactly as they are stored."""
    whole = load_config(location)
    config, stored = whole.get_text_config(), stored_dtype(whole)
    _check_supported(config)
    kind = quantize.lower() if quantize else _UNQUANTISED[stored]
    if kind in _LLAMA_CPPS_TYPES:
        _write_with_llama_cpp(location, renderer, kind, file)
        return
    if kind not in _OWN_TYPES:
        raise unknown("quantisation", kind, (*_OWN_TYPES, *_LLAMA_CPPS_TYPES))

    architecture = gguf.MODEL_ARCH_NAMES[ARCHITECTURES[config.model_type]]
    writer = gguf.GGUFWriter(file, architecture, use_temp_file=True)
    writer.add_file_type(
        gguf.LlamaFileType["ALL_F32" if kind == "f32" else f"MOSTLY_{kind.upper()}"]
    )
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_settings(writer, config)
    add_vocabulary(writer, location, renderer, config.vocab_size)
    for name, weight in track(_tensors(load_model(location, stored), config), "Writing", "tensors"):
        own = _type_for(name, weight, Type[kind.upper()])
        writer.add_tensor(name, gguf.quantize(weight.numpy(), own), raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _check_supported(config: Any) -> None:
    lacking = None
    if config.model_type not in ARCHITECTURES:
        lacking = f"a {config.model_type} model"
    elif (rope := _rope(config)["rope_type"]) not in ("default", "linear", "llama3"):
        lacking = f"{rope} positions"
    if lacking:
        raise InputError(
            f"wellspoken cannot write GGUF for {lacking}; it can for {', '.join(ARCHITECTURES)}. "
            "Give the model's folder to llama.cpp's convert_hf_to_gguf.py."
        )


def _write_with_llama_cpp(location: str, renderer: Renderer, kind: str, file: Path) -> None:
    if not (program := shutil.which("llama-quantize")):
        raise InputError(
            f"{kind} takes llama.cpp's llama-quantize, which is not on the PATH. Install it, or "
            f"choose from: {', '.join(_OWN_TYPES)}."
        )
    whole = file.with_suffix(".whole")
    write_gguf(location, renderer, None, whole)
    done = subprocess.run([program, whole, file, kind], capture_output=True, errors="replace")
    if done.returncode:
        raise InputError(f"llama-quantize failed: {done.stderr.strip()[-300:]}")
    whole.unlink()


def _rope(config: Any) -> dict[str, Any]:
    return config.rope_parameters.get("full_attention", config.rope_parameters)


def _head_width(config: Any) -> int:
    return getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads


def _add_settings(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(position_limit(config))
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(_head_width(config))
    writer.add_value_length(_head_width(config))
    writer.add_rope_dimension_count(_head_width(config))
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    if _rope(config)["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(_rope(config)["factor"])
    if config.model_type.startswith("gemma"):
        writer.add_sliding_window(config.sliding_window)
        if config.attn_logit_softcapping:
            writer.add_attn_logit_softcapping(config.attn_logit_softcapping)
        if config.final_logit_softcapping:
            writer.add_final_logit_softcapping(config.final_logit_softcapping)


def _tensors(model: Any, config: Any) -> Iterator[tuple[str, Tensor]]:
    """In float32, one at a time."""
    architecture = ARCHITECTURES[config.model_type]
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    weights = {f"model.{name}": w for name, w in model.get_decoder().state_dict().items()}
    if (head := model.get_output_embeddings().weight) is not model.get_input_embeddings().weight:
        weights["lm_head.weight"] = head.data
    for name, stored in weights.items():
        weight = stored.to(torch.float32, copy=True)
        discard_pages(stored)
        if config.model_type.startswith("gemma") and name.endswith("norm.weight"):
            weight += 1  # Gemma stores the difference from one.
        if architecture == gguf.MODEL_ARCH.LLAMA and name.split(".")[-2] in ("q_proj", "k_proj"):
            # `transformers` turns a head's halves against each other, and llama.cpp its neighbours.
            weight = weight.unflatten(0, (-1, 2, _head_width(config) // 2)).transpose(1, 2)
            weight = weight.flatten(0, 2)
        yield names.get_name(name, try_suffixes=(".weight", ".bias")) or name, weight
    if _rope(config)["rope_type"] == "llama3":
        rates, _ = ROPE_INIT_FUNCTIONS["llama3"](config)
        unscaled = _rope(config)["rope_theta"] ** -(torch.arange(len(rates)) / len(rates))
        yield "rope_freqs.weight", unscaled / rates


def _type_for(name: str, weight: Tensor, asked: Type) -> Type:
    if weight.ndim == 1:
        return Type.F32
    block, _ = gguf.GGML_QUANT_SIZES[asked]
    if weight.shape[-1] % block:
        return Type.F16
    # The tables of tokens lose the most by rounding.
    return Type.Q8_0 if block > 1 and not name.startswith("blk.") else asked
