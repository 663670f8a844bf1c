import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog

from beholder_engine import picture_from_image, read_text
from tests.engine.text.sheets import find_word
from tests.support.printed import FACTS, MAIL_LINES, mail, manual

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def screenshot(tmp_path):
    mail().save(tmp_path / "mail.png")
    return tmp_path / "mail.png"


def clipboard():
    return QGuiApplication.clipboard().text()


def test_copy_text_needs_no_model(launch, screenshot):
    person = launch()
    person.drop(screenshot)
    person.settle()
    person.press(person.composer, "Copy text")
    person.settle()
    assert [line for line in clipboard().splitlines() if line] == list(MAIL_LINES) and "Copied 5 lines" in person.notice


def test_a_photo_is_offered_describe_and_no_copy(person, photo):
    person.drop(photo())
    person.settle()
    with pytest.raises(ValueError, match="not enough values"):
        person.press(person.composer, "Copy text")
    person.press(person.composer, "Describe")
    person.settle()
    assert person.views[0].entry.text == "Describe this." and person.views[1].entry.text


def test_words_are_selected_with_the_mouse_and_copied(person, screenshot, qtbot):
    person.drop(screenshot)
    person.settle()
    person.composer.strip.thumbnails[0].click()
    canvas = person.viewer.canvas
    page = read_text(picture_from_image(mail()))
    boxes = [find_word(page, word).box for word in ("code:", "Questions")]
    start, end = (canvas.mapFromScene((box[0] + box[2]) / 2, (box[1] + box[3]) / 2) for box in boxes)
    qtbot.mousePress(canvas.viewport(), LEFT, pos=start)
    qtbot.mouseMove(canvas.viewport(), end)
    qtbot.mouseRelease(canvas.viewport(), LEFT, pos=end)
    qtbot.keyClick(canvas, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert clipboard().split() == ["code:", "QX-4471-0093", "Questions"]


def test_a_value_links_to_its_place_and_an_invented_one_is_marked(person, screenshot, script, qtbot):
    person.window.preferences.change(max_tokens=60)
    person.drop(screenshot)
    script.reply("QX-4471-0093 or ZZ-99")
    view = person.ask("Is there a tracking code?")
    assert "Not found on the page: ZZ-99" in view.doubts.text()
    qtbot.mouseClick(view.text.viewport(), LEFT, pos=QPoint(30, 10))
    viewer = person.viewer
    left, top, right, bottom = find_word(read_text(picture_from_image(mail())), "QX-4471-0093").box
    ring = viewer.canvas.highlighted.path().boundingRect()
    assert ring.contains(left, top) and ring.contains(right, bottom) and ring.width() < 1.3 * (right - left)


def test_a_whole_document_attaches_and_its_page_is_cited(person, tmp_path, script):
    (tmp_path / "manual.pdf").write_bytes(manual(40))
    (tmp_path / "notes.txt").write_text("Shopping\n\nThe door code is 8841.\n")
    person.drop(tmp_path / "manual.pdf", tmp_path / "notes.txt")
    person.settle()
    assert [each.pages for each in person.chat.draft.attachments] == [40, 1]
    script.reply("26 months")
    person.press(person.ask("How long does the warranty last?"), "manual.pdf, page 7")
    viewer = person.viewer
    viewer.canvas.selectAll()
    person.press(viewer, "Copy text")
    assert viewer.page.value() == 7 and clipboard().endswith(FACTS[7])
    script.reply("8841")
    person.press(person.ask("What is the door code?"), "notes.txt")
    assert person.viewer.text.textCursor().selectedText() == "8841"


def test_history_search_finds_printed_words_until_the_conversation_is_deleted(person, screenshot, home):
    person.drop(screenshot)
    person.ask("Hello")
    person.restart()
    person.window.sidebar.search.setText("ottoline")
    person.settle()
    (found,) = person.window.sidebar.summaries
    assert "Ottoline" in found.excerpt
    person.chat.delete(found.id)
    person.restart()
    assert b"ttoline" not in (home / "conversations.sqlite").read_bytes()


def test_the_setting_turns_reading_off(person, screenshot, script):
    person.window.show_settings()
    person.window.settings.read_text.click()
    person.drop(screenshot)
    script.reply("QX44710093")
    assert person.ask("What is the tracking code?").entry.text == "QX44710093" and not person.window.page.text.found


def test_a_code_block_is_copied_and_an_answer_is_continued(person, script):
    script.reply("```\na = '<b>'\n```\nand then more")
    view = person.ask("Go")
    assert "Cut short" in view.remarks.text()
    script.reply("```\na = '<b>'\n```\nand then more".removeprefix(view.entry.text))
    person.press(view, "Continue")
    person.settle()
    assert view.entry.text.endswith("```\nand then more") and not view.more.isVisibleTo(view)
    assert 'href="copy:0"' in view.text.toHtml()
    view.text.anchorClicked.emit(QUrl("copy:0"))
    assert clipboard() == "a = '<b>'"


def test_an_export_keeps_sources_doubts_and_bars(person, screenshot, script, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out.html"), ""))
    person.window.preferences.change(max_tokens=60)
    person.drop(screenshot)
    script.reply("QX-4471-0093 or ZZ-99")
    person.ask("Is there a tracking code?")
    person.press(person.composer, "Yes/No")
    person.ask("Is it late?")
    person.window.commands["export"].trigger()
    person.settle()
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "Not found on the page: ZZ-99" in page and 'class="source"' in page and page.count("<meter") == 2
