"""The conversations on which Beholder is compared with transformers. A case is a list of (role, parts)."""

from tests.support.drawings import landscape, noise

REAL = {
    "smolvlm-256m": ("HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"),
    "smolvlm2-500m": ("HuggingFaceTB/SmolVLM2-500M-Video-Instruct", "4cde9d208e19519c36917aa170fffc7e381aa0ad"),
    "smollm2-135m": ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"),
}
STEPS = 6  # tokens decoded after the prompt
KEPT_LOGITS = 2048  # an even spread of the vocabulary, to keep the fixtures small


def conversation(name):
    if name in ("smollm2-135m", "tiny-text"):
        return [("user", ["Name a colour."]), ("assistant", ["Blue."]), ("user", ["And 2 more, naïvely? 好"])]
    if name in REAL:
        return [("user", [landscape(), "Describe this image in detail."])]
    return [
        ("system", ["Answer in the plainest words."]),
        ("user", [noise(1, (200, 90)), "and", noise(2, (57, 257)), "What are these?"]),
        ("assistant", ["Noise."]),
        ("user", ["And then this?", noise(3, (64, 64))]),
    ]


def thinned(logits):
    return logits[..., :: max(1, logits.shape[-1] // KEPT_LOGITS)]
