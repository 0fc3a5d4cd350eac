"""Input past a limit is refused quickly, and no parser takes more than linear time.

    python -m benchmarks.limits

Each trial runs in a process of its own, under caps on CPU time and address space. Times are CPU time.
"""

import math
import multiprocessing
import os
import resource
import sys
import tempfile
import time

import psutil

from benchmarks.limits.awkward import PARSERS
from benchmarks.limits.edges import EDGES, refusal
from benchmarks.rig import isolate
from benchmarks.table import report

CPU_CAP_SECONDS = 10
MEMORY_CAP = 512 * 2**20  # beyond what the imports take
QUICK_SECONDS = 1
LINEAR = 8  # for four times the input: linear is 4 and quadratic is 16
NOISE_SECONDS = 0.005  # a shorter time counts as this long


def capped(trial, *arguments):
    """What the trial returns, or None if it broke or reached a cap."""
    context = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)

    def run(folder):
        os.chdir(folder)
        space = psutil.Process().memory_info().vms + MEMORY_CAP
        resource.setrlimit(resource.RLIMIT_AS, (space, space))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_SECONDS, CPU_CAP_SECONDS))
        sending.send(trial(*arguments))

    with tempfile.TemporaryDirectory() as folder:
        process = context.Process(target=run, args=(folder,))
        process.start()
        process.join()
    return receiving.recv() if process.exitcode == 0 else None


def timed(action):
    start = time.process_time()
    answer = refusal(action)
    return time.process_time() - start, answer[:300]


def past_the_edge(limit, words, build):
    seconds, answer = timed(build(limit + 1))
    return seconds, words in answer


def growth(size, prepare, text):
    small, large = (min(timed(prepare(text(n)))[0] for _ in range(2)) for n in (size // 4, size))
    return large / max(small, NOISE_SECONDS), large


def edge_rows():
    for name, edge in EDGES.items():
        seconds, refused = capped(past_the_edge, *edge) or (math.inf, False)
        took = f"{seconds * 1000:.0f} ms" if refused else "not refused"
        yield name, f"{edge[0]:,}", took, f"{QUICK_SECONDS} s", refused and seconds <= QUICK_SECONDS


def parser_rows():
    for name, (size, prepare, texts) in PARSERS.items():
        figures = {kind: capped(growth, size, prepare, text) or (math.inf, math.inf) for kind, text in texts.items()}
        worst, slowest = max(figures, key=figures.get), max(seconds for _, seconds in figures.values())
        times = figures[worst][0]
        cells = name, len(texts), f"{size:,}", f"{slowest * 1000:.0f} ms", f"{times:.1f} on `{worst}`"
        yield *cells, f"at most {LINEAR}", times <= LINEAR


def main():
    isolate()
    edges = report(("Limit", "Size", "Just past it, refused in", "Target"), list(edge_rows()))
    print()
    heading = ("Parser", "Inputs", "4n characters", "Slowest", "Worst growth from n to 4n", "Target")
    return report(heading, list(parser_rows())) or edges


if __name__ == "__main__":
    sys.exit(main())
