"""Writes a tiny random checkpoint of each family with transformers' own `save_pretrained`. See `write_fixtures`.

Each has every kind of layer that its published models have, and a window shorter than any prompt. The chat templates
are written for these tests, and give the forms of prompt that the published ones give.
"""

import shutil
import sys

import torch
import transformers as hf

from tests.reference.cases import FAMILIES, SAVED
from tests.support import tiny

CHAT = ["<|im_start|>", "<|im_end|>"]
VISION = ["<|vision_start|>", "<|vision_end|>"]
THOUGHT = ["<think>", "</think>"]
HALF = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
TEXT = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
TOWER = {"hidden_size": 32, "intermediate_size": 48, "patch_size": 4}
SLIDING, FULL = "sliding_attention", "full_attention"


def template(media="''", before_answers="", opening=""):
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
        + before_answers
        + "{% endif %}"
        "{% generation %}{% if m.content is string %}{{ m.content }}{% else %}{% for part in m.content %}"
        "{{ part.text if part.type == 'text' else "
        + media
        + " }}{% endfor %}{% endif %}{% endgeneration %}<|im_end|>\n"
        "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n" + opening + "{% endif %}"
    )


def native_size(kind, folder, chat, ending):
    marks = [f"<|image{ending}|>", f"<|video{ending}|>", *VISION]
    names = dict(zip(("image_token", "video_token", "vision_start_token", "vision_end_token"), marks, strict=True))
    ids = tiny.write_tokenizer(folder, chat, CHAT + marks + THOUGHT, **names)
    pictures = hf.Qwen2VLImageProcessorPil(patch_size=4, size={"shortest_edge": 512, "longest_edge": 3072}, **HALF)
    clips = hf.Qwen3VLVideoProcessor(
        patch_size=4, size={"shortest_edge": 64, "longest_edge": 99999}, cap_pixels_per_frame=False
    )
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    processor = kind(image_processor=pictures, tokenizer=tokenizer, video_processor=clips, chat_template=chat)
    return processor, len(ids), {f"{name}_id": ids[mark] for name, mark in names.items()}


def lfm3_vl(folder):
    opening = "<think>{{ '' if enable_thinking else '</think>' }}"
    chat = template("'<|vision_start|><|' + part.type + '|><|vision_end|>'", "<think></think>", opening)
    processor, size, ids = native_size(hf.Lfm3VlProcessor, folder, chat, "")
    text = TEXT | {"vocab_size": size, "head_dim": 32, "sliding_window": 8, "num_hidden_layers": 5, "pad_token_id": 0}
    vision = TOWER | {"num_hidden_layers": 4, "num_attention_heads": 2, "num_key_value_heads": 1}
    return processor, hf.Lfm3VlConfig(text_config=text, vision_config=vision, projector_hidden_size=48, **ids)


def lfm2_vl(folder):
    marks = ["<image>", "<|image_start|>", "<|image_end|>", "<|img_thumbnail|>"]
    marks += [f"<|img_row_{y}_col_{x}|>" for y in range(1, 7) for x in range(1, 7)]
    ids = tiny.write_tokenizer(folder, chat := template("'<image>'"), CHAT + marks)
    pictures = hf.Lfm2VlImageProcessor(
        encoder_patch_size=4, tile_size=32, min_image_tokens=4, max_image_tokens=16, max_tiles=6
    )
    text = TEXT | {"vocab_size": len(ids), "num_attention_heads": 2, "num_key_value_heads": 1, "block_multiple_of": 16}
    text |= {"num_hidden_layers": 3, "full_attn_idxs": [1], "block_ff_dim": 80}
    vision = TOWER | {"num_hidden_layers": 2, "num_attention_heads": 2, "num_patches": 25}
    config = hf.Lfm2VlConfig(
        text_config=text, vision_config=vision, projector_hidden_size=48, image_token_id=ids["<image>"]
    )
    return hf.Lfm2VlProcessor(pictures, hf.AutoTokenizer.from_pretrained(folder), chat), config


QWEN_MEDIA = "'<|vision_start|><|' + part.type + '_pad|><|vision_end|>'"
QWEN_TOWER = TOWER | {"depth": 3, "num_heads": 2, "out_hidden_size": 32, "num_position_embeddings": 36}


def qwen3_vl(folder):
    processor, size, ids = native_size(hf.Qwen3VLProcessor, folder, template(QWEN_MEDIA), "_pad")
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    text = TEXT | {"vocab_size": size, "head_dim": 16, "num_hidden_layers": 3, "rope_parameters": rope}
    vision = QWEN_TOWER | {"deepstack_visual_indexes": [0, 1]}
    return processor, hf.Qwen3VLConfig(text_config=text, vision_config=vision, **ids)


def qwen3_5(folder):
    chat = template(QWEN_MEDIA, opening="{{ '<think>\\n' if enable_thinking else '<think>\\n\\n</think>\\n\\n' }}")
    processor, size, ids = native_size(hf.Qwen3VLProcessor, folder, chat, "_pad")
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [3, 3, 2], "partial_rotary_factor": 0.5}
    text = TEXT | {"vocab_size": size, "head_dim": 32, "num_hidden_layers": 3, "full_attention_interval": 2}
    text |= {
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
        "linear_key_head_dim": 16,
        "linear_value_head_dim": 8,
    }
    return processor, hf.Qwen3_5Config(text_config=text | {"rope_parameters": rope}, vision_config=QWEN_TOWER, **ids)


def gemma4(folder):
    names = {"image_token": "<|image|>", "boi_token": "<|image>", "eoi_token": "<image|>"}
    names |= {"audio_token": "<|audio|>", "boa_token": "<|audio>", "eoa_token": "<audio|>"}
    chat = "{{ '<|think|>' if enable_thinking else '' }}" + template("'<|' + part.type + '|>'")
    specials = [*CHAT, *names.values(), "<|video|>", "<|think|>", "<|channel>", "<channel|>"]
    ids = tiny.write_tokenizer(folder, chat, specials, **names)
    pictures, clips = (
        hf.Gemma4ImageProcessorPil(patch_size=4, max_soft_tokens=70),
        hf.Gemma4VideoProcessor(patch_size=4),
    )
    processor = hf.Gemma4Processor(
        hf.Gemma4AudioFeatureExtractor(), pictures, hf.AutoTokenizer.from_pretrained(folder), clips, chat
    )
    text = TEXT | {"vocab_size": len(ids), "vocab_size_per_layer_input": len(ids), "hidden_size_per_layer_input": 8}
    text |= {"num_hidden_layers": 6, "layer_types": [SLIDING, SLIDING, FULL] * 2, "num_kv_shared_layers": 2}
    text |= {"head_dim": 16, "global_head_dim": 32, "sliding_window": 8, "pad_token_id": ids[CHAT[0]]}
    text |= {"use_double_wide_mlp": True, "final_logit_softcapping": 5.0}
    vision = TOWER | {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    vision |= {"position_embedding_size": 840, "use_clipped_linears": True}
    marks = {f"{kind}_token_id": ids[f"<|{kind}|>"] for kind in ("image", "video", "audio")}
    return processor, hf.Gemma4Config(text_config=text, vision_config=vision, **marks)


def qwen3(folder):
    ids = tiny.write_tokenizer(
        folder, template(opening="{{ '' if enable_thinking else '<think>\\n\\n</think>\\n\\n' }}"), CHAT + THOUGHT
    )
    return None, hf.Qwen3Config(**TEXT, vocab_size=len(ids), head_dim=16, num_hidden_layers=2)


def smolvlm(folder):
    """As the 2.2B model: 27 patches a side that do not fill their tile, merged by threes."""
    ids = tiny.write_tokenizer(folder, tiny.TEMPLATE)
    pictures = hf.Idefics3ImageProcessorPil(size={"longest_edge": 110}, max_image_size={"longest_edge": 55})
    processor = hf.Idefics3Processor(pictures, hf.AutoTokenizer.from_pretrained(folder), 81, tiny.TEMPLATE)
    text = TEXT | {"model_type": "llama", "vocab_size": len(ids), "num_hidden_layers": 2, "head_dim": 16}
    vision = TOWER | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 55, "patch_size": 2}
    marks = {"image_token_id": ids["<image>"], "pad_token_id": 0}
    return processor, hf.SmolVLMConfig(text_config=text, vision_config=vision, scale_factor=3, **marks)


def phi3(folder):
    chat = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}<|assistant|>"
    ids = tiny.write_tokenizer(folder, chat, ["<|system|>", "<|end|>", "<|user|>", "<|assistant|>"])
    rope = {"rope_type": "longrope", "rope_theta": 100.0, "partial_rotary_factor": 0.5}
    rope |= {"short_factor": [1 + n / 4 for n in range(8)], "long_factor": [4.0 + n for n in range(8)]}
    sizes = TEXT | {"hidden_size": 64, "num_attention_heads": 2, "num_key_value_heads": 1, "num_hidden_layers": 2}
    sizes |= {"vocab_size": len(ids), "max_position_embeddings": 131072, "sliding_window": 24}
    marks = {"pad_token_id": 0, "eos_token_id": ids["<|end|>"]}
    return None, hf.Phi3Config(**sizes, **marks, rope_parameters=rope, tie_word_embeddings=True)


def muse_glimmer(folder):
    """Its pictures have whole windows, and parts of windows on both edges."""
    chat = (
        "{% for m in messages %}<|start|>{{ m.role }}{{ ' to=user' if m.role == 'assistant' else '' }}<|message|>"
        "{% for part in m.content %}{{ part.text if part.type == 'text' else '<|patch|>' }}{% endfor %}<|eot|>"
        "{% endfor %}<|start|>assistant"
    )
    marks = ["<|start|>", "<|eot|>", "<|message|>", "<|eom|>", "<|patch|>", "<|image_start|>", "<|image_end|>"]
    ids = tiny.write_tokenizer(folder, chat, [*marks, "<|video|>"])
    pictures = hf.MuseGlimmerImageProcessor(patch_size=4, max_image_tokens=48)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    processor = hf.MuseGlimmerProcessor(pictures, hf.MuseGlimmerVideoProcessor(patch_size=4), tokenizer, chat)
    text = TEXT | {"vocab_size": len(ids), "head_dim": 16, "num_hidden_layers": 3, "sliding_window": 8}
    text |= {"qk_scale_factor": 1.5, "output_multiplier": 0.8, "final_logit_softcapping": 5.0}
    text |= {"bos_token_id": None, "eos_token_id": ids["<|eot|>"]}
    vision = TOWER | {"num_hidden_layers": 3, "num_attention_heads": 2, "pos_emb_height": 6, "pos_emb_width": 6}
    media = {"image_token_id": ids["<|patch|>"], "video_token_id": ids["<|video|>"]}
    return processor, hf.MuseGlimmerConfig(
        text_config=text, vision_config=vision, out_hidden_size=128, projector_hidden_size=48, **media
    )


def randomise(model):
    """Large enough that attention is sharp, so that a wrong mask or position shows."""
    for name, values in model.state_dict().items():
        noise = torch.randn(values.shape)
        if name.endswith(("_min", "_max")):
            values.copy_((2 + 0.2 * noise) * (-1 if name.endswith("_min") else 1))
        elif name.endswith("A_log"):
            values.copy_(noise - 2)  # slow decay, so that the state matters
        elif values.dim() > 1:
            values.copy_(1.5 * noise / values[0].numel() ** 0.5)
        elif "gemma" in model.config.model_type and name.endswith("q_norm.weight"):
            values.copy_(0.4 + 0.1 * noise)  # its scores are not divided by anything
        else:
            values.copy_(0.2 * noise + (values != 0))


def write(name):
    shutil.rmtree(folder := SAVED / name, ignore_errors=True)
    torch.manual_seed(0)
    processor, config = globals()[name](folder)
    ending = hf.GenerationConfig.from_pretrained(folder)
    model = (hf.AutoModelForImageTextToText if processor else hf.AutoModelForCausalLM).from_config(config)
    randomise(model)
    model.generation_config = ending
    model.to(torch.bfloat16).save_pretrained(folder, max_shard_size="100KB" if name == "qwen3_5" else "1GB")
    if processor:
        processor.save_pretrained(folder)


if __name__ == "__main__":
    for each in sys.argv[1:] or FAMILIES:
        write(each)
