"""What is being converted: attachments, files and folders, each with its pages so far."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from beholder.core.hidden_files import shown_files
from beholder.services.conversions import Corrections
from beholder.services.history.attachments import Attachments
from beholder.services.history.records import Attachment
from beholder.ui.translation import tr
from beholder_engine import Document, InputError, Picture, read_document

if TYPE_CHECKING:
    from beholder_engine import ConvertedPage

MAX_FILES = 2000


@dataclass(eq=False)
class Convertible:
    """One file, or a region of it. `open` reads the file, so keep it off the window's thread."""

    name: str  # in a folder, its path from there
    open: Callable[[], Document]
    path: Path | None  # none for a region
    numbers: tuple[int, ...] = ()  # of its pages, once it has been opened
    pages: dict[int, ConvertedPage] = field(default_factory=dict)
    attachment: str = ""  # its stored file, if it is one
    digest: str = ""
    corrections: Corrections = field(default_factory=Corrections)
    problem: str = ""

    @property
    def is_done(self) -> bool:
        return bool(self.problem) or (bool(self.numbers) and len(self.pages) == len(self.numbers))

    def page(self, number: int) -> ConvertedPage:
        """With the user's corrections."""
        return self.corrections.apply(self.pages[number])

    def converted(self) -> list[ConvertedPage]:
        return [self.corrections.for_export(self.pages[number]) for number in self.numbers if number in self.pages]

    def picture(self, number: int) -> Picture:
        document = self.open()
        if not document.picture:
            raise InputError(tr("{name} has no pages to show.", name=self.name))
        return document.picture(number)


def from_attachments(attached: Sequence[Attachment], attachments: Attachments) -> list[Convertible]:
    """A short PDF is attached as its pages, and is converted as one document."""

    def opened(parts: Sequence[Attachment]) -> Document:
        first = parts[0]
        if first.region and isinstance(region := attachments.media(first), Picture):
            return Document(name=first.name, digest=first.key, pages=(first.page,), picture=lambda _: region)
        pages = None if first.pages else [each.page for each in parts]
        return read_document(attachments.path(first), name=first.name, pages=pages)

    found = []
    stills = (each for each in attached if each.seconds is None)
    for _, group in groupby(stills, lambda each: (each.file, each.region, each.pages)):
        parts = list(group)
        name = parts[0].name.removesuffix(f", page {parts[0].page}") if len(parts) > 1 else parts[0].name
        path = None if parts[0].region else attachments.path(parts[0])
        found.append(Convertible(name, partial(opened, parts), path, attachment=parts[0].file))
    return found


def _is_not_text(file: Path) -> bool:
    """A folder's Markdown is most often what an earlier conversion saved there."""
    return file.suffix.lower() not in (".md", ".txt")


def from_paths(paths: Sequence[Path]) -> list[Convertible]:
    """Files, and all that is in folders. This lists them, so keep it off the window's thread."""
    found = []
    for path in paths:
        for file in filter(_is_not_text, shown_files(path)) if path.is_dir() else [path]:
            name = file.name if file == path else file.relative_to(path.parent if paths[1:] else path).as_posix()
            found.append(Convertible(name, partial(read_document, file), file))
            if len(found) > MAX_FILES:
                raise InputError(
                    tr("That is more than {max_files:,} files. Choose fewer at a time.", max_files=MAX_FILES)
                )
    if not found:
        raise InputError(tr("There are no files in that folder."))
    return found
