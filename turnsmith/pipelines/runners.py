"""Runs one step of a job as a Beam pipeline, on this machine or on the runner that options name."""

import math
import shlex
import sys
from collections.abc import Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from turnsmith.errors import InputError
from turnsmith.pipelines.job import Job
from turnsmith.pipelines.worker import Work, do_part

LOCAL = (None, "fnapi", "direct")
ELEMENTS_TO_A_PART = 20
"""On a runner whose size we do not know."""


class Runner:
    """A step's elements are dealt into few, long parts, since each part ends in a drain."""

    def __init__(self, options: Sequence[str], workers: int) -> None:
        self.options, self.workers = list(options), workers
        named = self._parsed().view_as(StandardOptions).runner
        self.name = named and named.rpartition(".")[2].lower().removesuffix("runner")
        self.local = self.name in LOCAL
        if self.name == "dask":
            self._meet_dask()
        self._pipeline(1)

    def build(self, job: Job, work: Work, elements: Sequence[Any]) -> beam.Pipeline:
        known = self.local or self.workers > 1
        count = self.workers if known else math.ceil(len(elements) / ELEMENTS_TO_A_PART)
        parts = [list(elements[at::count]) for at in range(min(count, len(elements)))]
        pipeline = self._pipeline(len(parts))
        _ = pipeline | "Parts" >> beam.Create(parts) | "Work" >> beam.Map(do_part, job, work)
        return pipeline

    def run(self, pipeline: beam.Pipeline) -> None:
        result = pipeline.run()
        try:
            result.wait_until_finish()
        finally:
            if self.name == "dask":
                result.client.close()

    def _parsed(self, *defaults: str) -> PipelineOptions:
        return PipelineOptions([*defaults, *self.options])

    def _pipeline(self, parts: int) -> beam.Pipeline:
        """FnApiRunner unless the options name another. Beam's default one downloads Prism."""
        runner: Any = None
        defaults = []
        if self.local and parts > 1:
            command = f"exec {shlex.quote(sys.executable)} -m turnsmith.pipelines.subprocess_worker"
            environment = SubprocessSDKEnvironment.from_command_string(command)
            runner = FnApiRunner(default_environment=environment)
            defaults = [f"--direct_num_workers={parts}"]
        elif self.local:
            runner = FnApiRunner()
        elif self.name == "dask" and not any("partition" in option for option in self.options):
            defaults = ["--dask_partition_size=1"]
        if self.name == "dask":
            runner = "apache_beam.runners.dask.dask_runner.DaskRunner"  # Beam knows no short name
        try:
            return beam.Pipeline(runner, self._parsed(*defaults))
        except (ValueError, ImportError) as error:
            raise InputError(f"Beam refuses the options after `--`. {error}") from None

    def _meet_dask(self) -> None:
        """Reach the scheduler now. Unless told otherwise, make one part for each of its workers."""
        try:
            from apache_beam.runners.dask.dask_runner import DaskOptions
            from distributed import Client
        except ImportError:
            raise InputError(
                "DaskRunner needs the `dask` extra. In turnsmith's folder: pip install '.[dask]'"
            ) from None
        given = self._parsed().view_as(DaskOptions)
        if not (given.address or given.scheduler_file):
            return
        try:
            with Client(given.address, scheduler_file=given.scheduler_file, timeout=8) as client:
                self.workers = self.workers if self.workers > 1 else max(len(client.nthreads()), 1)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach the Dask scheduler ({error}). Start it, or correct its address."
            ) from None
