"""Watches the worker processes that Beam starts here, since Beam waits for a dead one for ever."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

KEEPER = "run_worker"
"""Beam's name for a thread that waits on a worker process, and raises if that ends badly."""


@contextmanager
def deaths() -> Iterator[threading.Event]:
    """An event that a worker's death sets, in place of the traceback that it would print."""
    died, usual = threading.Event(), threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        if failure.thread and failure.thread.name == KEEPER:
            died.set()
        else:
            usual(failure)

    threading.excepthook = hook
    try:
        yield died
    finally:
        threading.excepthook = usual


def dismiss(pids: Iterable[int]) -> None:
    """End those of these workers that are still children of this process."""
    for pid in pids:
        with suppress(ChildProcessError, ProcessLookupError):
            if not os.waitpid(pid, os.WNOHANG)[0]:
                os.kill(pid, signal.SIGKILL)
    for thread in threading.enumerate():
        if thread.name == KEEPER:
            thread.join(1)
