"""An .xlsx cell as a spreadsheet shows it. The file holds only its value and its format's code.

ECMA-376, part 1, section 18.8.31 defines the codes. A number is written with a decimal point in
every country, and keeps all its digits under a code that is not known here, such as a fraction's.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+|.', re.IGNORECASE)
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)  # room for the largest float
# These stand for "the reader's own way to write a date", so the file does not say how they look.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm", "[$-f800]", "[$-x-sysdate]")
_DATE_PARTS = {"yy": "%y", "mm": "%m", "mmm": "%b", "mmmm": "%B"}
_DATE_PARTS |= {"dd": "%d", "ddd": "%a", "dddd": "%A"}


def as_shown(value: object, code: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(f"{value:.15g}"), _sections(code))  # a cell keeps 15 digits
        case date():
            return _date(value, code)
        case time():
            return value.isoformat("seconds" if "s" in code.lower() else "minutes")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("s" in code.lower())
    return str(value)


@lru_cache(256)
def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers, then for negative ones and for zero if those differ."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _number(value: Decimal, sections: list[list[str]]) -> str:
    wanted = 1 if value < 0 else 2 if value == 0 else 0
    tokens = sections[wanted if wanted < len(sections) else 0]
    sign = "-" if value < 0 and len(sections) == 1 else ""
    is_fraction = "/" in tokens and "?" in tokens
    has_condition = any(re.match(r"\[[<>=]", token) for token in sections[0])
    if is_fraction or has_condition or {"E", "e", "@"} & set(tokens) or not value.is_finite():
        return f"{value:f}"
    value = abs(value) * 100 if "%" in tokens else abs(value)
    if not set(_DIGITS) & set(tokens):
        return sign + "".join(f"{value:f}" if t.lower() == "general" else _text(t) for t in tokens)
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point + 1 :]
    step = Decimal(1).scaleb(-sum(token in _DIGITS for token in after))
    whole, _, decimals = f"{value.quantize(step, context=_ROUNDING):f}".partition(".")
    shown = _whole_part(whole.lstrip("0"), before)
    return sign + shown + "." * (point < len(tokens)) + _decimal_part(decimals, after)


def _whole_part(digits: str, tokens: list[str]) -> str:
    """The placeholders are filled from the right, and the first takes all that is left."""
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    shown = ["" if token == "," else _text(token) for token in tokens]
    if not places:
        return "".join(shown) + digits
    digits = digits.zfill(tokens.count("0"))
    if digits and "," in tokens[places[0] : places[-1]]:
        digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    for at in reversed(places[1:]):
        digits, shown[at] = digits[:-1], digits[-1:]
    shown[places[0]] = digits
    return "".join(shown)


def _decimal_part(digits: str, tokens: list[str]) -> str:
    left = iter(digits.rstrip("0").ljust(tokens.count("0"), "0"))
    return "".join(next(left, "") if token in _DIGITS else _text(token) for token in tokens)


def _date(value: date, code: str) -> str:
    tokens = _sections(code)[0]
    if any(token[0] in "hHsS" for token in tokens) and isinstance(value, datetime):
        return value.isoformat(" ", "seconds" if value.second else "minutes")
    if code.lower().startswith(_LOCAL_DATES):
        return value.isoformat()[:10]
    parts = {"yyyy": f"{value.year:04}", "m": str(value.month), "d": str(value.day)}
    parts |= {token: value.strftime(form) for token, form in _DATE_PARTS.items()}
    return "".join(parts.get(token.lower()) or _text(token) for token in tokens)


def _text(token: str) -> str:
    """What a token that stands for no part of the value shows."""
    match token[0]:
        case '"':
            return token[1:-1]
        case "\\":
            return token[1:]
        case "[":  # a currency, as in [$€-407], or else a colour
            return token[2:-1].partition("-")[0] if token[1] == "$" else ""
        case "_" | "*":  # padding
            return ""
    return token
