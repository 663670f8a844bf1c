"""A screenshot and a manual whose words are known."""

from tests.engine.text.sheets import pdf, sheet, show

MAIL_LINES = (
    "Your parcel left our depot this morning.",
    "Tracking code: QX-4471-0093",
    "Questions go to care@larchmont.example",
    "Your courier is Ottoline Marsh.",
    "Weight: 1,200 g",
)
FACTS = {
    3: "The pump must be descaled every 90 days.",
    7: "The warranty lasts 26 months from delivery.",
}


def mail():
    return sheet([(20, 15 + 28 * n, line) for n, line in enumerate(MAIL_LINES)], (520, 170))


def manual(pages=8):
    filler = "Keep the machine on a level surface.\nWipe it with a soft cloth after use."
    return pdf(*(show(30, 250, f"Chapter {n}\n{filler}\n{FACTS.get(n, '')}".strip()) for n in range(1, pages + 1)))
