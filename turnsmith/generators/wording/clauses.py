"""A call as a clause: the tool's own description, with the arguments put in its nouns' places.

"Return items from a delivered order." becomes "return the Desk Lamp from order #W1".
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from turnsmith.generators.wording.grammar import joined, shown
from turnsmith.schemas.base import Json
from turnsmith.schemas.tools import Tool
from turnsmith.text.names import ADDRESS, VERBS, label, names_an_id, noun, singular, stems, words

LINKS = "of|from|to|in|into|for|with|on|at|by|as|and|or|out|back|up|off|that|which|so|about|between"
_LEAD = r"(?:a|an|the|one|some|this|that|each|its|their|another|one or more)"
_BEFORE = rf"(?:\b{_LEAD} (?:(?!(?:{LINKS})\b)[\w-]+ ){{0,2}}?|\b(?:new |all )?)"
_AFTER = rf"(?=$|[,.]| (?:{LINKS}|going|has|is|can|currently)\b)"
_TAIL = re.compile(
    r"(?i)\s*(?:[;:]|\s[-\u2013\u2014]\s|,? and returns?\b|, (?:returning|optionally|which|oldest|newest|sorted)\b"
    r"|,? (?:if|when|unless|given|using|based on|including)\b| by (?:its|their|the|an?|id|name)\b"
    r"| (?:in|from|to) the (?:system|database)\b).*"
)
PLACES = {
    "from": "from source sender origin",
    "to": "to target destination dest recipient receiver",
}
SETTERS = frozenset("set change update rename reschedule move modify edit assign reassign".split())
_VERBS = {verb for verbs in VERBS.values() for verb in verbs.split()}


@dataclass(frozen=True)
class Part:
    """An argument, ready to be put in a clause."""

    text: str
    noun: str = ""
    """For a reference: what it names."""
    value: Json = None


def headline(tool: Tool, *, reads: bool) -> str:
    """The description's first clause as a command. Failing that, the words of the name."""
    first = re.split(r"(?<=[.!?])\s", re.sub(r"\s*\([^)]*\)|`", "", tool.description))[0]
    verb, *rest = _TAIL.sub("", first).rstrip(".!?, ").split() or [""]
    verb = verb.lower()
    base = verb[:-2] if re.search(r"(sh|ch|ss|x)es$", verb) else singular(verb)
    spoken = " ".join(rest)
    if (
        rest
        and len(rest) < 18
        and "_" not in spoken
        and not re.fullmatch(rf"{_LEAD}|all|true", verb)
    ):
        commands = (
            base in _VERBS or base in words(tool.name)[:1] or re.match(rf"({_LEAD}|all) ", spoken)
        )
        if commands or not reads:
            return f"{base} {spoken}"
    if reads and rest and len(rest) < 12 and "_" not in spoken and verb != "true":
        return f"get {verb if re.fullmatch(f'{_LEAD}|all', verb) else f'the {verb}'} {spoken}"
    verb, *rest = words(tool.name) or ("use",)
    if reads and verb not in _VERBS:
        verb, rest = "get", [verb, *rest]
    thing = re.sub(r" ?\bby\b.*", "", " ".join(rest))
    if not thing or re.match(rf"({LINKS}|all)\b", thing):
        return f"{verb} {thing}".strip()
    creates = verb in VERBS["create"].split() and singular(thing) == thing
    return f"{verb} {('an' if thing[0] in 'aeiou' else 'a') if creates else 'the'} {thing}"


def clause(text: str, parts: Mapping[str, Part]) -> str:
    """`text` is a headline, and `parts` are the arguments by name."""
    left, filled = dict(parts), list[str]()
    verb, _, text = text.partition(" ")

    def put(pattern: str, phrase: str) -> bool:
        nonlocal text
        text, count = re.subn(pattern, f"\0{len(filled)}\0", text, count=1, flags=re.IGNORECASE)
        filled.extend([phrase] * count)
        return count > 0

    places = {
        name: link
        for name in left
        for link, names in PLACES.items()
        if {*words(name)[:1]} & {*names.split()}
    }
    if places:
        text = re.sub(rf" ?\b({'|'.join({*places.values(), 'between'})})\b.*", "", text)
    if (amount := left.get("amount")) and (
        put(r"\b(?:an? |the |some )?(?:amount(?: of \w+)?|money|funds|cash|credit)\b", amount.text)
        or (not text and put("^", amount.text))
    ):
        del left["amount"]
    for name in sorted(left.keys() - places.keys(), key=lambda name: (-len(noun(name)), name)):
        part = left[name]
        for thing in dict.fromkeys(filter(None, [noun(name), part.noun, *part.noun.split()[-1:]])):
            word = rf"{re.escape(thing.removesuffix('y'))}(?:y|ies|e?s)?(?: (?:id|number|code)s?)?"
            if part.noun and put(
                rf"{_BEFORE}{word}'s\b", re.sub(r"^(my|your) account's$", r"\1", f"{part.text}'s")
            ):
                break
            if part.noun and put(rf"{_BEFORE}{word}{_AFTER}", part.text):
                break
            if not part.noun and verb not in SETTERS and isinstance(part.value, str | list):
                lead = f"the {label(name)} " * (thing != "expression")
                if put(rf"\b(?:an?|some) (?:\w+ )?{word}{_AFTER}", lead + part.text):
                    break
        else:
            continue
        del left[name]
    text = " ".join([verb, text, *(f"{link} {left.pop(n).text}" for n, link in places.items())])
    text = re.sub(r"\0(\d+)\0", lambda found: filled[int(found[1])], text)
    return " ".join(_with_the_rest(verb, text, left).split())


def _with_the_rest(verb: str, text: str, left: dict[str, Part]) -> str:
    """Add the arguments that the description has no place for."""
    for name in [name for name, part in left.items() if part.noun]:
        role = noun(name).removesuffix(left[name].noun).strip() if names_an_id(name) else ""
        phrase = left.pop(name).text
        link = "" if " " not in text.strip() else "with" if " for " in text else "for"
        text += f" with {phrase} as the {role}" if role and role != "new" else f" {link} {phrase}"
    postal = [name for name in left if ADDRESS & {*stems(name)}]
    address = ", ".join(str(left.pop(name).value) for name in postal) if len(postal) > 2 else ""
    if address:
        text += f" to {address}" if verb in SETTERS else f" with the address {address}"
    if (
        verb in SETTERS
        and len(left) == 1
        and not isinstance(next(iter(left.values())).value, bool | dict)
    ):
        name = next(iter(left))
        if verb not in ("update", "modify", "edit") or stems(name)[-1] in stems(text):
            return f"{text} to {left[name].text}"
    details = [_detail(name, part) for name, part in left.items()]
    return f"{text}{',' * (' with ' in text)} with {joined(details)}" if details else text


def _detail(name: str, part: Part) -> str:
    if isinstance(part.value, bool):
        return f"{label(name)} turned {'on' if part.value else 'off'}"
    if isinstance(part.value, dict):
        return shown(part.value, exact=True)
    counted = isinstance(part.value, int) and len(words(name)) == 1 and singular(name) != name
    if counted:
        return f"{part.text} {singular(name) if part.value == 1 else name}"
    return f"{'the ' * part.text.startswith(chr(34))}{label(name)} {part.text}"
