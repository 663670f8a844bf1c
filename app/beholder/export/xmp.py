"""Merges a caption and tags into an XMP packet, where each photo manager looks. All else in it is kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from beholder.export.text import xml_safe
from beholder_engine import InputError

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
}
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"></rdf:RDF></x:xmpmeta>""".encode()


@dataclass(frozen=True)
class Merged:
    """The result of a merge."""

    packet: bytes | None  # None if there was nothing to add
    kept_caption: bool  # it had another caption, which stays


def merge(packet: bytes | None, caption: str, tags: Sequence[str]) -> Merged:
    """Tags join those that are there. A caption is added only where there is none."""
    document = _parsed(packet if packet and packet.strip() else _EMPTY)
    root = document.getElementsByTagNameNS(_RDF, "RDF")[0]
    caption = xml_safe(caption).strip()
    captions = _values(root, "dc:description")
    tags = [" ".join(xml_safe(tag).split()) for tag in tags]
    # Immich, darktable and digiKam read the first of these lists that is filled, and Immich never reads dc:subject.
    earlier = [] if _values(root, "lr:hierarchicalSubject") or not any(tags) else _values(root, "dc:subject")
    added = [
        _add_tags(document, root, "digiKam:TagsList", tags if _values(root, "digiKam:TagsList") else []),
        _add_tags(document, root, "lr:hierarchicalSubject", [*earlier, *tags]),
        _add_tags(document, root, "dc:subject", tags),
    ]
    adds_caption = bool(caption and not captions)
    if adds_caption:
        _append(_array(document, root, "dc:description", "Alt", emptied=True), caption).setAttribute(
            "xml:lang", "x-default"
        )
    changed = document.toxml("utf-8") + b"\n" if adds_caption or any(added) else None
    return Merged(changed, kept_caption=bool(caption and captions and caption not in captions))


def _add_tags(document: minidom.Document, root: minidom.Element, name: str, tags: Sequence[str]) -> bool:
    """Whether any was new. One that ends a path, as in Animals|Cat, is there already."""
    seen = {"", *(part.casefold() for tag in _values(root, name) for part in (tag, re.split("[|/]", tag)[-1]))}
    count = len(seen)
    for tag in tags:
        if tag.casefold() not in seen:
            seen.add(tag.casefold())
            _append(_array(document, root, name, "Bag"), tag)
    return len(seen) > count


def _expanded(name: str) -> tuple[str, str]:
    prefix, _, local = name.partition(":")
    return _NAMESPACES[prefix], local


def _parsed(packet: bytes) -> minidom.Document:
    try:
        document = minidom.parseString(packet)
    except (ExpatError, ValueError, LookupError) as error:
        raise InputError(f"it is not well-formed XML ({error})") from error
    if document.doctype or not document.getElementsByTagNameNS(_RDF, "RDF"):
        raise InputError("it is not XMP")
    return document


def _children(parent: minidom.Element, namespace: str, *names: str) -> list[minidom.Element]:
    elements = (each for each in parent.childNodes if isinstance(each, minidom.Element))
    return [each for each in elements if each.namespaceURI == namespace and each.localName in names]


def _text(element: minidom.Element) -> str:
    return "".join(each.data for each in element.childNodes if isinstance(each, minidom.Text)).strip()


def _values(root: minidom.Element, name: str) -> list[str]:
    """The picture's own, not a region's. Some programs write a lone value as an attribute, or with no array."""
    values = []
    for description in _children(root, _RDF, "Description"):
        values.append(description.getAttributeNS(*_expanded(name)).strip())
        for found in _children(description, *_expanded(name)):
            values += map(_text, [found, *found.getElementsByTagNameNS(_RDF, "li")])
    return list(filter(None, values))


def _array(
    document: minidom.Document, root: minidom.Element, name: str, kind: str, *, emptied: bool = False
) -> minidom.Element:
    """The property's array. If it has none, it is written afresh as one, with any lone value that it had."""
    descriptions = _children(root, _RDF, "Description")
    properties = [each for description in descriptions for each in _children(description, *_expanded(name))]
    arrays = [array for each in properties for array in _children(each, _RDF, "Bag", "Seq", "Alt")]
    if arrays and not emptied:
        return arrays[0]
    lone = _values(root, name)
    for description in descriptions:
        for each in _children(description, *_expanded(name)):
            description.removeChild(each)
        if description.hasAttributeNS(*_expanded(name)):
            description.removeAttributeNS(*_expanded(name))
    # In a description of its own, which declares its prefixes, so that none of the packet's can clash with them.
    holder = document.createElementNS(_RDF, "rdf:Description")
    holder.setAttribute("xmlns:rdf", _RDF)
    holder.setAttribute(f"xmlns:{name.partition(':')[0]}", _expanded(name)[0])
    holder.setAttributeNS(_RDF, "rdf:about", descriptions[0].getAttributeNS(_RDF, "about") if descriptions else "")
    array = document.createElementNS(_RDF, f"rdf:{kind}")
    root.appendChild(holder).appendChild(document.createElementNS(_expanded(name)[0], name)).appendChild(array)
    for value in lone:
        _append(array, value)
    return array


def _append(array: minidom.Element, value: str) -> minidom.Element:
    document = array.ownerDocument
    assert document is not None
    item = document.createElementNS(_RDF, f"{array.prefix}:li" if array.prefix else "li")
    item.appendChild(document.createTextNode(value))
    return array.appendChild(item)
