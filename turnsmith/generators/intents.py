"""The grid that spreads tasks over people and needs: persona x domain x task type x complexity."""

from random import Random

from turnsmith.generators.planning.graph import Node
from turnsmith.schemas.recipe import TaskSettings
from turnsmith.schemas.tasks import Intent
from turnsmith.text.names import stems, verb_kind

PEOPLE = (
    "a student",
    "a retired teacher",
    "a nurse between shifts",
    "a small-business owner",
    "a parent of young children",
    "a software engineer",
    "an office manager",
    "a freelance designer",
    "an accountant",
    "a sales representative on the road",
    "a newcomer who is still learning English",
    "a new hire in their first week",
)
SITUATIONS = {
    "typing on a phone": "casual",
    "who is short of time": "terse",
    "who seldom uses this service": "polite",
    "who uses this service every week": "casual",
    "who likes to get the details right": "formal",
    "who is doing several things at once": "terse",
    "who is glad of some help": "polite",
    "writing from work": "formal",
}
"""Each with the manner of speaking that goes with it."""
REQUESTS = {"simple": (1,), "medium": (2,), "complex": (3, 3, 4)}


def intent_for(rng: Random, settings: TaskSettings, tool: str, node: Node) -> Intent:
    """A cell for a task about this tool, which settles its domain and type."""
    things = [slot.noun for slot in node.slots.values() if slot.refers and slot.noun]
    named = [thing for thing in things if thing.split()[-1] in stems(tool)]
    kind, situation = verb_kind(tool), rng.choice(list(SITUATIONS))
    change = kind if kind and kind != "look up" else "update"
    return Intent(
        persona=f"{rng.choice(PEOPLE)} {situation}",
        manner=SITUATIONS[situation],
        domain=(named or [" ".join(stems(tool)[1:][-2:]) or "general"])[0],
        task_type="look up" if node.effect == "read" else change,
        complexity=rng.choices(list(settings.complexity), list(settings.complexity.values()))[0],
    )
