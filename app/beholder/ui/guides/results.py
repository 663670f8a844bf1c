"""A guided answer as a form, a table or bars."""

import html
from typing import Any

from PySide6.QtWidgets import QFrame, QGridLayout

from beholder.export.tables import child_pointer, flatten, is_table, table_of
from beholder.services.review.columns import display, schema_at
from beholder.services.review.record import Record
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import label, progress_bar

VALUE_SCHEME = "value"  # of a link to a value, whose pointer follows in hexadecimal


def fields_html(record: Record) -> str:
    """Each value links to its place. One that should be checked says why, and one that was corrected says so."""

    def cell(pointer: str) -> str:
        text = display(record.value_at(pointer), schema_at(record.schema, pointer))
        tone = "doubt" if record.doubts(pointer) else "corrected" if record.is_corrected(pointer) else "value"
        href = f"{VALUE_SCHEME}:{pointer.encode(errors='surrogatepass').hex()}"
        return f'<td><a class="{tone}" href="{href}">{html.escape(text) or "—"}</a></td>'

    def remark(pointer: str) -> str:
        if doubts := record.doubts(pointer):
            return f'<span class="doubt">Check this. {html.escape(" ".join(doubts))}</span>'
        return '<span class="muted">Corrected</span>' * record.is_corrected(pointer)

    form = []
    tables = []
    for pointer, name, each in flatten(record.values):
        if is_table(each):
            header, rows = table_of(each)
            lines = ["".join(f"<th>{html.escape(title)}</th>" for title in header)] if header else []
            for index, cells in enumerate(rows):
                steps = header or range(len(cells))
                lines.append("".join(cell(child_pointer(f"{pointer}/{index}", step)) for step in steps))
            tables.append(f'<p><span class="muted">{html.escape(name)}</span> {remark(pointer)}</p>{_grid(lines)}')
        else:
            form.append(f'<td class="muted">{html.escape(name)}</td>{cell(pointer)}<td>{remark(pointer)}</td>')
    return (_grid(form) if form else "") + "".join(tables) or "<p>The model filled in no field.</p>"


def decision_html(result: dict[str, Any]) -> str:
    text = (
        tr("None of these") if result["none_fit"] else tr("Not sure") if result.get("unsure") else str(result["choice"])
    )
    if result["score"] is not None and not result["none_fit"]:
        text += tr(
            " ({number:.1f} of {probabilities})", number=result["score"] + 1, probabilities=len(result["probabilities"])
        )
    return f'<span style="font-weight: 600">{html.escape(text)}</span>'


class ProbabilityBars(QFrame):
    """A bar for each option of a decision."""

    def __init__(self, probabilities: dict[str, float]) -> None:
        super().__init__()
        self.setMaximumWidth(480)
        grid = QGridLayout(self)
        grid.setHorizontalSpacing(14)
        grid.setVerticalSpacing(6)
        grid.setContentsMargins(0, 8, 0, 6)
        grid.setColumnStretch(1, 1)
        for index, (option, probability) in enumerate(probabilities.items()):
            bar = progress_bar(option)
            bar.setValue(round(1000 * probability))
            bar.setMinimumWidth(80)
            for place, widget in enumerate(
                (label(option, wrap=len(option) > 30), bar, label(f"{probability:.0%}", "small"))
            ):
                grid.addWidget(widget, index, place)


def _grid(lines: list[str]) -> str:
    return '<table class="grid" cellspacing="0">' + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
