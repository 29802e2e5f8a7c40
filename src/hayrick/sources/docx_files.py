"""The text of a docx file, with its tracked changes accepted.

anydoc reads the structure. What it would drop or misread is first turned into ordinary text, or removed.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from hayrick.sources.document_files import (
    check_elements,
    open_package,
    packed,
    parse_xml,
    read_part,
    xml_parts,
)
from hayrick.sources.plain_text import CHECK_BOXES, lowered, package_text, raised

_TEXT_PARTS = ("document", "footnotes", "endnotes")
_PAGE_NUMBER = re.compile(r"\W*(page\W*)?(\d{1,4}\W*((of|/)\W*\d{1,4}\W*)?)?", re.IGNORECASE)
_OFF = ("0", "false", "off")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_SHIFTS = {"superscript": raised, "subscript": lowered}
_PRIVATE_CHARACTERS = range(0xF020, 0xF100)
"""Where Word keeps the characters of a symbol font."""
_SYMBOLS = {
    "symbol": dict(
        zip(
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ -\xa3\xa5\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb",
            "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ −≤∞→°±≥×•÷≠≈",
            strict=True,
        )
    ),
    "wingdings": dict(zip(b"\x6f\xa7\xa8\xe0\xfb\xfc\xfd\xfe", "☐▪☐→✗✓☒☑", strict=True)),
}
_READ_NUMBERINGS = ("bullet", "none", "decimal", "lowerLetter", "upperLetter", "lowerRoman", "upperRoman")

_EMBEDDED = "has embedded objects, such as old equations or sheets, which are not read: save it as PDF"
_HEADERS = "has text in its headers or footers, which are not read: copy any that matters into the body"
_UNKNOWN_SYMBOL = "has characters of a symbol font, which are written as \ufffd: type them in Unicode"
_OTHER_NUMBERING = "numbers a list in a style that is written as 1, 2, 3: to keep the style, save it as PDF"


def read(path: Path, encoding: str, flaws: set[str]) -> str:
    with open_package(path) as package:
        parts = {name: read_part(package, name) for name in xml_parts(package)}
    for markup in parts.values():
        check_elements(markup)
    styles = _Styles(parse_xml(parts.get("word/styles.xml", b"<styles/>")))
    numbering = parse_xml(parts.get("word/numbering.xml", b"<numbering/>"))
    body = ""
    for name, markup in parts.items():
        kind = "" if "glossary" in name else Path(name).stem.rstrip("0123456789")
        if kind in _TEXT_PARTS:
            parts[name], text = _as_shown(markup, styles, numbering, flaws)
            body += text if kind == "document" else ""
        elif kind in ("header", "footer"):
            _, text = _as_shown(markup, styles, numbering, set())
            if not _PAGE_NUMBER.fullmatch(text):
                flaws.add(_HEADERS)
    return package_text(packed(parts), "docx", body, flaws)


def _attribute(element: Any, name: str = "val") -> str:
    """In the element's own namespace, since a strict file has another one."""
    return "" if element is None else str(element.get(element.tag.partition("}")[0] + "}" + name, ""))


def _is_on(element: Any) -> bool:
    return element is not None and _attribute(element) not in _OFF


def _children(element: Any) -> dict[str, Any]:
    children = () if element is None else element.iterchildren("{*}*")
    return {child.tag.rpartition("}")[2]: child for child in children}


class _Styles:
    def __init__(self, root: Any) -> None:
        styles = {_attribute(style, "styleId"): _children(style) for style in root.iter("{*}style")}
        self._runs: dict[str, dict[str, Any]] = {}
        self._paragraphs: dict[str, dict[str, Any]] = {}
        for name in filter(None, styles):
            runs, paragraphs = self._runs.setdefault(name, {}), self._paragraphs.setdefault(name, {})
            base, seen = name, set[str]()
            while base in styles and base not in seen and len(seen) < 100:
                seen.add(base)
                runs |= _children(styles[base].get("rPr")) | runs
                paragraphs |= _children(styles[base].get("pPr")) | paragraphs
                base = _attribute(styles[base].get("basedOn"))

    def of_paragraph(self, own: dict[str, Any]) -> dict[str, Any]:
        return self._paragraphs.get(_attribute(own.get("pStyle")), {}) | own

    def of_run(self, properties: Any, paragraph: dict[str, Any]) -> dict[str, Any]:
        """Its own properties, over those of its style, over those of its paragraph's."""
        own = _children(properties)
        inherited = self._runs.get(_attribute(paragraph.get("pStyle")), {})
        return inherited | self._runs.get(_attribute(own.get("rStyle")), {}) | own


def _as_shown(markup: bytes, styles: _Styles, numbering: Any, flaws: set[str]) -> tuple[bytes, str]:
    """The part's new markup, and the characters that it shows."""
    root = parse_xml(markup)
    word = root.tag.partition("}")[0] + "}"
    if next(root.iter(f"{word}object", f"{word}altChunk", f"{word}subDoc"), None) is not None:
        flaws.add(_EMBEDDED)
    for row in [mark.getparent().getparent() for mark in root.iterfind(f".//{word}trPr/{word}del")]:
        row.getparent().remove(row)
    etree.strip_tags(root, f"{word}dir", f"{word}bdo")
    etree.strip_elements(root, f"{word}rt", f"{word}rubyPr")
    for ruby in list(root.iter(f"{word}ruby")):
        _make_text(ruby, "".join(text.text or "" for text in ruby.iter(f"{word}t")))
    for field in list(root.iter(f"{word}ffData")):
        if value := _form_value(field):
            run = etree.Element(f"{word}r")
            _make_text(etree.SubElement(run, f"{word}t"), value)
            field.getparent().getparent().addprevious(run)
    for hyphen in list(root.iter(f"{word}noBreakHyphen")):
        _make_text(hyphen, "-")
    other_numberings = set(_other_numberings(numbering))
    for paragraph in list(root.iter(f"{word}p")):
        properties = styles.of_paragraph(_children(_children(paragraph).get("pPr")))
        place = _children(properties.get("numPr"))
        if (_attribute(place.get("numId")), _attribute(place.get("ilvl")) or "0") in other_numberings:
            flaws.add(_OTHER_NUMBERING)
        for run in list(paragraph.iter(f"{word}r")):
            if next(run.iterancestors(f"{word}p")) is paragraph:  # and not one in a text box
                _show_run(run, styles, properties, flaws)
        mark = styles.of_run(properties.get("rPr"), properties)
        is_gone = _is_on(mark.get("vanish")) or "del" in mark or "moveFrom" in mark
        if is_gone and all(_is_moved_away(text) for text in paragraph.iter("{*}t")):
            paragraph.getparent().remove(paragraph)  # or it would take a clause's number
    markup = etree.tostring(root, encoding="utf-8")
    etree.strip_elements(root, "{*}Fallback", f"{word}moveFrom", f"{word}del")
    return markup, "".join(text.text or "" for text in root.iter(f"{word}t"))


def _is_moved_away(text: Any) -> bool:
    return next(text.iterancestors("{*}moveFrom"), None) is not None


def _make_text(element: Any, text: str) -> None:
    element.clear()
    element.tag, element.text = element.tag.partition("}")[0] + "}t", text
    element.set(_SPACE, "preserve")


def _form_value(field: Any) -> str:
    """Of a check box or a drop-down list. A text field's value is ordinary text."""
    kinds = _children(field)
    if box := _children(kinds.get("checkBox")):
        return CHECK_BOXES[_is_on(box.get("checked", box.get("default")))]
    choice = _children(kinds.get("ddList"))
    chosen = int(_attribute(choice.get("result", choice.get("default"))) or 0)
    return "".join(map(_attribute, field.findall("*/{*}listEntry")[chosen : chosen + 1]))


def _show_run(run: Any, styles: _Styles, paragraph: dict[str, Any], flaws: set[str]) -> None:
    properties = styles.of_run(_children(run).get("rPr"), paragraph)
    if _is_on(properties.get("vanish")):
        run[:] = run.iterchildren("{*}fldChar", "{*}instrText")  # a field must keep both of its ends
        return
    shift = _SHIFTS.get(_attribute(properties.get("vertAlign")))
    for element in run.iterchildren("{*}t", "{*}sym"):
        font, text = _attribute(properties.get("rFonts"), "ascii").lower(), element.text or ""
        if element.tag.endswith("sym"):
            font = _attribute(element, "font").lower()
            code = int(_attribute(element, "char") or "0", 16)
            text = chr(code | 0xF000 if code < 0x100 else code)
        if font == "symbol" or not text.isascii():
            text = "".join(_symbol(character, font, flaws) for character in text)
        text = shift(text) if shift else text
        if text != (element.text or ""):
            _make_text(element, text)


def _symbol(character: str, font: str, flaws: set[str]) -> str:
    code = ord(character)
    if code not in _PRIVATE_CHARACTERS:
        return _SYMBOLS[font].get(code, character) if font == "symbol" else character
    if known := _SYMBOLS.get(font, {}).get(code & 0xFF):
        return known
    flaws.add(_UNKNOWN_SYMBOL)
    return "\ufffd"


def _other_numberings(numbering: Any) -> Iterator[tuple[str, str]]:
    """The lists and levels that count in words, or in the numerals of another script."""
    levels = {
        _attribute(definition, "abstractNumId"): [
            _attribute(level, "ilvl")
            for level in definition.iter("{*}lvl")
            if (_attribute(level.find(".//{*}numFmt")) or "decimal") not in _READ_NUMBERINGS
        ]
        for definition in numbering.iter("{*}abstractNum")
    }
    for listing in numbering.iter("{*}num"):
        for level in levels.get(_attribute(listing.find("{*}abstractNumId")), ()):
            yield _attribute(listing, "numId"), level
