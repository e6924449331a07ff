"""Real servers on loopback, and the command line as a process that a test can kill."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PATIENCE = 240
"""Seconds after which a wait counts as a hang."""
WEED = shutil.which("weed") or shutil.which(
    "weed", path=Path.home() / ".cache/turnsmith/seaweedfs/bin"
)
BUCKET, KEY, SECRET = "datasets", "dummy-key", "dummy-secret"


def until(condition, *running):
    """Wait for a true value, for as long as these processes live."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        for process in running:
            assert process.poll() is None, f"{process.args} ended: {process.communicate()}"
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def hold_replies(endpoint, condition):
    """While the condition holds, the mock keeps its replies back. So no test races with a run."""
    compose = endpoint.compose

    async def held(*arguments):
        while condition():
            await asyncio.sleep(0.02)
        return await compose(*arguments)

    endpoint.compose = held


def closed_ports(count):
    """Ports that were free a moment ago."""
    with ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in bound]


@contextmanager
def process(*command, env=None, **options):
    variables = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
    with subprocess.Popen(list(map(str, command)), env=variables, text=True, **options) as started:
        try:
            yield started
        finally:
            started.kill()


def command_line(*arguments, env=None):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return process(sys.executable, "-m", "turnsmith", *arguments, env=env, **pipes)


def ending(started):
    """Its exit status, and what it printed."""
    printed = started.communicate(timeout=PATIENCE)[0]
    assert "Traceback" not in printed, printed
    return started.returncode, printed


class Cluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]

    @property
    def options(self):
        return ["--runner=DaskRunner", f"--dask_client_address={self.address}"]


@contextmanager
def dask_cluster(folder, *, workers=2, threads=1, env=None):
    from distributed import Client

    file = folder / "scheduler.json"
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        log = stack.enter_context((folder / "dask.log").open("w"))

        def start(*role):
            command = (sys.executable, "-m", "dask", *role, *loopback, "--scheduler-file", file)
            options = {"cwd": folder, "stdout": log, "stderr": log}
            variables = {"TMPDIR": str(folder)} | (env or {})
            return stack.enter_context(process(*command, env=variables, **options))

        scheduler = start("scheduler", "--port", 0)
        started = [start("worker", "--no-nanny", "--nthreads", threads) for _ in range(workers)]
        with Client(scheduler_file=str(file), timeout=PATIENCE, set_as_default=False) as client:
            until(lambda: len(client.nthreads()) == workers, scheduler, *started)
            address = client.scheduler.address
        yield Cluster(address, scheduler, started)


@contextmanager
def s3_server(folder):
    """SeaweedFS with one bucket. Gives the variables that lead a client there and nowhere else."""
    import s3fs

    def identity(name, *actions):
        keys = [{"accessKey": name, "secretKey": SECRET}]
        return {"name": name, "credentials": keys, "actions": actions}

    # An administrator's write would make a missing bucket, which Amazon's S3 never does.
    identities = [identity("admin", "Admin"), identity(KEY, "Read", "Write", "List")]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, closed_ports(len(names)), strict=True))
    flags = [
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-dir=."),
        *("-master.telemetry=false", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-master.raftHashicorp", "-master.volumeSizeLimitMB=64", "-volume.max=32"),
        *("-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    url = f"http://127.0.0.1:{ports['s3.port']}"

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
            return True

    with (
        ExitStack() as litter,
        (folder / "weed.log").open("w") as log,
        process(WEED, "server", *flags, cwd=folder, stdout=log, stderr=log) as weed,
    ):
        for part in parts:
            name = f"seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock"
            litter.callback(Path("/tmp", name).unlink, missing_ok=True)
        until(listening, weed)
        region = {"region_name": "us-east-1"}
        admin = s3fs.S3FileSystem(
            key="admin", secret=SECRET, endpoint_url=url, client_kwargs=region
        )
        admin.call_s3("create_bucket", Bucket=BUCKET)
        admin.pipe_file(f"{BUCKET}/first", b"The first write waits for the server's volumes.")
        yield {
            "AWS_ENDPOINT_URL": url,
            "AWS_ENDPOINT_URL_S3": url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
