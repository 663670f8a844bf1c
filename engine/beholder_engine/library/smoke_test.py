"""The smoke test that ends an install: questions whose answers any working model knows."""

from PIL import Image, ImageDraw

from beholder_engine.errors import InputError
from beholder_engine.generation.model import Model
from beholder_engine.media.raster import picture_from_image
from beholder_engine.types.events import Answer
from beholder_engine.types.messages import Message
from beholder_engine.types.options import Options

_BRIEF = Options(detail="low", max_tokens=32, read_text=False)


def smoke_test(model: Model) -> str:
    """What it got wrong, or nothing. There are two questions, so that no fixed answer passes."""
    if model.capabilities.pictures:
        cases = [(_circle(colour), f"the colour of a {colour} circle", colour) for colour in ("red", "blue")]
    else:
        capitals = (("France", "paris"), ("Japan", "tokyo"))
        cases = [(Message("user", f"What is the capital of {of}?"), f"the capital of {of}", it) for of, it in capitals]
    for question, subject, expected in cases:
        try:
            *_, answer = model.context().ask([question], _BRIEF)
        except InputError as error:
            return str(error)
        assert isinstance(answer, Answer)
        if expected not in answer.text.lower():
            return f"Asked for {subject}, it answered {' '.join(answer.text.split())[:60]!r}."
    return ""


def _circle(colour: str) -> Message:
    image = Image.new("RGB", (256, 256), "white")
    ImageDraw.Draw(image).circle((128, 128), 90, fill=colour)
    return Message("user", picture_from_image(image), "What color is the circle? Answer in one word.")
