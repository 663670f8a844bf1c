"""Blocks as a Word document, with Word's own styles, lists, tables and equations."""

import io
from collections.abc import Iterable, Sequence

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_COLOR_INDEX
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import nsdecls, qn
from docx.oxml.parser import parse_xml
from docx.shared import Emu, Inches, Pt
from docx.text.paragraph import Paragraph
from PIL import Image

from beholder.export.converted.cells import merged_rows
from beholder.export.converted.mathml import mathml
from beholder.export.converted.omml import omml
from beholder.export.text import xml_safe
from beholder_engine import Block, Span

_MONOSPACE = "Consolas"
_PIXELS_PER_INCH = 150
_TEXT_INCHES = (6, 8)
_INDENT = 18  # points, for each level of a list


def word_bytes(blocks: Iterable[Block], title: str) -> bytes:
    document = docx.Document()
    properties = document.core_properties
    properties.title = xml_safe(title)[:255]
    properties.author = properties.comments = ""
    code = document.styles.add_style("Code", WD_STYLE_TYPE.PARAGRAPH)
    code.font.name = _MONOSPACE
    code.font.size = Pt(9.5)
    for block in blocks:
        _add(document, block)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _add(document: Document, block: Block) -> None:
    if block.kind == "table":
        _add_table(document, block)
    elif block.kind == "figure":
        _add_figure(document, block)
    elif block.kind == "code":
        document.add_paragraph(xml_safe(block.text), "Code")
    elif block.kind == "formula":
        number = f"\\qquad\\text{{({block.label})}}" if block.label else ""
        _add_formula(document.add_paragraph(), block.text + number, display=True)
    elif block.kind == "item" and block.label:  # the printed number is kept, since the text may refer to it
        paragraph = document.add_paragraph(f"{xml_safe(block.label)}\t", "List Paragraph")
        paragraph.paragraph_format.left_indent = Pt(_INDENT * (block.level + 1) + 6)
        paragraph.paragraph_format.first_line_indent = Pt(-_INDENT - 6)
        _add_spans(paragraph, block.spans)
    else:
        bullet = ("List Bullet", "List Bullet 2", "List Bullet 3")[min(block.level, 2)]
        style = {"heading": f"Heading {block.level}", "item": bullet}.get(block.kind)
        _add_spans(document.add_paragraph(style=style), block.spans)


def _add_spans(paragraph: Paragraph, spans: Sequence[Span]) -> None:
    for span in spans:
        if span.style == "math":
            _add_formula(paragraph, span.text, display=False)
            continue
        run = paragraph.add_run(xml_safe(span.text))
        run.bold = span.style == "bold" or None
        run.italic = span.style == "italic" or None
        run.font.strike = span.struck or None
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW if span.unsure else None
        if span.style == "code":
            run.font.name = _MONOSPACE
        if span.link:  # python-docx has no interface for adding these
            run.font.underline = True
            target = paragraph.part.relate_to(xml_safe(span.link), RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
            paragraph._p.append(link := OxmlElement("w:hyperlink", {qn("r:id"): target}))
            link.append(run._r)


def _add_figure(document: Document, figure: Block) -> None:
    if figure.image:
        # Saved anew, since python-docx knows a JPEG only by its JFIF or Exif header.
        with Image.open(io.BytesIO(figure.image)) as image:
            image.save(file := io.BytesIO(), image.format, **{"quality": "keep"} if image.format == "JPEG" else {})
            scale = min(1 / _PIXELS_PER_INCH, _TEXT_INCHES[0] / image.width, _TEXT_INCHES[1] / image.height)
            shape = document.add_picture(file, Inches(scale * image.width))
        shape._inline.docPr.set("descr", xml_safe(figure.label))
        document.paragraphs[-1].paragraph_format.keep_with_next = bool(figure.spans)
    if figure.spans or not figure.image:
        _add_spans(document.add_paragraph(style="Caption"), figure.spans or [Span(figure.label)])


def _add_formula(paragraph: Paragraph, latex: str, *, display: bool) -> None:
    """One that cannot be made an equation stays as its LaTeX."""
    latex = xml_safe(latex)
    if markup := mathml(latex, display=display):
        whole = parse_xml(f"<m:oMathPara {nsdecls('m')}><m:oMath>{omml(markup)}</m:oMath></m:oMathPara>")
        paragraph._p.append(whole if display else whole[0])  # python-docx has no interface for equations
    else:
        paragraph.add_run(latex).font.name = _MONOSPACE


def _add_table(document: Document, block: Block) -> None:
    rows = merged_rows(block)
    table = document.add_table(0, len(rows[0]), "Table Grid")
    needs = [6 + min(max(map(len, texts)), 50) for texts in zip(*rows, strict=True)]
    whole = sum(each.width for each in table.columns)
    for each, need in zip(table.columns, needs, strict=True):
        each.width = Emu(whole * need // sum(needs))
    for at, texts in enumerate(rows):
        for cell, text in zip(table.add_row().cells, texts, strict=True):
            if text:
                cell.paragraphs[0].add_run(xml_safe(text)).bold = not at or None
    for y, x, down, across in block.merges:
        table.cell(y, x).merge(table.cell(min(y + down, len(rows)) - 1, x + across - 1))
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # it is repeated on each page
    document.add_paragraph()  # or Word joins it to a table that follows
