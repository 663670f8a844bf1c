import threading

import numpy as np
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, Qt
from PySide6.QtGui import QGuiApplication, QImage

from beholder.ui.chat.capture import CaptureOverlay
from beholder.ui.shell.self_test import drop
from beholder_engine.llm.cache.vision import VisionFeatureCache
from tests.support.drawings import document, encoded, landscape, noise, video

LEFT = Qt.MouseButton.LeftButton


def names(person):
    return [each.attachment.name for each in person.composer.strip.thumbnails]


def test_order_dropped_is_kept_and_can_be_changed(person, photo, asked, qtbot):
    person.drop(photo(1, (2000, 1500)), *map(photo, range(2, 6)))
    person.settle()
    assert names(person) == [f"{n}.png" for n in range(1, 6)]
    qtbot.keyClick(person.composer.strip.thumbnails[0], Qt.Key.Key_Right, Qt.KeyboardModifier.ControlModifier)
    person.press(person.composer, "Remove 3.png")
    person.settle()
    last = person.composer.strip.thumbnails[-1]
    qtbot.mousePress(last, LEFT, pos=QPoint(30, 40))
    qtbot.mouseMove(last, QPoint(-45, 40))
    qtbot.mouseRelease(last, LEFT)
    assert names(person) == ["2.png", "1.png", "5.png", "4.png"]
    person.ask("Which?")
    assert [each.name for each in asked[0][0].media] == ["2.png", "1.png", "5.png", "4.png"]


def test_pasting_twice_and_dropping_an_overwritten_file_use_the_new_pixels(person, photo, asked):
    for seed in (1, 2):
        QGuiApplication.clipboard().setImage(QImage.fromData(encoded(noise(seed))))
        person.composer.edit.paste()
    path = photo(3)
    person.drop(path)
    person.settle()
    noise(4).save(path)
    person.drop(path)
    data = QMimeData()
    data.setData("image/png", encoded(noise(5)))
    drop(person.window, data)
    person.ask("Which?")
    assert [each.image().tobytes() for each in asked[0][0].media] == [noise(n).tobytes() for n in range(1, 6)]


def test_thumbnail_is_upright(person, tmp_path):
    stored, exif = Image.new("RGB", (80, 80), "blue"), Image.Exif()
    stored.paste("red", (0, 0, 40, 80))
    exif[0x0112] = 6
    stored.save(tmp_path / "turned.jpg", exif=exif)
    person.drop(tmp_path / "turned.jpg")
    person.settle()
    image = person.composer.strip.thumbnails[0].image
    assert image.pixelColor(45, 10).red() > 200 > image.pixelColor(10, 45).red()


def test_bad_file_is_named_and_the_question_is_not_sent_without_it(person, photo, tmp_path, home):
    (tmp_path / "half.jpg").write_bytes(encoded(noise(0, (200, 200)), "JPEG")[:5000])
    person.drop(tmp_path / "half.jpg", photo())
    person.ask("Both?")
    assert "half.jpg is damaged" in person.notice and not person.views
    assert names(person) == ["1.png"] and len(list((home / "attachments").iterdir())) == 1


def test_work_starts_at_the_drop_and_what_the_model_sees_is_shown(person, photo):
    person.drop(photo(1, (3840, 2160)))
    person.settle()
    assert person.composer.view.text() == "32×32 · seen in 1 piece"
    person.composer.detail.setCurrentIndex(3)
    person.settle()
    assert person.composer.view.text() == "128×96 · seen in 13 pieces"
    facts = person.ask("Hi").entry.facts
    assert facts["tiles_encoded"] == 0 and facts["reused_tokens"] > 52


def test_removing_a_picture_cancels_its_work(person, photo, monkeypatch):
    """The picture is removed while its first tile is in the tower."""
    encode, tiles, removed = VisionFeatureCache.encode, [], threading.Event()
    monkeypatch.setattr(
        VisionFeatureCache,
        "encode",
        lambda self, *given: tiles.append(given) or (removed.wait(60) and encode(self, *given)),
    )
    person.drop(photo())
    person.wait(lambda: tiles)
    person.press(person.composer, "Remove 1.png")
    removed.set()
    person.ask("Hi")
    assert len(tiles) == 1


def test_sending_lets_the_tile_in_the_tower_finish_and_stop_does_not(person, photo, script):
    flags, go_on = [], threading.Event()
    script.before_encode = lambda cancelled: (flags.append(cancelled), go_on.wait(60))
    person.drop(photo())
    person.wait(lambda: flags)
    person.send("What?")
    person.wait(lambda: person.chat.generation.reply)
    person.send("And this?")
    assert not flags[0]() and "still being written" in person.notice and person.chat.draft.text == "And this?"
    person.press(person.composer, "Stop")
    assert flags[0]()
    go_on.set()


def test_dragged_region_is_cut_from_the_original(person, photo, asked, qtbot):
    person.drop(photo(1, (3000, 2000)))
    person.settle()
    person.composer.strip.thumbnails[0].click()
    viewer = person.viewer
    canvas = viewer.canvas
    canvas.zoom(2)
    qtbot.mousePress(canvas.viewport(), LEFT, pos=canvas.mapFromScene(1400, 900))
    qtbot.mouseMove(canvas.viewport(), canvas.mapFromScene(1700, 1100))
    qtbot.mouseRelease(canvas.viewport(), LEFT)
    person.press(viewer, "Ask about this part")
    (region,) = person.chat.draft.attachments
    person.ask("Read it")
    np.testing.assert_allclose(region.region, (1400, 900, 1700, 1100), atol=4)
    assert asked[0][0].media[0].image().tobytes() == noise(1, (3000, 2000)).crop(region.region).tobytes()


def test_chosen_pages_a_clip_and_the_screen(person, tmp_path, asked, qtbot):
    (tmp_path / "scan.pdf").write_bytes(document(["red", "lime", "blue"]))
    (tmp_path / "clip.mp4").write_bytes(video([Image.new("RGB", (64, 48), "red")] * 2))
    person.drop(tmp_path / "scan.pdf", tmp_path / "clip.mp4")
    person.settle()
    person.composer.strip.thumbnails[0].click()
    viewer = person.viewer
    viewer.page.setValue(3)
    person.settle()
    person.press(viewer, "Ask about this part")
    person.press(person.composer, "Remove scan.pdf")
    person.composer.capture.click()
    overlay = person.dialog(CaptureOverlay)
    qtbot.mousePress(overlay, LEFT, pos=QPoint(20, 30))
    qtbot.mouseMove(overlay, QPoint(119, 89))
    qtbot.mouseRelease(overlay, LEFT, pos=QPoint(119, 89))
    person.wait(lambda: len(names(person)) == 3)
    assert names(person) == ["clip.mp4", "Region of scan.pdf, page 3", "Screenshot"] and person.window.isVisible()
    assert person.chat.draft.attachments[2].size == (100, 60)
    assert person.ask("What?").entry.facts["finish_reason"] == "length"
    assert asked[0][0].media[1].image().getpixel((99, 99))[2] > 200


def test_a_picture_removed_before_sending_leaves_the_disk_at_quit(person, photo, home):
    person.drop(photo(1))
    person.ask("sent")
    person.drop(photo(1), photo(2), photo(3))
    person.settle()
    person.chat.save()
    sent, _, drafted = person.chat.draft.attachments
    person.chat.change_draft(attachments=(drafted,))
    person.restart()
    assert {path.name for path in (home / "attachments").iterdir()} == {sent.file, drafted.file}


def test_look_closer_asks_again_in_full_detail_and_later_turns_keep_that(person, tmp_path, asked):
    assert person.ask("Hello").closer.isHidden()
    landscape((600, 400)).save(tmp_path / "house.png")
    person.drop(tmp_path / "house.png")
    person.settle()
    assert "seen in 1 piece" in person.composer.view.text()
    person.ask("What is this?")
    person.press(glance := person.ask("And by the door?"), "Look closer")
    person.settle()
    closer = person.views[-1]
    assert (glance.entry.facts["tiles_encoded"], closer.entry.parent) == (0, glance.entry.parent)
    assert closer.entry.facts["tiles_encoded"] > 1 and closer.closer.isHidden()
    key = person.chat.conversation.id
    person.restart()
    person.chat.open(key)
    person.settle()
    assert person.ask("And above it?").entry.facts["tiles_encoded"] == 0
    person.chat.step(person.views[-3].entry, -1)
    assert not person.ask("And now?").closer.isHidden()
    assert [messages[2].media[0].detail for messages in asked[1:]] == ["auto", "auto", "full", "full", "auto"]


def test_shift_tab_goes_from_the_message_box_to_what_stands_above_it(person, photo):
    def back():
        person.window.focusNextPrevChild(False)
        return person.window.focusWidget()

    person.ask("Hi")
    person.drop(photo(1))
    person.settle()
    person.composer.edit.setFocus()
    stops = [back() for _ in range(8)]
    above = [each for each in stops if not person.composer.isAncestorOf(each)]
    assert "Describe" in [each.text() for each in stops[:3]]
    assert "Regenerate" in [each.accessibleName() for each in above[:3]]
