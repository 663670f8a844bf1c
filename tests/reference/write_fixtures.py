"""Writes what transformers gives for each case, so that the tests need no PyTorch.

transformers needs an older tokenizers than Beholder does, so run this in an environment of its own:

    pip install -r tests/reference/requirements.txt
    python -m tests.reference.write_checkpoints [FAMILY...]
    python -m tests.reference.write_fixtures [FAMILY | tiny-vision | tiny-text | CATALOGUE ID...]
"""

import hashlib
import inspect
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from PIL import Image

from tests.reference.cases import (
    FAMILIES,
    HELPER,
    HELPER_STEPS,
    REAL,
    SAVED,
    STEPS,
    TOP_TOKENS,
    conversation,
    pixels_digest,
    thinned,
)
from tests.support import tiny


def checkpoint(name, scratch):
    if name in REAL:
        repository, revision = REAL[name]
        return snapshot_download(
            repository, revision=revision, allow_patterns=["*.json", "*.txt", "*.jinja", "*.safetensors"]
        )
    return {"tiny-vision": tiny.write_vision_model, "tiny-text": tiny.write_text_model}[name](Path(scratch))


def inputs_for(folder, turns):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    images = [part for _, parts in turns for part in parts if not isinstance(part, str)]
    if not images:
        chat = [{"role": role, "content": "".join(parts)} for role, parts in turns]
        return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    # For pictures, SmolVLM's processor is Idefics3's.
    processor = transformers.Idefics3Processor.from_pretrained(folder, backend="pil")
    chat = [
        {
            "role": role,
            "content": [{"type": "text", "text": p} if isinstance(p, str) else {"type": "image"} for p in parts],
        }
        for role, parts in turns
    ]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    return processor(text=text, images=[images], return_tensors="pt")


@torch.no_grad()
def write(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = checkpoint(name, scratch)
        inputs = inputs_for(folder, conversation(name))
        kind = (
            transformers.AutoModelForImageTextToText if "pixel_values" in inputs else transformers.AutoModelForCausalLM
        )
        output = kind.from_pretrained(folder, dtype=torch.float32).generate(
            **inputs,
            max_new_tokens=HELPER_STEPS if name == HELPER else STEPS,
            do_sample=False,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
        )
    tiles = inputs["pixel_values"][0].numpy() if "pixel_values" in inputs else []
    top = torch.cat(output.logits).log_softmax(-1).topk(TOP_TOKENS)
    np.savez_compressed(
        Path(__file__).parent / "fixtures" / f"{name}.npz",
        prompt=inputs["input_ids"][0].numpy(),
        pixels=[hashlib.sha256(tile.tobytes()).hexdigest() for tile in tiles],
        answer=output.sequences[0, inputs["input_ids"].shape[1] :].numpy(),
        logits=thinned(torch.cat(output.logits).numpy()),
        top_tokens=top.indices.numpy(),
        top_logprobs=top.values.numpy(),
    )


def resize_with_pillow(self, image, size, resample, **_):
    pictures = [Image.fromarray(each.permute(1, 2, 0).numpy()) for each in image]
    resized = [np.array(each.resize((size.width, size.height), resample)) for each in pictures]
    return torch.from_numpy(np.stack(resized)).permute(0, 3, 1, 2)


def family_inputs(folder, turns):
    """With thinking off. Any clip is three seconds long, with each frame in the middle of its share."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    kinds = {str: "text", list: "video", Image.Image: "image"}
    parts = [part for _, some in turns for part in some]
    images, videos = ([part for part in parts if kinds[type(part)] == kind] for kind in ("image", "video"))
    if not images:
        chat = [{"role": role, "content": "".join(some)} for role, some in turns]
        return processor.apply_chat_template(
            chat, add_generation_prompt=True, enable_thinking=False, return_tensors="pt"
        )
    if folder.name in ("lfm2_vl", "muse_glimmer"):  # only on torchvision, whose pixels are a level or two from Pillow's
        transformers.Lfm2VlImageProcessor.__base__.resize = resize_with_pillow
    else:
        processor.image_processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    chat = [
        {
            "role": role,
            "content": [{"type": kinds[type(p)]} | ({"text": p} if isinstance(p, str) else {}) for p in some],
        }
        for role, some in turns
    ]
    text, clips = processor.apply_chat_template(chat, add_generation_prompt=True, enable_thinking=False), {}
    text += " to=user<|message|>" if folder.name == "muse_glimmer" else ""
    for frames in videos:
        count = 2 * len(frames)
        facts = {"total_num_frames": count, "fps": count / 3, "frames_indices": list(range(1, count, 2))}
        clips = {"videos": [np.stack(frames)], "video_metadata": [facts], "do_sample_frames": False}
    return processor(text=[text], images=[images], return_tensors="pt", **clips)


def patches_of(name, inputs):
    """Every tile's patches, without padding, between -1 and 1."""
    if name == "lfm2_vl":
        return inputs["pixel_values"][inputs["pixel_attention_mask"].bool()]
    if name == "gemma4":
        pairs = (("pixel_values", "image_position_ids"), ("pixel_values_videos", "video_position_ids"))
        return 2 * torch.cat([inputs[values][inputs[places][..., 0] >= 0] for values, places in pairs]) - 1
    if name == "muse_glimmer":  # one of its two frames, as (y, x, channel)
        return inputs["pixel_values"].reshape(-1, 2, 3, 4, 4)[:, 0].permute(0, 2, 3, 1)
    if name == "smolvlm":
        return inputs["pixel_values"][0, :, :, :54, :54].reshape(-1, 3, 27, 2, 27, 2).permute(0, 2, 4, 3, 5, 1)
    return torch.cat([inputs["pixel_values"], inputs["pixel_values_videos"]])


def features_of(model, inputs):
    """The rows that the decoder is given for pictures and clips, with any deep-stack features beside them."""
    found = []
    for kind, values in (("image", "pixel_values"), ("video", "pixel_values_videos")):
        if values in inputs:
            encode = getattr(model.model, f"get_{kind}_features")
            output = encode(**{name: inputs[name] for name in inspect.signature(encode).parameters if name in inputs})
            layers = [output.pooler_output, *getattr(output, "deepstack_features", [])]
            found.append(
                torch.cat([torch.cat([rows.reshape(-1, rows.shape[-1]) for rows in each]) for each in layers], 1)
            )
    return torch.cat(found)


@torch.no_grad()
def write_family(name):
    folder = SAVED / name
    inputs, seen = family_inputs(folder, conversation(name)), {}
    kind = transformers.AutoModelForImageTextToText if "pixel_values" in inputs else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(folder, dtype=torch.float32)
    if "pixel_values" in inputs:
        seen = {
            "pixels": pixels_digest(patches_of(name, inputs).numpy()),
            "features": features_of(model, inputs).numpy(),
        }
    torch.manual_seed(0)
    markup = list(range(256 + len(tiny.MERGES), model.config.get_text_config().vocab_size))
    how = {"do_sample": True, "temperature": 5.0, "suppress_tokens": markup, "max_new_tokens": 2 * STEPS}
    output = model.generate(**inputs, **how, output_logits=True, return_dict_in_generate=True)
    prompt = inputs["input_ids"][0]
    marks = [getattr(model.config, f"{kind}_token_id", -1) for kind in ("image", "video")]
    np.savez_compressed(
        Path(__file__).parent / "fixtures" / f"{name}.npz",
        prompt=np.where(np.isin(prompt, marks), -1, prompt),
        answer=output.sequences[0, len(prompt) :].numpy(),
        logits=torch.cat(output.logits).numpy(),
        **seen,
    )


if __name__ == "__main__":
    for each in sys.argv[1:] or FAMILIES:
        (write_family if each in FAMILIES else write)(each)
