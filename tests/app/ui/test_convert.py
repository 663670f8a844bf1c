import threading

import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QTextCursor, QTextDocument
from PySide6.QtWidgets import QFileDialog, QLabel

from beholder.ui.models.card import ModelCard
from beholder_engine import read_document
from beholder_engine.document.reader import TextReader
from tests.engine.text.sheets import PROSE, pdf, show
from tests.support.pages import CATCH, cells, matrix, offer_tiny_helper
from tests.support.printed import mail, manual

WORDS = ("ferry", "post", "rain")


def convert(person, path, data):
    path.write_bytes(data)
    person.drop(path)
    person.settle()
    person.press(person.composer, "Convert")
    person.settle()
    return person.window.convert


def shown(page):
    labels = [each.text() for each in page.result.findChildren(QLabel) if each.isVisibleTo(page)]
    return "\n".join([each.toPlainText() for each in page.result.editors] + labels)


def save(person, name):
    next(each for each in person.window.convert.toolbar.save_menu.actions() if each.text() == name).trigger()
    person.settle()


@pytest.fixture
def saves_to(monkeypatch, tmp_path):
    def saves_to(name):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
        return tmp_path / name

    return saves_to


def test_a_table_is_corrected_copied_and_saved_with_no_model(launch, tmp_path, saves_to, qtbot):
    person = launch()
    page = convert(person, tmp_path / "catch.pdf", pdf(show(40, 200, "\n".join(PROSE)), cells(CATCH)))
    assert " ".join(PROSE) in shown(page) and page.toolbar.status.text() == "Converted 2 pages"
    page.viewer.page.setValue(2)
    grid = page.result.tables[0].grid
    grid.setCurrentCell(2, 1)
    qtbot.keyClick(grid, Qt.Key.Key_9)
    qtbot.keyClick(grid.focusWidget(), Qt.Key.Key_Return)
    person.wait(lambda: grid.rows[2][1] == "9")
    grid.delete_row(1)
    grid.delete_column(0)
    grid.undo()
    page.viewer.page.setValue(1)
    page.viewer.page.setValue(2)
    person.press(page, "Copy table")
    assert QGuiApplication.clipboard().text().splitlines() == [
        "Boat\tCrates\tPrice",
        "Bella Rosa\t9\t1,200.00",
        "Clara\t11\t-7.25",
    ]
    page.open_paths([tmp_path / "catch.pdf"])
    person.settle()
    page.viewer.page.setValue(2)
    workbook = saves_to("catch.xlsx")
    person.press(page, "Save table…")
    person.settle()
    assert [cell.value for cell in openpyxl.load_workbook(workbook).active[2]] == ["Bella Rosa", 9, 1200]
    file = saves_to("catch.md")
    save(person, "Markdown…")
    assert "| Bella Rosa | 9 | 1,200.00 |" in file.read_text(encoding="utf-8") and person.notice == "Saved catch.md."


def test_it_is_stopped_and_resumed(launch, tmp_path, monkeypatch):
    person = launch()
    reached, go_on, read = threading.Event(), threading.Event(), TextReader.read

    def held(self, picture, *rest):
        if picture.page == 3:
            reached.set()
            go_on.wait(30)
        return read(self, picture, *rest)

    monkeypatch.setattr(TextReader, "read", held)
    (tmp_path / "manual.pdf").write_bytes(manual())
    page = person.window.show_convert()
    person.drop(tmp_path / "manual.pdf")
    person.wait(lambda: reached.is_set() and page.toolbar.status.text() == "Converting page 3 of 8…")
    assert "Chapter 1" in shown(page)
    person.press(page, "Stop")
    go_on.set()
    person.settle()
    assert page.toolbar.status.text() == "Stopped after 2 pages"
    person.press(page, "Resume")
    person.settle()
    person.press(page, "Copy Markdown")
    person.settle()
    assert QGuiApplication.clipboard().text().count("Chapter") == 8


def test_the_helper_is_offered_with_its_size_and_then_used(
    launch, library, tiny_vision, tmp_path, hub, monkeypatch, script
):
    library.install(tiny_vision)
    offer_tiny_helper(monkeypatch, hub)
    person = launch()
    active = person.models.active
    page = convert(person, tmp_path / "matrix.pdf", pdf(matrix()))
    card = page.findChild(ModelCard)
    assert "plain characters" in shown(page) and any("522 MB" in each.text() for each in card.findChildren(QLabel))
    script.reply("M = 1")
    card.action.click()
    person.wait(lambda: shown(page).replace(" ", "") == "M=1")
    person.settle()
    assert not page.run.wanted_helper and person.models.active == active


def test_a_region_is_converted_and_saved_as_a_searchable_pdf(launch, tmp_path, saves_to, qtbot):
    person = launch()
    mail().save(tmp_path / "mail.png")
    person.drop(tmp_path / "mail.png")
    person.settle()
    person.composer.strip.thumbnails[0].click()
    viewer = person.viewer
    start, end = (viewer.canvas.mapFromScene(*point) for point in ((500, 38), (5, 66)))
    qtbot.mousePress(viewer.canvas.viewport(), Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(viewer.canvas.viewport(), end)
    qtbot.mouseRelease(viewer.canvas.viewport(), Qt.MouseButton.LeftButton, pos=end)
    person.press(viewer, "Convert this part")
    person.settle()
    assert shown(person.window.convert) == "Tracking code: QX-4471-0093"
    file = saves_to("code.pdf")
    save(person, "Searchable PDF…")
    assert TextReader().layer(read_document(file).picture(1)).text == "Tracking code: QX-4471-0093"


def test_a_folder_goes_on_past_a_bad_file_and_saving_replaces_nothing(launch, tmp_path, monkeypatch):
    (folder := tmp_path / "scans" / "May").mkdir(parents=True)
    (folder.parent / "a.pdf").write_bytes(b"%PDF-1.7 torn")
    (folder / "b.pdf").write_bytes(pdf(cells(CATCH)))
    (folder / "b.md").write_text("mine")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder.parent))
    person = launch()
    person.window.commands["convert_folder"].trigger()
    person.settle()
    page = person.window.convert
    assert page.toolbar.status.text() == "Converted 1 page, skipped 1 file" and "damaged" in shown(page)
    save(person, "All files: Markdown…")
    assert (folder / "b.md").read_text() == "mine" and (folder / "b 2.md").read_text().startswith("| Boat |")


def test_a_corrected_sentence_and_a_margin_put_back_outlive_a_restart_and_are_exported(
    launch, tmp_path, saves_to, qtbot
):
    person = launch()
    sheets = [show(40, 200, f"The {word} came late.") + show(40, 12, "Harbour Board minutes") for word in WORDS]
    page = convert(person, tmp_path / "minutes.pdf", pdf(*sheets))
    assert "Left out as a footer: Harbour Board minutes" in shown(page)
    page.result.editors[0].moveCursor(QTextCursor.MoveOperation.End)
    qtbot.keyClicks(page.result.editors[0], " So did we.")
    person.press(page, "Put back")
    person.restart()
    person.window.show_convert().open_paths([tmp_path / "minutes.pdf"])
    person.settle()
    file = saves_to("minutes.docx")
    person.window.commands["export"].trigger()
    person.settle()
    text = read_document(file).text
    assert "The ferry came late. So did we." in text and text.count("Harbour Board minutes") == 1


def test_a_correction_reaches_the_searchable_pdf_and_goes_with_its_conversation(person, tmp_path, saves_to, home):
    mail().save(tmp_path / "mail.png")
    page = convert(person, tmp_path / "copy.png", (tmp_path / "mail.png").read_bytes())
    editor = next(each for each in page.result.editors if each.find("Ottoline", QTextDocument.FindFlag.FindBackward))
    person.qtbot.keyClicks(editor, "Gwendolen")
    page.result.flush()
    file = saves_to("mail.pdf")
    save(person, "Searchable PDF…")
    text = TextReader().layer(read_document(file).picture(1)).text
    assert "Gwendolen" in text and "Ottoline" not in text
    assert b"Gwendolen" in b"".join(each.read_bytes() for each in home.glob("conversions.sqlite*"))
    person.chat.save()
    person.chat.delete(person.chat.conversation.id)
    person.restart()
    assert b"Gwendolen" not in b"".join(each.read_bytes() for each in home.rglob("*.sqlite*"))
