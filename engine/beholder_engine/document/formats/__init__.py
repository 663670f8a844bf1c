"""Reads the files that have text and no pages to show. It runs in a decoder's process, and fetches nothing."""

import io
import zipfile
from pathlib import PurePath
from typing import NamedTuple

from beholder_engine.base.errors import InputError
from beholder_engine.document.formats import e_invoice, grids, mail, office, text
from beholder_engine.document.formats.web import html_blocks
from beholder_engine.types.document import Section

MAX_UNPACKED_BYTES = 1_000_000_000
_BY_MEMBER = {
    "word/document.xml": office.read_docx,
    "ppt/presentation.xml": office.read_pptx,
    "xl/workbook.xml": grids.read_xlsx,
    "META-INF/container.xml": office.read_epub,
    "content.xml": office.read_odt,
}


class Contents(NamedTuple):
    """`text` is a plain file's own, as it was typed."""

    sections: tuple[Section, ...]
    text: str = ""
    attached: tuple[tuple[str, bytes], ...] = ()


def read_contents(data: bytes, name: str) -> Contents:
    ending = PurePath(name).suffix.lower()
    if data.startswith(b"PK\3\4"):
        return Contents(_read_archive(data, name))
    if ending == ".eml":
        body, attached = mail.read_eml(data)
        return Contents((body,), attached=attached)
    if ending == ".xml":
        if not (bill := e_invoice.read_e_invoice(data)):
            raise InputError(f"{name} is damaged, or is no electronic invoice. Of XML, Beholder reads CII and UBL.")
        return Contents((e_invoice.as_section(bill),))
    typed = text.decoded(data, name)
    if ending in (".html", ".htm", ".xhtml"):
        return Contents((Section(html_blocks(typed)),))
    read = {
        ".csv": grids.csv_blocks,
        ".tsv": grids.csv_blocks,
        ".md": text.markdown_blocks,
        ".markdown": text.markdown_blocks,
    }
    return Contents((Section(read.get(ending, text.plain_blocks)(typed)),), typed)


def _read_archive(data: bytes, name: str) -> tuple[Section, ...]:
    with zipfile.ZipFile(file := io.BytesIO(data)) as archive:
        members = archive.namelist()
        if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{name} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**9} GB. Split it.")
        manifest = archive.read("META-INF/manifest.xml") if "META-INF/manifest.xml" in members else b""
    if b"encryption-data" in manifest or "META-INF/rights.xml" in members:
        raise InputError(f"{name} is protected by a password or against copying. Save a copy that is not.")
    if not (read := next((reader for member, reader in _BY_MEMBER.items() if member in members), None)):
        raise InputError(f"{name} is an archive, and no document. Unpack it, and choose the files in it.")
    return tuple(read(file)) or (Section(()),)
