"""Copies of attached files, named by their content, so that moving or changing an original loses nothing."""

from __future__ import annotations

import hashlib
import io
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from beholder.history.records import Attachment
from beholder.previews import jpeg_of, still_of
from beholder_engine.errors import InputError
from beholder_engine.files import write_atomically
from beholder_engine.media.items import Box, Clip, Media, Picture
from beholder_engine.media.reading import read_media

if TYPE_CHECKING:
    from PIL.Image import Image

THUMBNAIL_EDGE = 560


class Attachments:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, source: Path | bytes, name: str, pages: Sequence[int] | None = None) -> Iterator[Attachment]:
        """The copy is what gets read, so a file that changes meanwhile cannot be mistaken for another."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, prefix="incoming-") as scratch:
            copy = Path(scratch) / "original"
            with (
                source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as given,
                copy.open("w+b") as out,
            ):
                shutil.copyfileobj(given, out)
                out.seek(0)
                file = hashlib.file_digest(out, "sha256").hexdigest()
            home = self._folder / file
            is_new = not (home / "original").exists()
            if is_new:
                home.mkdir(exist_ok=True)
                copy.replace(home / "original")
        try:
            found = read_media(home / "original", name=name, pages=pages)
        except InputError:
            self.remove([file] if is_new else [])
            raise
        for page, media in zip(pages or range(1, len(found) + 1), found, strict=False):
            seconds = media.seconds if isinstance(media, Clip) else None
            attachment = Attachment(file, media.name, media.size, page, None, seconds)
            self._write_thumbnail(attachment, media)
            yield attachment

    def media(self, attachment: Attachment) -> Media:
        """Nothing is read until its pixels are needed, which for a picture that the model has seen is never."""
        a = attachment

        def read() -> Media:
            return read_media(self._folder / a.file / "original", name=a.name, pages=[a.page])[0]

        def frames(times: Sequence[float]) -> Iterable[Image]:
            clip = read()
            assert isinstance(clip, Clip)
            return clip.frames(times)

        if a.seconds is not None:
            return Clip(a.name, a.size, a.seconds, a.key, frames)
        return Picture(a.name, a.size, a.key, lambda: still_of(read()).crop(a.region) if a.region else still_of(read()))

    def thumbnail(self, attachment: Attachment) -> bytes:
        path = self._thumbnail_path(attachment)
        return path.read_bytes() if path.exists() else self._write_thumbnail(attachment, self.media(attachment))

    def remove(self, files: Iterable[str]) -> None:
        for file in files:
            shutil.rmtree(self._folder / file, ignore_errors=True)

    def _thumbnail_path(self, attachment: Attachment) -> Path:
        return self._folder / attachment.file / f"{attachment.key[:16]}.jpg"

    def _write_thumbnail(self, attachment: Attachment, media: Media) -> bytes:
        write_atomically(self._thumbnail_path(attachment), data := jpeg_of(media, THUMBNAIL_EDGE))
        return data


def region_of(attachment: Attachment, box: Box) -> Attachment:
    """`box` is in the attachment's own pixels, which may already be a region of the original."""
    x, y = attachment.region[:2] if attachment.region else (0, 0)
    region = (box[0] + x, box[1] + y, box[2] + x, box[3] + y)
    name = attachment.name if attachment.region else f"Region of {attachment.name}"
    return replace(attachment, name=name, size=(box[2] - box[0], box[3] - box[1]), region=region)
