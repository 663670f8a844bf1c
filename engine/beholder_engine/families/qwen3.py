"""Qwen3: Llama with a norm on each head's queries and keys."""

from typing import Any, ClassVar, TypeVar

from beholder_engine.context.parts import Thinking
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Builder
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import head_norm, together
from beholder_engine.families.llama import Llama
from beholder_engine.families.settings import require
from beholder_engine.families.weights import Part

T = TypeVar("T")


def describe(checkpoint: Checkpoint) -> Architecture:
    require("use_sliding_window", checkpoint.config.get("use_sliding_window", False), False)
    decoder = Qwen3(Part(checkpoint, "model"), checkpoint.config)
    return Architecture("qwen3", checkpoint, decoder, thought_marks=Thinking())


class Qwen3(Llama):
    defaults: ClassVar[dict[str, Any]] = Llama.defaults | {
        "model_type": "qwen3",
        "vocab_size": 151936,
        "intermediate_size": 22016,
        "num_key_value_heads": 32,
        "head_dim": 128,
        "max_position_embeddings": 32768,
    }

    def _mix(self, net: Builder[T], x: T, layer: Part, index: int) -> T:
        *inward, out = self._projections(layer / "self_attn")
        q, k, v = together(net, x, *inward)
        return net.linear(self._attend(net, q, k, v, layer / "self_attn"), out)

    def _attend(self, net: Builder[T], q: T, k: T, v: T, part: Part) -> T:
        shape, epsilon = self._attention, self._config["rms_norm_eps"]
        q = head_norm(net, q, shape.heads, self._scale(part / "q_norm", shape.head_size), epsilon)
        k = head_norm(net, k, shape.kv_heads, self._scale(part / "k_norm", shape.head_size), epsilon)
        return net.cached_attention(q, k, v, shape)
