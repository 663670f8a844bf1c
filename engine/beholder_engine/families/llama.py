"""The Llama decoder: SmolLM2 on its own, and the language half of SmolVLM."""

from typing import Any, TypeVar

from beholder_engine.errors import InputError
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Attention, Builder, Linear
from beholder_engine.families.checkpoint import Checkpoint

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
_DEFAULTS: dict[str, Any] = {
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


def describe(checkpoint: Checkpoint) -> Architecture:
    return Architecture("llama", checkpoint, Llama(checkpoint, checkpoint.config, "model"))


class Llama:
    def __init__(self, checkpoint: Checkpoint, config: dict[str, Any], prefix: str) -> None:
        config = _DEFAULTS | config
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        for setting, found, known in (
            ("decoder", config["model_type"], "llama"),
            ("activation", config["hidden_act"], "silu"),
            ("rotary scaling", rope.get("rope_type", rope.get("type", "default")), "default"),
        ):
            if found != known:
                raise InputError(f"This model's {setting} is {found!r}, and Beholder runs only {known!r}.")
        self._checkpoint, self._config, self._prefix = checkpoint, config, prefix
        self.width: int = config["hidden_size"]
        self.layers: int = config["num_hidden_layers"]
        self.vocabulary: int = config["vocab_size"]
        self.embedding = f"{prefix}.embed_tokens.weight"
        heads = config["num_attention_heads"]
        self.attention = Attention(
            heads=heads,
            kv_heads=config.get("num_key_value_heads") or heads,
            head_size=config.get("head_dim") or self.width // heads,
            rope_theta=rope.get("rope_theta", config["rope_theta"]),
            max_positions=config["max_position_embeddings"],
        )

    def build(self, net: Builder[T], rows: T) -> T:
        x = rows
        for index in range(self.layers):
            layer = f"{self._prefix}.layers.{index}"
            x = net.add(x, self._attend(net, self._norm(net, x, f"{layer}.input_layernorm"), f"{layer}.self_attn"))
            x = net.add(x, self._mlp(net, self._norm(net, x, f"{layer}.post_attention_layernorm"), f"{layer}.mlp"))
        x = self._norm(net, net.wanted_rows(x), f"{self._prefix}.norm")
        tied = self._checkpoint.config.get("tie_word_embeddings", False)
        head, unused = (self.embedding, "lm_head.weight") if tied else ("lm_head.weight", self.embedding)
        self._checkpoint.skip(unused)
        return net.linear(x, Linear(self._checkpoint.tensor(head, self.vocabulary, self.width)))

    def _norm(self, net: Builder[T], x: T, name: str) -> T:
        return net.rms_norm(x, self._checkpoint.tensor(f"{name}.weight", self.width), self._config["rms_norm_eps"])

    def _attend(self, net: Builder[T], x: T, name: str) -> T:
        shape, read, bias = self.attention, self._checkpoint.linear, self._config["attention_bias"]
        queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
        x = net.cached_attention(
            x,
            read(f"{name}.q_proj", queries, self.width, bias=bias),
            read(f"{name}.k_proj", keys, self.width, bias=bias),
            read(f"{name}.v_proj", keys, self.width, bias=bias),
            shape,
        )
        return net.linear(x, read(f"{name}.o_proj", self.width, queries, bias=bias))

    def _mlp(self, net: Builder[T], x: T, name: str) -> T:
        read, inner, bias = self._checkpoint.linear, self._config["intermediate_size"], self._config["mlp_bias"]
        return net.gated_mlp(
            x,
            read(f"{name}.gate_proj", inner, self.width, bias=bias),
            read(f"{name}.up_proj", inner, self.width, bias=bias),
            read(f"{name}.down_proj", self.width, inner, bias=bias),
        )
