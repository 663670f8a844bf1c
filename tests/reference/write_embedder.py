"""Writes a tiny random SigLIP 2 checkpoint, and what transformers gives for it and for the real weights.

python -m tests.reference.write_embedder [FOLDER_OF_REAL_WEIGHTS]
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from huggingface_hub import snapshot_download

from tests.reference.cases import SAVED
from tests.reference.write_checkpoints import randomise
from tests.support.embedding_cases import REAL, TEXTS, pictures

MERGES = [("t", "h"), ("h", "e"), ("th", "e"), ("▁", "the"), ("t", "he"), ("i", "n"), ("▁", "in"), ("▁", "▁")]


def write_checkpoint(folder):
    """The tokenizer is Gemma's in small: byte fallback, a piece made in two ways, and added tokens of both kinds."""
    shutil.rmtree(folder, ignore_errors=True)
    pieces = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "\n\n", "<table>"]
    pieces += [f"<0x{byte:02X}>" for byte in range(256)]
    pieces += [*"▁abcdefghijklmnopqrstuvwxyz", *dict.fromkeys(map("".join, MERGES))]
    vocab = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = hf.GemmaTokenizer(
        vocab=vocab, merges=MERGES, add_bos_token=False, add_eos_token=True, padding_side="right"
    )
    tokenizer.add_tokens([hf.AddedToken(each, normalized=False) for each in ("\n\n", "<table>")])
    tokenizer.save_pretrained(folder)
    hf.SiglipImageProcessorPil(size={"height": 24, "width": 24}, resample=2).save_pretrained(folder)
    tower = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = tower | {"vocab_size": len(vocab), "max_position_embeddings": 24, "bos_token_id": 2, "eos_token_id": 1}
    torch.manual_seed(0)
    model = hf.SiglipModel(hf.SiglipConfig(text_config=text, vision_config=tower | {"image_size": 24, "patch_size": 4}))
    randomise(model)
    model.logit_bias.data.fill_(-16.75)  # as published, so that random weights match no description
    model.to(torch.bfloat16).save_pretrained(folder)
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_bytes())), encoding="utf-8")  # on one line


@torch.no_grad()
def write_fixture(name, folder):
    model = hf.AutoModel.from_pretrained(folder, dtype=torch.float32)
    length = model.config.text_config.max_position_embeddings
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    texts = [text.lower() for text in TEXTS]  # as the model was trained
    ids = tokenizer(texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")["input_ids"]
    pixels = hf.SiglipImageProcessorPil.from_pretrained(folder)(pictures(), return_tensors="pt")
    output = model(input_ids=ids, **pixels)
    np.savez_compressed(
        Path(__file__).parent / "fixtures" / f"{name}.npz",
        tokens=ids.numpy(),
        texts=output.text_embeds.numpy(),
        pictures=output.image_embeds.numpy(),
        logits=output.logits_per_text.numpy(),
    )


if __name__ == "__main__":
    write_checkpoint(SAVED / "siglip2")
    write_fixture("siglip2", SAVED / "siglip2")
    real = sys.argv[1:] or [snapshot_download(REAL[0], revision=REAL[1], allow_patterns=["*.json", "*.safetensors"])]
    write_fixture("siglip2-base", real[0])
