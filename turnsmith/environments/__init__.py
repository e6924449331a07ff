"""Where tools run. A new kind is one module with an `open_environment`, and one line here."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from turnsmith.environments.protocol import Environment, Session
from turnsmith.environments.scene import Scene, Stage
from turnsmith.errors import InputError, suggestion
from turnsmith.files import locate
from turnsmith.schemas.recipe import Recipe

__all__ = ["Environment", "Scene", "Session", "Stage", "open_stage"]

KINDS = {
    "python": "turnsmith.environments.python",
    "retail": "turnsmith.environments.retail",
}


@asynccontextmanager
async def open_stage(recipe: Recipe) -> AsyncIterator[Stage]:
    """The recipe's environment, ready for scenes, and closed afterwards."""
    kind = recipe.environment.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        problem = f"unknown kind '{kind}'" if kind else "missing"
        place = locate(recipe.origin, ("environment", "kind"))
        raise InputError(f"{place}: {problem}. {suggestion(kind, KINDS)}")
    async with await import_module(KINDS[kind]).open_environment(recipe) as environment:
        yield Stage(environment, recipe)
