"""One shortcut that works while another program has the keyboard. Qt has none, so each system is asked itself."""

import ctypes
import ctypes.util
import sys
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractNativeEventFilter, QByteArray, QCoreApplication, QSocketNotifier
from PySide6.QtGui import QGuiApplication

from beholder.ui.translation import tr
from beholder_engine import BeholderError

Release = Callable[[], object]
NAME = "Control-Option-B" if sys.platform == "darwin" else "Ctrl+Alt+Shift+B"
_REFUSED = tr(
    "{name} is taken, or this desktop keeps shortcuts to itself. Give `beholder capture` one in its settings.",
    name=NAME,
)


def register(pressed: Callable[[], object]) -> Release:
    """Keep what this returns for as long as the shortcut is wanted, and then call it."""
    ways = {"xcb": _on_x11, "windows": _on_windows, "cocoa": _on_macos}
    if not (way := ways.get(QGuiApplication.platformName())) or not (release := way(pressed)):
        raise BeholderError(_REFUSED)
    return release


def _on_x11(pressed: Callable[[], object]) -> Release | None:
    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = x11.XSetErrorHandler.restype = ctypes.c_void_p
    if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
        return None
    errors: list[object] = []

    def note(*error: object) -> int:
        errors.append(error)
        return 0

    handler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(note)
    usual = x11.XSetErrorHandler(handler)  # which would end the process
    key, root = x11.XKeysymToKeycode(display, ord("b")) & 0xFF, x11.XDefaultRootWindow(display)
    shift_control_alt, caps_lock, num_lock, key_press = 0b1101, 0b10, 0b10000, 2
    for locks in (0, caps_lock, num_lock, caps_lock | num_lock):
        x11.XGrabKey(display, key, shift_control_alt | locks, root, 0, 1, 1)
    x11.XSync(display, 0)
    x11.XSetErrorHandler(ctypes.c_void_p(usual))
    notifier = QSocketNotifier(x11.XConnectionNumber(display), QSocketNotifier.Type.Read)

    def read() -> None:
        event = (ctypes.c_int * 48)()
        while x11.XPending(display):
            x11.XNextEvent(display, event)
            if event[0] == key_press:
                pressed()

    def release() -> None:
        notifier.setEnabled(False)
        x11.XCloseDisplay(display)

    notifier.activated.connect(read)
    if errors:
        release()
    return None if errors else release


def _on_windows(pressed: Callable[[], object]) -> Release | None:
    from ctypes import wintypes

    alt_control_shift_no_repeat, wm_hotkey = 0x4007, 0x0312
    user32, app = getattr(ctypes, "windll").user32, QCoreApplication.instance()  # noqa: B009

    class Filter(QAbstractNativeEventFilter):
        def nativeEventFilter(self, kind: QByteArray | bytes | bytearray | memoryview, message: Any) -> bool:
            if is_ours := wintypes.MSG.from_address(int(message)).message == wm_hotkey:
                pressed()
            return is_ours

    if not app or not user32.RegisterHotKey(None, 1, alt_control_shift_no_repeat, ord("B")):
        return None
    app.installNativeEventFilter(events := Filter())

    def release() -> None:
        app.removeNativeEventFilter(events)
        user32.UnregisterHotKey(None, 1)

    return release


def _on_macos(pressed: Callable[[], object]) -> Release | None:
    """Carbon's hot keys are the only ones that need no permission to watch the keyboard."""
    carbon = ctypes.CDLL(ctypes.util.find_library("Carbon"))
    carbon.GetApplicationEventTarget.restype = ctypes.c_void_p
    target = ctypes.c_void_p(carbon.GetApplicationEventTarget())
    handler = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 3)(lambda *_: (pressed(), 0)[1])
    hot_key_pressed = (ctypes.c_uint32 * 2)(int.from_bytes(b"keyb"), 5)
    key_b, control_option, identity = 11, 0x1800, ctypes.c_uint64(1 << 32 | int.from_bytes(b"Bhld"))
    installed, key = ctypes.c_void_p(), ctypes.c_void_p()
    if carbon.RegisterEventHotKey(key_b, control_option, identity, target, 0, ctypes.byref(key)):
        return None
    carbon.InstallEventHandler(target, handler, ctypes.c_ulong(1), hot_key_pressed, None, ctypes.byref(installed))
    return lambda: (carbon.UnregisterEventHotKey(key), carbon.RemoveEventHandler(installed), handler)
