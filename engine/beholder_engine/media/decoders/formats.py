"""The functions that a parent calls in a decoder's process. Each library is imported there, when a file needs it."""

from pathlib import Path

from PIL.Image import Image

from beholder_engine.media.decoders.decoder import Decoder


def open_decoder(kind: str, data: bytes, name: str) -> Decoder:
    """`kind` is what the file's signature says."""
    if kind == "tiff":
        from beholder_engine.media.decoders.tiff import Tiff

        if not (tiff := Tiff(data, name)).is_from_a_sensor:
            return tiff
    if kind in ("tiff", "camera"):
        from beholder_engine.media.decoders.camera_raw import CameraRaw

        return CameraRaw(data, name)
    if kind == "heif" and b"avif" not in data[: int.from_bytes(data[:4])][:256]:  # its list of brands
        from beholder_engine.media.decoders.heif import Heif

        return Heif(data, name)
    if kind == "jxl":
        from beholder_engine.media.decoders.jpeg_xl import JpegXl

        return JpegXl(data, name)
    if kind in ("exr", "hdr"):
        from beholder_engine.media.decoders.linear_light import LinearLight

        return LinearLight(data, name, codec=kind)
    if kind == "svg":
        from beholder_engine.media.decoders.svg import Svg

        return Svg(data, name)
    from beholder_engine.media.decoders.common import Common

    return Common(data, name)


def open_video(source: Path | bytes, name: str) -> Decoder:
    from beholder_engine.media.decoders.video import VideoDecoder

    return VideoDecoder(source, name)


def extent(decoder: Decoder) -> tuple[int, float | None]:
    return decoder.pages, decoder.seconds


def page(decoder: Decoder, index: int, min_edge: int | None) -> Image:
    return decoder.page(index, min_edge)


def frame(decoder: Decoder, time: float) -> Image:
    return decoder.frame(time)
