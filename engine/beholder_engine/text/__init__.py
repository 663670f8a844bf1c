"""The text on a picture or a PDF page, as lines and words with boxes, in reading order. See docs/text.md."""

__all__: list[str] = []
