"""A guided answer as a form, a table or bars."""

import html
from typing import Any

from PySide6.QtWidgets import QFrame, QGridLayout

from beholder.formatting.tables import child_pointer, flatten, format_value, is_table, least_confidence, table_of
from beholder.ui.widgets.controls import label, progress_bar

DOUBTFUL = 0.6


def structured_html(value: Any, confidence: dict[str, float]) -> str:
    """Values that the model was unsure of are coloured, so that a person knows which to check."""

    def sure(pointer: str) -> float:
        return least_confidence(confidence, pointer)

    def cell(each: Any, pointer: str) -> str:
        doubt = f' <span class="doubt">({sure(pointer):.0%})</span>' if sure(pointer) < DOUBTFUL else ""
        return f"<td>{html.escape(format_value(each))}{doubt}</td>"

    form = []
    tables = []
    for pointer, name, each in flatten(value):
        if is_table(each):
            header, rows = table_of(each)
            lines = ["".join(f"<th>{html.escape(title)}</th>" for title in header)] if header else []
            for index, cells in enumerate(rows):
                at = child_pointer(pointer, index)
                lines.append(
                    "".join(
                        cell(c, child_pointer(at, header[n] if n < len(header) else n)) for n, c in enumerate(cells)
                    )
                )
            tables.append(f'<p class="muted">{html.escape(name)}</p>{_grid(lines)}')
        else:
            tone, word = ("doubt", " · check") if sure(pointer) < DOUBTFUL else ("muted", "")
            form.append(
                f'<td class="muted">{html.escape(name)}</td><td>{html.escape(format_value(each))}</td>'
                f'<td class="{tone}">{sure(pointer):.0%} sure{word}</td>'
            )
    return (_grid(form) if form else "") + "".join(tables) or "<p>The model filled in no field.</p>"


def decision_html(result: dict[str, Any]) -> str:
    text = "None of these" if result["none_fit"] else str(result["choice"])
    if result["score"] is not None and not result["none_fit"]:
        text += f" ({result['score'] + 1:.1f} of {len(result['probabilities'])})"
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
            bar.setMinimumWidth(160)
            for place, widget in enumerate(
                (label(option, wrap=len(option) > 30), bar, label(f"{probability:.0%}", "small"))
            ):
                grid.addWidget(widget, index, place)


def _grid(lines: list[str]) -> str:
    return '<table class="grid" cellspacing="0">' + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
