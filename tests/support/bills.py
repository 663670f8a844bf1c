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


def receipt(
    shop="Larch Street Bakery", date="23/04/2024", bread="7.00", total="11.40", currency="$", place=", VT 05663"
):
    return bill(
        shop,
        f"14 Larch Street, Northfield{place}",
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


def letter(*pages):
    """A4 pages, each of lines between " / ". The first is a letterhead, and "|" parts the columns."""

    def page(lines):
        head, *rows = lines.encode("cp1252").decode("latin-1").split(" / ")
        content = show(60, 780, head, "Western", 16)
        for number, cells in enumerate(row.split("|") for row in rows):
            for x, text in zip((60, *(300, 360, 420, 480)[5 - len(cells) :]), cells, strict=True):
                content += show(x, 755 - 16 * number, text, "Western")
        return content

    return pdf(*map(page, pages), size=(595, 842))


def cii(total="119.00", type_code="380", doctype=""):
    return f"""<?xml version="1.0" encoding="UTF-8"?>{doctype}
<r:CrossIndustryInvoice xmlns:r="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100" xmlns="urn:ram">
<r:ExchangedDocument><ID>R-7</ID><TypeCode>{type_code}</TypeCode>
<IssueDateTime><DateTimeString format="102">20260302</DateTimeString></IssueDateTime></r:ExchangedDocument>
<r:SupplyChainTradeTransaction><IncludedSupplyChainTradeLineItem><SpecifiedTradeProduct><Name>Tür</Name>
</SpecifiedTradeProduct><BilledQuantity>2</BilledQuantity><LineTotalAmount>100.00</LineTotalAmount>
</IncludedSupplyChainTradeLineItem><SellerTradeParty><Name>Erle GmbH{"&x;" * bool(doctype)}</Name></SellerTradeParty>
<ApplicableHeaderTradeSettlement><InvoiceCurrencyCode>EUR</InvoiceCurrencyCode><ApplicableTradeTax>
<CalculatedAmount>19.00</CalculatedAmount><RateApplicablePercent>19</RateApplicablePercent></ApplicableTradeTax>
<TaxTotalAmount>19.00</TaxTotalAmount><GrandTotalAmount>{total}</GrandTotalAmount>
<DuePayableAmount>{total}</DuePayableAmount></ApplicableHeaderTradeSettlement>
</r:SupplyChainTradeTransaction></r:CrossIndustryInvoice>""".encode()


def ubl_credit_note():
    return b"""<CreditNote xmlns="urn:oasis:names:specification:ubl:schema:xsd:CreditNote-2">
<ID>C-3</ID><IssueDate>2026-03-02</IssueDate><DocumentCurrencyCode>DKK</DocumentCurrencyCode>
<AccountingSupplierParty><Party><PartyName><Name>Ask ApS</Name></PartyName></Party></AccountingSupplierParty>
<TaxTotal><TaxAmount>25.00</TaxAmount></TaxTotal>
<LegalMonetaryTotal><TaxInclusiveAmount>125.00</TaxInclusiveAmount></LegalMonetaryTotal></CreditNote>"""
