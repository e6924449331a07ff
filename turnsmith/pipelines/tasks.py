"""Settles which tasks a run has: the survivors among planned candidates, or those of a file."""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from turnsmith.errors import InputError, InvalidTask, suggestion
from turnsmith.files import locate, read_records
from turnsmith.generators.planning.graph import ToolGraph
from turnsmith.generators.planning.planner import tool_weights
from turnsmith.generators.workshop import Workshop
from turnsmith.pipelines.worker import BLOCK, Job, Worker
from turnsmith.schemas.reports import Funnel
from turnsmith.schemas.tasks import Task
from turnsmith.validators.elsewhere import read_task

DEFAULT_COUNT = 200
LEAST_YIELD = 0.03
"""Planning stops once a round of candidates gives a smaller share of new tasks."""

Spread = Callable[[Callable[..., object], Sequence[object]], None]


def plan_tasks(
    job: Job, workshop: Workshop, graph: ToolGraph, spread: Spread
) -> tuple[list[int], Funnel]:
    """The numbers of the first `count` candidates that are tasks and repeat no earlier one."""
    _check_plannable(workshop, graph)
    count = DEFAULT_COUNT if job.recipe.tasks.count is None else job.recipe.tasks.count
    funnel, survivors, seen = Funnel(), list[int](), set[str]()
    blocks, share = range(0), 0.85
    while len(survivors) < count and share >= LEAST_YIELD:
        wanted = math.ceil((count - len(survivors)) / share / BLOCK)
        blocks, before = range(blocks.stop, blocks.stop + wanted), len(survivors)
        spread(partial(Worker.plan_block, graph=graph), list(blocks))
        for block in blocks:
            marks = json.loads(job.scratch.read(f"planned/{block}") or b"[]")
            for number, (loss, mark) in enumerate(marks, block * BLOCK):
                if len(survivors) == count:
                    break
                if loss or mark in seen:
                    funnel.discarded[loss or "duplicate"] += 1
                else:
                    survivors.append(number)
                    seen.add(mark)
        share = (len(survivors) - before) / (len(blocks) * BLOCK) * 0.9
    funnel.planned, funnel.candidates = len(survivors), len(survivors) + funnel.discarded.total()
    return survivors, funnel


def _check_plannable(workshop: Workshop, graph: ToolGraph) -> None:
    recipe = workshop.recipe
    for name in sorted(recipe.tasks.weights.keys() - graph.nodes.keys()):
        place = locate(recipe.origin, ("tasks", "weights", name))
        raise InputError(f"{place}: no such tool. {suggestion(name, graph.nodes)}")
    if not tool_weights(workshop.stage, graph):
        reasons = [f"  {name}: {n.unreachable}" for name, n in graph.nodes.items() if n.unreachable]
        lead = "No task can be planned. Give the environment a `state`, or write a task file."
        raise InputError("\n".join([lead, *reasons[:5]]))


async def read_tasks(job: Job, workshop: Workshop) -> tuple[list[int], Funnel]:
    """Execute and check every task of the file now, before any model is paid."""
    path, places = job.recipe.path(job.recipe.tasks.file or ""), dict[str, str]()
    block: dict[int, Task] = {}
    for number, (place, data) in enumerate(islice(read_records(path), job.recipe.tasks.count)):
        task = read_task(data, place)
        if places.setdefault(task.id, place) is not place:
            raise InputError(
                f"{place}: the id '{task.id}' is also that of {places[task.id]}. Change one."
            )
        try:
            task = await workshop.adopt(task)
        except InvalidTask as error:
            raise InvalidTask(f"{place}: task '{task.id}': {error}") from None
        if number % BLOCK == 0 and block:
            job.write_block(number // BLOCK - 1, block)
            block = {}
        block[number] = task
    if block:
        job.write_block(max(block) // BLOCK, block)
    elif job.recipe.tasks.count != 0:
        raise InputError(f"{path}: holds no task. Write one JSON object a line.")
    return list(range(len(places))), Funnel(candidates=len(places), planned=len(places))
