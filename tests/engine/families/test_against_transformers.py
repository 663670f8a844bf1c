"""Prompt ids, pixel values and logits, against fixtures that transformers wrote."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from beholder_engine import Library, LoadOptions, Message, picture_from_image
from beholder_engine.families import describe
from beholder_engine.families.checkpoint import Checkpoint
from tests.reference.cases import conversation, thinned

FIXTURES = Path(__file__).parents[2] / "reference" / "fixtures"


def check(name, model, folder):
    expected = np.load(FIXTURES / f"{name}.npz")
    messages = [
        Message(role, *(part if isinstance(part, str) else picture_from_image(part) for part in parts))
        for role, parts in conversation(name)
    ]
    context = model.context()
    context.load(messages, "full")
    placeholder = model._shared.prompter.template.placeholder
    assert [key if key >= 0 else placeholder for key in context._tape.keys] == expected["prompt"].tolist()

    processor = describe(Checkpoint(folder)).processor
    tiles = [tile for message in messages for each in message.media for tile in processor.cut(each, "full")]
    assert [hashlib.sha256(folded(processor.patches(tile), len(tile))).hexdigest() for tile in tiles] == list(
        expected["pixels"]
    )

    for token, logits in zip(expected["answer"], expected["logits"], strict=True):
        np.testing.assert_allclose(thinned(context.logits()), logits, atol=1e-3, rtol=0)
        context.accept(token)
    return expected


def folded(patches, edge):
    side = int(len(patches) ** 0.5)
    return patches.reshape(side, side, 3, edge // side, edge // side).transpose(2, 0, 3, 1, 4).tobytes()


def test_tiny_vision_model(load, tiny_vision):
    check("tiny-vision", load(tiny_vision), tiny_vision)


def test_tiny_text_model_with_tied_embeddings(load, tiny_text):
    check("tiny-text", load(tiny_text), tiny_text)


@pytest.mark.parametrize(
    "name", ["smolvlm-256m", "smollm2-135m", pytest.param("smolvlm2-500m", marks=pytest.mark.large)]
)
def test_real_weights(name, real_models):
    folder = real_models(name)
    library = Library(folder)
    model = library.load(name, LoadOptions(precision="fp32"))
    expected = check(name, model, folder / name / "checkpoint")
    assert len(expected["prompt"]) == 876 or not model.capabilities.pictures
    assert model.capabilities == library.find(name).capabilities
