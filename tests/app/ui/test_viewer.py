"""The picture beside the conversation."""

import pytest
from PIL import Image
from PySide6.QtCore import Qt

from tests.support.drawings import video
from tests.support.printed import manual


@pytest.fixture
def viewer(person, tmp_path):
    (tmp_path / "manual.pdf").write_bytes(manual(60))
    person.drop(tmp_path / "manual.pdf")
    return person.viewer


def test_only_the_pages_near_the_view_are_held(person, viewer):
    bar = viewer.canvas.verticalScrollBar()
    for step in range(1, 11):
        bar.setValue(bar.maximum() * step // 10)
        person.settle()
        assert set(viewer.canvas.in_view) <= viewer.canvas.images.keys() and len(viewer.canvas.images) <= 6
    assert viewer.page.value() == 60 and viewer.thumbnails.currentIndex().row() == 59


def test_search_goes_to_the_page_and_rings_the_words(person, viewer, qtbot):
    person.window.commands["search_file"].trigger()
    qtbot.keyClicks(viewer.search.box, "WARRANTY")
    qtbot.keyClick(viewer.search.box, Qt.Key.Key_Return)
    person.settle()
    assert viewer.page.value() == 7 and viewer.canvas.pages[6].contains(viewer.canvas.highlighted.path().boundingRect())
    viewer.search.box.setText("marmalade")
    person.wait(lambda: viewer.search.count.text() == "No match")
    qtbot.keyClick(viewer.search.box, Qt.Key.Key_Escape)
    assert viewer.search.isHidden()


def test_a_clip_is_scrubbed(person, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(
        video([Image.new("RGB", (64, 48), each) for each in ["red"] * 9 + ["blue"] * 9])
    )
    person.drop(tmp_path / "clip.mp4")
    seen = []
    for moment in (0, person.viewer.moment.maximum()):
        person.viewer.moment.setValue(moment)
        seen.append(person.viewer.canvas.images[0].pixelColor(9, 9))
    assert seen[0].red() > 200 and seen[1].blue() > 200


def test_the_strip_chooses_and_the_pane_folds_and_stacks(person, photo):
    page = person.window.page
    assert page.pane.isHidden()
    person.drop(photo(1, (90, 60)), photo(2, (50, 70)))
    assert person.viewer.contents.pages[0].size == (50, 70)
    page.pane.thumbnails[0].click()
    assert person.viewer.contents.pages[0].size == (90, 60)
    person.window.resize(520, 760)
    person.wait(lambda: page.panes.orientation() == Qt.Orientation.Vertical)
    person.window.commands["pane"].trigger()
    assert page.pane.isHidden()
