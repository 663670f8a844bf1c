"""Bills whose fields are known, as one-page PDFs."""

from tests.engine.text.sheets import pdf, show


def bill(title, *rows):
    """Each row is one text, or up to three that go in columns."""
    content = show(30, 275, title, "Bold", 15)
    for number, cells in enumerate(rows):
        cells = (cells,) if isinstance(cells, str) else cells
        for x, text in zip({1: (30,), 2: (30, 310), 3: (30, 240, 310)}[len(cells)], cells, strict=True):
            content += show(x, 252 - 15 * number, text, size=10)
    return pdf(content)


def receipt(shop="Larch Street Bakery", date="23/04/2024", bread="7.00", total="11.40", currency="$"):
    return bill(
        shop,
        "14 Larch Street, Northfield",
        f"Date: {date} 09:41",
        "Table: B7",
        ("Description", "Qty", "Amount"),
        ("Rye bread", "2", bread),
        ("Plum tart", "1", "3.50"),
        ("Subtotal", "10.50"),
        ("Tax", "0.90"),
        ("Total", f"{currency}{total}"),
        ("Cash", "20.00"),
        ("Change", "8.60"),
        "Thank you for your visit, and please come again soon",
    )


def german_invoice():
    return bill(
        "Holzwerk Brandt GmbH",
        "Lindenweg 4, 20095 Hamburg",
        "Rechnungsnummer: HB-2024-117",
        "Rechnungsdatum: 03.02.2024",
        "Zahlbar bis: 04.03.2024",
        "Kundennummer: 55821",
        ("Beschreibung", "Menge", "Betrag"),
        ("Eichenplatte massiv", "2", "1.000,00"),
        ("Lieferung frei Haus", "1", "37,45"),
        ("Zwischensumme", "1.037,45"),
        ("MwSt 19%", "197,11"),
        ("Gesamtbetrag", "1.234,56 EUR"),
    )


def card():
    return bill(
        "Ottoline Marsh",
        "Senior Engineer",
        "Larchmont Pumps Ltd",
        "Tel: +44 20 7946 0958",
        "o.marsh@larchmont.example",
    )
