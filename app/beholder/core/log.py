"""The log file. It never holds a conversation."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from beholder_engine import data_folder


def log_path() -> Path:
    return data_folder() / "logs" / "beholder.core.log"


def start_log() -> None:
    log_path().parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(log_path(), maxBytes=1_000_000, backupCount=1, encoding="utf-8", errors="replace")
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for package in ("beholder", "beholder_engine"):
        logging.getLogger(package).setLevel(logging.INFO)
