"""transformers' half of `tests.bench.find`: embeds the files and texts of a JSON job, and times the files.

python -m tests.reference.embed_files CHECKPOINT JOB.json OUT.npz
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from PIL import Image, ImageOps

BATCH = 8


@torch.inference_mode()
def main(checkpoint, job, out):
    job = json.loads(Path(job).read_bytes())
    torch.set_num_threads(job["threads"])
    model = hf.AutoModel.from_pretrained(checkpoint, dtype=torch.float32)
    processor = hf.SiglipImageProcessorPil.from_pretrained(checkpoint)

    def pixels(file):
        return processor(ImageOps.exif_transpose(Image.open(file)).convert("RGB"), return_tensors="pt")["pixel_values"]

    def embed(files):
        with ThreadPoolExecutor(job["threads"]) as pool:  # as a DataLoader's workers would
            batch = torch.cat(list(pool.map(pixels, files)))
        return model.get_image_features(pixel_values=batch).pooler_output

    files = job["files"]
    embed(files[:1])
    started = time.perf_counter()
    found = {"pictures": torch.cat([embed(files[start : start + BATCH]) for start in range(0, len(files), BATCH)])}
    seconds = time.perf_counter() - started
    if texts := [text.lower() for text in job["texts"]]:
        tokenizer = hf.AutoTokenizer.from_pretrained(checkpoint)
        ids = tokenizer(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt")["input_ids"]
        found["texts"] = model.get_text_features(input_ids=ids).pooler_output
    np.savez(
        out, seconds=seconds, **{name: torch.nn.functional.normalize(each).numpy() for name, each in found.items()}
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
