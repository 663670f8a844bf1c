"""The data of an electronic invoice: UN/CEFACT's CII, as in Factur-X, ZUGFeRD and XRechnung, or OASIS's UBL."""

import datetime
from contextlib import suppress
from decimal import Decimal
from typing import Any

from lxml import etree

from beholder_engine.media.pdf import OpenPdf
from beholder_engine.types.blocks import Block, Span
from beholder_engine.types.document import Section, StatedBill

_CREDIT_NOTES = {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532"}  # in UNTDID 1001
_MAX_BYTES = 50_000_000
# Paths by local names, from anywhere below the root. Of several, the first that is there counts.
_CII = {
    "number": "ExchangedDocument/ID HeaderExchangedDocument/ID",
    "type": "ExchangedDocument/TypeCode HeaderExchangedDocument/TypeCode",
    "date": "IssueDateTime/DateTimeString",
    "deadline": "DueDateDateTime/DateTimeString",
    "issuer": "SellerTradeParty/Name",
    "customer": "BuyerTradeParty/Name",
    "currency": "InvoiceCurrencyCode",
    "subtotal": "TaxBasisTotalAmount",
    "tax": "TaxTotalAmount",
    "total": "GrandTotalAmount",
    "deposit": "TotalPrepaidAmount",
    "due": "DuePayableAmount",
    "items": "IncludedSupplyChainTradeLineItem",
    "description": "SpecifiedTradeProduct/Name",
    "quantity": "BilledQuantity",
    "unit_price": "NetPriceProductTradePrice/ChargeAmount",
    "amount": "LineTotalAmount",
    "taxes": "ApplicableHeaderTradeSettlement/ApplicableTradeTax "
    "ApplicableSupplyChainTradeSettlement/ApplicableTradeTax",
    "rate": "RateApplicablePercent ApplicablePercent",
    "base": "BasisAmount",
    "charged": "CalculatedAmount",
}
_UBL = {
    "number": "/ID",
    "type": "/InvoiceTypeCode /CreditNoteTypeCode",
    "date": "/IssueDate",
    "deadline": "/DueDate PaymentDueDate",
    "issuer": "AccountingSupplierParty/*/*/RegistrationName AccountingSupplierParty/*/PartyName/Name",
    "customer": "AccountingCustomerParty/*/*/RegistrationName AccountingCustomerParty/*/PartyName/Name",
    "currency": "DocumentCurrencyCode",
    "subtotal": "LegalMonetaryTotal/TaxExclusiveAmount",
    "tax": "/TaxTotal/TaxAmount",
    "total": "LegalMonetaryTotal/TaxInclusiveAmount LegalMonetaryTotal/PayableAmount",
    "deposit": "PrepaidAmount",
    "due": "LegalMonetaryTotal/PayableAmount",
    "items": "InvoiceLine CreditNoteLine",
    "description": "Item/Name",
    "quantity": "InvoicedQuantity CreditedQuantity",
    "unit_price": "Price/PriceAmount",
    "amount": "LineExtensionAmount",
    "taxes": "/TaxTotal/TaxSubtotal",
    "rate": "Percent",
    "base": "TaxableAmount",
    "charged": "TaxAmount",
}
_BY_ROOT = {"CrossIndustryInvoice": _CII, "CrossIndustryDocument": _CII, "Invoice": _UBL, "CreditNote": _UBL}
_LABELS = {
    "issuer": "Seller", "customer": "Customer", "number": "Invoice number", "date": "Invoice date",
    "deadline": "Due date", "currency": "Currency", "subtotal": "Subtotal", "tax": "Tax", "total": "Total",
    "deposit": "Prepaid", "due": "Amount due",
}  # fmt: skip
_AS_TEXT = {"issuer", "customer", "number", "currency", "description", "type"}
_UNSIGNED = {"quantity", "unit_price", "rate"}


def read_e_invoice(data: bytes) -> StatedBill | None:
    """None for any other XML. Entities are not expanded, and nothing is fetched. A credit note is negative."""
    try:
        root = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        return None
    if not (paths := _BY_ROOT.get(kind := etree.QName(root).localname)):
        return None
    stated = _values(root, paths, ("type", "total"), 1)
    is_credit = kind == "CreditNote" or stated.get("type") in _CREDIT_NOTES
    sign = -1 if is_credit and stated.get("total", 0) > 0 else 1
    tables = {"items": ("description", "quantity", "unit_price", "amount"), "taxes": ("rate", "base", "charged")}
    rows = {
        name: tuple(_values(each, paths, columns, sign) for each in _found(root, paths[name]))
        for name, columns in tables.items()
    }
    values = _values(root, paths, tuple(_LABELS), sign)
    return StatedBill(origin="The invoice's own data", values=values, tables=rows) if "total" in values else None


def attached_e_invoice(pdf: OpenPdf) -> StatedBill | None:
    with pdf.copy() as document:
        for index in range(document.count_attachments()):
            with suppress(RuntimeError):
                attachment = document.get_attachment(index)
                is_xml = attachment.get_name().lower().endswith(".xml")
                if is_xml and (bill := read_e_invoice(bytes(attachment.get_data())[:_MAX_BYTES])):
                    return bill
    return None


def as_section(bill: StatedBill) -> Section:
    """To be read and asked about, as any document is."""
    facts = (Span(f"{_LABELS[name]}: {value}") for name, value in bill.values.items())
    blocks = [Block(kind="paragraph", spans=(each,)) for each in facts]
    for rows in filter(None, bill.tables.values()):
        names = list(dict.fromkeys(name for row in rows for name in row))
        header = tuple(name.replace("_", " ").capitalize() for name in names)
        blocks.append(Block(kind="table", rows=(header, *(tuple(str(row.get(n, "")) for n in names) for row in rows))))
    return Section(tuple(blocks), bill=bill)


def _found(element: Any, paths: str) -> list[Any]:
    patterns = ("./" + "/" * (path[0] != "/") + "{*}" + path.lstrip("/").replace("/", "/{*}") for path in paths.split())
    return next(filter(None, map(element.findall, patterns)), [])


def _values(element: Any, paths: dict[str, str], names: tuple[str, ...], sign: int) -> dict[str, Any]:
    """Without those that are missing or malformed."""
    values: dict[str, Any] = {}
    for name in names:
        text = " ".join(next((each.text or "" for each in _found(element, paths[name])), "").split())
        with suppress(ValueError, ArithmeticError):
            if name in ("date", "deadline"):
                values[name] = datetime.date.fromisoformat(text[:10])
            elif name in _AS_TEXT:
                values |= {name: text} if text else {}
            elif Decimal(text).is_finite():
                values[name] = Decimal(text) * (1 if name in _UNSIGNED else sign) + 0
    return values
