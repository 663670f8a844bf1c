"""A model's published benchmark scores, as bars."""

from PySide6.QtWidgets import QGridLayout, QWidget

from beholder.ui.translation import tr
from beholder.ui.widgets.controls import label, progress_bar
from beholder_engine import ModelInfo


class ScoreBars(QWidget):
    """A bar for each benchmark, with its name and who measured it. It is empty for a model that has no scores."""

    def __init__(self, info: ModelInfo) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 6, 0)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        if not (scores := info.scores):
            self.hide()
            return
        rows = (
            (tr("Understanding pictures"), "MMStar", scores.mmstar),
            (tr("Reading text"), "OCRBench", scores.ocrbench),
        )
        for line, (skill, benchmark, score) in enumerate(rows):
            bar = progress_bar(f"{skill}, {info.name}")
            bar.setValue(round(10 * score))
            grid.addWidget(label(skill, "small"), line, 0)
            grid.addWidget(bar, line, 1)
            grid.addWidget(
                label(
                    tr(
                        "{score:.0f} on {benchmark}, by {measured_by}",
                        score=score,
                        benchmark=benchmark,
                        measured_by=scores.measured_by,
                    ),
                    "small",
                ),
                line,
                2,
            )
        grid.setColumnMinimumWidth(2, 210)  # so that the bars of all cards have one scale
