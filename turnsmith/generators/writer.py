"""The writer: a model rephrases each request for the task's persona, and is checked."""

from collections.abc import Collection

from turnsmith.generators.wording.fairness import faults, needed
from turnsmith.models import Model, Prompt, Tab
from turnsmith.models.wire import reply_object
from turnsmith.schemas.base import Json, encodable
from turnsmith.schemas.messages import Message
from turnsmith.schemas.tasks import Task

REPLY: dict[str, Json] = {
    "type": "object",
    "properties": {"message": {"type": "string"}},
    "required": ["message"],
    "additionalProperties": False,
}


async def phrase(
    task: Task, model: Model, tab: Tab, *, tools: Collection[str], rewrites: int
) -> Task:
    """The task in the writer's words. If any request stays unfair, it keeps the planner's."""
    turns, earlier = list(task.turns), list[str]()
    for request in task.requests():
        draft, attempt, feedback = turns[request.start].user, "", list[str]()
        for _ in range(rewrites + 1):
            text = model.prompts.render(
                "writer",
                intent=task.intent,
                earlier=earlier,
                needed=needed(task, request),
                draft=draft,
                attempt=attempt,
                feedback=feedback,
            )
            prompt = Prompt([Message(role="user", content=text)], schema=REPLY)
            attempt = await model.ask(prompt, tab, _read)
            if not (feedback := faults(task, request, attempt, tools)):
                break
        else:
            return task
        earlier.append(attempt)
        turns[request.start] = turns[request.start].but(user=attempt)
    return task.but(turns=tuple(turns), writer=model.settings.model)


def _read(message: Message) -> str | None:
    reply = reply_object(message.content)
    text = message.content if reply is None else reply.get("message")
    return encodable(text).strip() or None if isinstance(text, str) else None
