"""Numbers as people read them, in the same words in the window and on the command line."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from beholder_engine import InstallProgress, ModelInfo

UNREADABLE = "Some print could not be read: it is faint, or not in Latin letters, Chinese or Japanese."


def readable_size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 0.9995e9 else f"{count / 1e6:.0f} MB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def readable_time(seconds: float) -> str:
    if seconds < 60:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def describe_install(progress: InstallProgress) -> str:
    if progress.stage == "checking":
        return "Checking the model…"
    if progress.stage == "building":
        return f"Tuning for this computer, {progress.done}%"
    text = f"{readable_size(progress.done)} of {readable_size(progress.total)}"
    if left := progress.seconds_left:
        text += f" · {progress.per_second / 1e6:.1f} MB/s · {readable_time(left)} left"
    return text


def describe_indexing(stage: str, done: int, total: int) -> str:
    doing = "Looking at pictures" if stage == "meaning" else "Reading printed words"
    return f"{doing}: {done:,} of {counted(total, 'file')}"


def describe_flaw(info: ModelInfo) -> str:
    return f"{info.name} failed its check, and may give wrong answers. {info.flaw}" if info.flaw else ""


def describe_not_found(values: Sequence[str]) -> str:
    listed = ", ".join(values[:5]) + ("…" if len(values) > 5 else "")
    return f"Not found on the page: {listed}. The model worked it out or made it up, so check it."


def describe_dropped(turns: int) -> str:
    return f"The context is full, so the model no longer sees the oldest {counted(turns, 'turn')}."


def clock_time(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def describe_place(source: Mapping[str, Any]) -> str:
    """Of a `Source` as it is stored."""
    if (seconds := source.get("seconds")) is not None:
        return f"{source['file']}, at {clock_time(seconds)}"
    is_paged = source["page"] > 1 or source["file"].lower().endswith(".pdf")
    return ", ".join(filter(None, (source["file"], source.get("section") or f"page {source['page']}" * is_paged)))


def describe_passage(source: Mapping[str, Any]) -> str:
    text = " ".join(source["text"].split())
    return f"“{text if len(text) <= 300 else text[:299] + '…'}”"


def describe_bill(number: int, count: int, pages: Sequence[int]) -> str:
    place = f"pages {pages[0]} to {pages[-1]}" if len(pages) > 1 else f"page {pages[0]}"
    return f"Bill {number} of {count}, on {place}."


def xml_safe(text: str) -> str:
    """Without the characters that XML 1.0 forbids."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text)
