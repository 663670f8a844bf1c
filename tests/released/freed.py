"""Records a model whose download was freed: python -m tests.released.freed RELEASE

Such a model cannot be built again offline, so every later release must run these very graphs. The folder `next` holds
the build that the coming release will have. Until that release, record it again when the graphs change.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from beholder_engine import Library, LoadOptions
from tests.reference.cases import SAVED
from tests.support.hub import FakeHub
from tests.support.talk import picture, user

NAMES = {"maker/eight": ("lfm2_vl", "int8"), "maker/four": ("smolvlm", "int4")}


def logits(model):
    context = model.context(store=False)
    context.load([user(picture(1), "What?")], "low")
    context.logits()
    context.accept(65)
    return context.logits()


def main():
    shutil.rmtree(folder := Path(__file__).with_name(sys.argv[1]) / "freed", ignore_errors=True)
    hub = FakeHub({name: SAVED / family for name, (family, _) in NAMES.items()})
    library = Library(folder, endpoint=hub.endpoint)
    for name, (_, precision) in NAMES.items():
        library.free_download(library.install(name, LoadOptions(precision=precision)).id)
    np.save(folder / "logits.npy", [logits(library.load(name))[:256] for name in NAMES])
    for passing in [*folder.rglob("*.lock"), *folder.rglob("verified.json")]:
        passing.unlink()


if __name__ == "__main__":
    main()
