import numpy as np
import pytest
from PIL import Image

from beholder_engine import Clip, InputError, read_media
from beholder_engine.media.reading import parse_pages
from tests.support.drawings import document, encoded, video

COLOURS = ["red", "lime", "blue"]


def channel(image):
    return int(np.asarray(image).mean((0, 1)).argmax())


@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
def test_pages(kind):
    data = document(COLOURS, kind)
    assert [channel(page.image()) for page in read_media(data)] == [0, 1, 2]
    chosen = read_media(data, name="scan", pages=[3, 1])
    assert [(page.name, channel(page.image())) for page in chosen] == [("scan, page 3", 2), ("scan, page 1", 0)]
    with pytest.raises(InputError, match="has 3 pages, so there is no page 4"):
        read_media(data, pages=[4])


@pytest.mark.parametrize(
    ("data", "size"),
    [
        (encoded(Image.new("RGB", (2000, 1000), "lime"), "JPEG"), (500, 250)),
        (encoded(Image.new("RGB", (300, 100), "lime"), "JPEG"), (300, 100)),
        (document(["lime"]), (209, 293)),
    ],
    ids=["large JPEG", "small JPEG", "PDF"],
)
def test_a_picture_that_is_wanted_small_comes_reduced_under_another_digest(data, size):
    (whole,), (small,) = read_media(data), read_media(data, min_edge=200)
    assert small.size == small.image().size == size
    assert channel(small.image()) == 1 and small.digest != whole.digest


def test_long_document_needs_its_pages_chosen():
    data = document(["white"] * 101)
    with pytest.raises(InputError, match="between 1 and 100"):
        read_media(data)
    assert len(read_media(data, pages=[101])) == 1


@pytest.mark.parametrize("text", ["1,3-5", " 1, 3 – 5 ", "1;3;4;5;", "1 3-5 4"])
def test_page_lists_as_typed(text):
    assert parse_pages(text) == [1, 3, 4, 5]


@pytest.mark.parametrize("text", ["", "0", "5-3", "one"])
def test_bad_page_lists(text):
    with pytest.raises(InputError, match="like 1, 3-5"):
        parse_pages(text)


@pytest.mark.parametrize("opening", ["", '\ufeff<?xml version="1.0"?>\r\n<!-- drawn -->\r\n', "\n  "])
@pytest.mark.parametrize("namespace", ["", 'xmlns="http://www.w3.org/2000/svg"'])
def test_svg(opening, namespace):
    drawing = f'{opening}<svg {namespace} viewBox="0 0 20 10"><rect width="20" height="10" fill="blue"/></svg>'
    (picture,) = read_media(drawing.encode())
    assert (picture.size, channel(picture.image())) == ((2048, 1024), 2)


def test_svg_shows_no_other_file(tmp_path):
    Image.new("RGB", (8, 8), "red").save(tmp_path / "private.png")
    drawing = f'<svg viewBox="0 0 8 8"><image href="{tmp_path / "private.png"}" width="8" height="8"/></svg>'
    assert np.asarray(read_media(drawing.encode())[0].image()).min() == 255


@pytest.mark.parametrize("form", [("mp4", "mpeg4"), ("webm", "libvpx"), ("avi", "mpeg4"), ("mpegts", "mpeg2video")])
def test_video_frames_come_from_the_times_asked(form):
    (clip,) = read_media(video([Image.new("RGB", (64, 48), colour) for colour in COLOURS], *form))
    assert clip.seconds == pytest.approx(3, abs=0.1)
    assert [channel(frame) for frame in clip.frames([0.5, 1.5, 2.5, 9])] == [0, 1, 2, 2]


def test_video_rotation_is_honoured():
    frame = Image.new("RGB", (64, 48), "blue")
    frame.paste("red", (0, 0, 32, 48))
    (clip,) = read_media(video([frame], rotation=-90))
    (shown,) = clip.frames([0.5])
    assert clip.size == shown.size == (48, 64)
    assert channel(shown.crop((0, 0, 48, 30))) == 0


def test_video_changed_on_disk_is_not_answered_about(tmp_path):
    path = tmp_path / "clip.mp4"
    path.write_bytes(video([Image.new("RGB", (64, 48), "red")]))
    (clip,) = read_media(path)
    path.write_bytes(video([Image.new("RGB", (64, 48), "blue")] * 2))
    with pytest.raises(InputError, match="has changed"):
        list(clip.frames([0.5]))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_animation_is_a_clip_with_its_own_timing(kind):
    first, *rest = (Image.new("RGB", (32, 32), colour) for colour in COLOURS)
    (clip,) = read_media(encoded(first, kind, save_all=True, append_images=rest, duration=[2000, 500, 500]))
    assert isinstance(clip, Clip) and clip.seconds == 3
    assert [channel(frame) for frame in clip.frames([1.5, 2.2, 2.9])] == [0, 1, 2]
