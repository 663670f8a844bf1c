"""Scores converted pages with olmOCR-Bench's own code, which renders formulas with KaTeX in Chromium.

It runs in an environment of its own, on what `tests.bench.convert` wrote:

    pip install --no-deps olmocr==0.4.27
    pip install playwright beautifulsoup4 docling-core lxml fuzzysearch rapidfuzz numpy tqdm
    python tests/reference/score_pages.py SAMPLES/pages/truth.json OUT [--chromium PATH] [--failures]
"""

import argparse
import json
from collections import defaultdict
from functools import partialmethod
from pathlib import Path

from docling_core.types.doc.document import DoclingDocument, DocTagsDocument
from olmocr.bench.tests import load_single_test
from playwright.sync_api import BrowserType

# The pages that were looked at while the converter was written. They were chosen by name, before any was opened.
TUNED_ON = {
    "header_ff1fc6",
    "header_ff4f7d",
    "header_ffaac2",
    "lincoln_letter",
    "mathfuncs",
    "mathfuncs_colswitch",
    "olmo2-pg4",
}


def markdown_of(path):
    """granite-docling's own tags are turned into Markdown by its publisher's library."""
    if path.exists():
        return path.read_text(encoding="utf-8")
    tags = DocTagsDocument.from_doctags_and_image_pairs(
        [path.with_suffix(".doctags").read_text(encoding="utf-8")], None
    )
    return DoclingDocument.load_from_doctags(tags).export_to_markdown(escape_underscores=False, escape_html=False)


def score(truth, folder, failures):
    passed = defaultdict(list)
    for file, checks in truth.items():
        name = Path(file).stem
        half = "tuned on" if name in TUNED_ON else "held out"
        results = []
        for number, check in enumerate(checks):
            markdown = markdown_of(folder / f"{name}.{check['page']}.md")
            is_right, why = load_single_test({"pdf": file, "id": f"{name} {number}", **check}).run(markdown)
            results.append(is_right)
            for key in ((half, check["type"]), (half, "all"), ("both", check["type"]), ("both", "all")):
                passed[key].append(is_right)
            if failures and not is_right:
                print(f"    {why[:300]}")
        print(f"  {name}: {sum(results)} of {len(results)}")
    for (half, kind), results in sorted(passed.items()):
        print(f"  {half}, {kind}: {sum(results)} of {len(results)} ({sum(results) / len(results):.0%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path)
    parser.add_argument("out", type=Path, help="has a folder of Markdown files for each method")
    parser.add_argument("--chromium", help="in place of Playwright's own download")
    parser.add_argument("--failures", action="store_true")
    arguments = parser.parse_args()
    BrowserType.launch = partialmethod(BrowserType.launch, executable_path=arguments.chromium)
    truth = json.loads(arguments.truth.read_text(encoding="utf-8"))
    for folder in sorted(each for each in arguments.out.iterdir() if each.is_dir()):
        print(folder.name)
        score(truth, folder, arguments.failures)


if __name__ == "__main__":
    main()
