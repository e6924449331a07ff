"""What a worker does with each element of a run. It reads and writes the store, never a shuffle.

Beam may run an element twice, so each write is of the same bytes to the same name.
"""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from turnsmith.errors import InputError, RunError, TurnsmithError
from turnsmith.exports.configs import Row, encode_shards, trajectory_row
from turnsmith.generators.planning.graph import ToolGraph
from turnsmith.generators.planning.planner import fingerprint
from turnsmith.generators.workshop import Workshop
from turnsmith.pipelines.dataset import Dataset
from turnsmith.pipelines.store import Folder
from turnsmith.schemas.recipe import Recipe
from turnsmith.schemas.reports import Funnel, Receipt
from turnsmith.schemas.tasks import Task
from turnsmith.schemas.trajectories import Trajectory

BLOCK = 50
"""Tasks are numbered, and stored in blocks of this many numbers."""
HEARTBEAT = 0.5

Value = TypeVar("Value")


@dataclass(frozen=True)
class Job:
    """All that a worker needs to know. It is small, and pickles."""

    recipe: Recipe
    folder: Folder
    workers: int = 1

    @property
    def scratch(self) -> Folder:
        """Files that mean something only while this run lasts."""
        return Dataset(self.folder).store / "run"

    def write_block(self, block: int, tasks: dict[int, Task]) -> None:
        lines = [f"{number}\t{task.to_json()}\n" for number, task in sorted(tasks.items())]
        self.scratch.write(f"tasks/{block}", "".join(lines))

    def read_tasks(self, numbers: Sequence[int]) -> list[Task]:
        blocks = [self.scratch.read(f"tasks/{b}") or b"" for b in {n // BLOCK for n in numbers}]
        lines = dict(line.split(b"\t", 1) for block in blocks for line in block.splitlines())
        return [Task.model_validate_json(lines[b"%d" % number]) for number in numbers]

    def raise_if_halted(self) -> None:
        if note := self.scratch.read("halt"):
            bad_input, message = json.loads(note)
            raise (InputError if bad_input else RunError)(message)


class Worker:
    def __init__(self, job: Job, workshop: Workshop) -> None:
        self.job, self.workshop = job, workshop
        self.width = 2 + 2 * workshop.width // job.recipe.output.shard_size
        """Enough elements at once that the episodes never run out."""
        self.progress = Funnel()
        self.halted = asyncio.Event()

    @classmethod
    @asynccontextmanager
    async def open(cls, job: Job) -> AsyncIterator["Worker"]:
        async with Workshop.open(job.recipe, workers=job.workers) as workshop:
            self = cls(job, workshop)
            beating = asyncio.create_task(self._beat())
            try:
                yield self
            finally:
                beating.cancel()

    async def _beat(self) -> None:
        """Say how far we are, and hear whether another worker has stopped the run."""
        name, scratch = f"progress/{uuid.uuid4().hex}", self.job.scratch
        while not self.halted.is_set():
            await asyncio.sleep(HEARTBEAT)
            await asyncio.to_thread(scratch.write, name, self.progress.model_dump_json())
            if await asyncio.to_thread(scratch.read, "halt"):
                self.halted.set()

    async def _all(self, work: Iterable[Awaitable[Value]]) -> list[Value] | None:
        """The results, or None once the run is halted. An error of ours halts it."""
        tasks = [asyncio.ensure_future(item) for item in work]
        results, halt = asyncio.gather(*tasks), asyncio.ensure_future(self.halted.wait())
        try:
            await asyncio.wait([results, halt], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            return results.result() if results.done() else None
        except TurnsmithError as error:
            self.job.scratch.write("halt", json.dumps([isinstance(error, InputError), str(error)]))
            self.halted.set()
            return None
        finally:
            for task in (*tasks, halt):
                task.cancel()
            await asyncio.gather(results, *tasks, return_exceptions=True)

    async def plan_block(self, block: int, *, graph: ToolGraph) -> list[int]:
        numbers = range(block * BLOCK, (block + 1) * BLOCK)
        if candidates := await self._all(self.workshop.plan(graph, n) for n in numbers):
            self.job.write_block(block, {c.index: c.task for c in candidates if c.task})
            marks = [(c.loss, c.task and fingerprint(c.task)) for c in candidates]
            self.job.scratch.write(f"planned/{block}", json.dumps(marks))
            self.progress.candidates += len(candidates)
        return [block]

    async def produce_shard(self, element: tuple[int, Sequence[int]]) -> list[int]:
        shard, funnel = element[0], Funnel()

        async def produce(task: Task) -> list[Trajectory]:
            trajectories = await self.workshop.produce(task)
            for trajectory in trajectories:
                self.progress.count(trajectory)
            return trajectories

        tasks = [] if self.halted.is_set() else self.job.read_tasks(element[1])
        if made := await self._all(map(produce, tasks)):
            trajectories = [trajectory for rollouts in made for trajectory in rollouts]
            for trajectory in trajectories:
                funnel.count(trajectory)
            rows = [trajectory_row(trajectory, self.workshop.stage) for trajectory in trajectories]
            await asyncio.to_thread(self._write, shard, rows, funnel)
        return [shard]

    def _write(self, number: int, rows: list[Row], funnel: Funnel) -> None:
        files = list(encode_shards(number, rows))
        for shard, data in files:
            Dataset(self.job.folder).staging.write(shard.path, data)
        receipt = Receipt(shards=tuple(shard for shard, _ in files), funnel=funnel)
        self.job.scratch.write(f"receipts/{number}", receipt.model_dump_json())
