"""A model shaped like Llama with 8-bit weights, for replying on a CPU. ONNX Runtime runs it.

Weights and activations are rounded in short blocks, as in llama.cpp's `q8_0`, so that one large
value spoils only its neighbours. A whole pass is one call: a small model spends as long on torch's
calls for each layer as on its arithmetic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from wellspoken.models.kernels.fused_layers import has_fused_layers
from wellspoken.models.loading import position_limit
from wellspoken.models.memory import trim_heap

_BLOCK = 64  # Weights that share a scale.
_ROWS_AT_ONCE = 512  # Rounded while they are in the processor's cache.
_INT8_PRODUCTS = 4  # MatMulNBits' `accuracy_level`.
_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")  # The others change with the length.
_CONTRIB = "com.microsoft"
_STANDARD_OPERATORS = ("Add", "Gather", "Mul", "Reshape", "Split", "RMSNormalization")


def has_int8_form(model: Any) -> bool:
    config = model.config
    return (
        model.device.type == "cpu"
        and has_fused_layers(model)
        and not any(hasattr(layer, "base_layer") for layer in model.modules())
        and config.rope_parameters["rope_type"] in _FIXED_ROTATIONS
        and not 0 < (getattr(config, "sliding_window", None) or 0) < position_limit(config)
    )


class Int8Decoder:
    """The model as it is now. It holds no state, so several threads may use it at once."""

    @torch.no_grad()
    def __init__(self, model: Any) -> None:
        config, self._embeddings = model.config, model.get_input_embeddings()
        self.vocabulary_size = len(model.get_output_embeddings().weight)
        self._layers, self._heads = config.num_hidden_layers, config.num_key_value_heads
        self._head_width = model.get_decoder().layers[0].self_attn.head_dim
        self._session = _Graph(model).session()
        trim_heap()

    def empty_states(self, rows: int, tokens: int) -> np.ndarray:
        """Room for keys and values: [layers * 2, rows, heads, tokens, width]."""
        return np.empty((2 * self._layers, rows, self._heads, tokens, self._head_width), np.float32)

    def read(
        self, tokens: Sequence[Sequence[int]], states: np.ndarray, known: Sequence[int], kept: int
    ) -> Tensor:
        """Read more tokens in each row of `states`, after its `known` first ones, in place.

        It takes one row of any length, or one token in each row. The result is the logits after
        each row's `kept` last tokens, as [rows, kept, vocabulary]. They do not depend on the other
        rows, nor on how a row was cut into reads of two tokens or more.
        """
        count = len(tokens[0])
        lengths = np.array(known, np.int32) + count
        assert lengths.max() <= states.shape[3], "The kernel would write past the end."
        given = {
            "hidden": self._embeddings.weight.detach()[torch.tensor(tokens)].float().numpy(),
            "last_places": lengths - 1,
            "longest": np.array(lengths.max()),
            "kept": np.arange(count - kept, count),
        }
        logits = np.empty((len(tokens), kept, self.vocabulary_size), np.float32)
        binding = self._session.io_binding()
        for name, value in given.items():
            binding.bind_cpu_input(name, value)
        for number, part in enumerate(states):
            # Given the same memory for both, the kernel appends, and copies nothing.
            value = onnxruntime.OrtValue.ortvalue_from_numpy(part)
            binding.bind_ortvalue_input(f"past{number}", value)
            binding.bind_ortvalue_output(f"present{number}", value)
        binding.bind_ortvalue_output("logits", onnxruntime.OrtValue.ortvalue_from_numpy(logits))
        self._session.run_with_iobinding(binding)
        return torch.from_numpy(logits)


class _Graph:
    """Each method adds nodes, and takes and gives the names of their values."""

    def __init__(self, model: Any) -> None:
        self.config, decoder = model.config, model.get_decoder()
        self.nodes: list[Any] = []
        self.weights: dict[str, np.ndarray] = {}
        positions = torch.arange(position_limit(self.config))[None]
        angles = decoder.rotary_emb(torch.zeros(0), positions)
        self.rotations = [self.constant(each[0].chunk(2, -1)[0].float()) for each in angles]

        hidden = "hidden"
        for number, layer in enumerate(decoder.layers):
            normed = self.norm(hidden, layer.input_layernorm)
            hidden = self.node("Add", hidden, self.attention(normed, layer.self_attn, number))
            normed = self.norm(hidden, layer.post_attention_layernorm)
            gate, up = self.linears(normed, layer.mlp.gate_proj, layer.mlp.up_proj)
            gated = self.node("Mul", self.node("QuickGelu", gate, alpha=1.0), up)  # That is SiLU.
            hidden = self.node("Add", hidden, self.linear(gated, layer.mlp.down_proj))
        normed = self.norm(self.node("Gather", hidden, "kept", axis=1), decoder.norm)
        self.linear(normed, model.get_output_embeddings())
        self.nodes[-1].output[0] = "logits"

    def attention(self, normed: str, layer: Any, number: int) -> str:
        query, key, value = self.linears(normed, layer.q_proj, layer.k_proj, layer.v_proj)
        if hasattr(layer, "q_norm"):
            query, key = (
                self.norm_by_head(query, layer.q_norm),
                self.norm_by_head(key, layer.k_norm),
            )
        past, present = (
            [f"{name}{2 * number + n}" for n in (0, 1)] for name in ("past", "present")
        )
        attended = self.node(
            "GroupQueryAttention",
            *(query, key, value, *past, "last_places", "longest", *self.rotations),
            num_heads=self.config.num_attention_heads,
            kv_num_heads=self.config.num_key_value_heads,
            scale=layer.scaling,
            do_rotary=1,
        )
        self.nodes[-1].output.extend(present)
        return self.linear(attended, layer.o_proj)

    def norm(self, states: str, layer: Any) -> str:
        weight = self.constant(layer.weight.float())
        return self.node("RMSNormalization", states, weight, epsilon=layer.variance_epsilon)

    def norm_by_head(self, states: str, layer: Any) -> str:
        apart, joined = (
            self.constant(torch.tensor([0, 0, -1, *n])) for n in (layer.weight.shape, ())
        )
        return self.node("Reshape", self.norm(self.node("Reshape", states, apart), layer), joined)

    def linear(self, states: str, *layers: nn.Linear) -> str:
        """Their outputs, end to end."""
        rows = (part for layer in layers for part in layer.weight.split(_ROWS_AT_ONCE))
        weight, scales = map(torch.cat, zip(*map(_rounded, rows), strict=True))
        inputs = [states, self.constant(weight), self.constant(scales)]
        if layers[0].bias is not None:
            inputs += ["", "", self.constant(torch.cat([layer.bias for layer in layers]).float())]
        shape = {"N": len(weight), "K": layers[0].in_features, "block_size": _BLOCK}
        return self.node("MatMulNBits", *inputs, **shape, bits=8, accuracy_level=_INT8_PRODUCTS)

    def linears(self, states: str, *layers: nn.Linear) -> list[str]:
        """By one product, which rounds the states once."""
        sizes = self.constant(torch.tensor([layer.out_features for layer in layers]))
        first = self.node("Split", self.linear(states, *layers), sizes, axis=-1)
        self.nodes[-1].output.extend(f"{first}-{n}" for n in range(1, len(layers)))
        return list(self.nodes[-1].output)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name, domain = f"node{len(self.nodes)}", "" if operator in _STANDARD_OPERATORS else _CONTRIB
        self.nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def constant(self, value: Tensor) -> str:
        name = f"constant{len(self.weights)}"
        self.weights[name] = value.detach().contiguous().numpy()
        return name

    def session(self) -> Any:
        layers, real = range(2 * self.config.num_hidden_layers), TensorProto.FLOAT
        inputs = {"hidden": real, "kept": TensorProto.INT64} | {f"past{n}": real for n in layers}
        inputs |= dict.fromkeys(("last_places", "longest"), TensorProto.INT32)
        outputs = {"logits": real} | {f"present{n}": real for n in layers}
        given, results = (
            [helper.make_tensor_value_info(name, kind, None) for name, kind in each.items()]
            for each in (inputs, outputs)
        )
        stored = [_initializer(name, value) for name, value in self.weights.items()]
        graph = helper.make_graph(self.nodes, "decoder", given, results, stored)
        versions = [helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model_gen_version(graph, opset_imports=versions[:1])
        model.opset_import.append(versions[1])

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Between calls, torch's threads need the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Or its arena keeps the weights' first form beside the one that the kernels read.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        apart = [each.name for each in stored if each.external_data]
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(self.weights[name]) for name in apart]
        options.add_external_initializers(apart, values)
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """[outputs, inputs] as bytes around 128, [outputs, blocks, block], and each block's scale."""
    padded = nn.functional.pad(weight.float(), (0, -weight.shape[1] % _BLOCK))
    blocks = padded.unflatten(1, (-1, _BLOCK))
    scales = (blocks.abs().amax(2) / 127).clamp(min=1e-30)
    return (blocks / scales[..., None]).round_().add_(128).to(torch.uint8), scales


def _initializer(name: str, value: np.ndarray) -> TensorProto:
    """Of a matrix only the shape, as a graph with its weights inside cannot pass 2 GB."""
    if value.ndim == 1:
        return numpy_helper.from_array(value, name)
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    tensor = TensorProto(name=name, data_type=kind, dims=value.shape)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="memory")
    return tensor
