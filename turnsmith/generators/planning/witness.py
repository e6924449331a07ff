"""Tells whether a planned task still holds, after its tools or data may have changed.

A task rests on the values that its words and arguments cite, and on the length of the lists that
it counts or picks from. Anything else in a result may change freely.
"""

import json
from collections.abc import Iterator, Sequence

from turnsmith.generators.wording.grammar import shown
from turnsmith.schemas.base import Json, Record, digest, leaves
from turnsmith.schemas.tasks import Task
from turnsmith.text.mentions import is_identifier
from turnsmith.validators.transcript import Step


class Witness(Record):
    fields: tuple[str, ...]
    """The fields that held cited values. One that is added later cites nothing by chance."""
    digest: str


def witness(task: Task, steps: Sequence[Step], earlier: Witness | None = None) -> Witness:
    """Equal to the `earlier` one while the task holds."""
    words = " ".join(f"{turn.user} {turn.answer}" for turn in task.turns)
    arguments = json.dumps([call.arguments for call in task.calls], ensure_ascii=False)
    text = f"{words} {arguments}".casefold()
    used = {source.step for call in task.calls for source in call.sources}
    fields, facts = set[str](), list[Json]()
    for number, (call, step) in enumerate(zip(task.calls, steps, strict=True)):
        facts.append((number, step.result.error, step.result.wrote))
        if number in used or (call.goal and not call.writes):
            facts += [(number, length) for length in _lengths(step.value)]
        for path, value in leaves(step.value):
            field = f"{number} {next((key for key in path[::-1] if isinstance(key, str)), '')}"
            if (earlier is None or field in earlier.fields) and _cited(value, text):
                fields.add(field)
                facts.append((number, path, value))
    return Witness(fields=tuple(sorted(fields)), digest=digest(sorted(map(str, facts))))


def _cited(value: Json, text: str) -> bool:
    plain = str(value).casefold()
    odd = isinstance(value, bool | float) or "_" in plain or ":" in plain
    return plain in text or (odd and shown(value).casefold() in text)


def _lengths(value: Json, depth: int = 0) -> Iterator[int]:
    """Of the lists and maps at the top of a result."""
    if isinstance(value, list):
        yield len(value)
    elif isinstance(value, dict) and value:
        if is_identifier(next(iter(value))):
            yield len(value)
        elif depth == 0:
            yield from (length for item in value.values() for length in _lengths(item, 1))
