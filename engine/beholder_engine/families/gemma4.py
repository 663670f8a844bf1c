"""Gemma 4 E2B and E4B: sliding-window attention, caches shared between layers, and an embedding for every layer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from beholder_engine.context.parts import Floats, Thinking
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Attention, Builder, Convolution
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.gemma4_vision import Sizer, Tower
from beholder_engine.families.layers import activation, gated_mlp, head_norm, logits, scaled, together
from beholder_engine.families.rotary import text_rotary
from beholder_engine.families.settings import require
from beholder_engine.families.weights import Part

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
_DEFAULTS: dict[str, Any] = {
    "vocab_size": 262144,
    "vocab_size_per_layer_input": 262144,
    "hidden_size": 2304,
    "hidden_size_per_layer_input": 256,
    "intermediate_size": 9216,
    "num_hidden_layers": 30,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "num_kv_shared_layers": 0,
    "head_dim": 256,
    "global_head_dim": 512,
    "sliding_window": 512,
    "hidden_activation": "gelu_pytorch_tanh",
    "max_position_embeddings": 131072,
    "rms_norm_eps": 1e-6,
    "pad_token_id": 0,
    "rope_parameters": {
        "sliding_attention": {"rope_theta": 1e4},
        "full_attention": {"rope_type": "proportional", "rope_theta": 1e6, "partial_rotary_factor": 0.25},
    },
}
# The larger Gemma 4 models have these. In E2B and E4B a picture's tokens are masked causally, like text.
_NOT_RUN = ("use_bidirectional_attention", "enable_moe_block", "attention_k_eq_v", "attention_bias")
_THINKING = Thinking("<|channel>", "<channel|>", after_opener="thought\n", after_closer="")


def describe(checkpoint: Checkpoint) -> Architecture:
    decoder = Decoder(Part(checkpoint, "model.language_model"), _DEFAULTS | checkpoint.config["text_config"])
    tower = Tower(checkpoint, decoder.hidden)
    return Architecture("gemma4", checkpoint, decoder, tower, Sizer(tower), _THINKING)


class Decoder:
    carriers: Sequence[Convolution] = ()

    def __init__(self, part: Part, config: dict[str, Any]) -> None:
        self._part, self._config = part, config
        for setting in _NOT_RUN:
            require(setting, config.get(setting) or None, None)
        self._activation = activation(config, "hidden_activation")
        self.hidden: int = config["hidden_size"]
        self.vocabulary: int = config["vocab_size"]
        self.max_positions: int = config["max_position_embeddings"]
        self.attentions = _attentions(config)
        self._own: int = config["hidden_size_per_layer_input"]
        self.width = self.hidden + self._own * len(self.attentions)

    def embed(self, tokens: Sequence[int]) -> Floats:
        """A picture takes the padding token's embedding for every layer. So that its rows need hold none, a token's
        is given as the difference from that one."""
        rows = (self._part / "embed_tokens").look_up(tokens)
        own = self._per_layer([self._config["pad_token_id"], *tokens])
        return np.concatenate([rows * np.float32(self.hidden**0.5), own[1:] - own[0]], axis=1)

    def build(self, net: Builder[T], rows: T) -> T:
        for unheard in ("model.audio_tower", "model.embed_audio"):
            self._part.checkpoint.skip(unheard)
        x, own = net.split(rows, [self.hidden, self.width - self.hidden])
        per_layer, held, narrowed = self._layer_inputs(net, x, own), dict[int, tuple[T, T]](), False
        for index, shape in enumerate(self.attentions):
            if shape.shares is not None and not narrowed:
                # No later layer writes a cache, so only the rows whose logits are wanted need go through them.
                x, narrowed = net.wanted_rows(x, at_least=1), True
            layer = self._part / "layers" / index
            y = self._attend(net, self._norm(net, x, layer / "input_layernorm"), index, held)
            x = net.add(x, self._norm(net, y, layer / "post_attention_layernorm"))
            y = self._mlp(net, self._norm(net, x, layer / "pre_feedforward_layernorm"), layer / "mlp", shape)
            x = net.add(x, self._norm(net, y, layer / "post_feedforward_layernorm"))
            y = net.linear(x, (layer / "per_layer_input_gate").linear(self._own, self.hidden))
            own = net.wanted_rows(per_layer[index], at_least=1) if narrowed else per_layer[index]
            y = net.multiply(net.activate(y, self._activation), own)
            y = net.linear(y, (layer / "per_layer_projection").linear(self.hidden, self._own))
            x = net.add(x, self._norm(net, y, layer / "post_per_layer_input_norm"))
            x = scaled(net, x, (layer / "layer_scalar").tensor(1).item())
        x = self._norm(net, net.wanted_rows(x), self._part / "norm")
        tied = self._part.checkpoint.config.get("tie_word_embeddings", True)
        x = logits(net, x, self._part / "embed_tokens", (self.vocabulary, self.hidden), tied=tied)
        cap = self._config.get("final_logit_softcapping")
        return scaled(net, net.activate(scaled(net, x, 1 / cap), "tanh"), cap) if cap else x

    def _per_layer(self, tokens: Sequence[int]) -> Floats:
        rows = (self._part / "embed_tokens_per_layer").look_up(tokens)
        return rows * np.float32(self._own**0.5)

    def _layer_inputs(self, net: Builder[T], x: T, own: T) -> list[T]:
        part, count, total = self._part, len(self.attentions), self.width - self.hidden
        table = (self._config["vocab_size_per_layer_input"], total)
        part.checkpoint.expect(f"{part.name}.embed_tokens_per_layer.weight", *table)
        y = net.linear(
            scaled(net, x, self.hidden**-0.5), (part / "per_layer_model_projection").linear(total, self.hidden)
        )
        y = head_norm(
            net, y, count, (part / "per_layer_projection_norm").weight(self._own), self._config["rms_norm_eps"]
        )
        own = net.add(own, net.constant(self._per_layer([self._config["pad_token_id"]])))
        return net.split(scaled(net, net.add(y, own), 0.5**0.5), [self._own] * count)

    def _attend(self, net: Builder[T], x: T, index: int, held: dict[int, tuple[T, T]]) -> T:
        part, shape = self._part / "layers" / index / "self_attn", self.attentions[index]
        size, epsilon = shape.head_size, self._config["rms_norm_eps"]
        query = (part / "q_proj").linear(shape.heads * size, self.hidden)
        if shape.shares is None:
            key, value = ((part / name).linear(shape.kv_heads * size, self.hidden) for name in ("k_proj", "v_proj"))
            q, k, v = together(net, x, query, key, value)
            k = head_norm(net, k, shape.kv_heads, (part / "k_norm").weight(size), epsilon)
            v = head_norm(net, v, shape.kv_heads, np.ones(size, np.float32), epsilon)
            held[index] = k, v
        else:
            for unused in ("k_proj", "v_proj", "k_norm"):
                (part / unused).skip()
            q = net.linear(x, query)
            k, v = (net.wanted_rows(each, at_least=1) for each in held[shape.shares])
        # Gemma does not divide its scores by the root of the head size, as the builder's attention does.
        q = head_norm(net, q, shape.heads, (part / "q_norm").weight(size) * np.float32(size**0.5), epsilon)
        return net.linear(
            net.cached_attention(q, k, v, shape), (part / "o_proj").linear(self.hidden, shape.heads * size)
        )

    def _mlp(self, net: Builder[T], x: T, part: Part, shape: Attention) -> T:
        doubled = shape.shares is not None and self._config.get("use_double_wide_mlp")
        inner = self._config["intermediate_size"] * (2 if doubled else 1)
        gate, up = ((part / name).linear(inner, self.hidden) for name in ("gate_proj", "up_proj"))
        return gated_mlp(net, x, gate, up, (part / "down_proj").linear(self.hidden, inner), self._activation)

    def _norm(self, net: Builder[T], x: T, part: Part) -> T:
        return net.rms_norm(x, part.weight(self.hidden), self._config["rms_norm_eps"])


def _attentions(config: Mapping[str, Any]) -> list[Attention]:
    """The last layers share the cache of the latest layer of their own kind before them."""
    count, (full, sliding) = config["num_hidden_layers"], ("full_attention", "sliding_attention")
    kinds = [*(config.get("layer_types") or [sliding if (n + 1) % 6 else full for n in range(count)])[:-1], full]
    overrides = {int(index): each for index, each in (config.get("per_layer_config") or {}).items()}
    layers, owners = [], {}
    for index, kind in enumerate(kinds):
        slides = require("layer type", kind, full, sliding) == sliding
        own = overrides.get(
            index, {} if slides or "per_layer_config" in config else {"head_dim": config["global_head_dim"]}
        )
        size, kv_heads = (own.get(name, config[name]) for name in ("head_dim", "num_key_value_heads"))
        rotary = text_rotary(config["rope_parameters"][kind], size)
        layer = Attention(config["num_attention_heads"], kv_heads, size, rotary, config["sliding_window"] * slides)
        if index < count - config["num_kv_shared_layers"]:
            owners[kind] = index
        else:
            layer = replace(layer, shares=owners[kind])
        layers.append(layer)
    return layers
