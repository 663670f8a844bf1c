import pytest
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtWidgets import QAbstractButton, QApplication

from beholder.core.settings import Settings
from beholder.ui.shell.self_test import drop
from beholder.ui.shell.window import MainWindow
from beholder_engine import Context

PATIENCE_MS = 90_000


class Person:
    """Uses the real window."""

    def __init__(self, qtbot, settings):
        self.qtbot, self.settings = qtbot, settings
        self.launch()

    def launch(self):
        self.window = MainWindow(self.settings)
        self.chat, self.composer, self.models = self.window.chat, self.window.page.composer, self.window.models
        self.window.show()
        self.settle()

    def restart(self):
        self.quit()
        self.launch()

    def quit(self):
        self.window.close()
        self.window.deleteLater()

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self, *but):
        self.wait(lambda: not any(queue.busy for name, queue in vars(self.window.tasks).items() if name not in but))
        QApplication.processEvents()  # Qt shows a widget that was added to a layout only on its next pass

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        drop(self.window, data)

    def send(self, text):
        self.composer.edit.setPlainText(text)
        self.qtbot.keyClick(self.composer.edit, Qt.Key.Key_Return)

    def ask(self, text, *but):
        self.send(text)
        self.settle(*but)
        return self.views[-1] if self.views else None

    def press(self, within, name):
        QApplication.processEvents()
        buttons = within.findChildren(QAbstractButton)
        (button,) = [
            each for each in buttons if name in (each.accessibleName(), each.text()) and each.isVisibleTo(within)
        ]
        assert button.isEnabled()
        button.click()

    def dialog(self, kind):
        self.wait(lambda: any(each.isVisible() for each in self.window.findChildren(kind)))
        return next(each for each in self.window.findChildren(kind) if each.isVisible())

    @property
    def views(self):
        return self.window.page.transcript.views

    @property
    def viewer(self):
        self.settle()
        assert self.window.page.pane.isVisible()
        return self.window.page.pane.viewer

    @property
    def notice(self):
        return self.window.notice.message.text()


@pytest.fixture
def launch(qtbot):
    people = []

    def launch(**settings):
        people.append(Person(qtbot, Settings(**{"max_tokens": 16, "threads": 1} | settings)))
        return people[-1]

    yield launch
    for each in people:
        each.quit()


@pytest.fixture
def person(launch, library, tiny_vision):
    library.install(tiny_vision)
    return launch()


@pytest.fixture
def asked(monkeypatch):
    """The conversations that the engine starts to answer."""
    seen, ask = [], Context.ask

    def noting(self, messages, *arguments, **named):
        events = ask(self, messages, *arguments, **named)

        def started():
            seen.append(messages)
            yield from events

        return started()

    monkeypatch.setattr(Context, "ask", noting)
    return seen
