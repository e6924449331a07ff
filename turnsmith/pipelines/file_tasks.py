"""The tasks of a file, each executed and checked before any model is paid."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from itertools import islice

from turnsmith.environments import Stage
from turnsmith.errors import EnvironmentFault, InputError, InvalidTask
from turnsmith.files import read_records
from turnsmith.generators.planning.planner import Candidate
from turnsmith.generators.workshop import Workshop
from turnsmith.pipelines.blocks import BLOCK
from turnsmith.pipelines.job import Job
from turnsmith.pipelines.plan import Choice, Plan
from turnsmith.schemas.base import Json, digest
from turnsmith.schemas.reports import Funnel
from turnsmith.schemas.tasks import Task
from turnsmith.text.mentions import mentions
from turnsmith.validators.elsewhere import read_task
from turnsmith.validators.grounding import ground


class FileTasks:
    def __init__(self, job: Job, workshop: Workshop, archived: Collection[str]) -> None:
        """`archived` has the ids of tasks that are set aside on earlier data."""
        self.job, self.workshop, self.archived = job, workshop, archived
        self.plan = Plan(file=Plan.read(job.dataset.store).file)
        self.numbers = {name: number for number, name in enumerate(self.plan.file)}
        self.places: dict[str, str] = {}
        self.lapsed: set[str] = set()

    async def read(self) -> "FileTasks":
        recipe, blocks = self.job.recipe, defaultdict[int, list[Candidate]](list)
        path = recipe.path(recipe.tasks.file or "")
        records = islice(read_records(path), recipe.tasks.count)
        while batch := [self._parsed(place, data) for place, data in islice(records, BLOCK)]:
            adopted = await asyncio.gather(*(self._adopted(*pair) for pair in batch))
            for task in filter(None, adopted):
                block = (number := self.numbers[task.id]) // BLOCK
                blocks[block].append(Candidate(number, task))
                if len(blocks[block]) == BLOCK:
                    self.job.blocks.write(block, blocks.pop(block), marked=False)
        for block, candidates in blocks.items():
            self.job.blocks.write(block, candidates, marked=False)
        if not self.places and recipe.tasks.count != 0:
            raise InputError(f"{path}: holds no task. Write one JSON object a line.")
        return self

    def _parsed(self, place: str, data: Json) -> tuple[Task, str]:
        task = read_task(data, place)
        if (other := self.places.setdefault(task.id, place)) is not place:
            raise InputError(f"{place}: the id '{task.id}' is also that of {other}. Change one.")
        self.numbers.setdefault(task.id, len(self.numbers))
        self.plan.file.setdefault(task.id, "")
        return task, digest(data, length=8)

    async def _adopted(self, task: Task, form: str) -> Task | None:
        """A task that was sound as it stands has lapsed with the environment, and is no error."""
        if task.id in self.archived:
            return None
        sound, _, signs = self.plan.file[task.id].partition(" ")
        try:
            task = await self.workshop.adopt(task)
            if task.fault:
                return task
            now = await _signs(self.workshop.stage, task)
        except InvalidTask as error:
            if sound != form:
                raise InvalidTask(f"{self.places[task.id]}: task '{task.id}': {error}") from None
            self.lapsed.add(task.id)
            return None
        except EnvironmentFault:
            return task
        if sound == form and any(a > b for a, b in zip(signs, now, strict=False)):
            self.lapsed.add(task.id)
            return None
        self.plan.file[task.id] = f"{form} {now}"
        return task

    def choose(self, count: int | None) -> Choice:
        names = [n for n in self.places if n not in self.lapsed and n not in self.archived]
        # A file is often sorted, and a pilot should meet all of its kinds.
        tasks = {self.numbers[name]: name for name in sorted(names[:count], key=digest)}
        funnel = Funnel(candidates=len(tasks) + len(self.lapsed), planned=len(tasks))
        funnel.discarded.update("no_longer_holds" for _ in self.lapsed)
        self.plan = self.plan.but(count=len(tasks))
        return Choice(tasks, funnel, self.lapsed, short=bool(count and count > len(names)))


async def _signs(stage: Stage, task: Task) -> str:
    """A 1 for each call that writes, and for each fact to `say` that some result shows."""
    facts = [fact for turn in task.turns for fact in turn.say]
    steps = (await ground(stage, task))[1] if facts else ()
    shown = "\n".join(step.result.text for step in steps)
    signs = [*(call.writes for call in task.calls), *(mentions(shown, fact) for fact in facts)]
    return "".join(str(int(sign)) for sign in signs)
