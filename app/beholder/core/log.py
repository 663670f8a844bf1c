"""The log file. It says what failed and where in the code, and never with what: no message, answer or file's name."""

import errno
import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path, PurePath

from beholder_engine import data_folder

_PACKAGES = ("beholder", "beholder_engine")
_MAX_CAUSES = 5


class PrivateFormatter(logging.Formatter):
    """Writes only what the source code holds. An argument is left out unless it is a number, and so is an error's text.

    Other libraries' messages are left out whole, since they may be made of anything.
    """

    def format(self, record: logging.LogRecord) -> str:
        text = f"{PurePath(record.pathname).name}:{record.lineno}"
        if record.name.partition(".")[0] in _PACKAGES:
            arguments = tuple(map(_public, record.args or ()))
            text = str(record.msg) % arguments if arguments else str(record.msg)
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {text}"]
        error = record.exc_info[1] if record.exc_info else None
        for _ in range(_MAX_CAUSES):
            if error:
                lines += [f"  {_kind(error)}", *(f"    {place}" for place in _places(error))]
                error = error.__cause__ or error.__context__
        return "\n".join(lines)


def log_path() -> Path:
    return data_folder() / "logs" / "beholder-2.log"  # the number is the format's version


def start_log() -> None:
    log_path().parent.mkdir(parents=True, exist_ok=True)
    for older in log_path().parent.glob("beholder.*"):  # those could name files
        older.unlink()
    handler = RotatingFileHandler(log_path(), maxBytes=1_000_000, backupCount=1, encoding="utf-8", errors="replace")
    handler.setFormatter(PrivateFormatter())
    logging.basicConfig(handlers=[handler])
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)


def _public(argument: object) -> object:
    if isinstance(argument, BaseException):
        return " at ".join([_kind(argument), *_places(argument)[-1:]])
    return argument if isinstance(argument, int | float) else "…"


def _kind(error: BaseException) -> str:
    code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    code = code or getattr(error, "sqlite_errorname", None)
    return type(error).__name__ + (f" ({code})" if code else "")


def _places(error: BaseException) -> list[str]:
    return [
        f"{'/'.join(PurePath(frame.f_code.co_filename).parts[-2:])}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
