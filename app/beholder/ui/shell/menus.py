"""Builds the menu bar from a table of commands."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QMenuBar

Key = QKeySequence.StandardKey
_MAC_ROLES = {"settings": "PreferencesRole", "quit": "QuitRole", "about": "AboutRole"}

# Each menu's commands, as (id, label, shortcut). None is a separator.
_MENUS: dict[str, Sequence[tuple[str, str, str | QKeySequence.StandardKey] | None]] = {
    "&File": [
        ("new", "New Conversation", Key.New),
        ("add_pictures", "Add Pictures…", Key.Open),
        ("capture", "Capture the Screen", "Ctrl+Shift+S"),
        ("folder", "Ask About a Folder", "Ctrl+Shift+O"),
        ("find", "Find a Picture", "Ctrl+Shift+F"),
        None,
        ("convert_files", "Convert Files to Text…", ""),
        ("convert_folder", "Convert a Folder to Text…", ""),
        None,
        ("export", "Export This View…", "Ctrl+E"),
        ("export_markdown", "Export the Conversation as Markdown…", ""),
        None,
        ("settings", "Settings…", "Ctrl+,"),
        ("quit", "Quit", "Ctrl+Q"),
    ],
    "&Edit": [
        ("undo", "Undo", Key.Undo),
        ("cut", "Cut", Key.Cut),
        ("copy", "Copy", Key.Copy),
        ("paste", "Paste", Key.Paste),
        ("selectAll", "Select All", Key.SelectAll),
        None,
        ("search_file", "Find in This File", Key.Find),
        ("search", "Search Conversations", "Ctrl+K"),
        ("message_box", "Go to the Message Box", "Ctrl+L"),
    ],
    "&View": [
        ("sidebar", "Show or Hide the Sidebar", "Ctrl+\\"),
        ("pane", "Show or Hide the Picture", "Ctrl+Shift+P"),
    ],
    "&Conversation": [
        ("stop", "Stop", "Esc"),
        ("regenerate", "Regenerate", "Ctrl+R"),
        ("system_prompt", "System Prompt…", ""),
        None,
        ("rename", "Rename", "F2"),
        ("delete", "Delete", ""),
    ],
    "&Help": [
        ("guide", "User's Guide", Key.HelpContents),
        ("diagnostics", "Copy Diagnostics", ""),
        ("about", "About Beholder", ""),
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
