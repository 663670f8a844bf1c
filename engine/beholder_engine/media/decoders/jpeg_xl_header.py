"""The colour space in a JPEG XL header (ISO/IEC 18181-1), which the bindings to libjxl do not pass on."""

from beholder_engine.media.cicp import BT709, LINEAR, SRGB, Cicp

_MAX_HEADER_BYTES = 1 << 16
_CUSTOM = 2
_GREY = 1
_ALPHA = 0
_SPOT_COLOUR = 2
_FILTER_ARRAY = 5


class _Bits:
    """Reads fields, lowest bit first."""

    def __init__(self, data: bytes) -> None:
        self._rest = int.from_bytes(data, "little")

    def take(self, count: int = 1) -> int:
        value = self._rest & ((1 << count) - 1)
        self._rest >>= count
        return value

    def choice(self, widths: tuple[int, int, int, int], offsets: tuple[int, int, int, int] = (0, 0, 0, 0)) -> int:
        """Two bits choose a width and an offset."""
        chosen = self.take(2)
        return offsets[chosen] + self.take(widths[chosen])

    def enum(self) -> int:
        return self.choice((0, 0, 4, 6), (0, 1, 2, 18))


def decoded_cicp(data: bytes) -> Cicp | None:
    """What libjxl's pixels are in, or None if that is the file's ICC profile. Custom primaries count as sRGB's."""
    bits = _Bits(_codestream(data)[2:])
    _skip_size(bits)
    if bits.take():  # all is as by default
        return Cicp(BT709, SRGB)
    _skip_to_colour(bits)
    is_lossy = bits.take()
    if bits.take():
        return Cicp(BT709, SRGB)
    has_profile = bits.take()
    space = bits.enum()
    if has_profile:
        return Cicp(BT709, LINEAR) if is_lossy else None
    if bits.enum() == _CUSTOM:  # the white point
        _skip_coordinates(bits, 2)
    primaries = BT709 if space == _GREY else bits.enum()
    if primaries == _CUSTOM:
        _skip_coordinates(bits, 6)
    if bits.take():  # a plain gamma, in ten millionths
        return Cicp(primaries, LINEAR if bits.take(24) > 9_000_000 else SRGB)
    return Cicp(primaries, bits.enum())


def _codestream(data: bytes) -> bytes:
    """Its start. In a container it may be cut into numbered parts."""
    if data.startswith(b"\xff\x0a"):
        return data[:_MAX_HEADER_BYTES]
    found = b""
    at = 0
    while at < len(data) and len(found) < _MAX_HEADER_BYTES:
        length = int.from_bytes(data[at : at + 4])
        kind = data[at + 4 : at + 8]
        start = at + 8 + 8 * (length == 1) + 4 * (kind == b"jxlp")
        at += (int.from_bytes(data[at + 8 : at + 16]) if length == 1 else length) or len(data)
        if kind in (b"jxlc", b"jxlp"):
            found += data[start : min(at, start + _MAX_HEADER_BYTES)]
    return found


def _skip_size(bits: _Bits) -> None:
    is_small = bits.take()
    for is_width in (False, True):
        if not (is_width and bits.take(3)):  # a ratio may stand for the width
            bits.take(5) if is_small else bits.choice((9, 13, 18, 30))


def _skip_to_colour(bits: _Bits) -> None:
    if bits.take():
        bits.take(3)  # the orientation
        if bits.take():
            _skip_size(bits)
        if bits.take():  # a preview's size
            widths = (0, 0, 5, 9) if bits.take() else (6, 8, 10, 12)
            bits.choice(widths)
            if not bits.take(3):
                bits.choice(widths)
        if bits.take():  # an animation's rate and loops
            for field in ((0, 0, 10, 30), (0, 0, 8, 10), (0, 3, 16, 32)):
                bits.choice(field)
            bits.take()
    _skip_depth(bits)
    bits.take()
    for _ in range(bits.choice((0, 0, 4, 12), (0, 1, 2, 1))):
        _skip_extra_channel(bits)


def _skip_depth(bits: _Bits) -> None:
    is_float = bits.take()
    bits.choice((0, 0, 0, 6))
    bits.take(4 * is_float)


def _skip_extra_channel(bits: _Bits) -> None:
    if bits.take():
        return
    kind = bits.enum()
    _skip_depth(bits)
    bits.choice((0, 0, 0, 3))
    bits.take(8 * bits.choice((0, 4, 5, 10), (0, 0, 16, 48)))  # its name
    bits.take({_ALPHA: 1, _SPOT_COLOUR: 64}.get(kind, 0))
    if kind == _FILTER_ARRAY:
        bits.choice((0, 2, 4, 8))


def _skip_coordinates(bits: _Bits, count: int) -> None:
    for _ in range(count):
        bits.choice((19, 19, 20, 21))
