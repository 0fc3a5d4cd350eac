"""`python -m workers.celery beat` and `... worker -Q NAME`: how `morrow up` starts its parts.

They do what the `celery` command does, without loading its shell and Flower into every process.
"""

import argparse
import sys
from collections.abc import Sequence

from workers.app import app


def main(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=("beat", "worker"))
    parser.add_argument("-Q", dest="queues")
    arguments = parser.parse_args(words)
    sys.argv = ["-P", "-m", "workers.celery", *words]  # on SIGHUP a worker runs Python again with these
    if arguments.part == "beat":
        app.Beat(quiet=True).run()
    else:
        worker = app.Worker(queues=arguments.queues, quiet=True, without_gossip=True, without_mingle=True)
        worker.start()
        sys.exit(worker.exitcode)


if __name__ == "__main__":
    main(sys.argv[1:])
