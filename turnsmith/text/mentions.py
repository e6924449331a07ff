"""Whether a text states a value, across the formats and roundings that people use."""

import calendar
import re
from collections.abc import Iterator
from functools import lru_cache

from turnsmith.schemas.base import Json

_NUMBER = re.compile(
    r"(?<![\w.#])(?<!\w[-:/])(-?)[$€£]?(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?(e[-+]?\d+)?"
    r"(?![-:/]?\d|[^\W\d]+\d)"
)
_DECIMAL = re.compile(r"[-$€£]{0,2}(?:0|[1-9][\d,]{0,11})(?:\.\d+)?")
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:[t ](\d\d):(\d\d)\S*)?")
_TIME = re.compile(r"(\d\d):(\d\d)(?::00)?")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve".split()
_PLAIN = str.maketrans({"_": " ", "*": None, "`": None, "\\": None, "\u2019": "'", "\u2212": "-"})


@lru_cache(maxsize=2048)
def normalised(text: str) -> str:
    return " ".join(text.replace("\\n", " ").casefold().translate(_PLAIN).split())


def mentions(text: str, value: Json) -> bool:
    """Whether the text states the value. 1234.5 matches "$1,234.50", and never "51234.5"."""
    text = normalised(text)
    if isinstance(value, bool) or value is None:
        return _holds(text, str(value).lower())
    if isinstance(value, int | float):
        return _holds_number(text, value)
    phrase = normalised(str(value))
    if _DECIMAL.fullmatch(phrase):
        digits = re.sub(r"[$€£,]", "", phrase)
        if _holds_number(text, float(digits) if "." in digits else int(digits.replace("--", ""))):
            return True
        return len(phrase) > 3 and _holds(text, phrase)
    if date := _DATE.fullmatch(phrase):
        day = any(_holds(text, form) for form in _date_forms(*date.groups()[:3]))
        return day and (date[4] is None or _holds_time(text, date[4], date[5]))
    if time := _TIME.fullmatch(phrase):
        return _holds_time(text, time[1], time[2])
    return _holds(text, phrase.lstrip("#").rstrip(".!") or phrase)


def _holds(text: str, phrase: str) -> bool:
    """The phrase stands in the text, and not as part of a longer word."""
    at = text.find(phrase)
    while at >= 0 and phrase:
        end = at + len(phrase)
        joined_before = _joins(text[at - 1 : at]) and _joins(phrase[0])
        after_date = phrase[-1].isdigit() and re.match(r"t\d\d:", text[end : end + 4])
        if not joined_before and (
            after_date or not (_joins(text[end : end + 1]) and _joins(phrase[-1]))
        ):
            return True
        at = text.find(phrase, at + 1)
    return not phrase


def _joins(character: str) -> bool:
    """Scripts from U+2E80 up are written without spaces."""
    return character.isalnum() and character < "\u2e80"


def _holds_number(text: str, value: float) -> bool:
    if value in range(len(_SMALL)) and _holds(text, _SMALL[int(value)]):
        return True
    for sign, whole, fraction, exponent in _NUMBER.findall(text):
        if (sign and value > 0) or len(whole) > 300:
            continue  # a negative value may be given by its size, as in "a refund of 5"
        if not fraction and not exponent and int(whole.replace(",", "")) == abs(value):
            return True
        error = abs(float(whole.replace(",", "") + fraction + exponent) - abs(value))
        places = max(len(fraction) - 1, 0)
        if abs(value) < 2**53 and error <= 1e-12 * abs(value):
            return True
        rounded = not exponent and value % 1 and error <= 0.5 * 10**-places + 1e-9
        if rounded and error <= abs(value) * (0.05 if places > 1 else 0.002):
            return True
    return False


def _date_forms(year: str, month: str, day: str) -> Iterator[str]:
    yield from (f"{year}-{month}-{day}", f"{year}/{month}/{day}")
    name, number = calendar.month_name[int(month)].lower(), int(day)
    suffix = "th" if 10 < number < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    for spelled in (name, name[:3], f"{name[:3]}."):
        for count in (str(number), day, f"{number}{suffix}"):
            yield from (f"{spelled} {count}", f"{count} {spelled}", f"{count} of {spelled}")


def _holds_time(text: str, hour: str, minute: str) -> bool:
    clock, half = int(hour) % 12 or 12, "am" if int(hour) < 12 else "pm"
    spoken = [f"{clock}:{minute}", *([str(clock)] if minute == "00" else [])]
    forms = [f"{form}{gap}{half}" for form in spoken for gap in ("", " ")]
    return f"{hour}:{minute}" in text or any(_holds(text, form) for form in forms)


def is_identifier(value: Json) -> bool:
    """A code or an address that nobody could work out, as against a word, a date or a sum."""
    return (
        isinstance(value, str)
        and re.fullmatch(r"[#\w][\w.@#+-]+", value) is not None
        and re.search(r"[\d@]", value) is not None
        and not re.fullmatch(r"\d{4}-\d\d(-\d\d)?|\d{1,4}|\d+[.+-][\d.+-]+", value)
    )
