"""The text that a browser shows of an HTML page or an EPUB book, with no script run and nothing fetched."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from html import escape, unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import css_inline
import webencodings
from lxml import etree

from hayrick.sources.document_files import (
    UnreadableError,
    check_elements,
    check_size,
    marked_encoding,
    open_package,
    packed,
    parse_xml,
    read_part,
)
from hayrick.sources.plain_text import CHECK_BOXES, lowered, package_text, raised

MAX_PAGE_CHARACTERS = 25_000_000
"""Of one page or chapter, which is parsed several times over."""

_INLINE_FILE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{1000,}")
_DECLARED_ENCODING = re.compile(rb"""<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)""", re.I)
_UNSHOWN_TAGS = {"title", "script", "style", "template", "rt", "rp", "datalist", "noframes", "desc"}
_UNSHOWN_TAGS |= {"iframe", "audio", "video", "canvas", "metadata", "annotation-xml"}
_HIDING_STYLES = {"display": "none", "visibility": "hidden|collapse", "opacity": r"0(\.0*)?"}
_BLOCK_TAGS = {"address", "article", "aside", "center", "dd", "details", "div", "dl", "dt", "fieldset"}
_BLOCK_TAGS |= {"figcaption", "figure", "footer", "form", "header", "legend", "main", "nav", "section"}
_BLOCK_TAGS |= {"p", "summary", "text", "textarea", "hr", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_STRUCTURE_TAGS = {"table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th", "ol", "ul", "li", "pre"}
_STRUCTURE_TAGS |= {"br", "math"}
_STRUCTURE_ATTRIBUTES = ("colspan", "rowspan", "start", "value", "type", "reversed")
_MATH_ATTRIBUTES = ("encoding", "open", "close", "separators", "linethickness", "mathvariant", "accent")
_LIST_TYPES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LIST_TYPES |= {"lower-roman": "i", "upper-roman": "I", "decimal": "1"}
_SHIFTS = {"sup": raised, "super": raised, "sub": lowered}
_CHILDREN: dict[str, tuple[str, ...]] = {
    "table": ("caption", "thead", "tbody", "tfoot", "tr"),
    "tr": ("td", "th"),
}
_CHILDREN |= dict.fromkeys(("thead", "tbody", "tfoot"), ("tr",)) | dict.fromkeys(("ol", "ul"), ("li",))
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_MAX_DEPTH = 100
_COUNTER = re.compile(r"content\s*:[^;}]{0,200}counters?\(")

_FRAMES = "shows other files in frames, which are not opened: give those files too"
_COUNTERS = "has numbers that its style sheet draws, which are not read: print it to PDF"

# anydoc reads XHTML only inside a book.
_ONE_PAGE_BOOK = {
    "META-INF/container.xml": b'<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
    "book.opf": b'<package><manifest><item id="page" href="page.xhtml" media-type="application/xhtml+xml"/>'
    b'</manifest><spine><itemref idref="page"/></spine></package>',
}


def read_page(path: Path, encoding: str, flaws: set[str]) -> str:
    check_size(path.stat().st_size)
    return _page_text(_decoded(path.read_bytes(), encoding), lambda address: "", flaws)


def read_book(path: Path, encoding: str, flaws: set[str]) -> str:
    """The chapters in reading order, each under the style sheets that the book itself holds."""
    with open_package(path) as book:
        sizes = {member.filename: member.file_size for member in book.infolist()}

        def values(member: str, tag: str, key: str) -> list[str]:
            return [element.get(key) for element in parse_xml(read_part(book, member)).iter(f"{{*}}{tag}")]

        @cache
        def style_sheet(member: str) -> str:
            return read_part(book, member).decode("utf-8-sig", "replace") if member in sheets else ""

        package = values("META-INF/container.xml", "rootfile", "full-path")[0]
        items = {item.get("id"): item for item in parse_xml(read_part(book, package)).iter("{*}item")}
        spine = [items[name] for name in values(package, "itemref", "idref")]
        chapters = [
            _beside(package, item.get("href"))
            for item in spine
            if re.search("html|svg", item.get("media-type"))
        ]
        sheets = {name for name in sizes if name.lower().endswith(".css")}
        check_size(sum(sizes[name] for name in (*chapters, *sheets)))
        if "META-INF/encryption.xml" in sizes:  # which may list only fonts
            locked = map(unquote, values("META-INF/encryption.xml", "CipherReference", "URI"))
            if set(locked) & set(chapters):
                raise UnreadableError("is locked with DRM: use a copy that has none")

        def text(chapter: str) -> str:
            page = _decoded(read_part(book, chapter), "utf-8")
            return _page_text(page, lambda address: style_sheet(_beside(chapter, address)), flaws)

        return "\n\n".join(filter(None, map(text, chapters)))


def _beside(member: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), unquote(address)))


def _decoded(page: bytes, encoding: str) -> str:
    declared = _DECLARED_ENCODING.search(page[:4096])
    # As in a browser: "iso-8859-1" means cp1252, and a declaration that could be read is not in UTF-16.
    if declared and (known := webencodings.lookup(declared[1].decode())):
        encoding = "utf-8" if known.name.startswith("utf-16") else known.codec_info.name
    encoding = marked_encoding(page) or encoding
    try:
        return page.decode(encoding)
    except UnicodeError:
        raise UnreadableError(f"is not {encoding.upper()} text: save it as UTF-8") from None


def _page_text(page: str, linked_sheet: Callable[[str], str], flaws: set[str]) -> str:
    page = _INLINE_FILE.sub("", page)
    if len(page) > MAX_PAGE_CHARACTERS:
        raise UnreadableError(f"is past the limit of {MAX_PAGE_CHARACTERS:,} characters of HTML: split it")
    tree = _styled(page, linked_sheet, flaws)
    _prefer_mathml(tree)
    for container in list(tree.iter(*_CHILDREN)):
        _move_strays(container)
    xhtml = "".join(_shown(tree, flaws))
    del tree  # or two trees would be in memory at once
    xhtml = re.sub(_NOT_XML, " ", xhtml)
    book = packed(_ONE_PAGE_BOOK | {"page.xhtml": f"<html><body>{xhtml}</body></html>".encode()})
    shown = unescape(re.sub("(?s)<math.*?</math>|<[^>]*>", "", xhtml))
    return package_text(book, "epub", shown, flaws).strip("\n")


def _parsed(page: str) -> Any:
    page = re.sub(r"(?i)</(body|html)\s*>", "", page)  # a browser shows what follows them, and lxml drops it
    markup = page.removeprefix("\ufeff").strip().encode()
    check_elements(markup)
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    tree = etree.fromstring(markup or b"<p></p>", parser)
    if fatal := parser.error_log.filter_from_fatals():  # the parser stopped part of the way through
        raise UnreadableError(f"is past a limit of its reader at line {fatal[0].line}: simplify it")
    return etree.Element("html") if tree is None else tree


def _styled(page: str, linked_sheet: Callable[[str], str], flaws: set[str]) -> Any:
    """The page, with what its style sheets say of each element in that element's `style`."""
    tree = _parsed(page)
    sheets = dict.fromkeys(
        (element.text or "") if element.tag == "style" else linked_sheet(element.get("href", ""))
        for element in tree.iter("style", "link")
        if re.search("all|screen", element.get("media") or "all")
        and "alternate" not in element.get("rel", "")
        and element.getparent().tag != "noscript"
    )
    css = "\n".join(sheets)
    if _COUNTER.search(css):
        flaws.add(_COUNTERS)
    if not re.search("(?i)display|visibility|opacity|vertical-align|list-style|line-through", css):
        return tree
    etree.strip_elements(tree, "style", "link", "script", with_tail=False)
    inliner = css_inline.CSSInliner(load_remote_stylesheets=False, extra_css=css, media_type="screen")
    return _parsed(inliner.inline(etree.tostring(tree, method="html", encoding="unicode")))


def _style(element: Any) -> dict[str, str]:
    declarations = [each.partition(":") for each in element.get("style", "").lower().split(";")]
    declarations.sort(key=lambda declaration: "important" in declaration[2])
    return {name.strip(): value.partition("!")[0].strip() for name, _, value in declarations}


def _is_hidden(element: Any, tag: str, style: dict[str, str]) -> bool:
    return (
        tag in _UNSHOWN_TAGS
        or (element.get("hidden") not in (None, "until-found") and "display" not in style)
        or (tag == "dialog" and element.get("open") is None)
        or any(re.fullmatch(value, style[name]) for name, value in _HIDING_STYLES.items() if name in style)
    )


def _prefer_mathml(tree: Any) -> None:
    """KaTeX and MediaWiki hide an equation's MathML, and draw it beside that in a form that cannot be read."""
    for equation in list(tree.iter("math")):
        holder = equation.getparent()
        drawing = holder.getnext()
        if len(holder) == 1 and drawing is not None and drawing.get("aria-hidden") == "true":
            holder.attrib.clear()
            drawing.clear(keep_tail=True)


def _move_strays(container: Any) -> None:
    """anydoc drops what stands in a list outside its items, or in a table outside its cells."""
    allowed = _CHILDREN[container.tag]
    if _is_hidden(container, container.tag, _style(container)):
        return
    last_item = None
    outer = container
    while outer.tag not in ("table", "ol", "ul") and outer.getparent().tag in _CHILDREN:
        outer = outer.getparent()

    def place(element: Any) -> None:
        (outer.addprevious if last_item is None else last_item.append)(element)

    def place_text(text: str | None) -> None:
        if text and text.strip():
            place(paragraph := etree.Element("p"))
            paragraph.text = re.sub(_NOT_XML, " ", text)

    place_text(container.text)
    waiting = list(reversed(container))
    container.text = None
    while waiting:
        child = waiting.pop()
        tail, child.tail = child.tail, None
        if _is_hidden(child, child.tag, _style(child)):
            container.append(child)
        elif child.tag in allowed:
            container.append(child)
            last_item = child if child.tag == "li" else None
        else:
            if child.tag not in _CHILDREN and any(inner.tag in allowed for inner in child):  # only a wrapper
                waiting += reversed(child)
            child.tag = "div" if child.tag in ("td", "th") else child.tag
            place(child)
        place_text(tail)


def _shown(tree: Any, flaws: set[str]) -> Iterator[str]:
    """Pieces of XHTML that has only what is seen, and only the tags that give it structure."""
    ends: list[str] = []
    struck = [False]  # of each open element
    depth = 0

    def written(text: str | None) -> str:
        text = escape(text or "")
        return f"<s>{text}</s>" if struck[-1] and text.strip() and "</math>" not in ends else text

    walk = etree.iterwalk(tree, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            end = ends.pop()
            struck.pop()
            depth -= end.startswith("</")
            yield end + written(element.tail)
            continue
        tag, style = element.tag.rpartition(":")[2], _style(element)
        if tag in ("frame", "iframe") and element.get("src") and style.get("display") != "none":
            flaws.add(_FRAMES)
        decoration = style.get("text-decoration-line") or style.get("text-decoration", "")
        struck.append(struck[-1] or tag in ("s", "del", "strike") or "line-through" in decoration)
        start, end, text = "", "", ""
        if _is_hidden(element, tag, style):
            start = f"<{tag}/>" if tag in ("td", "th") and style.get("display") != "none" else ""
            walk.skip_subtree()
        elif (whole := _whole_text(element, tag, style)) is not None:
            text = whole
            walk.skip_subtree()
        else:
            start, end = _tags(element, tag, style, "</math>" in ends)
            if depth >= _MAX_DEPTH and end.startswith("</"):
                start = end = "<br/>"
            text = element.text
        depth += end.startswith("</")
        ends.append(end)
        yield start + written(text)


def _whole_text(element: Any, tag: str, style: dict[str, str]) -> str | None:
    """Of a form's control, or of raised or lowered text."""
    if tag == "input":
        kind = element.get("type", "").lower()
        if kind in ("checkbox", "radio"):
            return f" {CHECK_BOXES[element.get('checked') is not None]} "
        return "" if kind in ("hidden", "password") else f" {element.get('value', '')} "
    if tag == "select":
        chosen = element.findall(".//option[@selected]") or element.findall(".//option")[:1]
        return f" {', '.join(option.text or '' for option in chosen)} "
    shift = _SHIFTS.get(tag) or _SHIFTS.get(style.get("vertical-align", ""))
    if not shift or tag in _BLOCK_TAGS | _STRUCTURE_TAGS:
        return None
    for inner in list(element.iterdescendants()):
        if _is_hidden(inner, inner.tag, _style(inner)):
            inner.clear(keep_tail=True)
    return shift("".join(element.itertext()))


def _tags(element: Any, tag: str, style: dict[str, str], is_in_math: bool) -> tuple[str, str]:
    names = _MATH_ATTRIBUTES if is_in_math else _STRUCTURE_ATTRIBUTES
    attributes = {name: element.get(name) for name in names if name in element.attrib}
    if kind := _LIST_TYPES.get(style.get("list-style-type") or style.get("list-style", "")):
        attributes["type"] = kind
    if tag == "br":
        return "<br/>", ""
    if not (tag in _STRUCTURE_TAGS or (is_in_math and tag.isalnum())):
        display = style.get("display", "block" if tag in _BLOCK_TAGS else "inline")
        if display.startswith(("inline", "contents")):
            return (" ", " ") if tag in ("button", "label") else ("", "")
        return "<div><p/>", "</div>"  # anydoc ends a paragraph only at a div that holds one
    written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    return f"<{tag}{written}>", f"</{tag}>"
