"""A number or date as a spreadsheet's format shows it.

Of the libraries for this, ssf 0.2.2 fails to start with Babel 2.19, IronCalc 0.9 shows 0.125 as 12%, and both it and
anydoc 0.2 give an East Asian date as a serial number.
"""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

_SHORT_DATE = "mm-dd-yy"
# A file names these formats by number alone.
BUILT_IN_FORMATS = {
    **{0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 49: "@"},
    **{15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 22: "m/d/yy h:mm"},
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 45: "mm:ss"},
    **dict.fromkeys((5, 6, 42), "$#,##0;($#,##0)"),
    **dict.fromkeys((7, 8, 44), "$#,##0.00;($#,##0.00)"),
    **dict.fromkeys((37, 38, 41), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40, 43), "#,##0.00;(#,##0.00)"),
    # All but the first are East Asian dates, which differ from one country to the next.
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58), _SHORT_DATE),
}
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general|am/pm|y+|m+|d+|h+|s+)|.', re.DOTALL)
_PLAIN_SIGNS = "$€£¥₹-+/():!^&'~{}<>= ,.%"
# These follow the reader's own system: the built-in short dates, and the marks of the long ones.
_SYSTEM_DATE = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|\[\$-(?:F800|x-sysdate)\]", re.IGNORECASE)
_OTHER_LANGUAGE = re.compile(r"\[\$-(?![0-9a-f]*09\]|en-)[^\]]*\]", re.IGNORECASE)
_USUAL_DATE_FORMATS = (
    *("yyyy-mm-dd", "mm/dd/yyyy", "m/d/yyyy", "dd/mm/yyyy", "d/m/yyyy", "dd.mm.yyyy", "d.m.yyyy"),
    *("yyyy/mm/dd", "yyyy/m/d", "d mmmm yyyy", "mmmm d, yyyy", 'yyyy"年"m"月"d"日"'),
    *('yyyy"년" m"월" d"일"', 'm"月"d"日"', 'yyyy"年"m"月"'),
)


class SystemDate(NamedTuple):
    """A date whose spelling is not in the file, since each computer shows it in its own way."""

    spellings: tuple[str, ...]
    """The ISO one first."""


def formatted(value: Any, number_format: str) -> str | SystemDate:
    """Raises ValueError for the rarer formats, such as fractions and conditions, so that none is misread."""
    if isinstance(value, bool):
        return str(value).upper()
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, int | float):
        if value < 0 and len(sections) > 1 and sections[1] != ["@"]:
            return _number(-value, sections[1])
        return _number(value, sections[2 if value == 0 and len(sections) > 2 else 0])
    has_names = bool(re.search("mmm|ddd", number_format, re.IGNORECASE))
    if _SYSTEM_DATE.match(number_format) or (has_names and _OTHER_LANGUAGE.search(number_format)):
        clock = " h:mm" if "h:" in number_format else ""
        return SystemDate(tuple(_date(value, _TOKEN.findall(each + clock)) for each in _USUAL_DATE_FORMATS))
    return _date(value, sections[0])


def _literal(token: str) -> str:
    if token[0] in '"\\':
        return token[1:].removesuffix('"') if token[0] == '"' else token[1:]
    if token[0] in "_*":  # padding
        return ""
    if currency := re.fullmatch(r"\[\$([^-]*).*\]", token):
        return currency[1]
    if re.fullmatch(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", token, re.IGNORECASE):
        return ""
    if token in _PLAIN_SIGNS or not token.isascii():
        return token
    raise ValueError(token)


def _number(value: float, tokens: list[str]) -> str:
    number = Decimal(f"{abs(value):.15g}") * 100 ** tokens.count("%")  # a spreadsheet keeps 15 digits
    places = [at for at, token in enumerate(tokens) if token.lower() in ("0", "#", "?", "@", "general")]
    if not places:
        return "".join(map(_literal, tokens)).strip()
    first = places[0] - (places[0] > 0 and tokens[places[0] - 1] == ".")
    before, pattern, after = tokens[:first], "".join(tokens[first : places[-1] + 1]), tokens[places[-1] + 1 :]
    if pattern.lower() in ("general", "@"):
        digits = f"{number.normalize():f}"
    elif (parts := re.fullmatch(r"([#?,]*[0,]*)(?:\.(0*)([#?]*))?", pattern)) and after[:1] != [","]:
        whole_pattern, fixed, optional = parts.groups("")
        rounded = number.quantize(Decimal(10) ** -len(fixed + optional), ROUND_HALF_UP)
        whole, _, fraction = f"{rounded:f}".partition(".")
        whole = whole.lstrip("0").zfill(whole_pattern.count("0"))
        if "," in whole_pattern:
            whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
        fraction = fraction.rstrip("0").ljust(len(fixed), "0")
        digits = f"{whole}.{fraction}" if fraction else whole
    else:
        raise ValueError(pattern)
    sign = "-" if value < 0 else ""
    return (sign + "".join([*map(_literal, before), digits, *map(_literal, after)])).strip()


def _date(value: datetime.datetime | datetime.time, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    fields = [at for at, code in enumerate(codes) if code[0] in "ymdhs"]
    letters = "".join(codes[at][0] for at in fields)
    minutes = {fields[match.start()] for match in re.finditer("(?<=h)m|m(?=s)", letters)}
    if "0" in codes:  # parts of a second
        raise ValueError
    return "".join(
        _date_field(value, code, at in minutes, "am/pm" in codes)
        if at in fields or code == "am/pm"
        else _literal(tokens[at])
        for at, code in enumerate(codes)
    ).strip()


def _date_field(value: Any, code: str, is_minute: bool, is_twelve_hour: bool) -> str:
    if code == "am/pm":
        return "AM" if value.hour < 12 else "PM"
    if code[0] == "y":
        return str(value.year)[-2 if len(code) <= 2 else 0 :]
    if len(code) > 2:
        name = _MONTHS[value.month - 1] if code[0] == "m" else value.strftime("%A")
        return name[: {3: 3, 4: None}.get(len(code), 1)]
    unit = "minute" if is_minute else {"m": "month", "d": "day", "h": "hour", "s": "second"}[code[0]]
    number = getattr(value, unit)
    return str((number % 12 or 12) if unit == "hour" and is_twelve_hour else number).zfill(len(code))
