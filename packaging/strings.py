"""Prints the window's words as a file for Qt Linguist: python packaging/strings.py > beholder_de.ts"""

import ast
import sys
from pathlib import Path
from xml.etree import ElementTree

WINDOW = Path(__file__).parent.parent / "app" / "beholder" / "ui"


def main() -> None:
    nodes = (node for path in sorted(WINDOW.rglob("*.py")) for node in ast.walk(ast.parse(path.read_bytes())))
    calls = (each for each in nodes if isinstance(each, ast.Call) and getattr(each.func, "id", "") == "tr")
    root = ElementTree.Element("TS", version="2.1")
    context = ElementTree.SubElement(root, "context")
    ElementTree.SubElement(context, "name").text = "Beholder"
    for text in dict.fromkeys(ast.literal_eval(each.args[0]) for each in calls):
        message = ElementTree.SubElement(context, "message")
        ElementTree.SubElement(message, "source").text = text
        ElementTree.SubElement(message, "translation", type="unfinished")
    ElementTree.indent(root)
    sys.stdout.buffer.write(ElementTree.tostring(root, "utf-8", xml_declaration=True))


if __name__ == "__main__":
    main()
