"""The recipe: everything that decides what a run makes."""

import datetime
import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from turnsmith.schemas.base import Json, Record
from turnsmith.schemas.trajectories import PLANNER, Role


class ModelSettings(Record):
    model: str = Field(min_length=1)
    """A litellm model name, such as `openai/NAME` or `anthropic/NAME`."""
    api_base: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the key. By default, the provider's usual one."""
    concurrency: PositiveInt = 16
    """Requests in flight at once, over the whole run."""
    temperature: NonNegativeFloat | None = None
    top_p: PositiveFloat | None = None
    max_tokens: PositiveInt | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, Json] = {}
    tool_calling: Literal["native", "text"] = "native"
    """`text` lists the tools in the system prompt and reads `<tool_call>` tags from replies."""
    client: Literal["auto", "litellm"] = "auto"
    """`auto` talks straight to an `openai/` or `hosted_vllm/` model that has an `api_base`."""
    timeout: PositiveFloat = 300
    """Seconds to wait for one reply."""
    retries: NonNegativeInt = 5


class Models(Record):
    """Who plays each role. A role left out is played by the planner."""

    writer: ModelSettings | None = None
    user: ModelSettings | None = None
    agent: ModelSettings | None = None

    def cast(self) -> dict[Role, ModelSettings]:
        """The roles that have a model."""
        return {role: settings for role, settings in self if settings}  # type: ignore[misc]

    def name(self, role: Role) -> str:
        return settings.model if (settings := self.cast().get(role)) else PLANNER


class TaskSettings(Record):
    count: NonNegativeInt | None = None
    """How many tasks to make (200 by default), or to take from the top of the file."""
    file: str | None = None
    weights: dict[str, NonNegativeFloat] = {}
    """How often each tool is what the user comes for, relative to 1. At 0 it never is."""
    complexity: dict[Literal["simple", "medium", "complex"], NonNegativeFloat] = {
        "simple": 0.35,
        "medium": 0.4,
        "complex": 0.25,
    }
    """The shares of tasks with one request, with two, and with three or four."""
    rewrites: NonNegativeInt = 2
    """How often the writer may try again after its wording fails the check."""

    @model_validator(mode="after")
    def _some_complexity(self) -> Self:
        if not any(self.complexity.values()):
            raise ValueError("give at least one complexity a share above 0")
        return self


class Limits(Record):
    steps: PositiveInt = 30
    """Agent messages in a row without a word to the user."""
    replies: PositiveInt = 8
    """Messages from a simulated user about one request."""
    result_characters: Annotated[int, Field(ge=200)] = 16_000
    """Longer tool results are cut, with a note that says so."""


class Output(Record):
    shard_size: PositiveInt = 100
    """Tasks in each Parquet file."""
    license: str | None = None
    """The dataset's licence, as its card should name it."""


class Recipe(Record):
    seed: int = 0
    date: datetime.date = datetime.date(2026, 1, 15)
    """The day on which episodes take place. It is fixed, so that reruns give the same rows."""
    environment: dict[str, Json] = {"kind": "retail"}
    """`kind`, and the keys of that kind, which checks them itself."""
    tasks: TaskSettings = TaskSettings()
    rollouts: PositiveInt = 1
    models: Models = Models()
    prompts: str | None = None
    """A folder of templates that replace the bundled ones of the same name."""
    limits: Limits = Limits()
    output: Output = Output()
    origin: Path = Field(default=Path("recipe"), exclude=True)
    """The file that this was read from. Paths in the recipe are relative to its folder."""
    copies: dict[Path, Path] = Field(default={}, exclude=True)
    """On another machine: where the recipe's files and their folders are to be found."""

    def path(self, name: str) -> Path:
        path = Path(os.path.abspath(self.origin.parent / Path(name).expanduser()))  # noqa: PTH100
        return self.copies.get(path, path)
