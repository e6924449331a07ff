"""Beam's own worker process, made quiet, and made to die with the run that started it.

An orphaned worker would go on buying replies.
"""

import gc
import logging
import os
import signal
import sys
import threading
import time
from contextlib import redirect_stderr
from pathlib import Path


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the run halts it, and it saves its replies
    gc.set_threshold(50_000)
    logging.disable(logging.WARNING)
    from apache_beam.runners.worker.sdk_worker_main import main

    # Its logs go to the run. What it prints is only that it cannot reach a run that has ended.
    with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere):
        main(sys.argv)
