"""The planner's words for one request: the user's, and the agent's in answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from turnsmith.generators.planning.graph import ToolGraph
from turnsmith.generators.planning.questions import Question, news
from turnsmith.generators.planning.story import Story
from turnsmith.generators.wording.clauses import Part, clause, headline
from turnsmith.generators.wording.grammar import joined, participle, plural, sentence, shown
from turnsmith.generators.wording.references import References, described
from turnsmith.schemas.base import value_at
from turnsmith.schemas.tasks import Call, Fact, Intent, Turn
from turnsmith.text.names import label, names_an_id
from turnsmith.validators.rules import ruled

ASKING = {
    "polite": ("could you please {}?", "please {}.", "would you {}, please?"),
    "terse": ("{}.", "{}, please."),
    "casual": ("can you {}?", "I need you to {}.", "could you {}?"),
    "formal": ("I would like you to {}.", "kindly {}.", "please {}."),
}
GREETINGS = {
    "polite": ("Hello!", "Hi there.", "Good morning."),
    "terse": ("",),
    "casual": ("Hi!", "Hey.", "Hey there!", ""),
    "formal": ("Good afternoon.", "Hello.", ""),
}
BRIDGES = {
    "polite": ("Thank you. ", "Thanks! One more thing: ", "Lovely. Also, "),
    "terse": ("", "Next, ", "Also, "),
    "casual": ("Great. ", "Thanks. Also, ", "Nice. Oh, and "),
    "formal": ("Thank you. In addition, ", "Noted. ", "I have a further request: "),
}
YESES = {
    "polite": ("Yes, please.", "Yes, that's right. Thank you.", "Yes, please go ahead."),
    "terse": ("Yes.", "Yes, do it.", "Confirmed."),
    "casual": ("Yep, go ahead.", "Yes, go for it.", "Yeah, that's right."),
    "formal": ("Yes, I confirm.", "Yes, please proceed.", "Yes, that is correct."),
}
PROPOSALS = (
    "I can {}. Shall I go ahead?",
    "I'm ready to {}. Do you confirm?",
    "Just to be sure: you'd like me to {}. Is that right?",
)
REPORTS = ("Done. I've {}.", "I've {}.", "All set: I've {}.")
FETCHING = r"^(?:get|return|retrieve|fetch|show|view|display|read|report|give|look up|find|list) "


@dataclass
class Dialogue:
    graph: ToolGraph
    story: Story
    """Its last move is the request's goal."""
    intent: Intent
    first: int
    """The first move of this request."""
    earlier: Sequence[Turn]

    def __post_init__(self) -> None:
        self.rng = self.story.rng
        self.calls = [move.call for move in self.story.moves if move.call]
        self.goal = self.calls[-1]
        self.reads = self.graph.nodes[self.goal.name].effect == "read"
        self.openers = ruled(self.story.stage, "call_first", "first")
        self.identify = ruled(self.story.stage, "own_records", "identify")

    def turns(self, question: Question, *, confirmed: bool) -> list[Turn]:
        """One turn, or two if the agent must ask before it acts."""
        request, answer = (
            self._inquiry(question) if self.reads else self._order(question, ids=not confirmed)
        )
        own = tuple(self.calls[self.first :])
        topics = [topic.split()[-1] for topic, _ in question.facts if topic]
        turn = Turn(
            user=self._framed(request),
            calls=own,
            say=tuple(dict.fromkeys(fact for _, fact in question.facts)),
            topics=tuple(
                dict.fromkeys(t for t in (*topics, *question.where.values()) if str(t) in request)
            ),
            answer=answer,
        )
        if not confirmed:
            return [turn]
        proposal = self.rng.choice(PROPOSALS).format(self._clause(agent=True, ids=True))
        yes = self.rng.choice(YESES[self.intent.manner])
        return [
            turn.but(calls=own[:-1], say=(), answer=proposal),
            turn.but(user=yes, reply=True, calls=own[-1:], topics=()),
        ]

    def _framed(self, request: str) -> str:
        """The request with a greeting or a link before it, and who the user is if that is due."""
        manner = self.intent.manner
        lead = (
            self.rng.choice(BRIDGES[manner])
            if self.earlier
            else f"{self.rng.choice(GREETINGS[manner])} "
        )
        request = request if lead.endswith((", ", ": ", "and ")) else sentence(request)
        about = [
            _introduction(call) for call in self.calls[self.first : -1] if call.name in self.openers
        ]
        parts = (
            [lead + request, *about]
            if self.earlier or self.rng.random() < 0.4
            else [lead, *about, request]
        )
        return " ".join(" ".join(parts).split())

    def _asking(self, command: str) -> str:
        return self.rng.choice(ASKING[self.intent.manner]).format(command)

    def _parts(self, *, agent: bool, ids: bool = False) -> dict[str, Part]:
        references = References(self.graph, self.calls, self.identify, agent, ids)
        parts = {}
        for name, value in self.goal.arguments.items():
            sources = [
                s for s in self.goal.sources if s.argument[0] == name and s.kind != "authored"
            ]
            slots = [references.slot(self.goal, source) for source in sources]
            if sources and all(slot.refers and slot.noun for slot in slots):
                phrases = [references.phrase(self.goal, source) for source in sources]
                plain = (
                    not names_an_id(slots[0].name)
                    and self.reads
                    and phrases[0].startswith("the ")
                    and not sources[0].step
                    and slots[0].noun == label(name)
                )
                parts[name] = (
                    Part(shown(value, exact=True), "", value)
                    if plain
                    else Part(joined(phrases), slots[0].noun, value)
                )
            elif sources and any(source.kind == "result" for source in sources):
                details = [
                    references.phrase(self.goal, source)
                    if slot.refers
                    else f"{label(slot.name)} {shown(value_at(self.goal.arguments, source.argument), exact=True)}"
                    for source, slot in zip(sources, slots, strict=True)
                ]
                parts[name] = Part(", ".join(details))
            elif sources:
                parts[name] = Part(shown(value, exact=True), "", value)
        return parts

    def _clause(self, *, agent: bool = False, ids: bool = False) -> str:
        tool = self.story.stage.tools[self.goal.name]
        return clause(headline(tool, reads=self.reads), self._parts(agent=agent, ids=ids))

    def _order(self, question: Question, *, ids: bool) -> tuple[str, str]:
        request = self._asking(self._clause())
        for topic, _ in question.facts:
            request += self.rng.choice(
                (" Let me know the {} afterwards.", " Then tell me the {}.")
            ).format(topic)
        verb, _, rest = self._clause(agent=True, ids=ids).partition(" ")
        report = self.rng.choice(REPORTS).format(f"{participle(verb)} {rest}".strip())
        facts = [
            (t, v)
            for t, v in news(self.story.last)
            if str(v) not in (participle(verb), verb) or t != "status"
        ]
        return request, f"{report} {_statement(facts)}".strip()

    def _inquiry(self, question: Question) -> tuple[str, str]:
        theirs, ours = self._clause(), self._clause(agent=True)
        fetches = re.match(FETCHING, theirs) is not None
        thing, told = (re.sub(FETCHING, "", text) for text in (theirs, ours))
        command = f"{self.rng.choice(('tell me', 'look up'))} {thing}" if fetches else theirs
        topics, values = [t for t, _ in question.facts], [shown(v) for _, v in question.facts]
        subjects = [self._subject(agent=agent) for agent in (False, True)]
        if question.kind == "nothing":
            return self._asking(command), outcome(self.story.last.value)
        if question.kind == "value":
            simple = fetches and thing.startswith(("the ", "my "))
            return self._asking(command), sentence(
                f"{told} is {values[0]}" if simple else f"the answer is {values[0]}"
            )
        if question.kind == "fields":
            if not subjects[0]:
                return f"{self._asking(command)} I need the {joined(topics)}.", _statement(
                    question.facts
                )
            wanted = f"the {joined(topics)} of {subjects[0]}"
            direct = f"what {'is' if len(topics) == 1 else 'are'} {wanted}?"
            request = self.rng.choice((direct, self._asking(f"tell me {wanted}")))
            return request, _statement(question.facts, f" of {subjects[1]}")
        entries = plural(question.noun) if question.noun else ""
        if subjects[0] and entries and entries not in theirs:
            command, told = (
                f"look up the {entries} of {subjects[0]}",
                f"the {entries} of {subjects[1]}",
            )
        else:
            command = re.sub(r"^(get|return|retrieve|fetch) ", "look up ", theirs)
        if question.kind == "entry":
            entry = described(question.noun or "one", question.where, "the")
            request = f"{self._asking(command)} I want to know the {topics[0]} of {entry}."
            return request, _statement(question.facts, f" of {entry}")
        if question.kind == "count":
            request = f"{self._asking(command)} I only need to know how many there are."
            return request, sentence(f"there are {values[0]} {entries or 'of them'}")
        which = f" Just the {plural(topics[0])}, please." if topics[0] else ""
        count = "one" if len(values) == 1 else len(values)
        found = f"{count} {question.noun if len(values) == 1 else entries}".strip()
        return self._asking(command) + which, sentence(f"I found {found}: {joined(values)}")

    def _subject(self, *, agent: bool) -> str:
        """The one thing that a read is about, if it is about one."""
        parts = list(self._parts(agent=agent).values())
        return parts[0].text if len(parts) == 1 and parts[0].noun else ""


def _introduction(call: Call) -> str:
    facts = {label(name): shown(value, exact=True) for name, value in call.arguments.items()}
    if {"first name", "last name"} <= facts.keys():
        facts = {"name": f"{facts.pop('first name')} {facts.pop('last name')}"} | facts
    told = [
        f"my {name.replace('zip', 'zip code') if name == 'zip' else name} is {value}"
        for name, value in facts.items()
    ]
    return sentence(joined(told)) if told else ""


def _statement(facts: Sequence[tuple[str, Fact]], about: str = "") -> str:
    values = [shown(v, exact=True) if " " in str(v) else shown(v) for _, v in facts]
    told = [f"the {topic}{about * (not i)} is {values[i]}" for i, (topic, _) in enumerate(facts)]
    return sentence(", and ".join(told)) if told else ""


def outcome(value: object) -> str:
    """A result in a sentence, where no particular fact was asked for."""
    if value in ("true", "false"):
        return "I checked, and the answer is " + ("yes." if value == "true" else "no.")
    if isinstance(value, dict):
        plain = [(label(k), v) for k, v in value.items() if isinstance(v, str | int | float)]
        return _statement(plain[:3]) or "I've looked that up."
    if isinstance(value, list):
        names = [next(iter(v.values()), "") if isinstance(v, dict) else v for v in value[:5]]
        return sentence(f"I found {len(value)}" + (f", among them {shown(names)}" if names else ""))
    return (
        "That's done." if value == "null" else sentence(f"here is what I found: {str(value)[:400]}")
    )
