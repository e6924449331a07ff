"""The episode: a state machine that takes the agent's message and returns what follows.

Its whole state is its messages and its scene, and the scene follows from the messages. So it can
be rebuilt from any prefix, and generation, branching and live training all drive this one thing.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Protocol, Self

from turnsmith.environments import Scene, Stage
from turnsmith.environments.protocol import Closeable
from turnsmith.errors import ContextOverflow, EnvironmentFault, ProviderFault, Unbought
from turnsmith.prompts import Prompts
from turnsmith.schemas.base import digest
from turnsmith.schemas.messages import Message
from turnsmith.schemas.tasks import Task
from turnsmith.schemas.tools import Tool
from turnsmith.schemas.trajectories import Ending


class User(Protocol):
    async def respond(self, task: Task, messages: Sequence[Message]) -> Message | Ending:
        """The user's next message once the agent has spoken, or how the episode ends."""


class Agent(Protocol):
    async def act(self, task: Task, messages: Sequence[Message], tools: Sequence[Tool]) -> Message:
        """The agent's next message."""


Shown = Callable[[str, str], str]
"""From a call's id and its result, the text that joins the conversation."""


class Episode(Closeable):
    def __init__(self, scene: Scene, task: Task, user: User, shown: Shown) -> None:
        self.scene, self.task, self.user, self.shown = scene, task, user, shown
        self.messages: list[Message] = []
        self.ending: Ending | None = None
        self.fault: str | None = None

    @classmethod
    async def start(
        cls,
        stage: Stage,
        task: Task,
        user: User,
        prefix: Sequence[Message],
        shown: Shown = lambda _, text: text,
    ) -> Self:
        """An episode that waits for the agent after `prefix`: the `opening`, or any longer one."""
        self = cls(await stage.scene(task), task, user, shown)
        for message in prefix:
            if message.role != "tool" and not self.ending:
                await self._add(message)
        await self._settle()
        return self

    @property
    def tools(self) -> Sequence[Tool]:
        return self.scene.stage.offered(self.task.turns[current_turn(self.messages)])

    async def step(self, message: Message) -> list[Message]:
        """Take the agent's message. Return its results or the user's reply, and none at the end."""
        assert not self.ending, "the episode is over"
        at = len(self.messages)
        calls = tuple(
            call.but(id=digest(self.task.id, at, n, length=9))
            for n, call in enumerate(message.tool_calls)
        )
        await self._add(message.but(tool_calls=calls))
        await self._settle()
        return self.messages[at + 1 :]

    async def play(self, agent: Agent) -> None:
        while not self.ending:
            try:
                await self.step(await agent.act(self.task, self.messages, self.tools))
            except ProviderFault as fault:
                self._abort(fault)

    async def _add(self, message: Message) -> None:
        """A message joins with all of its results or not at all, so no call is ever unpaired."""
        try:
            if message.turn is not None:
                await self.scene.enter(self.task.turns[message.turn])
            results = []
            for call in message.tool_calls:
                text = self.shown(call.id, (await self.scene.execute(call)).text)
                results.append(Message(role="tool", content=text, tool_call_id=call.id))
        except EnvironmentFault as fault:
            self._abort(fault)
        else:
            self.messages += [message, *results]

    async def _settle(self) -> None:
        """Go on until the agent is next, or the episode is over."""
        if self.ending:
            return
        if self.messages[-1].role == "assistant":
            await self._hear_user()
        elif steps_taken(self.messages) >= self.scene.stage.recipe.limits.steps:
            self.ending, self.fault = Ending.STEP_LIMIT, "the agent kept calling tools"

    async def _hear_user(self) -> None:
        try:
            reply = await self.user.respond(self.task, self.messages)
        except ProviderFault as fault:
            self._abort(fault)
            return
        if isinstance(reply, Ending):
            self.ending = reply
        else:
            await self._add(reply)

    def _abort(self, fault: EnvironmentFault | ProviderFault) -> None:
        self.ending, self.fault = ENDINGS[type(fault)], str(fault)

    async def close(self) -> None:
        await self.scene.close()


ENDINGS = {
    EnvironmentFault: Ending.ENVIRONMENT_ERROR,
    ProviderFault: Ending.PROVIDER_ERROR,
    ContextOverflow: Ending.CONTEXT_OVERFLOW,
    Unbought: Ending.BUDGET,
}


def opening(stage: Stage, prompts: Prompts, task: Task) -> list[Message]:
    """What the agent first sees: its policy with the date, and the user's first words."""
    date = task.date or stage.recipe.date
    system = prompts.render("agent", policy=stage.environment.policy, date=date)
    return [Message(role="system", content=system), spoken(task, 0)]


def spoken(task: Task, turn: int) -> Message:
    return Message(role="user", content=task.turns[turn].user, turn=turn)


def current_turn(messages: Sequence[Message]) -> int:
    return next(m.turn for m in reversed(messages) if m.turn is not None)


def steps_taken(messages: Sequence[Message]) -> int:
    """How many messages the agent has sent since the user last spoke."""
    since = takewhile(lambda message: message.role != "user", reversed(messages))
    return sum(message.role == "assistant" for message in since)
