from importlib.metadata import version

from PySide6.QtWidgets import QLabel, QPlainTextEdit

from beholder.ui.shell import about


def opened(person):
    person.window.commands["about"].trigger()
    return person.dialog(about.About)


def notices_in(person):
    box = opened(person)
    person.press(box, "Third-party licences")
    person.settle()
    assert f"Beholder {version('beholder')}" in [each.text() for each in box.findChildren(QLabel)]
    assert box.findChild(QPlainTextEdit).isVisible()
    return box.findChild(QPlainTextEdit).toPlainText()


def test_a_package_shows_its_notices(launch, monkeypatch, tmp_path):
    monkeypatch.setattr(about, "_NOTICES", tmp_path / "notices.txt")
    (tmp_path / "notices.txt").write_text("© <b>Željko</b>", encoding="utf-8")
    assert notices_in(launch()) == "© <b>Željko</b>"


def test_a_checkout_says_that_it_bundles_nothing(launch):
    assert "bundles nothing" in notices_in(launch())
