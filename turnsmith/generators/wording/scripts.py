"""The planner's answers for a task from a file, whose own words are the user's alone."""

from collections.abc import Sequence

from turnsmith.environments import Stage
from turnsmith.generators.wording.clauses import Part, clause
from turnsmith.generators.wording.grammar import joined, outcome, participle, sentence, shown
from turnsmith.generators.wording.headlines import headline
from turnsmith.schemas.base import leaves
from turnsmith.schemas.tasks import Call, Fact, Task, Turn
from turnsmith.text.mentions import is_identifier, mentions
from turnsmith.text.names import label, names_an_id, noun
from turnsmith.validators.transcript import Step


def with_answers(stage: Stage, task: Task, steps: Sequence[Step]) -> Task:
    turns, done = [], 0
    for turn, later in zip(task.turns, [*task.turns[1:], None], strict=True):
        own = steps[done : (done := done + len(turn.calls))]
        turns.append(turn.but(answer=turn.answer or _answer(stage, turn, own, later)))
    return task.but(turns=tuple(turns))


def _answer(stage: Stage, turn: Turn, steps: Sequence[Step], later: Turn | None) -> str:
    deeds = [_clause(stage, call).partition(" ") for call in turn.calls if call.writes]
    told = [sentence("I've " + joined([f"{participle(v)} {rest}" for v, _, rest in deeds]))] * bool(
        deeds
    )
    told += [_fact(fact, steps) for fact in turn.say]
    if later and later.reply and (plans := [_clause(stage, c) for c in later.calls if c.writes]):
        told.append(f"I can {joined(plans)}. Shall I go ahead?")
    if not told and steps:
        failed = steps[-1].result.error
        told = [
            f"That did not work. {steps[-1].result.text}" if failed else outcome(steps[-1].value)
        ]
    return " ".join(told) or "Understood."


def _clause(stage: Stage, call: Call) -> str:
    parts = {}
    for name, value in call.arguments.items():
        refers = (names_an_id(name) or is_identifier(value)) and not isinstance(value, dict)
        thing = noun(name) if refers and names_an_id(name) else ""
        parts[name] = Part(f"{thing} {shown(value, exact=True)}".strip(), thing, value)
    return clause(headline(call.name, stage.tools[call.name].description, reads=False), parts)


def _fact(fact: Fact, steps: Sequence[Step]) -> str:
    found = [
        at for step in steps[::-1] for at, value in leaves(step.value) if mentions(str(value), fact)
    ]
    names = [key for at in found[:1] for key in at if isinstance(key, str)]
    return sentence(f"the {label(names[-1]) if names else 'answer'} is {fact}")
