"""A PDF's own text layer, how far it can be trusted, and OCR for the rest."""

from beholder_engine.text.pdf.document import Layer, PdfText, Skim
from beholder_engine.text.pdf.merge import complete
from beholder_engine.text.pdf.verdict import Verdict

__all__ = ["Layer", "PdfText", "Skim", "Verdict", "complete"]
