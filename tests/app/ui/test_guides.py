import csv
import json
import shutil
import threading

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QComboBox, QFileDialog, QMessageBox, QProgressBar

from beholder.core.guides import Field, GuideSpec, load_guides
from beholder.ui.controllers import batch as batch_run
from beholder_engine import data_folder
from tests.support.drawings import encoded, noise


def test_choice_shows_bars_and_a_bad_guide_keeps_the_draft(person, qtbot):
    person.composer.guides.toggles["choice"].click()
    qtbot.keyClicks(person.composer.guides.source, "cat")
    assert person.ask("Which?") is None and "between 2 and" in person.notice
    qtbot.keyClicks(person.composer.guides.source, ', "dog, small", bird')
    bars = person.ask("Which?").findChildren(QProgressBar)
    assert [bar.accessibleName() for bar in bars] == ["cat", "dog, small", "bird"]
    assert abs(sum(bar.value() for bar in bars) - 1000) <= 2


def test_fields_from_the_editor_are_saved_answered_and_copied(person):
    person.window.preferences.change(max_tokens=80)
    editor = person.composer.guides.edit_fields(GuideSpec("fields"))
    editor.fields.add_field(Field("<b>paid", "Yes or no", "whether it is paid"))
    editor.name.setText("Bills")
    editor.use.click()
    person.settle()
    answer = person.ask("Well?")
    assert "<b>paid" in answer.text.toPlainText() and "%" not in answer.text.toPlainText()
    person.press(answer, "Copy JSON")
    paid = json.loads(QGuiApplication.clipboard().text())["<b>paid"]
    person.press(answer, "Copy CSV")
    assert QGuiApplication.clipboard().text().split() == ["<b>paid", json.dumps(paid)]
    person.restart()
    (saved,) = load_guides(data_folder())
    assert person.composer.guides.edit_fields(saved).fields.fields() == [
        Field("<b>paid", "Yes or no", "whether it is paid")
    ]


def test_editor_refuses_a_schema_it_cannot_enforce_and_keeps_one_it_cannot_show(person):
    editor = person.composer.guides.edit_fields(GuideSpec("fields", '{"type": "array", "contains": {"const": 1}}'))
    editor.tabs.setCurrentIndex(0)
    editor.use.click()
    person.settle()
    assert "contains" in editor.notice.message.text() and "contains" in editor.schema.toPlainText()


def test_toggles_follow_the_same_predicate_as_the_engine(launch, library, tiny_vision, tiny_text, tmp_path):
    odd = shutil.copytree(tiny_text, tmp_path / "odd")
    tokenizer = json.loads((odd / "tokenizer.json").read_text()) | {"decoder": None, "pre_tokenizer": None}
    (odd / "tokenizer.json").write_text(json.dumps(tokenizer))
    able, unable = library.install(tiny_vision), library.install(odd)
    library.use(able.id)
    person = launch()
    toggle = person.composer.guides.toggles["fields"]
    person.models.host.unload()
    person.models.changed.emit()
    assert toggle.isEnabled()
    for info in (unable, able):
        person.models.use(info)
        person.settle()
        assert toggle.isEnabled() == person.models.host.model.capabilities.guided == (info == able)
        assert ("cannot follow guides" in toggle.toolTip()) == (info == unable)


def test_folder_from_drop_to_export_with_a_pause_a_chat_and_a_restart(person, photo, tmp_path, monkeypatch):
    folder = max(map(photo, range(5))).parent
    (folder / "half.jpg").write_bytes(encoded(noise(0, (200, 200)), "JPEG")[:5000])
    (folder / "more.zip").write_bytes(b"PK\x03\x04")
    read, paused, opened = batch_run.read_file, threading.Event(), []

    def held(job, file, order):
        opened.append(file)
        assert file != "2.png" or paused.wait(60)
        return read(job, file, order)

    monkeypatch.setattr(batch_run, "read_file", held)
    person.drop(folder)
    person.settle()
    page = person.window.batch
    page.prompt.setText("Which?")
    page.guides.set_spec(GuideSpec("choice", "=cat, +dog"))
    page.go.click()
    person.wait(lambda: "2.png" in opened)
    assert person.ask("Meanwhile", "files").entry.text and "left" in page.status.text()
    person.press(page, "Pause")
    paused.set()
    person.restart()
    person.window.show_batch()
    person.settle()
    page = person.window.batch
    person.press(page, "Resume")
    person.settle()
    assert opened.count("4.png") == 1, "a file that was read ahead is not read again"
    assert opened.count("0.png") == 1 and "7 of 7 files · 2 skipped" in page.status.text()

    answers = page.results.answers
    page.results.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    assert answers.files[:3] == ["more.zip", "half.jpg", "4.png"] and "damaged" in answers.index(1, 2).data()
    cell = answers.index_of("0.png", "/choice")
    other = "+dog" if cell.data() == "=cat" else "=cat"
    answers.setData(cell, "vehicel")
    person.settle()
    assert "not one of =cat, +dog" in page.results.panel.remark.text()
    page.results.table.edit(cell)
    (options,) = page.results.table.findChildren(QComboBox)
    options.setCurrentText(other)
    options.activated.emit(options.currentIndex())
    person.settle()
    assert "Corrected by you" in cell.data(Qt.ItemDataRole.ToolTipRole)
    page.outputs.export_table("csv")
    dialog = person.dialog(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "out.csv"))
    dialog.reject()
    person.settle()
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        first, *others = csv.DictReader(file)
    assert (first["choice"], first["confidence"]) == (f"'{other}", "1.0")
    assert len(others) == 4 and {row["choice"] for row in others} <= {"'=cat", "'+dog"}

    (folder / "0.txt").write_text("mine")
    page.outputs.export_captions()
    question = person.dialog(QMessageBox)
    assert (folder / "0.txt").read_text() == "mine"
    person.press(question, "Replace")
    person.settle()
    assert (folder / first["file"]).with_suffix(".txt").read_text() == f"{other}\n"
