"""The window's words in the user's language, through Qt's translation. `packaging/strings.py` lists them."""

from pathlib import Path

from PySide6.QtCore import QCoreApplication, QLocale, QTranslator

CONTEXT = "Beholder"


def tr(text: str, /, **values: object) -> str:
    """The values fill the text's {fields}, in whatever order a translation has them."""
    translated = QCoreApplication.translate(CONTEXT, text)
    return translated.format(**values) if values else translated


def install_translation(app: QCoreApplication, folder: Path) -> None:
    """From a file such as `beholder_de.qm`. Do it before importing the window, whose modules hold words."""
    translator = QTranslator(app)
    if translator.load(QLocale(), "beholder", "_", str(folder)):
        app.installTranslator(translator)
