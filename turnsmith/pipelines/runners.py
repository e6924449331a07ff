"""Runs one step of a job as a Beam pipeline, on this machine or on the runner that options name."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from turnsmith.pipelines.transforms import AsyncDoFn, Work
from turnsmith.pipelines.worker import Job, Worker


def spread(job: Job, work: Work, elements: Sequence[Any], beam_options: Sequence[str]) -> None:
    """Have the job's workers do `work` for every element."""
    if not elements:
        return
    job = replace(job, workers=min(job.workers, len(elements)))
    logging.getLogger("apache_beam").setLevel(logging.ERROR)
    with beam.Pipeline(options=_options(job.workers, beam_options)) as pipeline:
        _ = (
            pipeline
            | beam.Create(elements)
            | beam.ParDo(AsyncDoFn(partial(Worker.open, job), work))
        )
    job.raise_if_halted()


def _options(workers: int, given: Sequence[str]) -> PipelineOptions:
    """The runner is always named: Beam's default one tries to download Prism."""
    local = [
        "--runner=FnApiRunner",
        f"--direct_num_workers={workers}",
        f"--direct_running_mode={'multi_processing' if workers > 1 else 'in_memory'}",
    ]
    return PipelineOptions([*local, *given])
