"""What a rollout would take if the models did just what the task's own calls do."""

from turnsmith.generators.cast import Cast
from turnsmith.generators.episode import Episode, opening
from turnsmith.generators.roles import PlannerAgent, PlannerUser
from turnsmith.generators.workshop import Workshop
from turnsmith.models.client import BYTES_PER_TOKEN
from turnsmith.schemas.messages import Message
from turnsmith.schemas.tasks import Task
from turnsmith.schemas.trajectories import Role, Trajectory, Usage

FRAME = 80
"""Bytes that a message takes beyond its text."""
SHORTEST_REPLY = 40


def expected_calls(task: Task, cast: Cast) -> int:
    calls: dict[Role, int] = {
        "writer": len(task.requests()) if task.intent else 0,
        "user": len(task.turns),
        "agent": len(task.calls) + len(task.turns),
    }
    return sum(calls[role] for role in cast.models)


async def still_to_pay(workshop: Workshop, pending: Trajectory, *, first: bool) -> Usage:
    """For the part of a rollout that is not made yet. The `first` of a task pays the writer."""
    task, models, prompts = pending.task, workshop.cast.models, workshop.prompts
    prefix = opening(workshop.stage, prompts, task)
    async with await Episode.start(workshop.stage, task, PlannerUser(), prefix) as episode:
        await episode.play(PlannerAgent())
    calls: list[tuple[Role, int, int]] = []  # with the bytes sent and received
    if first and task.intent and not pending.messages:
        drafts = [len(task.turns[request.start].user) for request in task.requests()]
        calls += [("writer", len(prompts.sources["writer"]) + size, size) for size in drafts]
    seen, heard = len(pending.tools), len(prompts.sources["user"])
    reached = min(len(pending.messages), len(episode.messages) - 1)
    for at, message in enumerate(episode.messages):
        speaks = message.role == "assistant" and not message.tool_calls
        if message.role == "assistant" and at >= reached:
            calls.append(("agent", seen, _size(message)))
        if speaks and at + 1 >= reached:
            calls.append(("user", heard + len(message.content), 0))
        seen += _size(message)
        heard += len(message.content) if speaks or message.role == "user" else 0
    usages = [
        models[role].usage(sent // BYTES_PER_TOKEN, max(got // BYTES_PER_TOKEN, SHORTEST_REPLY))
        for role, sent, got in calls
        if role in models
    ]
    return sum(usages, Usage())


def _size(message: Message) -> int:
    calls = sum(FRAME + len(call.name) + len(call.arguments) for call in message.tool_calls)
    return FRAME + len(message.content) + calls
