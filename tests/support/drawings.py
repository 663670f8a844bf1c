"""Pictures that the tests draw for themselves."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def noise(seed, size=(48, 40)):
    return Image.fromarray(np.random.RandomState(seed).randint(0, 256, (size[1], size[0], 3), dtype=np.uint8))


def landscape(size=(4032, 2688)):
    """Sky, sun, grass and a house, in whole-number arithmetic so that it is the same everywhere. No tile repeats."""
    width, height = size
    y, x = np.mgrid[:height, :width]
    u, v = x * 1000 // width, y * 1000 // height
    pixels = np.stack([80 + u // 20 + v // 10, 150 + v // 10, np.full_like(u, 245)], -1)
    pixels[v > 650] = np.stack([40 + (x * 7 + y * 13) % 30, 120 + u // 25, 40 + (x * y) % 17], -1)[v > 650]
    pixels[(x - width * 4 // 5) ** 2 + (y - height // 5) ** 2 < (height // 9) ** 2] = (255, 220, 40)
    pixels[(abs(u - 350) < 130) & (abs(v - 600) < 140)] = (240, 230, 210)
    pixels[(v <= 460) & (abs(u - 350) < (v - 280) * 9 // 10)] = (180, 40, 30)
    pixels[(abs(u - 350) < 25) & (abs(v - 660) < 80)] = (90, 55, 30)
    return Image.fromarray(pixels.astype(np.uint8))


def lettered(text, size=(512, 384), ink="black", paper="white", mode="RGB"):
    image = Image.new(mode, size, paper)
    font = ImageFont.load_default(min(size[1] // 2, 3 * size[0] // (2 * len(text))))
    ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), text, fill=ink, font=font, anchor="mm")
    return image


def disc(colour, size=(400, 400)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).circle((size[0] / 2, size[1] / 2), min(size) * 0.4, fill=colour)
    return image


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def document(colours, kind="PDF"):
    first, *rest = (Image.new("RGB", (100, 140), colour) for colour in colours)
    return encoded(first, kind, save_all=True, append_images=rest)


def video(frames, container="mp4", codec="mpeg4", rotation=0):
    """A clip that shows each frame for one second."""
    import av  # not in the reference environment's requirements

    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container) as output:
        stream = output.add_stream(codec, rate=25, width=frames[0].width, height=frames[0].height)
        if rotation:
            stream.set_display_rotation(rotation)
        for image in frames:
            for _ in range(25):
                output.mux(stream.encode(av.VideoFrame.from_image(image)))
        output.mux(stream.encode())
    return buffer.getvalue()
