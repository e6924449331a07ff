"""Every stage of the work as a plain method over records. Beam's transforms are thin wrappers."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from turnsmith.environments import Stage, open_stage
from turnsmith.errors import EnvironmentFault, InputError, ProviderFault
from turnsmith.generators.episode import ENDINGS, Agent, Episode, User, opening
from turnsmith.generators.planning.graph import ToolGraph
from turnsmith.generators.planning.planner import Candidate, Planner
from turnsmith.generators.roles import ModelAgent, ModelUser, PlannerAgent, PlannerUser
from turnsmith.generators.wording.scripts import with_answers
from turnsmith.generators.writer import phrase
from turnsmith.models import Model, Tab
from turnsmith.prompts import Prompts
from turnsmith.schemas.recipe import Recipe
from turnsmith.schemas.tasks import Task
from turnsmith.schemas.trajectories import PLANNER, Role, Trajectory, Usage
from turnsmith.validators.grounding import ground, validate_task
from turnsmith.validators.verdicts import validate_checks, verify

PLANNER_EPISODES = 16
"""How many episodes run at once when no model sets the pace."""


class Workshop:
    """One worker's environment, prompts and models."""

    def __init__(self, stage: Stage, *, workers: int = 1) -> None:
        self.stage, self.recipe = stage, stage.recipe
        self.prompts = Prompts(self.recipe)
        self.models: dict[Role, Model] = {}
        for role, settings in self.recipe.models.cast().items():
            twin = next((m for m in self.models.values() if m.settings == settings), None)
            with _naming(role):
                self.models[role] = twin or Model(settings, self.prompts, workers=workers)
        requests = sum(model.settings.concurrency for model in set(self.models.values())) // workers
        # More episodes than requests, so that a free slot always finds one waiting.
        self.width = requests * 5 // 4 + PLANNER_EPISODES
        self.episodes = asyncio.Semaphore(self.width)
        self._planner: Planner | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, recipe: Recipe, *, workers: int = 1) -> AsyncIterator["Workshop"]:
        async with AsyncExitStack() as stack:
            self = cls(await stack.enter_async_context(open_stage(recipe)), workers=workers)
            validate_checks(self.stage.environment.rules, self.stage, "the environment's rules")
            for model in set(self.models.values()):
                stack.push_async_callback(model.transport.close)
            yield self

    async def preflight(self) -> None:
        """Find a missing key or a dead endpoint now. This makes no chat call."""
        for role, model in self.models.items():
            with _naming(role):
                await model.transport.preflight()

    async def plan(self, graph: ToolGraph, index: int) -> Candidate:
        async with self.episodes:
            if self._planner is None:
                state = await self.stage.environment.state()
                self._planner = self._planner or Planner(self.stage, graph, graph.atlas(state))
            return await self._planner.plan(index)

    async def adopt(self, task: Task) -> Task:
        """A task from a file, executed and checked. Its words stay as they are."""
        validate_checks([c for turn in task.turns for c in turn.checks], self.stage, task.id)
        try:
            task, steps = await ground(self.stage, task.but(intent=None, fault=None))
        except EnvironmentFault as fault:
            return task.but(fault=str(fault))
        validate_task(self.stage, task, steps)
        return with_answers(self.stage, task, steps)

    async def phrase(self, task: Task, tab: Tab | None = None) -> Task:
        if not (task.intent and "writer" in self.models):
            return task
        tab, rewrites = tab or self._tab(task, "writer"), self.recipe.tasks.rewrites
        return await phrase(
            task, self.models["writer"], tab, tools=self.stage.tools, rewrites=rewrites
        )

    async def simulate(self, task: Task, rollout: int = 0) -> Trajectory:
        """One attempt at the task. A fault gives a trajectory with that ending."""
        if task.fault:
            return self._failed(task, rollout, EnvironmentFault(task.fault))
        tab, models = self._tab(task, rollout), self.models
        agent: Agent = ModelAgent(models["agent"], tab) if "agent" in models else PlannerAgent()
        user: User = PlannerUser()
        if "user" in models:
            user = ModelUser(models["user"], tab, self.recipe.limits.replies)
        prefix = opening(self.stage, self.prompts, task)
        try:
            async with await Episode.start(self.stage, task, user, prefix) as episode:
                await episode.play(agent)
        except EnvironmentFault as fault:
            return self._failed(task, rollout, fault).but(usage=tab.usage)
        return self._blank(task, rollout).but(
            messages=tuple(episode.messages),
            ending=episode.ending,
            fault=episode.fault,
            usage=tab.usage,
        )

    async def verify(self, trajectory: Trajectory) -> Trajectory:
        return await verify(self.stage, trajectory)

    async def produce(self, task: Task) -> list[Trajectory]:
        """Phrase a task, then simulate and verify each rollout. A fault gives rejected rows."""
        tab, rollouts = self._tab(task, "writer"), range(self.recipe.rollouts)
        async with self.episodes:
            try:
                task = await self.phrase(task, tab)
            except ProviderFault as fault:
                made = [self._failed(task, rollout, fault) for rollout in rollouts]
            else:
                made = [await self.simulate(task, rollout) for rollout in rollouts]
            if tab.usage != Usage():
                made[0] = made[0].but(usage=made[0].usage + tab.usage)
            return [await self.verify(trajectory) for trajectory in made]

    def _tab(self, task: Task, part: str | int) -> Tab:
        return Tab((self.recipe.seed, task.id, part))

    def _failed(
        self, task: Task, rollout: int, fault: EnvironmentFault | ProviderFault
    ) -> Trajectory:
        return self._blank(task, rollout).but(ending=ENDINGS[type(fault)], fault=str(fault))

    def _blank(self, task: Task, rollout: int) -> Trajectory:
        names = {role: model.settings.model for role, model in self.models.items()}
        user, agent = names.get("user", PLANNER), names.get("agent", PLANNER)
        return Trajectory(task=task, rollout=rollout, user=user, agent=agent)


@contextmanager
def _naming(role: Role) -> Iterator[None]:
    """Put the role's place in the recipe before any error about its model."""
    try:
        yield
    except InputError as error:
        raise InputError(f"models.{role}: {error}") from None
