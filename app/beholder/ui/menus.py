"""Every menu command and its shortcut, in one table."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication

if TYPE_CHECKING:
    from beholder.ui.window import MainWindow

Key = QKeySequence.StandardKey
Command = tuple[str, str | QKeySequence.StandardKey, Callable[[], object]] | None  # None is a separator
_MAC_ROLES = {"Settings…": "PreferencesRole", "Quit": "QuitRole", "About Beholder": "AboutRole"}


def build_menus(window: MainWindow) -> dict[str, QAction]:
    chat, page = window.chat, window.page
    table: dict[str, list[Command]] = {
        "&File": [
            ("New Conversation", Key.New, window.new_conversation),
            ("Add Pictures…", Key.Open, page.intake.pick),
            ("Capture the Screen", "Ctrl+Shift+S", page.intake.capture),
            ("Ask About a Folder", "Ctrl+Shift+O", window.show_batch),
            None,
            ("Export as Markdown…", "", lambda: window.export("md")),
            ("Export as HTML…", "Ctrl+E", lambda: window.export("html")),
            None,
            ("Settings…", "Ctrl+,", window.show_settings),
            ("Quit", "Ctrl+Q", window.close),
        ],
        "&Edit": [
            ("Undo", Key.Undo, lambda: _tell_focused("undo")),
            ("Cut", Key.Cut, lambda: _tell_focused("cut")),
            ("Copy", Key.Copy, lambda: _tell_focused("copy")),
            ("Paste", Key.Paste, window.paste),
            ("Select All", Key.SelectAll, lambda: _tell_focused("selectAll")),
            None,
            ("Search Conversations", Key.Find, window.sidebar.search.setFocus),
            ("Go to the Message Box", "Ctrl+L", window.show_chat),
        ],
        "&Conversation": [
            ("Stop", "Esc", lambda: chat.answerer.stop() if chat.answerer.reply else chat.cancel_edit()),
            ("Regenerate", "Ctrl+R", chat.regenerate),
            ("System Prompt…", "", page.edit_system_prompt),
            None,
            ("Rename", "F2", window.sidebar.rename),
            ("Delete", "", window.sidebar.delete),
        ],
        "&Help": [("Copy Diagnostics", "", window.copy_diagnostics), ("About Beholder", "", lambda: _about(window))],
    }
    actions = {}
    for title, commands in table.items():
        menu = window.menuBar().addMenu(title)
        for command in commands:
            if command is None:
                menu.addSeparator()
                continue
            name, keys, run = command
            actions[name] = action = menu.addAction(name)
            action.setShortcut(QKeySequence(keys))
            action.setMenuRole(QAction.MenuRole[_MAC_ROLES.get(name, "NoRole")])
            action.triggered.connect(lambda _=False, run=run: run())
    return actions


def _about(window: MainWindow) -> None:
    from beholder.ui.about import About  # not at launch: it brings in importlib.metadata

    About(window, window.lanes.disk).open()


def _tell_focused(method: str) -> None:
    getattr(QApplication.focusWidget(), method, lambda: None)()
