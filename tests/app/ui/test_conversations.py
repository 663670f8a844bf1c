import itertools
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from markdown_it import MarkdownIt
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QGuiApplication, QTextDocument
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QFileDialog, QHeaderView, QWidget

from beholder.core.guides import presets
from beholder.core.settings import load_settings
from beholder.services.history.records import Conversation, StoredMessage
from beholder.services.history.store import History
from beholder.services.requests import Request
from beholder.ui.shell.single_instance import SingleInstance
from beholder_engine.base.disk_cache import DiskCache
from tests.support.drawings import disc
from tests.support.tiny import write_json


def test_real_model_from_drop_to_answer(launch, real_models, tmp_path):
    disc("blue").save(tmp_path / "disc.jpg")
    person = launch(models_folder=str(real_models()), threads=0)
    person.drop(tmp_path / "disc.jpg")
    answer = person.ask("What colour is the circle?")
    assert "blue" in answer.text.toPlainText().lower()
    assert all(word in answer.facts.text() for word in ("SmolVLM 256M", "to first token", "reused"))


def test_conversation_survives_a_restart_and_the_original_moving(script, person, photo):
    person.drop(path := photo())
    text = person.ask("What is   this thing?").entry.text
    person.composer.edit.setPlainText("half a thou")
    path.unlink()
    person.settle()
    tiles = []
    script.before_encode = lambda *given: tiles.append(given)
    person.restart()
    assert [view.entry.text for view in person.views] == ["What is   this thing?", text]
    assert person.composer.edit.toPlainText() == "half a thou"
    assert [each.title for each in person.window.sidebar.summaries] == ["What is this thing?"]
    assert person.ask("More").entry.facts["tiles_encoded"] == 0 and not tiles
    person.window.preferences.change(detail="full")
    person.ask("Closer")
    assert len(tiles) == 17


def test_edit_regenerate_and_step_between_versions(person, asked):
    person.ask("one")
    person.ask("two")
    person.composer.edit.setPlainText("unsent")
    person.press(person.views[0], "Edit")
    assert person.composer.edit.toPlainText() == "one"
    person.ask("uno")
    assert [each.text for each in asked[-1]] == ["uno"] and person.composer.edit.toPlainText() == "unsent"
    person.press(person.views[1], "Regenerate")
    person.settle()
    assert len(person.chat.conversation.versions(person.views[1].entry)) == 2
    person.press(person.views[0], "Previous version")
    person.restart()
    assert [view.entry.text for view in person.views[::2]] == ["one", "two"]


def test_search_rename_delete_and_undo(person, photo, home):
    person.drop(photo(1), photo(2))
    person.ask("Café receipts")
    person.window.new_conversation()
    person.drop(photo(2))
    person.ask("Holiday")
    sidebar = person.window.sidebar
    sidebar.search.setText("cafe rec")
    person.settle()
    (found,) = sidebar.summaries
    sidebar.list.setCurrentIndex(sidebar.list.model().index(0))
    sidebar.list.model().setData(sidebar.list.currentIndex(), "<b>Lunch")
    person.settle()
    assert person.chat.conversation.title == "<b>Lunch"

    sidebar.delete()
    person.settle()
    assert not sidebar.summaries and not person.views
    person.press(person.window.notice, "Undo")
    person.window.history.purge(found.id)
    person.settle()
    assert person.views[0].entry.text == "Café receipts"

    cached = DiskCache(home / "cache").info().entries
    sidebar.delete()
    person.restart()
    assert len(list((home / "attachments").iterdir())) == 1
    assert 0 < DiskCache(home / "cache").info().entries < cached
    assert b"receipts" not in (home / "conversations.sqlite").read_bytes()


def test_system_prompt_belongs_to_the_conversation(person, asked):
    person.window.preferences.change(system_prompt="Be brief.")
    person.ask("one")
    person.window.preferences.change(system_prompt="Ramble.")
    person.ask("two")
    assert (asked[-1][0].role, asked[-1][0].text) == ("system", "Be brief.")


def test_markup_from_either_side_stays_text_and_loads_nothing(person, asked, script, photo):
    person.window.preferences.change(max_tokens=2000)
    path = photo()
    table_and_code = "|a|b|\n|-|-|\n|1|2|\n\n```python\nif 1: pass\n```"
    script.reply(f'<img src="{path}"> ![x](<{path}>) [y]({path.as_uri()}) <b>z</b>\n\n{table_and_code}')
    typed = "<smirk> <image> <end_of_utterance> **x**"
    answer = person.ask(typed)
    assert person.views[0].text.toPlainText() == asked[0][0].text == typed
    page = answer.text.toHtml()
    assert (
        "<b>z</b>" in answer.text.toPlainText()
        and "<img" not in page
        and re.findall('href="(.*?)"', page) == ["copy:0"]
    )
    assert page.count("<table") == 2 and 'color:#008000;">if<' in page
    assert answer.text.loadResource(QTextDocument.ResourceType.ImageResource, str(path)) is None
    person.press(answer, "Copy")
    assert QGuiApplication.clipboard().text() == answer.entry.text


def test_stop_responds_in_a_long_open_code_fence(launch, library, tiny_text, script, tmp_path):
    long = shutil.copytree(tiny_text, tmp_path / "long")
    write_json(
        long / "config.json", json.loads((long / "config.json").read_text()) | {"max_position_embeddings": 40_000}
    )
    library.install(long)
    person = launch(max_tokens=30_000, context_length=40_000)
    script.reply("```\n" + "let x = 1;\n" * 3000)
    written, stopped = iter(range(10**6)), threading.Event()
    script.computes = False
    script.before_forward = lambda state: next(written) < 20_000 or stopped.wait(60)
    person.send("Go")
    person.wait(lambda: person.views and len(person.views[-1].text.toPlainText()) > 17_000)
    person.press(person.composer, "Stop")
    stopped.set()
    person.settle()
    assert person.views[-1].entry.facts["finish_reason"] == "cancelled" and "Stopped" in person.views[-1].remarks.text()


def test_full_context_is_told(launch, library, tiny_vision):
    library.install(tiny_vision)
    person = launch(context_length=128)
    answers = [person.ask("x" * 40) for _ in range(3)]
    assert "no longer sees the oldest" in answers[-1].warning.text()
    person.ask("x" * 400)
    assert "the context holds 128" in person.notice and person.chat.draft.text == "x" * 400 and len(person.views) == 6


def test_unexpected_error_is_shown_and_loses_nothing(person, script):
    script.before_forward = lambda state: 1 / 0
    person.send("Hello")
    person.composer.edit.setPlainText("Hello, and more")
    person.settle()
    assert "unexpected" in person.views[1].warning.text()
    assert (person.views[0].entry.text, person.chat.draft.text) == ("Hello", ", and more")


@pytest.mark.parametrize("ending", ["stopped", "failed", "looped"])
def test_only_finished_answers_go_back_to_the_model(person, script, asked, ending):
    person.window.preferences.change(max_tokens=600)
    script.reply("Fine.")
    person.ask("one")
    script.reply("And so on and on it goes. " * 40)
    steps, stopped = itertools.count(), threading.Event()
    upset = {"stopped": lambda: stopped.wait(60), "failed": lambda: 1 / 0, "looped": bool}[ending]
    script.before_forward = lambda state: next(steps) == 15 and upset()
    person.send("two")
    if ending == "stopped":
        person.wait(lambda: len(person.views) == 4 and person.views[-1].entry.text)
        person.press(person.composer, "Stop")
        stopped.set()
    person.settle()
    assert person.views[-1].entry.text.count("And so") == 1
    person.ask("three")
    assert [each.text for each in asked[-1]] == ["one", "Fine.", "two", "three"]


def test_the_history_is_read_while_a_follow_up_is_typed(person):
    person.ask("A question that is long enough to count. " * 3)
    person.models.forget(person.chat.conversation.id)
    person.settle()
    person.composer.edit.setPlainText("A")
    person.settle()
    facts = person.ask("And?").entry.facts
    assert facts["reused_tokens"] > 100 and facts["prompt_tokens"] - facts["reused_tokens"] < 20


def test_typing_a_follow_up_leaves_an_earlier_picture_at_the_detail_that_it_was_sent_with(script, person, photo):
    person.window.preferences.change(detail="full")
    person.drop(photo())
    person.ask("What?")
    person.window.preferences.change(detail="auto")
    script.forwards.clear()
    person.composer.edit.setPlainText("A")
    person.settle()
    assert sum(script.forwards) < 20


def test_full_disk_gets_a_message_and_keeps_the_draft(person, monkeypatch):
    connect, opened = sqlite3.connect, []
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: opened.append((a[0], connect(*a, **k))) or opened[-1][1])
    person.restart()
    monkeypatch.setattr(Request, "check", lambda *_: None)  # only a message too long to answer needs a new page
    next(db for path, db in opened if "conversations.sqlite" in str(path)).execute("PRAGMA max_page_count = 1")
    person.ask(long := "word " * 9000)
    assert "disk is full" in person.notice and person.composer.edit.toPlainText() == long and not person.views


def test_damaged_database_gets_a_message_and_is_never_written(person, home):
    person.ask("Hello")
    person.quit()
    path = home / "conversations.sqlite"
    path.write_bytes(damaged := path.read_bytes()[:4096] + b"\xff" * 40_000)
    person.launch()
    assert "is damaged" in person.notice
    assert person.ask("Still there?").entry.facts["finish_reason"]
    person.restart()
    assert path.read_bytes() == damaged


KILLED = """
import time
from pytest import MonkeyPatch
from tests.support.scripted import Script
from beholder.ui.shell.launch import Application, open_window
Script(MonkeyPatch()).before_forward = lambda state: time.sleep(0.05)
app = Application()
window = open_window()
def until(condition):
    while not condition():
        app.processEvents()
        time.sleep(0.005)
until(lambda: window.models.active)
window.page.composer.edit.setPlainText("sent")
window.chat.send()
until(lambda: window.chat.generation.reply and len(window.chat.generation.reply.entry.text) > 3)
window.page.composer.edit.setPlainText("typed")
seen, then = len(window.chat.generation.reply.entry.text), time.monotonic()
until(lambda: time.monotonic() > then + 1)
until(lambda: not window.tasks.disk.busy)
print(seen, flush=True)
until(lambda: False)
"""


def test_killing_the_process_loses_at_most_the_last_second(launch, library, tiny_vision):
    library.install(tiny_vision)
    with subprocess.Popen([sys.executable, "-c", KILLED], stdout=subprocess.PIPE) as process:
        seen = int(process.stdout.readline())
        process.kill()
    person = launch()
    assert (person.views[0].entry.text, person.chat.draft.text) == ("sent", "typed")
    assert len(person.views[1].entry.text) >= seen and "Stopped" in person.views[1].remarks.text()


def test_second_launch_hands_its_files_over(person, home, photo):
    instance = SingleInstance(home)
    assert instance.claim([])
    instance.files_received.connect(person.window.open_files)
    path = photo()
    with subprocess.Popen([sys.executable, "-m", "beholder", path.name], cwd=path.parent) as second:
        person.wait(lambda: person.chat.draft.attachments and second.poll() is not None)
    assert (second.returncode, person.chat.draft.attachments[0].name) == (0, "1.png")
    instance.stop_listening()


@pytest.mark.parametrize("suffix", ["md", "html"])
def test_export_stands_alone_and_keeps_text_as_text(person, photo, script, tmp_path, monkeypatch, suffix):
    person.window.preferences.change(max_tokens=200)
    script.reply("<script>a</script> ![b](http://localhost/c.png)")
    person.drop(photo())
    person.ask("<i>Look</i> *here*")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out"), ""))
    person.window.commands["export" if suffix == "html" else "export_markdown"].trigger()
    person.settle()
    text = (tmp_path / "out").read_text(encoding="utf-8")
    page = text if suffix == "html" else MarkdownIt("commonmark").render(text)
    assert page.count("<img") == page.count('src="data:image/jpeg;base64,') == 1
    assert "<script" not in page and "&lt;i&gt;Look&lt;/i&gt; *here*" in page


def test_long_conversation_builds_its_end_and_the_rest_on_request(person, home):
    conversation = Conversation(title="Long")
    for index in range(500):
        conversation.add(
            StoredMessage(("user", "assistant")[index % 2], conversation.leaf, str(index), facts={"model": "m"})
        )
    with closing(History(home / "conversations.sqlite")) as history:
        history.save(conversation, *conversation.entries.values())
    person.chat.open(conversation.id)
    person.settle()
    assert [view.entry.text for view in person.views] == [str(index) for index in range(490, 500)]
    person.window.page.transcript.earlier.click()
    assert person.views[0].entry.text == "480"


def test_newer_database_is_left_alone(launch, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "conversations.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "newer Beholder" in launch().notice


def test_every_control_has_a_name_and_every_toggle_a_state(person, photo):
    person.drop(photo())
    person.ask("Hello")
    person.drop(photo(2))
    person.settle()
    person.window.show_settings()
    person.window.show_batch()
    person.window.show_find()
    person.window.show_convert().open_paths([photo()])
    person.settle()
    person.window.page.view(person.chat.draft.attachments[0])
    person.composer.guides.edit_fields(presets()[0])
    checked = 0
    for widget in person.window.findChildren(QWidget):
        inner = widget.objectName().startswith(("qt_", "Scroll")) or isinstance(widget, QHeaderView)
        inner |= isinstance(widget, QAbstractItemView) and widget.window().windowType() == Qt.WindowType.Popup
        inner |= widget.focusProxy() is not None or type(widget).__name__ == "QTabBar"
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not inner:
            seen = QAccessible.queryAccessibleInterface(widget)
            assert seen.text(QAccessible.Text.Name), widget
            if isinstance(widget, QAbstractButton) and widget.isCheckable():
                assert (bool(seen.state().checkable), bool(seen.state().checked)) == (True, widget.isChecked())
            checked += 1
    assert checked > 70


def test_dark_theme_geometry_and_diagnostics(person, tmp_path):
    person.ask("a private question")
    person.window.preferences.change(appearance="dark")
    person.window.grab().save(str(tmp_path / "dark.png"))
    assert Image.open(tmp_path / "dark.png").convert("L").resize((1, 1)).getpixel((0, 0)) < 60
    person.window.copy_diagnostics()
    person.settle()
    assert "onnxruntime" in QGuiApplication.clipboard().text() and "private" not in QGuiApplication.clipboard().text()
    person.window.resize(830, 600)
    person.quit()
    person.settings = load_settings()
    person.launch()
    assert (person.window.height(), person.window.preferences.current.appearance) == (600, "dark")
