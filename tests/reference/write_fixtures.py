"""Writes what transformers gives for each case, so that the tests need no PyTorch.

transformers needs an older tokenizers than Beholder does, so run this in an environment of its own:

    pip install -r tests/reference/requirements.txt
    python -m tests.reference.write_fixtures tiny-vision tiny-text smolvlm-256m smolvlm2-500m smollm2-135m
"""

import hashlib
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

from tests.reference.cases import REAL, STEPS, conversation, thinned
from tests.support import tiny


def checkpoint(name, scratch):
    if name in REAL:
        repository, revision = REAL[name]
        return snapshot_download(repository, revision=revision, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    return {"tiny-vision": tiny.write_vision_model, "tiny-text": tiny.write_text_model}[name](Path(scratch))


def inputs_for(folder, turns):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    images = [part for _, parts in turns for part in parts if not isinstance(part, str)]
    if not images:
        chat = [{"role": role, "content": "".join(parts)} for role, parts in turns]
        return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    # SmolVLM's own processor class needs torchvision, for video. For pictures it is Idefics3's.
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
            max_new_tokens=STEPS,
            do_sample=False,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
        )
    tiles = inputs["pixel_values"][0].numpy() if "pixel_values" in inputs else []
    np.savez_compressed(
        Path(__file__).parent / "fixtures" / f"{name}.npz",
        prompt=inputs["input_ids"][0].numpy(),
        pixels=[hashlib.sha256(tile.tobytes()).hexdigest() for tile in tiles],
        answer=output.sequences[0, inputs["input_ids"].shape[1] :].numpy(),
        logits=thinned(torch.cat(output.logits).numpy()),
    )


if __name__ == "__main__":
    for each in sys.argv[1:]:
        write(each)
