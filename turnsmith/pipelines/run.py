"""The run: from a recipe to a published folder."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from os import PathLike
from typing import Any

from turnsmith import __version__
from turnsmith.errors import InputError, RunError
from turnsmith.generators.planning.graph import ToolGraph
from turnsmith.generators.planning.survey import survey
from turnsmith.generators.workshop import Workshop
from turnsmith.models.secrets import publishable
from turnsmith.pipelines.dataset import Dataset
from turnsmith.pipelines.loop import Loop
from turnsmith.pipelines.recipes import RecipeSource, load_recipe
from turnsmith.pipelines.store import Folder
from turnsmith.pipelines.tasks import DEFAULT_COUNT, plan_tasks, read_tasks
from turnsmith.pipelines.worker import HEARTBEAT, Job, Worker
from turnsmith.schemas.recipe import Recipe
from turnsmith.schemas.reports import Funnel, Manifest, Receipt
from turnsmith.schemas.trajectories import ROLES

Watcher = Callable[[Funnel], None]


def run(
    recipe: RecipeSource = None,
    *,
    out: str | PathLike[str],
    workers: int = 1,
    beam_options: Sequence[str] = (),
    watch: Watcher | None = None,
) -> Manifest:
    """Make the recipe's dataset in `out`. `watch` is told the counts so far, twice a second."""
    if workers < 1:
        raise InputError("`workers` should be at least 1.")
    job = Job(load_recipe(recipe), Folder.at(out), workers)
    recipe, dataset = job.recipe, Dataset(job.folder)

    def spread(work: Any, elements: Sequence[object]) -> None:
        from turnsmith.pipelines import runners  # Beam takes seconds to import

        runners.spread(job, work, elements, beam_options)

    planned, graph = Funnel(), None
    with Loop() as loop:
        workshop = loop.enter(Workshop.open(recipe))
        loop.run(workshop.preflight())
        dataset.claim()
        dataset.store.remove("run")
        dataset.store.write("origin", str(recipe.origin))
        with _watching(job, planned, watch):
            if recipe.tasks.file:
                numbers, planned = loop.run(read_tasks(job, workshop))
            else:
                graph = loop.run(survey(workshop.stage))
                numbers, planned = plan_tasks(job, workshop, graph, spread)
    size = recipe.output.shard_size
    shards = [(n, list(group)) for n, group in groupby(numbers, lambda number: number // size)]
    job.scratch.remove("progress")
    with _watching(job, planned, watch):
        spread(Worker.produce_shard, shards)
    receipts = [_receipt(job, number) for number, _ in shards]
    files = tuple(shard for receipt in receipts for shard in receipt.shards)
    counts: Counter[str] = Counter()
    for shard in files:
        counts[shard.config] += shard.rows
    short = graph and planned.planned < (
        DEFAULT_COUNT if recipe.tasks.count is None else recipe.tasks.count
    )
    nodes = graph.nodes.items() if graph else ()
    manifest = Manifest(
        turnsmith=__version__,
        ended="exhausted" if short else "complete",
        counts=counts,
        funnel=sum((receipt.funnel for receipt in receipts), planned),
        roles={role: recipe.models.name(role) for role in ROLES},
        rules=tuple(workshop.stage.environment.rules),
        unreachable={name: node.unreachable for name, node in nodes if node.unreachable},
        recipe=publishable(recipe.model_dump(mode="json", exclude_none=True)),
        shards=files,
    )
    dataset.publish(manifest)
    dataset.store.remove("run")
    return manifest


def tool_graph(recipe: RecipeSource = None) -> ToolGraph:
    """Probe the recipe's environment. The graph's `network` is a networkx `DiGraph`."""
    with Loop() as loop:
        workshop = loop.enter(Workshop.open(load_recipe(recipe).but(models=Recipe().models)))
        return loop.run(survey(workshop.stage))


def _receipt(job: Job, number: int) -> Receipt:
    if (data := job.scratch.read(f"receipts/{number}")) is None:
        raise RunError(f"no worker wrote shard {number}. Can they all reach {job.folder.url}?")
    return Receipt.model_validate_json(data)


@contextmanager
def _watching(job: Job, base: Funnel, watch: Watcher | None) -> Iterator[None]:
    """Meanwhile, add up what the workers report. Not every runner has metrics."""
    over, progress = threading.Event(), job.scratch / "progress"

    def poll() -> None:
        while watch and not over.wait(HEARTBEAT):
            reports = filter(None, map(progress.read, progress.names()))
            watch(sum(map(Funnel.model_validate_json, reports), base))

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
