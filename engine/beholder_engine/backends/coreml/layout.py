"""The inputs and states of a decoder's package, whose sizes are fixed when it is built."""

from collections import Counter

from beholder_engine.families.architecture import DecoderNetwork, rotaries

OUTPUT = "result"
MOST_ROWS = 128  # in one call
LONGEST_CONTEXT = 8192  # a state's shape cannot change, so each conversation takes this much from the start

Shape = tuple[int, ...]


class Layout:
    """Caches of one shape are stacked in one state for keys and one for values."""

    def __init__(self, network: DecoderNetwork) -> None:
        self.length = min(network.max_positions, LONGEST_CONTEXT)
        self.rotaries = rotaries(network)
        self.windows = sorted({shape.window for shape in network.attentions})
        self.slots: list[tuple[int, int]] = []  # for each attention layer: its stack, and its place in that
        counts = Counter[tuple[int, int]]()
        for shape in network.attentions:
            if shape.shares is None:
                counts[kind := (shape.kv_heads, shape.head_size)] += 1
                self.slots.append((list(counts).index(kind), counts[kind] - 1))
            else:
                self.slots.append(self.slots[shape.shares])
        self.caches: dict[str, Shape] = {
            f"{half}_{stack}": (layers, 1, heads, self.length, size)
            for stack, ((heads, size), layers) in enumerate(counts.items())
            for half in ("keys", "values")
        }
        # In the order that every backend saves them, since a conversation may move from one to another.
        self.saved = [
            (f"{half}_{stack}", place) for stack, place in dict.fromkeys(self.slots) for half in ("keys", "values")
        ]
        self.carried: dict[str, Shape] = {f"carried_{n}": each.carried for n, each in enumerate(network.carriers)}
