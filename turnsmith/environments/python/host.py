"""The process in which a user's class runs. It answers requests in turn, until its pipe ends."""

import asyncio
import datetime
import inspect
import json
import pickle
import signal
import socket
import sys
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from turnsmith.environments.changes import differences, without
from turnsmith.environments.python import determinism, loading, sharing
from turnsmith.environments.python.pool import START_SECONDS, frame
from turnsmith.environments.python.signatures import Method
from turnsmith.environments.python.world import World, plain, world_of
from turnsmith.errors import InputError
from turnsmith.schemas.base import Json, digest, encodable
from turnsmith.schemas.tools import Change, Check, Result, Tool


class Host:
    def __init__(self, blueprint: dict[str, Any], timeout: float) -> None:
        self.blueprint, self.timeout = blueprint, timeout
        self.world = lru_cache(maxsize=64)(self._world)

    @cached_property
    def classes(self) -> list[type]:
        folder: Path = self.blueprint["folder"]
        return [loading.find_class(target, folder) for target in self.blueprint["targets"]]

    @cached_property
    def methods(self) -> dict[str, Method]:
        return loading.find_methods(self.classes, self.blueprint["setup"])

    def _world(self, state: str | None, date: datetime.date) -> World:
        classes, text = self.classes, state or self.blueprint["state"]

        def build() -> list[object]:
            determinism.fix(date, "setup")
            return loading.build(classes, self.blueprint["setup"], text and json.loads(text))

        return world_of(build, lambda objects, call: self._run(objects, date, *call))

    def describe(self) -> tuple[list[Tool], list[Check], str, list[Path]]:
        """The tools, the rules, the name of the starting data, and the user's own modules."""
        tools, start = [method.tool for method in self.methods.values()], self.state()
        data = self.blueprint["state"] or without(start, self.blueprint["volatile"])
        return tools, loading.find_rules(self.classes), digest(data, length=12), loading.sources()

    def state(self) -> Json:
        return self.world(None, self.blueprint["date"]).start

    def call(
        self,
        state: str | None,
        date: datetime.date,
        snapshot: bytes | None,
        *call: Any,
    ) -> tuple[str, bool, bytes | None, tuple[Change, ...]]:
        """The result's text, whether it is an error and, if anything changed, what."""
        world = self.world(state, date)
        objects = world.restore(snapshot)
        signal.setitimer(signal.ITIMER_REAL, self.timeout)
        text, error = self._run(objects, date, *call)
        signal.setitimer(signal.ITIMER_REAL, START_SECONDS)
        if error or (after := world.save(call)) is None:
            return text, error, None, ()
        changes = differences(world.start, world.view(), self.blueprint["volatile"])
        return text, False, after, tuple(changes)

    def _run(
        self, objects: list[object], date: datetime.date, name: str, arguments: Json, seed: str
    ) -> tuple[str, bool]:
        determinism.fix(date, seed)
        try:
            value = self.methods[name].invoke(objects, arguments)
            if inspect.iscoroutine(value):
                value = asyncio.run(value)
            value = plain(list(value) if inspect.isgenerator(value) else value)
        except BaseException as error:  # a tool's sys.exit() is its error, not our end
            named = isinstance(error, KeyError | SystemExit) or not str(error)
            message = f"{type(error).__name__}: {error}" if named else str(error)
            return encodable(Result.failure(message).text), True
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        refused = isinstance(value, dict) and value.get("error") not in (None, False, "")
        return encodable(text), refused


def serve(connection: socket.socket) -> None:
    """The alarm keeps its default action, so the kernel ends a hang even inside C code."""
    incoming = connection.makefile("rb")

    def receive() -> Any:
        size = int.from_bytes(incoming.read(8))
        return pickle.loads(incoming.read(size)) if size else None

    determinism.install()
    sharing.install()
    if (greeting := receive()) is None:
        return
    host = Host(*greeting)
    while request := receive():
        signal.setitimer(signal.ITIMER_REAL, START_SECONDS)
        try:
            answer = True, getattr(host, request[0])(*request[1:])
        except InputError as error:
            answer = False, str(error)
        except Exception as error:
            answer = False, loading.explain(error)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.sendall(frame(answer))


if __name__ == "__main__":
    try:
        serve(socket.socket(fileno=int(sys.argv[1])))
    except ConnectionError:
        sys.exit(0)  # the run that started this host is gone
