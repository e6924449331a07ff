"""Calls as an agent makes them: checked, executed and cut, alike in every run and replay."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from turnsmith.environments.protocol import Closeable, Environment, Session
from turnsmith.errors import suggestion
from turnsmith.schemas.base import Json, dotted
from turnsmith.schemas.messages import ToolCall
from turnsmith.schemas.recipe import Recipe
from turnsmith.schemas.tasks import Event, Start, Turn
from turnsmith.schemas.tools import Result, Tool


class Stage:
    """An environment as a recipe sets it up: the place where scenes are played."""

    def __init__(self, environment: Environment, recipe: Recipe) -> None:
        self.environment = environment
        self.recipe = recipe
        self.tools = {tool.name: tool for tool in environment.tools}
        self._validators = {n: Draft202012Validator(t.parameters) for n, t in self.tools.items()}
        self.objection = lru_cache(maxsize=4096)(self._objection)

    async def scene(self, start: Start | None = None) -> "Scene":
        """A fresh scene, as a task starts or else as the recipe does."""
        start = start or Start()
        date = start.date or self.recipe.date
        session = await self.environment.start(date=date, seed=start.seed, state=start.state)
        return Scene(self, session, start)

    def offered(self, turn: Turn) -> Sequence[Tool]:
        if turn.tools is None:
            return self.environment.tools
        return [tool for tool in self.environment.tools if tool.name in turn.tools]

    def _objection(self, name: str, arguments: str) -> str | None:
        """Why the arguments do not fit the tool's schema, if they do not."""
        error = best_match(self._validators[name].iter_errors(json.loads(arguments)))
        if error is None:
            return None
        place = f"{dotted(tuple(error.absolute_path))}: " if error.absolute_path else ""
        return f"invalid arguments for {name}: {place}{error.message[:300]}"


@dataclass
class Scene(Closeable):
    """A session, with the current turn's tools and events in force."""

    stage: Stage
    session: Session
    start: Start
    offered: tuple[str, ...] | None = None
    faults: list[Event] = field(default_factory=list)
    history: list[tuple[str, dict[str, Json]]] = field(default_factory=list)

    async def enter(self, turn: Turn) -> None:
        self.offered = turn.tools
        self.faults = [event for event in turn.events if event.kind == "fault"]
        for event in turn.events:
            if event.kind == "change":
                await self._run(event.tool, event.arguments)

    async def call(self, name: str, arguments: dict[str, Json]) -> Result:
        return await self.execute(ToolCall(name=name, arguments=json.dumps(arguments)))

    async def execute(self, call: ToolCall) -> Result:
        """The result that the agent sees. A bad call is an error, and runs nothing."""
        known = self.stage.tools if self.offered is None else self.offered
        if call.name not in known:
            return Result.failure(
                f"unknown tool '{call.name[:80]}'. {suggestion(call.name, known)}"
            )
        if (arguments := call.decoded()) is None:
            return Result.failure("the arguments are not a valid JSON object")
        if objection := self.stage.objection(call.name, call.arguments):
            return Result.failure(objection)
        if fault := next((event for event in self.faults if event.tool == call.name), None):
            self.faults.remove(fault)
            return Result.failure(fault.message)
        result = await self._run(call.name, arguments)
        limit = self.stage.recipe.limits.result_characters
        if (extra := len(result.text) - limit) > 0:
            return result.but(text=f"{result.text[:limit]}\n[cut: {extra} more characters]")
        return result

    async def _run(self, name: str, arguments: dict[str, Json]) -> Result:
        self.history.append((name, arguments))
        return await self.session.call(name, arguments)

    async def fork(self) -> "Scene":
        """An independent copy: the session's own fork, else its calls made again."""
        session = await self.session.fork()
        if session is None:
            session = (await self.stage.scene(self.start)).session
            for name, arguments in self.history:
                await session.call(name, arguments)
        return replace(self, session=session, faults=[*self.faults], history=[*self.history])

    async def close(self) -> None:
        await self.session.close()
