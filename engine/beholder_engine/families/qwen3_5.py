"""Qwen3.5: Qwen3-VL's tower, into a decoder in which most layers are gated delta nets and the rest gated attention."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from beholder_engine.context.parts import Floats, Thinking
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Builder, Convolution, DeltaRule, Linear
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import head_norm, together
from beholder_engine.families.qwen3 import Qwen3
from beholder_engine.families.qwen3_vl import VISION_DEFAULTS, Tower
from beholder_engine.families.settings import require
from beholder_engine.families.weights import Part

T = TypeVar("T")


def describe(checkpoint: Checkpoint) -> Architecture:
    decoder = Decoder(Part(checkpoint, "model.language_model"), checkpoint.config["text_config"])
    tower = Tower(checkpoint, VISION_DEFAULTS | checkpoint.config["vision_config"] | {"deepstack_visual_indexes": ()})
    return Architecture("qwen3_5", checkpoint, decoder, tower, tower.processor, Thinking())


class Decoder(Qwen3):
    defaults: ClassVar[dict[str, Any]] = Qwen3.defaults | {
        "model_type": "qwen3_5_text",
        "vocab_size": 248320,
        "intermediate_size": 12288,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "partial_rotary_factor": 0.25,
        "mrope_section": (11, 11, 10),
        "full_attention_interval": 4,
        "linear_conv_kernel_dim": 4,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 32,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
    }

    def __init__(self, part: Part, config: dict[str, Any]) -> None:
        super().__init__(part, config)
        config = self._config
        known, every = ("full_attention", "linear_attention"), config["full_attention_interval"]
        kinds = config.get("layer_types") or [known[bool((n + 1) % every)] for n in range(config["num_hidden_layers"])]
        self._attends = [require("layer type", kind, *known) == known[0] for kind in kinds]
        sizes = ("num_key_heads", "num_value_heads", "key_head_dim", "value_head_dim")
        self._rule = rule = DeltaRule(*(config[f"linear_{name}"] for name in sizes))
        packed = 2 * rule.key_heads * rule.key_size + rule.value_heads * rule.value_size
        self._convolution = Convolution(packed, config["linear_conv_kernel_dim"])
        self.attentions = [self._attention] * self._attends.count(True)
        self.carriers = [self._convolution, rule] * self._attends.count(False)

    def build(self, net: Builder[T], rows: T) -> T:
        self._part.checkpoint.skip("mtp")  # a layer that drafts the token after next
        return super().build(net, rows)

    def _mix(self, net: Builder[T], x: T, layer: Part, index: int) -> T:
        if not self._attends[index]:
            return self._recur(net, x, layer / "linear_attn")
        both, key, value, out = self._projections(layer / "self_attn", per_query=2)
        outputs = np.arange(len(both.weight)).reshape(self._attention.heads, 2, -1)  # each head's query, then its gate
        q, k, v, gates = together(net, x, both.picked(outputs[:, 0]), key, value, both.picked(outputs[:, 1]))
        y = self._attend(net, q, k, v, layer / "self_attn")
        return net.linear(net.multiply(y, net.activate(gates, "sigmoid")), out)

    def _recur(self, net: Builder[T], x: T, part: Part) -> T:
        rule, short, hidden = self._rule, self._convolution, self.hidden
        heads, values = rule.value_heads, rule.value_heads * rule.value_size
        inward = (part / "in_proj_qkv").linear(short.width, hidden), (part / "in_proj_z").linear(values, hidden)
        packed, gates = together(net, x, *inward)
        kernel = (part / "conv1d").weight(short.width, 1, short.taps)[:, 0]
        packed = net.activate(net.causal_convolution(packed, kernel, short), "silu")
        rates = Linear.stacked(*((part / name).linear(heads, hidden) for name in ("in_proj_a", "in_proj_b")))
        decay, rate = net.split(net.linear(x, rates, exact=True), [heads, heads])
        y = net.delta_rule(packed, decay, rate, (part / "A_log").tensor(heads), (part / "dt_bias").tensor(heads), rule)
        y = head_norm(net, y, heads, (part / "norm").weight(rule.value_size), self._config["rms_norm_eps"])
        return net.linear(net.multiply(y, net.activate(gates, "silu")), (part / "out_proj").linear(hidden, values))

    def _scale(self, part: Part, width: int) -> Floats:
        return part.weight(width) + np.float32(1)
