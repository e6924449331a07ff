"""The workers of one run: each step goes to the runner, while this thread coordinates them."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from turnsmith.errors import RunError
from turnsmith.pipelines.coordinator import Coordinator
from turnsmith.pipelines.job import Job
from turnsmith.pipelines.lock import is_running
from turnsmith.pipelines.runners import Runner
from turnsmith.pipelines.worker import Work
from turnsmith.schemas.reports import Funnel

Watcher = Callable[[Funnel], None]

GRACE_SECONDS = 5
"""How long halted workers get to save their replies."""


class Crew:
    def __init__(self, job: Job, runner: Runner, watch: Watcher | None) -> None:
        self.job, self.runner, self.watch = job, runner, watch
        self.coordinator = Coordinator(job)
        self.planned = 0

    def spread(self, work: Work, elements: Sequence[Any]) -> None:
        """Have the workers do `work` for every element."""
        if not elements:
            return
        self.coordinator.beat()
        pipeline, failures = self.runner.build(self.job, work, elements), list[Exception]()
        over = threading.Event()

        def run() -> None:
            try:
                self.runner.run(pipeline)
            except Exception as error:
                failures.append(error)
            over.set()

        threading.Thread(target=run, daemon=True).start()
        try:
            while not over.wait(self.job.scratch.pulse):
                self._beat()
            self._beat()
        except BaseException:
            with suppress(OSError):
                self.coordinator.halt()
            over.wait(GRACE_SECONDS)
            raise
        for error in failures:
            self.coordinator.halt()
            words = (str(error).strip() or type(error).__name__).splitlines()[-1]
            if isinstance(error, RunError):
                raise RunError(words.partition(" [while running")[0]) from error
            raise RunError(f"a worker failed: {words}\nRun again to go on from here.") from error

    def _beat(self) -> None:
        self.coordinator.beat()
        if self.runner.local:  # Beam would wait for a dead worker for ever
            for report in list(self.coordinator.reports.values()):
                if not report.closed and not is_running(report.pid):
                    self._mourn(report.pid)
        if self.watch:
            self.watch(self.coordinator.progress + Funnel(planned=self.planned))

    def _mourn(self, pid: int) -> None:
        self.coordinator.listen()  # it may have closed since its last report
        if any(r.pid == pid and not r.closed for r in self.coordinator.reports.values()):
            raise RunError("a worker process died. Run again to go on from here.")
