"""Pictures and a long text for timing, made here so that they are the same everywhere."""

import random

from tests.engine.text.sheets import MORE_PROSE, PROSE, sheet
from tests.support.drawings import encoded, landscape

LINES = (*PROSE, *MORE_PROSE)
WORDS = " ".join(LINES).replace(",", "").replace(".", "").lower().split()


def photo():
    return encoded(landscape((4032, 3024)), "JPEG", quality=92)


def receipt():
    chance = random.Random(0)
    prices = [chance.randrange(50, 2000) / 100 for _ in range(22)]
    rows = [(" ".join(chance.sample(WORDS, 2)).upper(), price) for price in prices] + [("TOTAL", sum(prices))]
    items = [(300, 80, "HARBOUR STORES"), (260, 150, "14 Quay Street, Larchmont")]
    for row, (name, price) in enumerate(rows):
        items += [(70, 300 + 70 * row, name), (820, 300 + 70 * row, f"{price:.2f}")]
    return encoded(sheet(items, (1000, 2048), points=36), "JPEG", quality=92)


def screenshot():
    items = [(40, 120 + 60 * row, word.title()) for row, word in enumerate(WORDS[1:13])]
    items += [(520, 120 + 50 * row, line) for row, line in enumerate(LINES * 2)]
    image = sheet(items, (2560, 1440), points=28)
    image.paste((40, 60, 90), (0, 0, 2560, 70))
    image.paste(landscape((900, 600)), (1500, 160))
    return encoded(image)


def text(tokenizer, count, seed):
    """Of `count` tokens, or one or two more or fewer."""
    chance = random.Random(seed)
    sentences = (" ".join(chance.sample(WORDS, 12)).capitalize() + "." for _ in range(count // 12))
    return tokenizer.decode(tokenizer.encode(" ".join(sentences)).ids[:count])
