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

from beholder.formatting.previews import jpeg_of, still_of
from beholder.history.records import Attachment
from beholder_engine import Box, Clip, InputError, Media, Picture, read_media, write_atomically

if TYPE_CHECKING:
    from PIL.Image import Image

THUMBNAIL_EDGE = 560


class Attachments:
    """The attachments folder: each file's copy and its thumbnails."""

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

        def read() -> Media:
            return read_media(
                self._folder / attachment.file / "original", name=attachment.name, pages=[attachment.page]
            )[0]

        def frames(times: Sequence[float]) -> Iterable[Image]:
            clip = read()
            assert isinstance(clip, Clip)
            return clip.frames(times)

        def image() -> Image:
            whole = read()
            return still_of(
                whole.crop(attachment.region) if attachment.region and isinstance(whole, Picture) else whole
            )

        name = attachment.name
        size = attachment.size
        key = attachment.key
        detail = attachment.detail
        if attachment.seconds is not None:
            return Clip(name, size, attachment.seconds, key, frames, detail=detail)
        return Picture(name, size, key, image, detail=detail, region=attachment.region)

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
