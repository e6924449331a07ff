"""Runs one step of a job as a Beam pipeline, on this machine or on the runner that options name."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from turnsmith.errors import InputError
from turnsmith.pipelines.transforms import AsyncDoFn, Work
from turnsmith.pipelines.worker import Job, Worker


def spread(job: Job, work: Work, elements: Sequence[Any], beam_options: Sequence[str]) -> None:
    """Have the job's workers do `work` for every element."""
    if not elements:
        return
    job = replace(job, workers=min(job.workers, len(elements)))
    try:
        options = PipelineOptions([f"--direct_num_workers={job.workers}", *beam_options])
        pipeline = beam.Pipeline(_runner(options, job.workers), options)
    except ValueError as error:
        raise InputError(f"Beam refuses the options after `--`. {error}") from None
    with pipeline:
        step = AsyncDoFn(partial(Worker.open, job), work)
        _ = pipeline | beam.Create(elements) | beam.ParDo(step)
    job.raise_if_halted()


def _runner(options: PipelineOptions, workers: int) -> FnApiRunner | None:
    """FnApiRunner unless the options name another. Beam's default one tries to download Prism."""
    if options.view_as(StandardOptions).runner not in (None, "FnApiRunner", "DirectRunner"):
        return None
    if workers == 1:
        return FnApiRunner()
    command = f"exec {shlex.quote(sys.executable)} -m turnsmith.pipelines.subprocess_worker"
    return FnApiRunner(default_environment=SubprocessSDKEnvironment.from_command_string(command))
