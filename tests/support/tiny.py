"""Tiny checkpoints with the real layout and seeded weights. The reference scripts load these very files."""

import json

import numpy as np
from safetensors.numpy import save_file

TEMPLATE = (
    "<|im_start|>{% for message in messages %}{{ message.role | capitalize }}:"
    "{% if message.content[0].type != 'image' %} {% endif %}{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end_of_utterance>\n{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
TEXT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<end_of_utterance>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SPECIALS = ["<|im_start|>", "<end_of_utterance>", "<fake_token_around_image>", "<image>", "<global-img>"]
SPECIALS += [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)]
MERGES = ["Ġ t", "h e", "Ġt he", "i n", "e r", "a n", "Ġ a", "Ċ Ċ", "e s", "Y es", "Ġ Yes", "N o", "Ġ No", "Ġ Ġ"]
DECODER = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1000.0,
}
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 32,
    "patch_size": 8,
}


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")


def write_tokenizer(folder, template, specials=SPECIALS, **names):
    """Byte-level BPE with a few merges. Returns each token's id. As in Qwen's, the thought marks are not special."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    alphabet = [chr(byte if byte in printable else 256 + others.index(byte)) for byte in range(256)]
    ids = {token: index for index, token in enumerate([*alphabet, *(m.replace(" ", "") for m in MERGES), *specials])}
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": ids[token], "content": token, "special": "think>" not in token, **flags} for token in specials
        ],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": {t: i for t, i in ids.items() if t not in specials}, "merges": MERGES},
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "tokenizer.json", tokenizer)
    named = {"eos_token": specials[1], "pad_token": specials[0], "tokenizer_class": "PreTrainedTokenizerFast"}
    write_json(folder / "tokenizer_config.json", named | names)
    write_json(folder / "generation_config.json", {"eos_token_id": ids[specials[1]]})
    (folder / "chat_template.jinja").write_text(template, encoding="utf-8")
    return ids


def decoder_shapes(prefix, vocabulary):
    shapes = {f"{prefix}.embed_tokens.weight": (vocabulary, 64), f"{prefix}.norm.weight": (64,)}
    layer = {"input_layernorm": (64,), "post_attention_layernorm": (64,)}
    layer |= {f"self_attn.{name}_proj": (rows, 64) for name, rows in (("q", 64), ("k", 32), ("v", 32), ("o", 64))}
    layer |= {"mlp.gate_proj": (96, 64), "mlp.up_proj": (96, 64), "mlp.down_proj": (64, 96)}
    return shapes | {f"{prefix}.layers.{i}.{name}.weight": shape for i in range(2) for name, shape in layer.items()}


def tower_shapes(prefix="model.vision_model"):
    layer = {"layer_norm1": (32,), "layer_norm2": (32,), "mlp.fc1": (64, 32), "mlp.fc2": (32, 64)}
    layer |= {f"self_attn.{name}_proj": (32, 32) for name in ("q", "k", "v", "out")}
    biased = {f"encoder.layers.{i}.{name}": shape for i in range(2) for name, shape in layer.items()}
    biased |= {"embeddings.patch_embedding": (32, 3, 8, 8), "post_layernorm": (32,)}
    shapes = {f"{prefix}.{name}.weight": shape for name, shape in biased.items()}
    shapes |= {f"{prefix}.{name}.bias": shape[:1] for name, shape in biased.items()}
    return shapes | {f"{prefix}.embeddings.position_embedding.weight": (16, 32)}


def write_weights(folder, shapes, seed):
    """Large enough that attention is sharp, so that a wrong mask or position shows."""
    random = np.random.RandomState(seed)
    weights = {}
    for name, shape in sorted(shapes.items()):
        values = random.standard_normal(shape)
        scaled = 1.5 * values / np.prod(shape[1:]) ** 0.5 if len(shape) > 1 else 0.2 * values + name.endswith("weight")
        weights[name] = scaled.astype(np.float32)
    if "lm_head.weight" in weights:  # so that a greedy answer never stops by chance
        weights["lm_head.weight"][256 + len(MERGES) :] = 0
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})


def write_vision_model(folder, seed=0):
    ids = write_tokenizer(folder, TEMPLATE)
    config = {"model_type": "idefics3", "image_token_id": ids["<image>"], "scale_factor": 2}
    config |= {"text_config": DECODER | {"vocab_size": len(ids)}, "vision_config": TOWER}
    write_json(folder / "config.json", config)
    sizes = {"size": {"longest_edge": 128}, "max_image_size": {"longest_edge": 32}}
    write_json(folder / "preprocessor_config.json", {"image_processor_type": "Idefics3ImageProcessor", **sizes})
    write_json(folder / "processor_config.json", {"image_seq_len": 4, "processor_class": "Idefics3Processor"})
    shapes = decoder_shapes("model.text_model", len(ids)) | tower_shapes()
    shapes |= {"lm_head.weight": (len(ids), 64), "model.connector.modality_projection.proj.weight": (64, 128)}
    write_weights(folder, shapes, seed)
    return folder


def write_text_model(folder, seed=0):
    ids = write_tokenizer(folder, TEXT_TEMPLATE)
    write_json(folder / "config.json", DECODER | {"vocab_size": len(ids), "tie_word_embeddings": True})
    write_weights(folder, decoder_shapes("model", len(ids)), seed)
    return folder
