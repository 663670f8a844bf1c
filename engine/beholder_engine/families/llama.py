"""The Llama decoder: SmolLM2 on its own, and the language half of SmolVLM. Qwen's decoders are variations on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from beholder_engine.context.parts import Floats
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Attention, Builder, Convolution, DeltaRule, Linear
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import gated_mlp, logits, together
from beholder_engine.families.rotary import rope_settings, text_rotary
from beholder_engine.families.settings import require
from beholder_engine.families.weights import Part

T = TypeVar("T")


def describe(checkpoint: Checkpoint) -> Architecture:
    return Architecture("llama", checkpoint, Llama(Part(checkpoint, "model"), checkpoint.config))


class Llama:
    # Published configs leave out whatever equals transformers' default.
    defaults: ClassVar[dict[str, Any]] = {
        "model_type": "llama",
        "vocab_size": 32000,
        "hidden_size": 4096,
        "intermediate_size": 11008,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "hidden_act": "silu",
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-6,
        "rope_theta": 10000.0,
        "attention_bias": False,
        "mlp_bias": False,
    }

    def __init__(self, part: Part, config: dict[str, Any], *, hardy_mlp: bool = False) -> None:
        self._part, self._hardy_mlp = part, hardy_mlp
        self._config = config = self.defaults | config
        require("decoder", config["model_type"], self.defaults["model_type"])
        require("activation", config["hidden_act"], "silu")
        self.hidden: int = config["hidden_size"]
        self.width = self.hidden
        self.vocabulary: int = config["vocab_size"]
        self.max_positions: int = config["max_position_embeddings"]
        heads = config["num_attention_heads"]
        size = config.get("head_dim") or self.hidden // heads
        rotary = text_rotary(rope_settings(config), size)
        self._attention = Attention(heads, config.get("num_key_value_heads") or heads, size, rotary)
        self.attentions = [self._attention] * config["num_hidden_layers"]
        self.carriers: list[Convolution | DeltaRule] = []

    def embed(self, tokens: Sequence[int]) -> Floats:
        return (self._part / "embed_tokens").look_up(tokens)

    def build(self, net: Builder[T], rows: T) -> T:
        """Beside its embedding, a row may hold what is added after each of the first layers."""
        x, *additions = net.split(rows, [self.hidden] * (self.width // self.hidden))
        for index in range(self._config["num_hidden_layers"]):
            layer = self._part / "layers" / index
            x = net.add(x, self._mix(net, self._norm(net, x, layer / "input_layernorm"), layer, index))
            x = net.add(x, self._mlp(net, self._norm(net, x, layer / "post_attention_layernorm"), layer / "mlp"))
            if index < len(additions):
                x = net.add(x, additions[index])
        x = self._norm(net, net.wanted_rows(x), self._part / "norm")
        tied = self._part.checkpoint.config.get("tie_word_embeddings", False)
        return logits(net, x, self._part / "embed_tokens", (self.vocabulary, self.hidden), tied=tied)

    def _mix(self, net: Builder[T], x: T, layer: Part, index: int) -> T:
        """The half of a layer in which positions meet."""
        query, key, value, out = self._projections(layer / "self_attn")
        q, k, v = together(net, x, query, key, value)
        return net.linear(net.cached_attention(q, k, v, self._attention), out)

    def _projections(self, part: Part, per_query: int = 1) -> tuple[Linear, Linear, Linear, Linear]:
        shape, bias = self._attention, self._config["attention_bias"]
        queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
        return (
            (part / "q_proj").linear(per_query * queries, self.hidden, bias=bias),
            (part / "k_proj").linear(keys, self.hidden, bias=bias),
            (part / "v_proj").linear(keys, self.hidden, bias=bias),
            (part / "o_proj").linear(self.hidden, queries, bias=bias),
        )

    def _mlp(self, net: Builder[T], x: T, part: Part) -> T:
        part = replace(part, hardy=self._hardy_mlp)
        inner, bias = self._config["intermediate_size"], self._config["mlp_bias"]
        gate, up = ((part / name).linear(inner, self.hidden, bias=bias) for name in ("gate_proj", "up_proj"))
        return gated_mlp(net, x, gate, up, (part / "down_proj").linear(self.hidden, inner, bias=bias))

    def _norm(self, net: Builder[T], x: T, part: Part) -> T:
        return net.rms_norm(x, self._scale(part, self.hidden), self._config["rms_norm_eps"])

    def _scale(self, part: Part, width: int) -> Floats:
        return part.weight(width)
