"""What the window and the command line say about a model's memory and disk space."""

from collections.abc import Sequence

from beholder.core.memory_fit import at_best_precision, fits, largest_for_pictures, total_memory
from beholder.formatting.text import readable_size
from beholder_engine import ModelInfo

PRECISION_NAMES = {"int8": "8-bit", "int4": "4-bit"}


def describe_recommendation(models: Sequence[ModelInfo]) -> str:
    memory = f"this computer's {readable_size(total_memory())} of memory"
    proven, largest = (largest_for_pictures(models, tested=each) for each in (True, False))
    if not proven or not largest:
        return f"No model for pictures leaves much of {memory} free." if models else ""
    text = f"Recommended for {memory}: {_with_precision(proven)}."
    if largest.id != proven.id:
        text += f" The largest that fits is {_with_precision(largest)}, which is slower and untested."
    return text


def describe_shortage(info: ModelInfo) -> str:
    """Nothing, if it fits."""
    if fits(info):
        return ""
    text = (
        f"{info.name} needs about {readable_size(info.memory_bytes)} of memory, and this computer has "
        f"{readable_size(total_memory())}. It may fail, or slow the whole computer down."
    )
    smaller = at_best_precision(info)
    return text + (f" In {PRECISION_NAMES[smaller.precision]} it would fit." if fits(smaller) else "")


def describe_freeing(info: ModelInfo) -> str:
    return (
        "It goes on answering as before, offline too. Changing its precision or its backend, or mending it, "
        f"will download {readable_size(info.download_bytes)} again."
    )


def _with_precision(info: ModelInfo) -> str:
    return f"{info.name} ({PRECISION_NAMES[info.precision]})"
