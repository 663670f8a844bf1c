"""The pictures and texts on which the embedder is compared with transformers."""

from tests.support.drawings import disc, landscape, lettered, noise

REAL = ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
TEXTS = [
    "a house in the sun",
    "A Red  Circle",
    "",
    "ein Hund am Strand, 海辺の犬, собака 🐕",
    "two\n\nlines <table> and\ttabs",
    "the " * 100,
]


def pictures():
    return [landscape((640, 427)), disc("red"), lettered("Lisbon"), noise(1, (31, 257))]
