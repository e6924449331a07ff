"""Calls as an agent makes them: checked, executed and cut, alike in every run and replay."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from turnsmith.environments.fitting import surely_fits
from turnsmith.environments.protocol import Closeable, Environment, Invocation, Outcome, Session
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
        self.surely_fits = {name: surely_fits(t.parameters) for name, t in self.tools.items()}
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
        # Imported here, since it is slow to load and every host imports this package.
        from jsonschema import Draft202012Validator
        from jsonschema.exceptions import best_match

        validator = Draft202012Validator(self.tools[name].parameters)
        error = best_match(validator.iter_errors(json.loads(arguments)))
        if error is None:
            return None
        place = f"{dotted(tuple(error.absolute_path))}: " if error.absolute_path else ""
        return f"invalid arguments for {name}: {place}{error.message[:300]}"


def written(name: str, arguments: dict[str, Json]) -> ToolCall:
    """A call as an agent would write it."""
    return ToolCall(name=name, arguments=json.dumps(arguments))


@dataclass
class Scene(Closeable):
    """A session, with the current turn's tools and events in force."""

    stage: Stage
    session: Session
    start: Start
    offered: tuple[str, ...] | None = None
    faults: list[Event] = field(default_factory=list)
    history: list[Invocation] = field(default_factory=list)

    async def enter(self, turn: Turn) -> None:
        for invocation in self._begin(turn):
            await self.session.call(*invocation)

    async def call(self, name: str, arguments: dict[str, Json]) -> Result:
        return await self.execute(written(name, arguments))

    async def execute(self, call: ToolCall) -> Result:
        """The result that the agent sees. A bad call is an error, and runs nothing."""
        if isinstance(admitted := self._admit(call), Result):
            return admitted
        return self._cut(await self.session.call(*admitted))

    async def recall(self, name: str, arguments: dict[str, Json]) -> Result:
        """As `call`, but perhaps from memory, so it is for planning only."""
        if isinstance(admitted := self._admit(written(name, arguments)), Result):
            return admitted
        return self._cut(await self.session.recall(*admitted))

    async def perform(self, parts: Sequence[Sequence[Turn | ToolCall]]) -> list[Outcome]:
        """As entering each turn and executing each call in order, but all at once."""
        runs: list[list[Invocation]] = []
        answers: list[list[Result | int]] = []  # a refusal, or the call's place in its run
        for part in parts:
            runs.append(run := [])
            answers.append([])
            for cue in part:
                if isinstance(cue, Turn):
                    run += self._begin(cue)
                elif isinstance(admitted := self._admit(cue), Result):
                    answers[-1].append(admitted)
                else:
                    answers[-1].append(len(run))
                    run.append(admitted)
        return [
            Outcome([self._cut(results[a]) if isinstance(a, int) else a for a in part], changes)
            for part, (results, changes) in zip(answers, await self.session.run(runs), strict=True)
        ]

    def _begin(self, turn: Turn) -> list[Invocation]:
        """Put the turn in force, and give the calls that make its outside changes."""
        self.offered = turn.tools
        self.faults = [event for event in turn.events if event.kind == "fault"]
        changes = [(event.tool, event.arguments) for event in turn.events if event.kind == "change"]
        self.history += changes
        return changes

    def _admit(self, call: ToolCall) -> Invocation | Result:
        """What to run for the call, or the error that answers it."""
        known = self.stage.tools if self.offered is None else self.offered
        if call.name not in known:
            return Result.failure(
                f"unknown tool '{call.name[:80]}'. {suggestion(call.name, known)}"
            )
        if (arguments := call.decoded()) is None:
            return Result.failure("the arguments are not a valid JSON object")
        fits = self.stage.surely_fits[call.name](arguments)
        if not fits and (objection := self.stage.objection(call.name, call.arguments)):
            return Result.failure(objection)
        for fault in self.faults:
            if fault.tool == call.name:
                self.faults.remove(fault)
                return Result.failure(fault.message)
        self.history.append((call.name, arguments))
        return call.name, arguments

    def _cut(self, result: Result) -> Result:
        limit = self.stage.recipe.limits.result_characters
        if (extra := len(result.text) - limit) > 0:
            return result.but(text=f"{result.text[:limit]}\n[cut: {extra} more characters]")
        return result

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
