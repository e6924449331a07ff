"""What a run counts, and the manifest in which it says so."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field

from turnsmith.schemas.base import Json, Record
from turnsmith.schemas.tools import Check
from turnsmith.schemas.trajectories import Ending, Trajectory, Usage

FORMAT_VERSION = 1


class Funnel(BaseModel):
    """Where the candidates went. Funnels of separate workers add up."""

    candidates: int = 0
    discarded: Counter[str] = Field(default_factory=Counter)
    """Candidates that never became tasks, by reason."""
    planned: int = 0
    phrased: int = 0
    writers: Counter[str] = Field(default_factory=Counter)
    """Phrased tasks, by who wrote their requests."""
    simulated: int = 0
    accepted: int = 0
    rejected: Counter[str] = Field(default_factory=Counter)
    """Rollouts, by reason."""
    blamed: Counter[str] = Field(default_factory=Counter)
    examples: dict[str, str] = {}
    """One rejection's detail for each reason."""
    tools: Counter[str] = Field(default_factory=Counter)
    """Calls in accepted rollouts."""
    usage: Usage = Usage()

    def count(self, trajectory: Trajectory) -> None:
        verdict = trajectory.verdict
        assert verdict, "count only what has been verified"
        if trajectory.rollout == 0 and trajectory.messages:
            self.phrased += 1
            self.writers[trajectory.task.writer] += 1
        self.simulated += bool(trajectory.messages) and trajectory.ending is not Ending.INVALID_TASK
        self.usage += trajectory.usage
        if verdict.reason is None:
            self.accepted += 1
            self.tools.update(c.name for m in trajectory.messages if m.train for c in m.tool_calls)
        else:
            self.rejected[verdict.reason] += 1
            self.blamed[str(verdict.blame)] += 1
            self.examples.setdefault(verdict.reason, verdict.detail or "")

    def __add__(self, other: "Funnel") -> "Funnel":
        sums = {name: value + getattr(other, name) for name, value in self if name != "examples"}
        return Funnel.model_construct(**sums, examples=other.examples | self.examples)


class Shard(Record):
    """A Parquet file of the dataset. Its name holds a hash of its bytes."""

    config: str
    split: str = "train"
    path: str
    rows: int


class Receipt(Record):
    """What a worker passes on for a batch of trajectories, in their stead."""

    shards: tuple[Shard, ...]
    funnel: Funnel


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    turnsmith: str
    """The version that wrote the dataset."""
    ended: Literal["complete", "exhausted"] = "complete"
    """`exhausted`: the environment gave fewer distinct tasks than the recipe asks for."""
    counts: dict[str, int]
    """Rows in each config."""
    funnel: Funnel
    roles: dict[str, str]
    rules: tuple[Check, ...] = ()
    unreachable: dict[str, str] = {}
    """The tools that no task could use, and why."""
    recipe: dict[str, Json]
    """Without secrets."""
    shards: tuple[Shard, ...]
