"""A bookkeeper checks and corrects fields, in the folder view and in a conversation."""

import json

import openpyxl
import pytest
from PySide6.QtCore import QPointF, Qt, QUrl
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMessageBox

from beholder.core.guides import Field, GuideSpec, presets
from beholder.ui.batch.filing import FilingDialog
from beholder.ui.batch.runs import RunsDialog
from beholder.ui.chat.review import ReviewDialog
from beholder_engine import read_file, read_text
from tests.engine.text.sheets import find_word
from tests.support.bills import receipt

Key = Qt.Key
CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "bills").mkdir()
    (folder / "a.pdf").write_bytes(receipt())
    (folder / "b.pdf").write_bytes(receipt(shop="Quay Fish Market", bread="6.10"))
    (folder / "c.pdf").write_bytes(receipt(shop="Hill Farm Dairy", bread="7.20"))
    return folder


def run_over(person, folder, prompt=""):
    person.window.show_batch(folder)
    person.settle()
    page = person.window.batch
    page.prompt.setText(prompt)
    page.guides.set_spec(presets()[0])
    person.press(page, "Start")
    person.settle()
    return page


def click_word(person, canvas, file, text):
    left, top, right, bottom = find_word(read_text(read_file(file)[0]), text).box
    canvas.fit()
    point = canvas.mapFromScene(QPointF((left + right) / 2, (top + bottom) / 2))
    person.qtbot.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=point)
    person.settle()


def type_into(person, table, text):
    person.qtbot.keyClicks(table, text[0])
    (editor,) = (each for each in table.findChildren(QLineEdit) if each.isVisible())
    person.qtbot.keyClicks(editor, text[1:])
    person.qtbot.keyClick(editor, Key.Key_Return)
    person.wait(lambda: table.state() != table.State.EditingState)
    person.settle()


def test_doubtful_values_are_visited_accepted_corrected_and_kept_through_a_new_run(person, qtbot, folder, tmp_path):
    page = run_over(person, folder)
    table, panel, answers = page.results.table, page.results.panel, page.results.answers
    assert "2 values to check" in page.status.text() and "do not add up" in answers.index(1, 7).data()
    qtbot.keyClick(table, Key.Key_Space)
    person.settle()
    assert (panel.key, panel.pointer) == ("b.pdf", "/items") and not panel.picture.canvas.highlighted.path().isEmpty()
    panel.details.setCurrentIndex(panel.details.values.index(0, 2))
    type_into(person, panel.details, "7,00")
    assert answers.index(1, 7).data() == "" and "It was “6.1”" in panel.remark.text()
    qtbot.keyClick(table, Key.Key_Space)
    qtbot.keyClick(table, Key.Key_Return)
    assert panel.key == "c.pdf" and "Nothing is left" in panel.remark.text() and "to check" not in page.status.text()

    table.setCurrentIndex(total := answers.index_of("a.pdf", "/total"))
    person.settle()
    click_word(person, panel.picture.canvas, folder / "a.pdf", "Cash")
    assert total.data() == "11.40" and "is not one number" in panel.remark.text()
    click_word(person, panel.picture.canvas, folder / "a.pdf", "20.00")
    table.setCurrentIndex(date := answers.index_of("a.pdf", "/date"))
    type_into(person, table, "1 May 2024")
    assert (total.data(), date.data()) == ("20.00", "2024-05-01")
    person.press(panel, "Undo the last correction")
    assert date.data() == "2024-04-23"

    (folder / "a.pdf").rename(folder / "d.pdf")
    (folder / "a.pdf").write_bytes(receipt(shop="Another Shop"))
    person.restart()
    page = run_over(person, folder, "Another question")
    page.outputs.export_table("xlsx")
    dialog = person.dialog(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "out.xlsx"))
    dialog.reject()
    person.settle()
    files, items = (list(each.values)[1:] for each in openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets)
    assert [(row[0], row[1], row[6]) for row in files] == [
        *((f"{name}.pdf", 11.4, None) for name in "abc"),
        ("d.pdf", 20, None),
    ]
    assert [row[3] for row in items if row[1] == "Rye bread"] == [7, 7, 7.2, 7]


def test_rows_are_filtered_copied_renamed_and_cleared(person, qtbot, folder, tmp_path, home):
    run_over(person, folder, "First")
    page = run_over(person, folder)
    results = page.results
    results.only_doubtful.click()
    results.filter.setText("quay")
    results.table.selectAll()
    qtbot.keyClick(results.table, Key.Key_C, CONTROL)
    header, copied = (line.split("\t") for line in QGuiApplication.clipboard().text().splitlines())
    assert (header[:2], copied[:4]) == (["File", "total"], ["b.pdf", "11.4", "2024-04-23", "Quay Fish Market"])

    page.outputs.offer_filing()
    dialog = person.dialog(FilingDialog)
    dialog.way.setCurrentText("Rename")
    person.settle()
    assert (folder / "b.pdf").exists()
    person.press(dialog, "Rename")
    person.settle()
    assert results.answers.files == ["2024-04-23 Quay Fish Market 11.40.pdf"] and not (folder / "b.pdf").exists()
    person.press(person.window.notice, "Undo")
    person.settle()
    assert results.answers.files == ["b.pdf"] and len(list(folder.glob("?.pdf"))) == 3

    page.set_folder(tmp_path)
    person.settle()
    assert not page.run.sheet.rows
    person.press(page, "Earlier runs")
    runs = person.dialog(RunsDialog)
    runs.list.setCurrentRow(1)
    assert "bills · Receipt · First\n3 of 3 files" in runs.list.currentItem().text()
    person.press(runs, "Open")
    person.settle()
    assert page.prompt.text() == "First" and len(page.run.sheet.done) == 3
    person.press(page, "Clear")
    person.press(person.dialog(QMessageBox), "Clear")
    person.settle()
    assert not list((home / "batches").iterdir())


def test_a_field_in_a_conversation_is_shown_on_its_page_and_corrected(person, folder):
    person.drop(folder / "b.pdf")
    person.settle()
    person.press(person.composer, "Read as a receipt")
    person.settle()
    answer = person.views[-1]
    assert "Check this. The items do not add up" in answer.text.toPlainText()
    answer.text.anchorClicked.emit(QUrl(f"value:{b'/tax'.hex()}"))
    left, top, right, bottom = find_word(read_text(read_file(folder / "b.pdf")[0]), "0.90").box
    assert person.viewer.canvas.highlighted.path().contains(QPointF((left + right) / 2, (top + bottom) / 2))
    person.press(answer, "Check")
    dialog = person.dialog(ReviewDialog)
    dialog.panel.select("b.pdf", "/tax")
    person.settle()
    click_word(person, dialog.panel.picture.canvas, folder / "b.pdf", "8.60")
    dialog.panel.select("b.pdf", "/items/0/amount")
    person.press(dialog, "Remove this row")
    person.press(dialog, "Done")
    key = person.chat.conversation.id
    person.restart()
    person.chat.open(key)
    person.settle()
    person.press(person.views[-1], "Copy JSON")
    value = json.loads(QGuiApplication.clipboard().text())
    assert (value["tax"], [each["amount"] for each in value["items"]]) == (8.6, [3.5])
    assert "Corrected" in person.views[-1].text.toPlainText() and json.loads(person.views[-1].entry.text) == value
    person.window.new_conversation()
    assert person.composer.guides.spec.kind == "free"


def test_the_folder_view_keeps_its_own_detail_and_shares_its_guides(person):
    person.window.show_batch()
    person.settle()
    page = person.window.batch
    page.detail.setCurrentText("Low detail")
    editor = page.guides.edit_fields(GuideSpec("fields"))
    editor.fields.add_field(Field("lines")).kind.setCurrentText("Table")
    editor.name.setText("Mine")
    editor.use.click()
    person.settle()
    columns = json.loads(page.guides.spec.source)["properties"]["lines"]["items"]["properties"]
    person.window.show_chat()
    person.settle()
    menu = person.composer.guides.menu
    menu.aboutToShow.emit()
    assert "Mine" in [each.text() for each in menu.actions()] and list(columns) == ["description", "quantity", "amount"]
    assert person.window.preferences.current.detail == "auto"


def test_what_many_bills_leave_open_is_settled_once_and_undone_once(person, folder):
    for name in "abc":
        (folder / f"{name}.pdf").write_bytes(receipt(shop=f"{name * 3} Dairy".title(), place=""))
    page = run_over(person, folder)
    panel, sheet = page.results.panel, page.run.sheet
    panel.select("b.pdf", "/currency")
    next(each for each in panel.settle.menu().actions() if each.text() == "AUD").trigger()
    assert [(sheet.record(e).values["currency"], sheet.record(e).doubts("/currency")) for e in sheet.rows] == 3 * [
        ("AUD", [])
    ]
    panel.undo.click()
    assert all(sheet.record(each).doubts("/currency") for each in sheet.rows)


def test_flagged_files_are_filed_only_when_they_are_included(person, folder):
    (folder / "b.pdf").write_bytes(receipt(place=""))
    run_over(person, folder).outputs.offer_filing()
    dialog = person.dialog(FilingDialog)
    dialog.template.setText("{currency}/{file}")
    person.settle()
    assert [move.source.name for move in dialog.moves] == ["a.pdf", "c.pdf"]
    dialog.with_doubtful.click()
    person.settle()
    assert len(dialog.moves) == 3


def test_the_file_column_stays_in_view_and_sorts(person, qtbot, folder):
    results = run_over(person, folder).results
    table, frozen = results.table, results.table.frozen
    table.scrollTo(results.answers.index(0, results.answers.columnCount() - 1))
    assert table.columnViewportPosition(0) < 0 and frozen.isVisible() and frozen.columnViewportPosition(0) == 0
    frozen.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    assert results.answers.files == ["c.pdf", "b.pdf", "a.pdf"]
