"""Host processes, each leased for one request at a time and replaced when it dies."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from turnsmith.errors import EnvironmentFault

START_SECONDS = 120
"""How long a host may take to import the class and load its state."""
SLOW_SECONDS = 0.25
"""Another host starts when every host has been busy with one request for this long."""


def frame(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + data


class HostProcess:
    def __init__(self, blueprint: dict[str, Any], timeout: float) -> None:
        self.greeting, self.timeout = frame((blueprint, timeout)), timeout
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.busy_since = time.monotonic() + 1  # a start is slow, and no reason to start another
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "turnsmith.environments.python.host", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )

    async def exchange(self, request: tuple[Any, ...]) -> tuple[bool, Any]:
        if self.streams is None:
            self.streams = await asyncio.open_connection(sock=self.socket, limit=2**24)
            self.streams[1].write(self.greeting)
        reader, writer = self.streams
        try:
            writer.write(frame(request))
            size = int.from_bytes(await reader.readexactly(8))
            return pickle.loads(await reader.readexactly(size))  # type: ignore[no-any-return]
        except (asyncio.IncompleteReadError, ConnectionError):
            status = self.kill()
        if status == -signal.SIGALRM:
            raise EnvironmentFault(
                f"no answer within {self.timeout:g} s. If it is only slow, raise the "
                "environment's `timeout`."
            )
        raise EnvironmentFault(f"the process that runs the tools died (status {status}).")

    def kill(self) -> int:
        """End the host and whatever it started, and give its exit status."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        (self.streams[1] if self.streams else self.socket).close()
        return self.process.wait()


class HostPool:
    def __init__(self, blueprint: dict[str, Any], *, size: int, timeout: float) -> None:
        self.blueprint, self.size, self.timeout = blueprint, size, timeout
        self.hosts: list[HostProcess] = []
        self.idle: asyncio.LifoQueue[HostProcess] = asyncio.LifoQueue()
        self.waiting = 0
        self.timer: asyncio.TimerHandle | None = None

    async def ask(self, *request: Any) -> Any:
        """Have a host run one of its methods."""
        self.waiting += 1
        try:
            if self.timer is None or not self.hosts:
                self._grow()
            host = await self.idle.get()
        finally:
            self.waiting -= 1
        host.busy_since = max(host.busy_since, time.monotonic())
        try:
            served, answer = await host.exchange(request)
        except BaseException:
            host.kill()
            self.hosts = [other for other in self.hosts if other is not host]
            raise
        self.idle.put_nowait(host)
        if not served:
            raise EnvironmentFault(answer)
        return answer

    def _grow(self) -> None:
        """Start a host if requests wait and all others are stuck; look again while any wait."""
        if self.timer:
            self.timer.cancel()
            self.timer = None
        if not self.waiting:
            return
        stuck = all(time.monotonic() - host.busy_since > SLOW_SECONDS for host in self.hosts)
        if stuck and self.idle.empty() and len(self.hosts) < self.size:
            self.hosts.append(HostProcess(self.blueprint, self.timeout))
            self.idle.put_nowait(self.hosts[-1])
        self.timer = asyncio.get_running_loop().call_later(SLOW_SECONDS, self._grow)

    async def close(self) -> None:
        if self.timer:
            self.timer.cancel()
        while self.hosts:
            self.hosts.pop().kill()
