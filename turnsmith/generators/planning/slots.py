"""A slot is one place for a value in a tool's arguments, and what is known about filling it."""

import re
from collections.abc import Iterator

from turnsmith.generators.planning.atlas import Atlas
from turnsmith.generators.planning.cells import EACH, KEY, Column, field_of, table_of
from turnsmith.schemas.base import Json, Location, Record
from turnsmith.schemas.tools import Tool
from turnsmith.text.names import ID_WORDS, names_an_id, noun, stems

STRONG = 6
"""A column that scores this much is named like the slot."""

ROLES = frozenset({"new", "old", "from", "to", "source", "target", "destination", "other"})
QUERIES = frozenset({"query", "keyword", "search", "term", "q", "pattern", "text"})


class Slot(Record):
    name: str
    description: str = ""
    definition: dict[str, Json] = {}
    """The value's JSON Schema."""
    noun: str = ""
    """What the value stands for, such as `order`."""
    refers: bool = False
    """The value must name something that exists."""
    columns: tuple[tuple[Column, float], ...] = ()
    """Where such values are found, with weights."""
    literals: tuple[Json, ...] = ()
    """The values that the schema, the description or an error message lists."""
    invented: float = 0
    """The weight of making a value up."""

    @property
    def type(self) -> str:
        return type_of(self.definition)


def slot_key(at: Location) -> str:
    return ".".join(EACH if isinstance(key, int) else key for key in at)


def concrete(schema: Json) -> dict[str, Json]:
    """The schema's first alternative that is not null."""
    if not isinstance(schema, dict):
        return {}
    options = [o for o in schema.get("anyOf") or schema.get("oneOf") or () if type_of(o) != "null"]
    rest = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
    return concrete(options[0]) | rest if options else schema


def type_of(schema: Json) -> str:
    kinds = schema.get("type", "") if isinstance(schema, dict) else ""
    return str(kinds) if isinstance(kinds, str) else next((k for k in kinds if k != "null"), "null")


def properties_of(schema: dict[str, Json]) -> dict[str, Json]:
    """An object's fields. For an open one, those that its description lists as `- name (type)`."""
    listed = re.findall(
        r"- (\w+) \((str|int|float|bool)\w*\):?([^-]*)", schema.get("description", "")
    )
    types = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
    found = {name: {"type": types[kind], "description": text} for name, kind, text in listed}
    return dict(schema.get("properties") or found)


def guess_slots(tool: Tool, atlas: Atlas) -> dict[str, Slot]:
    """First guesses, from names, types and descriptions alone."""
    slots = {}
    for key, name, schema in _leaves(tool.parameters, (), "", ""):
        slot = Slot(name=name, description=schema.get("description", ""), definition=schema)
        if "enum" in schema or "const" in schema or slot.type == "boolean":
            values = schema.get("enum") or (
                [schema["const"]] if "const" in schema else [True, False]
            )
            slots[key] = slot.but(literals=tuple(v for v in values if v is not None))
            continue
        scored = [(column, _affinity(tool, slot, column, atlas)) for column in atlas.column_names()]
        best = sorted((pair for pair in scored if pair[1]), key=lambda pair: -pair[1])[:8]
        literals = listed_values(slot.description) if slot.type in ("string", "") else ()
        invented = 0.3 if names_an_id(name) else 1.5
        slots[key] = slot.but(columns=tuple(best), literals=literals, invented=invented)
    return slots


def _leaves(schema: Json, at: Location, name: str, about: str) -> Iterator[tuple[str, str, Json]]:
    schema = concrete(schema)
    about = schema.get("description") or about
    if type_of(schema) == "array":
        yield from _leaves(schema.get("items") or {}, (*at, 0), name, about)
    elif type_of(schema) == "object" or not at:
        for key, part in properties_of(schema).items():
            yield from _leaves(part, (*at, key), key, "")
    else:
        yield slot_key(at), name, schema | {"description": about}


def listed_values(text: str) -> tuple[str, ...]:
    """The choices in "one of: a, b or c", "'a' or 'b'" and their like."""
    text = re.split(r"(?i)\b(?:e\.g\.|such as|for example|like\b|format)", text)[0]
    quoted = re.findall(r"(?<!\w)['\"`]([\w][\w /-]{0,30})['\"`]", text)
    if len(quoted) > 1:
        return tuple(dict.fromkeys(quoted))
    lead = r"(?i)(?:one of|either|must be|choose from|options are|allowed|valid \w+)"
    found = re.search(lead + r"[:\s\[(]+([\w /-]+(?:(?:,| or |\|)[\w /-]+)+)", text)
    found = found or re.search(r"(?:^|[:(] ?)([\w-]+(?:, [\w-]+)*,? or [\w-]+)(?:[.)]|$)", text)
    parts = re.split(r",? or |, ?|\|", found[1]) if found else []
    return tuple(part.strip() for part in parts if 0 < len(part.split()) < 3)


def _affinity(tool: Tool, slot: Slot, column: Column, atlas: Atlas) -> float:
    """How likely the column is to hold values for the slot."""
    sample = [cell.value for cell in atlas.column(column)[:40]]
    field, table = field_of(column), stems(table_of(column))
    keyed = column[-1] == KEY or (stems(field) and set(stems(field)) <= ID_WORDS)
    if not _fits(slot.type, sample[0], keyed=bool(keyed)) or column[2:3] == ("given",):
        return 0
    wanted = tuple(word for word in stems(slot.name) if word not in ROLES) or stems(slot.name)
    thing = wanted[:-1] if names_an_id(slot.name) else wanted
    context = {*stems(tool.name), *stems(slot.description)}
    about = bool(table) and table[-1] in context
    unique = len(set(sample)) == len(sample) and EACH in column and not isinstance(sample[0], float)
    score = 0.0
    if (column[-1] != KEY and wanted in (stems(field), (*table[-1:], *stems(field)))) or (
        keyed and table and thing and table[-1] in (thing[-1], *wanted)
    ):
        score = 8
    elif (column[-1] != KEY and stems(field) == wanted[-len(stems(field)) :] and not keyed) or (
        column[-1] == EACH and thing and stems(field)[-1:] == thing[-1:]
    ):
        score = STRONG
    elif slot.type in ("integer", "number") and not (keyed and (about or names_an_id(slot.name))):
        return 0
    elif QUERIES & set(wanted) and field in ("name", "title", "subject"):
        score = 2
    elif keyed or (unique and (names_an_id(field) or field in ("name", "title"))):
        score = 1.5 if about else 0.4
    elif set(stems(field)) <= set(stems(slot.description)):
        score = 0.5
    return score * (1.5 if about else 1) * (0.8 if column[0].endswith("()") else 1)


def _fits(kind: str, value: Json, *, keyed: bool) -> bool:
    if isinstance(value, bool):
        return False
    if kind in ("integer", "number"):
        return (keyed and value.isdigit()) if isinstance(value, str) else True
    return isinstance(value, str) or kind == ""


def noun_for(slot: Slot) -> str:
    """The slot's own noun if its name has one, else that of the table whose keys fill it."""
    own = " ".join(word for word in noun(slot.name).split() if word not in ROLES)
    if slot.refers and slot.columns and (not own or not names_an_id(slot.name)):
        column = slot.columns[0][0]
        if column[-1] == KEY or not own:
            return noun(table_of(column)) or own
    return own
