"""Whether a normalised text states a day or a time of day."""

import re

_MONTHS = (
    "january february march april may june july august september october november december"
).split()
_CLOCK = re.compile(r"(?<![\d:.+])(\d\d?)(?::(\d\d)(?::\d\d(?:\.\d+)?)?)?(?!\d)(?: ?([ap])\.?m\b)?")


def holds_day(text: str, year: str, month: str, day: str) -> bool:
    """The year may be left out where the month is named, and may not be another."""
    name = _MONTHS[int(month) - 1]
    named = rf"(?:{name}|{name[:4]}|{name[:3]})\b\.?"
    m, d = f"0?{int(month)}", f"0?{int(day)}"
    nth = rf"{d}(?:st|nd|rd|th)?\b"
    forms = [
        rf"{year}[-/]{m}[-/]{d}",
        rf"{m}/{d}/{year}",
        *([rf"{d}[/.]{m}[/.]{year}"] if int(day) > 12 else []),
        rf"(?:\b{named} (?:the )?{nth}|{nth} (?:of )?{named})(?!\.?,? (?!{year})(?:19|20)\d\d\b)",
    ]
    return re.search(rf"(?<!\d)(?:{'|'.join(forms)})(?!\d)", text) is not None


def holds_time(text: str, hour: str, minute: str) -> bool:
    for hours, minutes, half in _CLOCK.findall(text):
        meant = int(hours) % 12 + 12 * (half == "p") if half and int(hours) <= 12 else int(hours)
        if (minutes or half) and (meant, minutes or "00") == (int(hour), minute):
            return True
    return (hour, minute) == ("12", "00") and re.search(r"\bnoon\b", text) is not None
