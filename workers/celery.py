"""`python -m workers.celery beat` and `... worker -Q NAME`: how `morrow up` starts its parts.

They do what the `celery` command does, without loading its shell and Flower into every process.
"""

import argparse
import os
import sys
import threading
from collections.abc import Sequence

import celery.apps.worker
from celery import beat, signals

from agent.core.log import log_and_continue
from agent.runtime.memory import keep_memory_low
from workers.app import app, settings
from workers.threads import ThreadPool


def main(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=("beat", "worker"))
    parser.add_argument("-Q", dest="queues")
    parser.add_argument("--threads", action="store_true", help="for a supervisor that restarts the worker")
    parser.add_argument("--beat", action="store_true", help="run beat in a thread; it needs --threads")
    arguments = parser.parse_args(words)
    sys.argv = ["-P", "-m", "workers.celery", *words]  # on SIGHUP a worker runs Python again with these
    if arguments.part == "beat":
        app.Beat(quiet=True).run()
    else:
        if arguments.threads:
            keep_memory_low(settings())
        if arguments.beat:
            signals.worker_ready.connect(_start_beat)
        celery.apps.worker.safe_say = lambda *_: None  # or each rest puts "Warm shutdown" in the log
        pool = ThreadPool if arguments.threads else None
        worker = app.Worker(
            queues=arguments.queues, pool_cls=pool, quiet=True, without_gossip=True, without_mingle=True
        )
        worker.start()
        sys.exit(worker.exitcode)


def _start_beat(**_: object) -> None:
    def run() -> None:
        with log_and_continue("beat"):
            beat.Service(app, scheduler_cls=app.conf.beat_scheduler).start()
        os._exit(1)  # for the supervisor to start both again

    threading.Thread(target=run, daemon=True, name="beat").start()


if __name__ == "__main__":
    main(sys.argv[1:])
