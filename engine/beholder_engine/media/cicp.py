"""Colour spaces stated by number (ITU-T H.273), as in HEIC, AVIF, JPEG XL, PNG and video."""

import re
from typing import NamedTuple

BT709 = 1  # sRGB's primaries
BT2020 = 9
DCI_P3 = 11
DISPLAY_P3 = 12

LINEAR = 8
SRGB = 13
PQ = 16
HLG = 18


class Cicp(NamedTuple):
    """The primaries and the transfer function."""

    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def looks_like_srgb(self) -> bool:
        """Television's older spaces are near enough, and so are taken those that are unknown."""
        return self.primaries not in (BT2020, DCI_P3, DISPLAY_P3) and self.transfer not in (LINEAR, PQ, HLG)


def cicp_of_profile(profile: bytes) -> Cicp | None:
    """From an ICC profile's `cicp` tag."""
    found = re.search(rb"cicp\0{4}(.)(.)\0", profile, re.DOTALL)
    return Cicp(ord(found[1]), ord(found[2])) if found else None
