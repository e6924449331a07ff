"""The version of the dataset that a run starts from."""

from collections import Counter
from collections.abc import Iterable

from turnsmith.errors import InputError
from turnsmith.pipelines.dataset import Dataset
from turnsmith.pipelines.plan import Choice
from turnsmith.schemas.base import digest
from turnsmith.schemas.recipe import Recipe
from turnsmith.schemas.reports import Funnel, Shard


class Previous:
    def __init__(self, dataset: Dataset, recipe: Recipe, snapshot: str) -> None:
        self.recipe, self.manifest = recipe, dataset.manifest()
        shards = self.manifest.shards if self.manifest else ()
        self.archive: tuple[Shard, ...] = ()
        """The shards that stay as they are, on the data that they were made on."""
        self.archive_funnel = Funnel()
        if self.manifest and recipe.update.new_data == "add":
            then, moved = self.manifest.snapshot, self.manifest.snapshot != snapshot
            aside = [s.but(archived_on=then) if moved and not s.archived_on else s for s in shards]
            self.archive = tuple(shard for shard in aside if shard.archived_on)
            self.archive_funnel = self.manifest.funnel if moved else self.manifest.archive
        self.archived: set[str] = set()
        """The ids of their tasks."""
        self.homes: dict[str, Shard] = {}
        """The shard of each other task."""
        self.rows: Counter[str] = Counter()
        paths = {shard.path for shard in self.archive}
        for shard in (shard for shard in shards if shard.config == "trajectories"):
            names = [row["task_id"] for row in dataset.intact_rows(shard, ["task_id"])]
            if shard.path in paths:
                self.archived.update(names)
            else:
                self.homes |= dict.fromkeys(names, shard)
                self.rows.update(names)

    def standing(self, settings: str, *, retry_failed: bool) -> frozenset[str]:
        """Retrying failures puts new settings beside the old. Any other change replaces them."""
        now, earlier = digest(settings), frozenset(self.manifest.settings if self.manifest else ())
        return earlier | {now} if retry_failed or now in earlier else frozenset({now})

    def shards_of(self, tasks: Iterable[str]) -> tuple[Shard, ...]:
        return tuple(dict.fromkeys(self.homes[name] for name in tasks if name in self.homes))

    def removed(self, choice: Choice) -> Counter[str]:
        """The rows that have no place among these tasks, by reason."""
        chosen, found = set(choice.tasks.values()), Counter[str]()
        for name, rows in self.rows.items():
            surplus = rows - self.recipe.rollouts if name in chosen else rows
            found["lapsed" if name in choice.lapsed else "unwanted"] += max(surplus, 0)
        return +found

    def refuse_drop(self, removed: Counter[str]) -> None:
        total = self.rows.total() + self.archive_funnel.judged
        if removed.total() > self.recipe.update.max_drop * total:
            raise InputError(
                f"This run would remove {removed.total()} of the dataset's {total} rows: the tasks "
                f"of {removed['lapsed']} no longer hold, and {removed['unwanted']} are not in the "
                "recipe. Nothing was changed.\nIf that is meant, add --allow-drop."
            )
