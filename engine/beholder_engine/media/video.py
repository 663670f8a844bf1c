"""Video clips, through FFmpeg."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from beholder_engine.errors import InputError
from beholder_engine.media.items import Clip
from beholder_engine.media.limits import check_size

# Playlists and the like are left out: they would make FFmpeg open whatever they name.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,ogg,asf,flv", "protocol_whitelist": "none"}


class Video:
    """A `MediaFile` whose one page is a clip."""

    pages = 1

    def __init__(self, source: Path | bytes, name: str) -> None:
        """A file is left on disk, since it may be gigabytes long."""
        self._source = source
        self._name = name
        self._stamp = self._current_stamp()

    def page(self, index: int, name: str) -> Clip:
        with self._opened() as (container, stream):
            check_size(name, (stream.width, stream.height))
            seconds = _seconds(container, stream)
        size = next(self._frames([0.0])).size
        with self._file() as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Clip(name, size, seconds, digest, self._frames)

    def _frames(self, times: Sequence[float]) -> Iterator[Image.Image]:
        with self._opened() as (container, stream):
            for time in times:
                target = (stream.start_time or 0) + int(time / (stream.time_base or 1))
                # Formats with no index can land past the target, or past the last key frame.
                frame = _frame_at(container, stream, target, target)
                if frame is None or (frame.pts or 0) > target:
                    frame = _frame_at(container, stream, 0, target)
                if frame is None:
                    raise InputError(f"{self._name} has no frame that can be decoded.")
                image = frame.to_image(width=round(frame.width * (stream.sample_aspect_ratio or 1)))
                yield image.rotate(frame.rotation, expand=True)

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            if self._current_stamp() != self._stamp:
                raise InputError(f"{self._name} has changed since it was opened. Open it again.")
            with self._file() as file, av.open(file, "r", options=_CONTAINERS, metadata_errors="replace") as container:
                if not container.streams.video:
                    raise InputError(f"{self._name} has no video in it.")
                yield container, container.streams.video[0]
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{self._name} is a damaged or incomplete video ({error.strerror}).") from error

    def _file(self) -> io.BufferedReader | io.BytesIO:
        return self._source.open("rb") if isinstance(self._source, Path) else io.BytesIO(self._source)

    def _current_stamp(self) -> tuple[int, int] | None:
        if isinstance(self._source, bytes):
            return None
        status = self._source.stat()
        return status.st_size, status.st_mtime_ns


def _seconds(container: InputContainer, stream: av.VideoStream) -> float:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration:
        return container.duration / av.time_base
    # Browsers' screen recordings state no duration.
    last = max((packet.pts or 0 for packet in container.demux(stream)), default=0)
    return float((last - (stream.start_time or 0)) * (stream.time_base or 0))


def _frame_at(container: InputContainer, stream: av.VideoStream, start: int, target: int) -> av.VideoFrame | None:
    container.seek(start, stream=stream)
    shown = None
    for frame in container.decode(stream):
        if shown is not None and (frame.pts or 0) > target:
            break
        shown = frame
    return shown
