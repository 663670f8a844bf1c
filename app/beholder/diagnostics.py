"""The log file, and the text that a bug report needs. Neither holds a conversation."""

import logging
import platform
from importlib.metadata import version
from logging.handlers import RotatingFileHandler
from pathlib import Path

import psutil

from beholder.settings import Settings
from beholder_engine.files import readable_size
from beholder_engine.folders import data_folder

_PACKAGES = ("beholder", "PySide6-Essentials", "onnxruntime", "numpy", "pillow")
_LOG_LINES = 60


def start_log() -> None:
    _log_path().parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(_log_path(), maxBytes=1_000_000, backupCount=1, encoding="utf-8", errors="replace")
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("beholder").setLevel(logging.INFO)


def diagnostics(settings: Settings, model: str) -> str:
    log = _log_path().read_text(encoding="utf-8", errors="replace").splitlines() if _log_path().exists() else []
    shown = {
        name: value for name, value in vars(settings).items() if name not in ("system_prompt", "geometry", "api_key")
    }
    lines = [
        ", ".join(f"{name} {version(name)}" for name in _PACKAGES),
        f"Python {platform.python_version()} on {platform.platform()}",
        f"{psutil.cpu_count(logical=False)} cores, {readable_size(psutil.virtual_memory().total)} of memory",
        f"Model: {model}",
        f"Settings: {shown}",
        "",
        *log[-_LOG_LINES:],
    ]
    return "\n".join(lines).replace(str(Path.home()), "~")


def _log_path() -> Path:
    return data_folder() / "logs" / "beholder.log"
