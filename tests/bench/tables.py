"""Tables of known cells, in five styles, printed by Chromium: how many come out exactly right.

    python -m tests.bench.tables [--count 30] [--chromium PATH] [--threads N]

Each is converted from the PDF's text and from its pixels alone, and is also given, cropped, to granite-docling.
"""

import argparse
import random
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from beholder_engine import ConvertedPage, Converter, Library, LoadOptions, picture_from_image, read_document
from tests.bench.convert import doctags, processor_seconds
from tests.engine.text.sheets import MORE_PROSE, PROSE

FIRST_SEED = 1000  # lower ones were used in tuning
WORDS = sorted(set(re.findall(r"[a-z]{4,}", " ".join(PROSE + MORE_PROSE))))
STYLES = (
    "td, th {border: 1px solid #444}",
    "table {border-top: 2px solid; border-bottom: 2px solid} thead {border-bottom: 1px solid}",
    "tr {border-bottom: 1px solid #bbb}",
    "tbody tr:nth-child(odd) {background: #eee} thead {background: #246; color: white}",
    "",
)
WORDED = {"label": (1, 3), "word": (1, 1), "text": (2, 11)}
FIGURES = (
    lambda rng: f"{rng.randint(0, 10 ** rng.randint(1, 5)):,}",
    lambda rng: f"{rng.uniform(-9, 99):.2f}",
    lambda rng: f"${rng.uniform(1, 5000):,.2f}",
    lambda rng: f"{rng.randint(1, 99)} ({rng.uniform(0, 99):.1f}%)",
    lambda rng: f"{rng.uniform(0, 50):.1f} ± {rng.uniform(0, 3):.1f}",
    lambda rng: f"20{rng.randint(10, 25)}-0{rng.randint(1, 9)}-1{rng.randint(0, 9)}",
)


def words(rng, fewest, most):
    return " ".join(rng.choices(WORDS, k=rng.randint(fewest, most))).capitalize()


def table(seed):
    """A page's HTML, and its table's rows. Cells may be empty or wrapped, and headings may span columns."""
    rng = random.Random(seed)
    width = rng.randint(2, 7)
    kinds = ["label", *rng.choices([*FIGURES, "word", "text" if width < 6 else "word"], k=width - 1)]
    sides = ["left" if kind in WORDED else f"{rng.choice(['right', 'center'])}; white-space: nowrap" for kind in kinds]

    def cell(kind):
        if kind != "label" and rng.random() < 0.07:
            return ""
        return words(rng, *WORDED[kind]) if kind in WORDED else kind(rng)

    def line(tag, row):
        return "<tr>" + "".join(f"<{tag} style='text-align: {s}'>{text}" for text, s in zip(row, sides, strict=True))

    rows = [[words(rng, 1, 2) for _ in kinds], *([cell(kind) for kind in kinds] for _ in range(rng.randint(3, 9)))]
    head, body = line("th", rows[0]), "".join(line("td", row) for row in rows[1:])
    if width >= 5 and rng.random() < 0.5:
        first, second, span = words(rng, 1, 1), words(rng, 1, 2), rng.randint(2, width - 3)
        head = f"<tr><th><th colspan={span}>{first}<th colspan={width - 1 - span}>{second}{head}"
        rows.insert(0, ["", *[first] * span, *[second] * (width - 1 - span)])
    style = f"table {{font: inherit; border-collapse: collapse; width: {rng.choice(['auto', '100%'])}}} "
    style += f"td, th {{padding: {rng.choice([1, 3, 6])}px {rng.choice([6, 9, 14])}px; "
    style += f"vertical-align: {rng.choice(['top', 'middle'])}}} {STYLES[seed % len(STYLES)]}"
    prose = f"<p>{words(rng, 40, 60)}.</p>"
    font = f"{rng.choice([12, 13, 15])}px {rng.choice(['serif', 'sans-serif'])}"
    html = f"<style>@scope {{{style}}}</style>{prose}<table><thead>{head}<tbody>{body}</table>{prose}"
    return f"<section style='font: {font}; break-after: page'>{html}</section>", rows


def printed(sections, chromium):
    with tempfile.TemporaryDirectory() as folder:
        style = "<style>@page {size: A4; margin: 30mm 18mm} * {print-color-adjust: exact}</style>"
        Path(folder, "tables.html").write_text(f"<!doctype html><meta charset=utf-8>{style}{sections}", "utf-8")
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--no-pdf-header-footer"]
        command = [chromium, *flags, "--print-to-pdf=tables.pdf", "tables.html"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return read_document(Path(folder, "tables.pdf").read_bytes())


def tables_on(picture):
    (page,) = (each for each in Converter().convert(picture) if isinstance(each, ConvertedPage))
    return [block for block in page.blocks if block.kind == "table"]


def otsl_rows(tags):
    rows = []
    for line in tags.split("<nl>")[:-1]:
        rows.append([])
        for kind, text in re.findall(r"<(fcel|ecel|lcel|ucel|xcel|ched|rhed|srow)>([^<]*)", line):
            rows[-1].append(rows[-1][-1] if kind == "lcel" and rows[-1] else text)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--chromium", default="chromium")
    parser.add_argument("--threads", type=int, default=0, help="for granite-docling")
    arguments = parser.parse_args()
    library = Library()
    helper = library.load(library.install(Converter.HELPER_ID).id, LoadOptions(threads=arguments.threads))
    sections, truths = zip(*(table(FIRST_SEED + at) for at in range(arguments.count)), strict=True)
    document = printed("".join(sections), arguments.chromium)
    right, seconds = Counter(), Counter()

    def judge(method, truth, read, *given):
        start = processor_seconds()
        found = read(*given)
        seconds[method] += processor_seconds() - start
        squeezed = [[["".join(cell.split()) for cell in row] for row in rows] for rows in (truth, *found)]
        right[method] += squeezed[1:] == squeezed[:1]

    def converted(picture):
        return [block.rows for block in tables_on(picture)]

    def modelled(crop):
        return [otsl_rows(doctags(helper, crop, "Convert table to OTSL.", "medium", 1200))]

    for number, truth in zip(document.pages, truths, strict=True):
        picture = document.picture(number)
        judge("from the PDF's text", truth, converted, picture)
        judge("from pixels at 150 dpi", truth, converted, picture_from_image(picture.image().reduce(2)))
        left, top, right_edge, bottom = tables_on(picture)[0].box
        judge("granite-docling", truth, modelled, picture.crop((left - 30, top - 25, right_edge + 30, bottom + 25)))
    for method, total in seconds.items():
        print(f"{method}: {right[method]} of {len(truths)}, {total / len(truths):.2f} s of processor time each")


if __name__ == "__main__":
    main()
