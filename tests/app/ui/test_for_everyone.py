"""Small screens, keys, contrast and other languages."""

import itertools
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QLocale, QPoint, QRect, Qt, QTranslator
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QApplication, QFileDialog

from beholder.ui.translation import install_translation
from beholder.ui.widgets.theme import apply_theme, colour
from beholder_engine import InputError
from tests.app.ui.test_review import run_over
from tests.support.bills import receipt


def luminance(name):
    shown = QColor(name)
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shown.getRgbF()[:3]]
    return sum(share * each for share, each in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def contrast(*names):
    low, high = sorted(map(luminance, names))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_contrast_meets_wcag_aa(qapp, theme):
    apply_theme(theme)
    grounds = ("page", "side", "card", "bubble", "hover", "pressed", "tint", "alarm")
    for ink, ground in itertools.product(("text", "muted", "link", "danger", "doubt"), grounds):
        assert contrast(colour(ink), colour(ground)) >= 4.5, (ink, ground)
    assert contrast("white", colour("accent")) >= 4.5
    assert all(contrast(colour("accent"), colour(ground)) >= 3 for ground in ("page", "side", "card"))  # the focus


def scrolls(widget):
    return bool(widget) and (isinstance(widget, QAbstractScrollArea) or scrolls(widget.parentWidget()))


def test_every_view_is_whole_on_a_small_screen_at_double_scale(person, tmp_path):
    window = person.window
    (folder := tmp_path / "bills").mkdir()
    (folder / "a.pdf").write_bytes(receipt())
    window.resize(640, 330)  # 1280 by 720 at 200%, less a title bar
    views = (
        lambda: person.drop(folder / "a.pdf"),
        lambda: person.ask("Hello"),
        lambda: run_over(person, folder),
        lambda: window.show_convert().open_paths([folder / "a.pdf"]),
        window.show_find,
    )
    for show in views:
        show()
        person.settle()
        assert (window.width(), window.height()) == (640, 330)
        for each in window.findChildren(QAbstractButton):
            if each.isVisible() and not scrolls(each):
                assert window.rect().contains(QRect(each.mapTo(window, QPoint()), each.size())), each.accessibleName()
                assert each.visibleRegion().boundingRect().size() == each.size(), each.accessibleName()


def test_enter_in_search_opens_the_first_hit(person, qtbot):
    person.ask("About herons")
    person.window.new_conversation()
    person.ask("About gulls")
    qtbot.keyClicks(person.window.sidebar.search, "herons")
    qtbot.keyClick(person.window.sidebar.search, Qt.Key.Key_Return)
    person.wait(lambda: person.chat.conversation.title == "About herons")


def test_a_notice_moves_nothing_and_only_the_view_on_show_is_exported(person, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out.html"), ""))
    person.ask("Hello")
    before = person.window.page.geometry(), person.composer.geometry()
    person.window.notice.report(InputError("Something went wrong."))
    person.settle()
    assert before == (person.window.page.geometry(), person.composer.geometry())
    for show, is_saved in ((person.window.show_batch, False), (person.window.show_chat, True)):
        show()
        person.window.commands["export"].trigger()
        person.settle()
        assert (tmp_path / "out.html").exists() == is_saved
    assert [each.text() for each in person.window.notice.buttons] == ["Open", "Show in Folder"]


def test_the_words_of_the_window_are_translated(launch, tmp_path):
    script = Path(__file__).parents[3] / "packaging" / "strings.py"
    listed = ElementTree.fromstring(subprocess.run([sys.executable, script], capture_output=True, check=True).stdout)
    for source, translation in listed.iter("message"):
        translation.text, translation.attrib = f"»{source.text}", {}
    (file := tmp_path / f"beholder_{QLocale().uiLanguages()[0].replace('-', '_')}.ts").write_bytes(
        ElementTree.tostring(listed)
    )
    subprocess.run([Path(sys.executable).with_name("pyside6-lrelease"), file], capture_output=True, check=True)
    import beholder.ui.convert.page  # noqa: F401  (its words stay English for the other tests)

    install_translation(app := QApplication.instance(), tmp_path)
    try:
        window = launch().window
        names = [each.accessibleName() for each in window.sidebar.findChildren(QAbstractButton) if each.text()]
        assert len(names) >= 5 and all(each.startswith("»") for each in names)
    finally:
        for each in app.findChildren(QTranslator):
            app.removeTranslator(each)
