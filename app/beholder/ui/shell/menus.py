"""Builds the menu bar from a table of commands."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QMenuBar

from beholder.ui.translation import tr

Key = QKeySequence.StandardKey
_MAC_ROLES = {"settings": "PreferencesRole", "quit": "QuitRole", "about": "AboutRole"}

# Each menu's commands, as (id, label, shortcut). None is a separator.
_MENUS: dict[str, Sequence[tuple[str, str, str | QKeySequence.StandardKey] | None]] = {
    tr("&File"): [
        ("new", tr("New Conversation"), Key.New),
        ("add_pictures", tr("Add Pictures…"), Key.Open),
        ("capture", tr("Capture the Screen"), "Ctrl+Shift+S"),
        ("folder", tr("Ask About a Folder"), "Ctrl+Shift+O"),
        ("find", tr("Find a Picture"), "Ctrl+Shift+F"),
        None,
        ("convert_files", tr("Convert Files to Text…"), ""),
        ("convert_folder", tr("Convert a Folder to Text…"), ""),
        None,
        ("export", tr("Export This View…"), "Ctrl+E"),
        ("export_markdown", tr("Export the Conversation as Markdown…"), ""),
        None,
        ("settings", tr("Settings…"), "Ctrl+,"),
        ("quit", tr("Quit"), "Ctrl+Q"),
    ],
    tr("&Edit"): [
        ("undo", tr("Undo"), Key.Undo),
        ("cut", tr("Cut"), Key.Cut),
        ("copy", tr("Copy"), Key.Copy),
        ("paste", tr("Paste"), Key.Paste),
        ("selectAll", tr("Select All"), Key.SelectAll),
        None,
        ("search_file", tr("Find in This File"), Key.Find),
        ("search", tr("Search Conversations"), "Ctrl+K"),
        ("message_box", tr("Go to the Message Box"), "Ctrl+L"),
    ],
    tr("&View"): [
        ("sidebar", tr("Show or Hide the Sidebar"), "Ctrl+\\"),
        ("pane", tr("Show or Hide the Picture"), "Ctrl+Shift+P"),
    ],
    tr("&Conversation"): [
        ("stop", tr("Stop"), "Esc"),
        ("regenerate", tr("Regenerate"), "Ctrl+R"),
        ("system_prompt", tr("System Prompt…"), ""),
        None,
        ("rename", tr("Rename"), "F2"),
        ("delete", tr("Delete"), ""),
    ],
    tr("&Help"): [
        ("guide", tr("User's Guide"), Key.HelpContents),
        ("diagnostics", tr("Copy Diagnostics"), ""),
        ("about", tr("About Beholder"), ""),
    ],
}
_SENT_TO_THE_FOCUS = ("undo", "cut", "copy", "selectAll")  # each is the name of a widget's slot


def build_menus(bar: QMenuBar, handlers: Mapping[str, Callable[[], object]]) -> dict[str, QAction]:
    """The actions, by id."""
    actions = {}
    for title, commands in _MENUS.items():
        menu = bar.addMenu(title)
        for command in commands:
            if command is None:
                menu.addSeparator()
                continue
            key, label, shortcut = command
            run = partial(_tell_focused, key) if key in _SENT_TO_THE_FOCUS else handlers[key]
            actions[key] = action = menu.addAction(label)
            action.setShortcut(QKeySequence(shortcut))
            action.setMenuRole(QAction.MenuRole[_MAC_ROLES.get(key, "NoRole")])
            action.triggered.connect(lambda _=False, run=run: run())
    return actions


def _tell_focused(slot: str) -> None:
    getattr(QApplication.focusWidget(), slot, lambda: None)()
