"""The user's settings, shared by the window and the command line."""

import dataclasses
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from beholder.core.api_key import hashed
from beholder_engine import Detail, InputError, Library, LoadOptions, Options, data_folder, read_record, write_record

_log = logging.getLogger(__name__)
_FORMAT = 1
_MAX_NUMBER = 1_000_000  # well within what Qt and the runtimes take
_MAX_BY_NAME = {"api_port": 65535, "threads": 1024, "unload_minutes": 30_000}


@dataclass(frozen=True)
class Settings:
    """The contents of settings.json."""

    detail: Detail = "auto"
    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    max_tokens: int = 1024
    thinking: bool = False
    read_text: bool = True
    system_prompt: str = ""
    context_length: int = 8192
    backend: str = "auto"
    variant: str = "auto"
    threads: int = 0
    cache_gb: float = 2.0
    models_folder: str = ""
    unload_minutes: int = 15
    api_on: bool = False
    api_port: int = 8765
    api_key: str = ""  # hashed, once it has been saved
    appearance: str = "system"
    geometry: str = ""
    capture_shortcut: bool = False
    tray_item: bool = False
    told_of_best_model: bool = False
    told_of_document_helpers: bool = False

    def options(self, **changes: Any) -> Options:
        names = ("detail", "temperature", "top_k", "top_p", "min_p", "repetition_penalty", "max_tokens", "read_text")
        return Options(**{name: getattr(self, name) for name in names} | changes)

    def load_options(self, backend: str | None = None, **changes: Any) -> LoadOptions:
        """The variant in the settings is Core ML's, so it does not go with another `backend` that is named here."""
        variant = self.variant if backend in (None, "auto", "coreml") else "auto"
        chosen: dict[str, Any] = {"variant": variant} | changes
        return LoadOptions(
            **chosen,
            backend=self.backend if backend is None else backend,
            threads=self.threads,
            context_length=self.context_length,
            cache_bytes=int(self.cache_gb * 1e9),
        )

    def library(self) -> Library:
        return Library(self.models_folder or None)


def load_settings() -> Settings:
    """A value that cannot be used falls back to its default, and the others are kept."""
    settings = Settings()
    kinds = get_type_hints(Settings)
    record = read_record(_path(), _FORMAT) or {}
    for name, value in record.items():
        try:
            kind = type(getattr(settings, name)) if name in kinds else ()
            if not isinstance(value, (int, float) if kind is float else kind):
                raise InputError("it is unknown, or of the wrong type")
            if not _is_in_range(name, value):
                raise InputError("it is out of range")
            values: dict[str, Any] = dataclasses.asdict(settings) | {name: value}
            changed = Settings(**values)
            changed.options(), changed.load_options()
            settings = changed
        except InputError as error:
            _log.warning(f"Passing over the setting {name if name in kinds else '…'}: %s", error)
    if (key := hashed(settings.api_key)) != settings.api_key:  # an earlier release stored it as it was typed
        with suppress(OSError):
            write_record(_path(), _FORMAT, record | {"api_key": key})
    return dataclasses.replace(settings, api_key=key)


def save_settings(settings: Settings) -> None:
    write_record(_path(), _FORMAT, dataclasses.asdict(settings) | {"api_key": hashed(settings.api_key)})


def _is_in_range(name: str, value: object) -> bool:
    if isinstance(value, str):
        is_text = value.encode(errors="replace").decode() == value or name in ("system_prompt", "models_folder")
        return is_text and not (name == "models_folder" and "\0" in value)
    return isinstance(value, int | float) and 0 <= value <= _MAX_BY_NAME.get(name, _MAX_NUMBER)  # NaN is neither


def _path() -> Path:
    return data_folder() / "settings.json"
