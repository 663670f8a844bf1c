"""Rows as an XLSX workbook. Numbers and dates keep their types, and text is never a formula."""

import datetime
import io
from collections.abc import Mapping, Sequence
from decimal import Decimal

from beholder.export.tables import format_value
from beholder.export.text import xml_safe

_MAX_CELL_CHARACTERS = 32_767
_MAX_COLUMN_WIDTH = 50


def xlsx_bytes(
    sheets: Mapping[str, Sequence[Sequence[object]]], merges: Mapping[str, Sequence[Sequence[int]]] | None = None
) -> bytes:
    """Each sheet's first row is its header. `merges` are as a `Block` has them."""
    from openpyxl import Workbook  # not at launch
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook()
    book.remove(book.worksheets[0])
    for title, rows in sheets.items():
        sheet = book.create_sheet("".join(" " if each in "[]:*?/\\" else each for each in xml_safe(title))[:31])
        sheet.freeze_panes = "A2"
        widths: dict[int, int] = {}
        for y, row in enumerate(rows, 1):
            for x, value in enumerate(row, 1):
                cell = sheet.cell(y, x)
                if value is None or isinstance(value, int | float | Decimal | datetime.date):
                    cell.value = value
                    if isinstance(value, Decimal) and (decimals := len(f"{value:f}".partition(".")[2])):
                        cell.number_format = "#,##0." + "0" * decimals
                else:
                    cell.value = xml_safe(format_value(value))[:_MAX_CELL_CHARACTERS]
                    cell.data_type = "s"
                if y == 1:
                    cell.font = Font(bold=True)
                widths[x] = max(widths.get(x, 8), len(str(cell.value or "")) + 2)
        for y, x, down, across in (merges or {}).get(title, ()):
            sheet.merge_cells(start_row=y + 1, start_column=x + 1, end_row=y + down, end_column=x + across)
        for x, width in widths.items():
            sheet.column_dimensions[get_column_letter(x)].width = min(width, _MAX_COLUMN_WIDTH)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
