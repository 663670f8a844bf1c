"""The LFM2 and LFM3 decoders: gated short convolutions, with attention in some layers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from beholder_engine.context.parts import Floats
from beholder_engine.families.builder import Attention, Builder, Convolution
from beholder_engine.families.layers import gated_mlp, head_norm, logits, together
from beholder_engine.families.rotary import rope_settings, text_rotary
from beholder_engine.families.settings import require
from beholder_engine.families.weights import Part

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
_SHARED_DEFAULTS = {"max_position_embeddings": 128000, "norm_eps": 1e-5, "conv_bias": False, "attention_bias": False}
_LFM2_DEFAULTS: dict[str, Any] = _SHARED_DEFAULTS | {
    "vocab_size": 65536,
    "hidden_size": 2560,
    "intermediate_size": 12288,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "rope_theta": 1e6,
    "conv_L_cache": 3,
    "block_multiple_of": 256,
    "block_ffn_dim_multiplier": 1.0,
    "block_auto_adjust_ff_dim": True,
}
_LFM3_DEFAULTS: dict[str, Any] = _SHARED_DEFAULTS | {
    "vocab_size": 128000,
    "hidden_size": 2048,
    "intermediate_size": 7680,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "head_dim": 128,
    "conv_L_cache": 7,
    "sliding_window": 256,
    "use_sandwich_norm": True,
    "use_attention_gate": True,
    "rope_parameters": {
        "sliding_attention": {"rope_theta": 1e4},
        "full_attention": {"rope_type": "proportional", "rope_theta": 1e6, "partial_rotary_factor": 0.5},
    },
}


def lfm2(part: Part, config: dict[str, Any]) -> "Lfm":
    require("decoder", config.get("model_type", "lfm2"), "lfm2")
    config = _LFM2_DEFAULTS | config
    inner = config.get("block_ff_dim", config["intermediate_size"])
    if config["block_auto_adjust_ff_dim"]:
        inner, step = int(2 * inner / 3), config["block_multiple_of"]
        if (factor := config["block_ffn_dim_multiplier"]) is not None:
            inner = -(-int(factor * inner) // step) * step
    layers = range(config["num_hidden_layers"])
    attending = layers if config.get("full_attn_idxs") is None else config["full_attn_idxs"]
    kinds = config.get("layer_types") or ["full_attention" if index in attending else "conv" for index in layers]
    config |= {"intermediate_size": inner, "rope_parameters": {"full_attention": rope_settings(config)}}
    return Lfm(part, config, kinds, ("q_layernorm", "k_layernorm", "out_proj"))


def lfm3(part: Part, config: dict[str, Any]) -> "Lfm":
    require("decoder", config.get("model_type", "lfm3"), "lfm3")
    config = _LFM3_DEFAULTS | config
    # The published config calls its partial rotation "default". The model's own code reads that as "proportional".
    ropes = {
        kind: rope | {"rope_type": "proportional"} if rope.get("rope_type", "default") == "default" else rope
        for kind, rope in config["rope_parameters"].items()
    }
    usual = ("sliding_attention", "conv", "full_attention", "conv")
    kinds = ["conv", *(usual[index % 4] for index in range(1, config["num_hidden_layers"]))]
    return Lfm(
        part, config | {"rope_parameters": ropes}, config.get("layer_types") or kinds, ("q_norm", "k_norm", "o_proj")
    )


def short_convolution(net: Builder[T], x: T, part: Part, width: int, convolve: Callable[[T], T]) -> T:
    before, after, x = net.split(net.linear(x, (part / "in_proj").linear(3 * width, width)), [width] * 3)
    return net.linear(net.multiply(after, convolve(net.multiply(before, x))), (part / "out_proj").linear(width, width))


def feed_forward(net: Builder[T], x: T, part: Part, config: Mapping[str, Any]) -> T:
    width, inner = config["hidden_size"], config["intermediate_size"]
    gate, up = ((part / name).linear(inner, width) for name in ("w1", "w3"))
    return gated_mlp(net, x, gate, up, (part / "w2").linear(width, inner))


class Lfm:
    def __init__(self, part: Part, config: dict[str, Any], kinds: Sequence[str], names: tuple[str, str, str]) -> None:
        """`names` are those of an attention layer's query norm, key norm and output."""
        self._part, self._config, self._names = part, config, names
        for setting in ("conv_bias", "attention_bias"):
            require(setting, config[setting], False)
        self.width: int = config["hidden_size"]
        self.vocabulary: int = config["vocab_size"]
        self.max_positions: int = config["max_position_embeddings"]
        self._layers = [self._layer(kind) for kind in kinds]
        self.attentions = [layer for layer in self._layers if isinstance(layer, Attention)]
        self.carriers = [layer for layer in self._layers if isinstance(layer, Convolution)]

    def embed(self, tokens: Sequence[int]) -> Floats:
        return (self._part / "embed_tokens").look_up(tokens)

    def build(self, net: Builder[T], rows: T) -> T:
        def norm(x: T, part: Part) -> T:
            return net.rms_norm(x, part.weight(self.width), self._config["norm_eps"])

        x, sandwich = rows, self._config.get("use_sandwich_norm")
        for index, shape in enumerate(self._layers):
            layer = self._part / "layers" / index
            y = norm(x, layer / "operator_norm")
            if isinstance(shape, Attention):
                y = self._attend(net, y, layer / "self_attn", shape)
            else:
                y = self._convolve(net, y, layer / "conv", shape)
            x = net.add(x, norm(y, layer / "post_operator_norm") if sandwich else y)
            y = feed_forward(net, norm(x, layer / "ffn_norm"), layer / "feed_forward", self._config)
            x = net.add(x, norm(y, layer / "post_ffn_norm") if sandwich else y)
        x, whole = norm(net.wanted_rows(x), self._part / "embedding_norm"), self._part.checkpoint.config
        tied = whole.get("tie_embedding", whole.get("tie_word_embeddings", True))
        return logits(net, x, self._part / "embed_tokens", (self.vocabulary, self.width), tied=tied)

    def _layer(self, kind: str) -> Attention | Convolution:
        config = self._config
        if require("layer type", kind, "conv", "full_attention", "sliding_attention") == "conv":
            return Convolution(self.width, config["conv_L_cache"])
        heads = config["num_attention_heads"]
        size = config.get("head_dim") or self.width // heads
        window = config["sliding_window"] if kind == "sliding_attention" else 0
        rotary = text_rotary(config["rope_parameters"][kind], size)
        return Attention(heads, config["num_key_value_heads"], size, rotary, window)

    def _convolve(self, net: Builder[T], x: T, part: Part, shape: Convolution) -> T:
        kernel = (part / "conv").weight(self.width, 1, shape.taps)[:, 0]
        return short_convolution(net, x, part, self.width, lambda y: net.causal_convolution(y, kernel, shape))

    def _attend(self, net: Builder[T], x: T, part: Part, shape: Attention) -> T:
        size, epsilon, (q_norm, k_norm, out) = shape.head_size, self._config["norm_eps"], self._names
        counts = {"q_proj": shape.heads, "k_proj": shape.kv_heads, "v_proj": shape.kv_heads}
        q, k, v = together(net, x, *((part / name).linear(n * size, self.width) for name, n in counts.items()))
        q = head_norm(net, q, shape.heads, (part / q_norm).weight(size), epsilon)
        k = head_norm(net, k, shape.kv_heads, (part / k_norm).weight(size), epsilon)
        y = net.cached_attention(q, k, v, shape)
        if self._config.get("use_attention_gate"):
            gates = net.linear(x, part.either("gate_proj", "g_proj").linear(shape.heads, self.width), exact=True)
            gates = net.regroup(net.activate(gates, "sigmoid"), 1)
            y = net.regroup(net.multiply(net.regroup(y, size), gates), shape.heads * size)
        return net.linear(y, (part / out).linear(self.width, shape.heads * size))
