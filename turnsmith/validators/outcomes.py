"""Checks that each request got what it asked for, by whatever route."""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial

from turnsmith.schemas.base import Json, dotted, leaves, value_at
from turnsmith.schemas.tasks import Call, Fact, Turn
from turnsmith.schemas.tools import Change
from turnsmith.text.mentions import is_identifier, mentions, normalised
from turnsmith.text.names import names_an_id, stems
from turnsmith.validators.transcript import Step, Transcript

Same = Callable[[Json, Json], bool]


def expected_state(transcript: Transcript) -> str | None:
    """After each request, the state has changed as expected and in no other way."""
    turns: list[Turn] = []
    for span in transcript.spans:
        turns += span.turns
        expected, actual = turns[-1].changes, span.changes
        if expected == actual:
            continue
        same = _comparison(turns)
        if not (problem := _first_difference(expected, actual, same)):
            continue
        # The same writes in another order may deal the new ids out differently.
        gold = [call for turn in turns for call in turn.calls if call.writes]
        made = [s for s in transcript.steps if s.result.wrote and s.at < span.stop]
        left = _unmatched(gold, made, partial(_same_call, transcript=transcript, same=same))
        if any(left) or _first_difference(_anonymous(expected), _anonymous(actual), same):
            return problem
    return None


def reported_facts(transcript: Transcript) -> str | None:
    """The agent states each fact, and has seen what it rests on."""
    for span in transcript.spans:
        said = "\n".join(transcript.said("assistant", span.start, span.stop))
        steps = [step for step in transcript.steps if step.at < span.stop and not step.result.error]
        for turn in span.turns:
            for fact in turn.say:
                if not mentions(said, fact):
                    return f"the agent never said {fact!r}"
                goals = [call for call in turn.calls if call.goal and not call.fails]
                if goals and not any(_shows(s, call, fact) for s in steps for call in goals):
                    return f"the agent said {fact!r} without having looked it up"
    return None


def required_calls(transcript: Transcript) -> str | None:
    """Each call that leaves no other trace was made."""
    for span in transcript.spans:
        steps = [step for step in transcript.steps if span.start <= step.at < span.stop]
        wanted = [call for turn in span.turns for call in turn.calls if call.required]
        same = _comparison(span.turns)
        for call in wanted:
            if not any(_same_call(call, step, transcript, same) for step in steps):
                return f"{call.name} was not called with {json.dumps(call.arguments)[:200]}"
    return None


def _shows(step: Step, gold: Call, fact: Fact) -> bool:
    """Whether the step is the gold call, or another look at the same thing that holds the fact."""
    alike = step.result.wrote or gold.arguments.items() <= step.arguments.items()
    if step.name == gold.name and alike:  # the state check judges a write's arguments
        return True
    text = f"{json.dumps(step.arguments, ensure_ascii=False)} {step.result.text}"
    about = [value for _, value in leaves(gold.arguments) if is_identifier(value)]
    return all(mentions(text, value) for value in (fact, *about))


def _comparison(turns: Sequence[Turn]) -> Same:
    """Equality of an expected value and an actual one, lenient only about wording."""
    authored = [
        str(value_at(call.arguments, source.argument))
        for turn in turns
        for call in turn.calls
        for source in call.sources
        if source.kind == "authored"
    ]
    topic = _content_words(" ".join([*authored, *(turn.user for turn in turns)]))

    def same(expected: Json, actual: Json) -> bool:
        if isinstance(expected, dict) and isinstance(actual, dict):
            keys = expected.keys() == actual.keys()
            return keys and all(same(value, actual[key]) for key, value in expected.items())
        if isinstance(expected, list) and isinstance(actual, list):
            return len(expected) == len(actual) and all(map(same, expected, actual))
        if isinstance(expected, str) and isinstance(actual, str) and expected != actual:
            if any(text and text in expected for text in authored):
                return bool(topic & _content_words(actual))
            tidy = [normalised(text).rstrip(".") for text in (expected, actual)]
            return expected.count(" ") > 1 and tidy[0] == tidy[1]
        if {type(expected), type(actual)} in ({float}, {float, int}):
            return math.isclose(expected, actual, rel_tol=1e-12, abs_tol=1e-9)
        return bool(expected == actual) and isinstance(expected, bool) == isinstance(actual, bool)

    return same


def _content_words(text: str) -> set[str]:
    return {word[:5] for word in stems(text) if len(word) > 3 or not word.isascii()}


def _same_call(call: Call, step: Step, transcript: Transcript, same: Same) -> bool:
    if call.name != step.name or call.fails not in (None, step.result.error):
        return False
    tool = transcript.stage.tools.get(call.name)
    properties = tool.parameters.get("properties", {}) if tool else {}
    defaults = {name: part["default"] for name, part in properties.items() if "default" in part}
    return same(defaults | call.arguments, defaults | step.arguments)


def _unmatched(
    expected: Sequence[Json], actual: Sequence[Json], match: Same
) -> tuple[list[Json], list[Json]]:
    missing, extra = [], list(actual)
    for item in expected:
        if (at := next((i for i, other in enumerate(extra) if match(item, other)), None)) is None:
            missing.append(item)
        else:
            del extra[at]
    return missing, extra


def _first_difference(
    expected: Sequence[Change], actual: Sequence[Change], same: Same
) -> str | None:
    missing, extra = _unmatched(
        expected, actual, lambda a, b: (a.op, a.path) == (b.op, b.path) and same(a.value, b.value)
    )
    for change in missing:
        if other := next((o for o in extra if (o.op, o.path) == (change.op, change.path)), None):
            theirs, ours = dict(leaves(other.value)), dict(leaves(change.value))
            at = next((k for k in ours | theirs if not same(ours.get(k), theirs.get(k))), ())
            field = dotted((*change.path, *at))
            return f"{field} should be {ours.get(at)!r}, and is {theirs.get(at)!r}"
    for kind, changes in (("missing", missing), ("unexpected", extra)):
        if changes:
            op, path, value = changes[0].op, dotted(changes[0].path), json.dumps(changes[0].value)
            return f"{kind} change: {op} {path}" + ("" if value == "null" else f" = {value[:200]}")
    return None


def _anonymous(changes: Sequence[Change]) -> list[Change]:
    """The changes with each new record's own id blanked wherever it stands."""
    new = set()
    for change in changes:
        if change.op == "add" and isinstance(change.value, dict):
            own = next((value for key, value in change.value.items() if names_an_id(key)), None)
            new.add(str(own if change.path[-1] == -1 else change.path[-1]))

    def blank(value: Json, key: str = "id") -> Json:
        if isinstance(value, dict):
            return {name: blank(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [blank(item, key) for item in value]
        return "" if str(value) in new and (isinstance(value, str) or names_an_id(key)) else value

    return [
        c.but(path=tuple(blank(list(c.path))), value=blank(c.value) if c.op == "add" else c.value)
        for c in changes
    ]
