"""Colours, icons and the style sheet, in light and dark."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontMetrics, QIcon, QImage, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

_RESOURCES = Path(str(files("beholder_resources")))
_COLOURS = {  # light, dark
    "page": ("#ffffff", "#1b1c20"),
    "side": ("#f6f6f8", "#151619"),
    "card": ("#ffffff", "#24262b"),
    "bubble": ("#f1f2f5", "#2b2d33"),
    "hover": ("#eeeff2", "#2c2e35"),
    "pressed": ("#e3e4e9", "#363941"),
    "line": ("#e1e2e7", "#33363d"),
    "text": ("#1d1f24", "#e9eaee"),
    "muted": ("#5c616c", "#a6abb6"),
    "faint": ("#858a95", "#757a87"),
    "accent": ("#5158e0", "#5a62ea"),
    "link": ("#444bd0", "#a5abff"),
    "tint": ("#eceefe", "#2b2e4e"),
    "veil": ("rgba(240, 241, 254, 235)", "rgba(35, 37, 62, 235)"),
    "danger": ("#b92d2d", "#ff9494"),
    "alarm": ("#fdeeee", "#442628"),
    "doubt": ("#8f5400", "#f0b95c"),
}
_ROLES = {
    "page": ("Window",),
    "card": ("Base", "Button"),
    "text": ("WindowText", "Text", "ButtonText"),
    "muted": ("PlaceholderText",),
    "accent": ("Highlight", "Accent"),
    "link": ("Link",),
}


def apply_theme(appearance: str) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    follows_system = appearance not in ("light", "dark")
    dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark if follows_system else appearance == "dark"
    if app.property("dark") == dark:
        return
    if app.property("dark") is None:
        app.setStyle("Fusion")
        font = app.font()
        font.setPixelSize(max(14, QFontMetrics(font).height() * 3 // 4))
        app.setFont(font)
        app.setWindowIcon(app_icon())
    app.setProperty("dark", dark)
    palette = QPalette(QColor(colour("card")), QColor(colour("page")))
    for name, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], QColor(colour(name)))
    palette.setColor(QPalette.ColorRole.HighlightedText, QColor("white"))
    app.setPalette(palette)
    store = Template((_RESOURCES / "style.qss").read_text(encoding="utf-8"))
    app.setStyleSheet(store.substitute({name: colour(name) for name in _COLOURS}, folder=_RESOURCES.as_posix()))


def is_dark() -> bool:
    app = QApplication.instance()
    return bool(app and app.property("dark"))


def colour(name: str) -> str:
    return _COLOURS[name][is_dark()]


def app_icon() -> QIcon:
    return QIcon(_drawn(QSvgRenderer(str(_RESOURCES / "beholder.svg")), 256))


@cache
def icon(name: str, ink: str) -> QIcon:
    stroke = f'fill="none" stroke="{ink}" stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"'
    renderer = QSvgRenderer(f'<svg viewBox="0 0 24 24"><path d="{_paths()[name]}" {stroke}/></svg>'.encode())
    result = QIcon()
    for size in (18, 36, 54):  # for screens at one, two and three times the density
        result.addPixmap(_drawn(renderer, size))
    return result


def squared(jpeg: bytes) -> QImage:
    """The middle of a thumbnail, as an icon that is sharp on the densest screens."""
    edge, fill = 96, Qt.AspectRatioMode.KeepAspectRatioByExpanding
    image = QImage.fromData(jpeg).scaled(edge, edge, fill, Qt.TransformationMode.SmoothTransformation)
    return image.copy((image.width() - edge) // 2, (image.height() - edge) // 2, edge, edge)


def rich_text_style() -> str:
    """For rich text, which the widgets' style sheet does not reach."""
    return f"""
        p, li {{ line-height: 128%; }} p {{ margin: 0 0 8px 0; }} ul, ol {{ margin: 0 0 8px 0; }}
        h1, h2, h3, h4 {{ font-size: large; margin: 10px 0 6px 0; }}
        blockquote, .muted {{ color: {colour("muted")}; }} .doubt {{ color: {colour("doubt")}; }}
        code, pre {{ font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace; font-size: 13px; }}
        pre {{ white-space: pre-wrap; margin: 0; }} code, td.code {{ background-color: {colour("bubble")}; }}
        a.value {{ color: {colour("text")}; }} a.value, a.doubt, a.corrected {{ text-decoration: none; }}
        a.button {{ text-decoration: none; font-size: 12px; }}
        table {{ margin: 4px 0 10px 0; }} td.code {{ padding: 12px; }}
        table.grid {{ border-collapse: collapse; }} th {{ text-align: left; font-weight: 600; }}
        .grid td, .grid th {{ border-bottom: 1px solid {colour("line")}; padding: 6px 20px 6px 0; }}
    """


@cache
def _paths() -> dict[str, str]:
    return dict(json.loads((_RESOURCES / "icons.json").read_bytes()))


def _drawn(renderer: QSvgRenderer, size: int) -> QPixmap:
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        renderer.render(painter)
    return pixmap
