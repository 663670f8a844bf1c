"""The layers of the SigLIP vision tower, which SmolVLM and LFM2-VL both use."""

from collections.abc import Mapping
from typing import Any, TypeVar

from beholder_engine.families.builder import Builder
from beholder_engine.families.layers import activation, layer_norm, mlp, together
from beholder_engine.families.weights import Part

T = TypeVar("T")


def siglip_layers(net: Builder[T], x: T, part: Part, config: Mapping[str, Any]) -> T:
    width, inner, epsilon = config["hidden_size"], config["intermediate_size"], config["layer_norm_eps"]
    for index in range(config["num_hidden_layers"]):
        layer = part / "encoder.layers" / index
        *inward, out = ((layer / f"self_attn.{n}_proj").linear(width, width, bias=True) for n in ("q", "k", "v", "out"))
        q, k, v = together(net, layer_norm(net, x, layer / "layer_norm1", width, epsilon), *inward)
        x = net.add(x, net.linear(net.attention(q, k, v, config["num_attention_heads"]), out))
        up = (layer / "mlp.fc1").linear(inner, width, bias=True)
        down = (layer / "mlp.fc2").linear(width, inner, bias=True)
        y = layer_norm(net, x, layer / "layer_norm2", width, epsilon)
        x = net.add(x, mlp(net, y, up, down, activation(config, "hidden_act")))
    return layer_norm(net, x, part / "post_layernorm", width, epsilon)
