"""Word, PowerPoint, OpenDocument text and EPUB. No macro runs."""

import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any
from urllib.parse import unquote

from lxml import etree

from beholder_engine.document.formats.web import element_blocks, figure, html_blocks
from beholder_engine.types.blocks import Block, Span
from beholder_engine.types.document import Section

_XML = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
_ODT_AS_HTML = {
    **{"list-item": "li", "table": "table", "table-row": "tr", "table-cell": "td", "line-break": "br", "image": "img"},
    **dict.fromkeys(("p", "note-body", "text-box", "text"), "p"),
    **dict.fromkeys(("tracked-changes", "binary-data"), "template"),
}


def read_docx(file: IO[bytes]) -> Iterator[Section]:
    import mammoth

    html = mammoth.convert_to_html(file, style_map="p.Title => h1:fresh").value
    with zipfile.ZipFile(file) as archive:  # mammoth leaves these out, and a letterhead is often among them
        margins = [
            _xml(archive, name) for name in archive.namelist() if name.startswith(("word/header", "word/footer"))
        ]
    lines = ("".join(each.itertext("{*}t")) for part in margins for each in part.iter("{*}p"))
    yield Section((*html_blocks(html), *(_paragraph(line) for line in dict.fromkeys(lines) if line.strip())))


def read_pptx(file: IO[bytes]) -> Iterator[Section]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        title = slide.shapes.title
        blocks = [Block(kind="heading", level=1, spans=(Span(title.text),))] if title and title.text else []
        blocks += (block for shape in slide.shapes if shape != title for block in _shape_blocks(shape))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text:
            blocks.append(_paragraph(notes.text))
        yield Section(tuple(blocks), f"slide {number}")


def read_odt(file: IO[bytes]) -> Iterator[Section]:
    with zipfile.ZipFile(file) as archive:
        body = _xml(archive, "content.xml").find("{*}body")
        embedded = (_xml(archive, name) for name in archive.namelist() if name.endswith("/content.xml"))
        body.extend([table for each in embedded for table in each.iter("{*}table")])  # the figures of its charts
    for element in list(body.iter(etree.Element)):
        name = etree.QName(element).localname
        facts = {etree.QName(key).localname: value for key, value in element.items()}
        element.tag = f"h{facts.get('outline-level', '1')[0]}" if name == "h" else _ODT_AS_HTML.get(name, "span")
        element.text = " " if name in ("s", "tab") else element.text
        element.set("colspan", facts.get("number-columns-spanned") or facts.get("number-columns-repeated", ""))
        element.set("rowspan", facts.get("number-rows-spanned", ""))
    body.tag = "body"
    yield Section(element_blocks(body))


def read_epub(file: IO[bytes]) -> Iterator[Section]:
    with zipfile.ZipFile(file) as archive:
        path = _xml(archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package = _xml(archive, path)
        addresses = {item.get("id"): unquote(item.get("href")) for item in package.iter("{*}item")}
        for each in package.iter("{*}itemref"):
            member = posixpath.normpath(posixpath.join(posixpath.dirname(path), addresses[each.get("idref")]))
            if blocks := html_blocks(archive.read(member).decode(errors="replace")):
                yield Section(blocks)


def _shape_blocks(shape: Any) -> Iterator[Block]:
    for inner in getattr(shape, "shapes", ()):
        yield from _shape_blocks(inner)
    if shape.has_text_frame:
        number = 0
        for each in (each for each in shape.text_frame.paragraphs if each.text.strip()):
            number = number + 1 if each._p.find(".//{*}buAutoNum") is not None else 0
            block = _paragraph(each.text.replace("\v", "\n"))
            yield replace(block, kind="item", label=f"{number}.") if number else block
    if shape._element.tag.endswith("}pic"):
        image = shape.image.blob if shape._element.blip_rId and hasattr(shape, "image") else b""
        yield figure(image, shape._element.find(".//{*}cNvPr").get("descr", ""))
    if getattr(shape, "has_table", False):
        yield Block(kind="table", rows=tuple(tuple(cell.text for cell in row.cells) for row in shape.table.rows))
    if getattr(shape, "has_chart", False):
        yield from _chart_blocks(shape.chart.element)


def _chart_blocks(chart: Any) -> Iterator[Block]:
    """From its XML, since python-pptx refuses the three-dimensional kinds."""
    yield from (
        _paragraph(text) for title in chart.iter("{*}title") if (text := "".join(map(_text, title.iter("{*}t"))))
    )
    columns: list[dict[int, str]] = []
    for series in chart.iter("{*}ser"):
        for tags in (("cat", "xVal"), ("val", "yVal"))[bool(columns) :]:
            points = (point for tag in tags for point in series.iterfind(f"{{*}}{tag}//{{*}}pt"))
            name = series.findtext("{*}tx//{*}v", "") if columns else ""
            columns.append({-1: name} | {int(point.get("idx")): point.findtext("{*}v", "") for point in points})
    if columns:
        yield Block(
            kind="table",
            rows=tuple(tuple(each.get(at, "") for each in columns) for at in sorted(set().union(*columns))),
        )


def _text(element: Any) -> str:
    return element.text or ""


def _paragraph(text: str) -> Block:
    return Block(kind="paragraph", spans=(Span(text),))


def _xml(archive: zipfile.ZipFile, name: str) -> Any:
    return etree.fromstring(archive.read(name), _XML)
