"""A host's clock and random numbers, fixed so that a call gives the same result every time."""

import datetime
import random
import sys
import uuid
from functools import lru_cache
from typing import Any

NOON = datetime.time(12, tzinfo=datetime.UTC)

_seed = ""


def install() -> None:
    """Route `uuid4`, `secrets` and unseeded generators through the `random` module's own."""
    seed = random.Random.seed

    def seed_from_module(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, random.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed_from_module  # type: ignore[method-assign]
    random._urandom = random.randbytes  # type: ignore[attr-defined]
    uuid.uuid4 = lambda: uuid.UUID(int=random.getrandbits(128), version=4)
    _set_clock(datetime.date(2000, 1, 1))


def fix(date: datetime.date, seed: str) -> None:
    global _seed
    _seed = seed
    _set_clock(date)
    random.seed(seed)


def drawn() -> bool:
    """Whether any random number was drawn since `fix`. Asking draws one."""
    following = random.random()
    random.seed(_seed)
    return following != random.random()


@lru_cache(maxsize=1)
def _set_clock(date: datetime.date) -> None:
    """Stop the clock at noon, UTC. The cache skips the work while the day stays the same."""
    _traveller().move_to(datetime.datetime.combine(date, NOON))


@lru_cache(maxsize=1)
def _traveller() -> Any:
    # Where pytest is installed, time_machine would import it, at a third of a host's start.
    hidden = sys.modules.setdefault("pytest", None) is None  # type: ignore[arg-type]
    import time_machine

    if hidden:
        del sys.modules["pytest"]
    return time_machine.travel(0, tick=False).start()
