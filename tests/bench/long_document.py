"""How soon a long PDF is ready and answered, and what reading the print adds to a photo's first token.

    python -m tests.bench.long_document PDF QUESTION [--against PYTHON]

With `--against`, a Python that runs another release is asked about the same 12-megapixel drawing, for comparison.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from beholder_engine import Library, Message, Options, data_folder, read_document, read_media
from tests.bench import peer_inputs

PAIRS = 5
RELEASE = """
import sys, tempfile, pathlib
from beholder_engine import *
library = Library(cache=pathlib.Path(tempfile.mkdtemp(dir=sys.argv[2])))
context = library.load(library.install(sys.argv[3]).id).context()
*_, answer = context.ask([Message("user", *read_media(sys.argv[1]), "What is this?")], Options(max_tokens=1))
print(answer.first_token_s)
"""


def first_token(context, attached, question, **options):
    *_, answer = context.ask([Message("user", attached, question)], Options(max_tokens=1, **options))
    return answer.first_token_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdf", type=Path)
    parser.add_argument("question")
    parser.add_argument("--against")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def cold():
            library = Library(data_folder() / "models", cache=Path(tempfile.mkdtemp(dir=scratch)))
            return library.load(library.install(library.default_id).id).context("benchmark")

        context, started = cold(), time.perf_counter()
        document = read_document(given.pdf)
        list(context.prepare([Message("user", document)]))
        print(f"{len(document.pages)} pages are ready in {time.perf_counter() - started:.1f} s")
        print(f"a question's first token: {first_token(context, document, given.question):.2f} s")
        (photo := Path(scratch, "photo.jpg")).write_bytes(peer_inputs.photo())
        if given.against:
            seconds = float(
                subprocess.check_output([given.against, "-c", RELEASE, photo, scratch, Library().default_id])
            )
            print(f"the other release's, about a 12-megapixel photo: {seconds:.2f} s")
        pairs = [
            [
                first_token(cold(), *read_media(photo), "What is this?", detail="low", read_text=on)
                for on in (True, False)
            ]
            for _ in range(PAIRS)
        ]
        with_text, without = map(statistics.median, zip(*pairs, strict=True))
        print(f"that photo in one tile: {with_text:.2f} s with its print read, {without:.2f} s without")


if __name__ == "__main__":
    main()
