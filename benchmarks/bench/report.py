"""The figures as a Markdown table, each beside its target."""

import math
import os
import platform
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.bench.morrow import IDLE_SECONDS, Morrow
from benchmarks.bench.trials import KILLS, LONG_JOBS

_MOST_SECONDS, _MOST_BYTES, _MOST_GOOGLE_CALLS, _MOST_MIB = 0.5, 10_000, 2, 150


@dataclass(frozen=True)
class Row:
    trial: str
    measure: str
    target: str
    cell: Callable  # figures to (text, whether the target is met), or to None if they hold no such figure


def _delay(delays):
    if not delays:
        return None
    if math.inf in delays:
        return f"{delays.count(math.inf)} of {len(delays)} had not started when the trial ended", False
    text = f"{max(delays):.2f} s (median {statistics.median(delays):.2f})"
    return text, min(delays) >= 0 and max(delays) <= _MOST_SECONDS


def _size(figures):
    size = figures.request_bytes
    return size and (f"{size:,} bytes", size <= _MOST_BYTES)


def _kills(figures):
    if not figures.kills:
        return None
    wrong = [f"{case}: {verdict}" for case, verdict in figures.kills.items() if verdict != "once"]
    return f"{len(KILLS) - len(wrong)} of {len(KILLS)}" + (f" ({'; '.join(wrong)})" if wrong else ""), not wrong


def _idle(figures):
    model, google = figures.idle_model_calls, figures.idle_google_calls
    if model is None:
        return None
    if google is None:
        return f"{model} model calls", not model
    return f"{model} model calls, {google} Google calls", not model and 0 < google <= _MOST_GOOGLE_CALLS


def _memory(mib):
    return mib and (f"{mib:.0f} MiB", mib <= _MOST_MIB)


def _rows(options):
    seconds, mib = f"{_MOST_SECONDS} s", f"{_MOST_MIB} MiB"
    due = f"Due time to first model request, worst of {options.samples}"
    beside = f"The same beside a {options.tick}-second job, worst of {min(options.samples, LONG_JOBS)}"
    idle = "An idle minute" if options.tick == 60 else "An idle tick"
    rows = (
        Row("on-time", due, seconds, lambda figures: _delay(figures.delays)),
        Row("beside", beside, seconds, lambda f: _delay(f.delays_beside)),
        Row("on-time", "First request for a trivial task, default tools", f"{_MOST_BYTES:,} bytes", _size),
        Row("kills", "`kill -9` before, in and after a job: finished, once", "3 of 3", _kills),
        Row("on-time", idle, f"0 model calls, {_MOST_GOOGLE_CALLS} Google calls", _idle),
        Row("on-time", "Idle memory (PSS), before any work", mib, lambda figures: _memory(figures.fresh_mib)),
        Row("on-time", "Idle memory (PSS), after the jobs", mib, lambda figures: _memory(figures.worked_mib)),
    )
    return [row for row in rows if row.trial in options.only]


def _method(options, instances, strangers):
    if options.tick != 60:
        yield f"A short form: the tick is {options.tick} seconds and not 60, and the lease and retry scale with it."
    yield (
        "Jobs are due at random seconds, the same for every contender. The model and Google are on loopback and "
        f"answer at once. Morrow's clone worker rests after {IDLE_SECONDS} idle seconds, so some jobs find it resting."
    )
    yield (
        f"Each trial has an instance of each contender to itself, {instances} in all. They have the same due times "
        "and share the processor at those moments. The first job after a start is among the samples."
    )
    if "beside" in options.only:
        yield "The long job is due at the same moment as the timed one, and is ahead of it in the list."
    if "kills" in options.only:
        yield (
            "A killed job has one effect: a mail, or for a peer a line added to a file. Every process is killed: "
            "before, and down across the due time; in, while the model is first asked; after the effect, while the "
            "model is asked for its closing answer. They are judged nearly three ticks after the last one is due."
        )
    if "on-time" in options.only:
        yield (
            "Memory is the sum over all of a contender's processes (for Morrow: `morrow up`, its children and Redis), "
            "with one instance of each running. PSS shares a page out among all that map it, this benchmark included. "
            + (
                f"{strangers} other Python processes were running, so these figures may be too low."
                if strangers
                else "No other Python process was running."
            )
        )
    if options.peers:
        yield (
            "The peers reach the model through a chat-completions adapter. hermes-agent looks for due jobs every 60 "
            "seconds from whenever it starts, so another run gives it another delay of up to a minute. nanobot "
            "cannot fetch its tokenizer's table here, and estimates tokens without it."
        )


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release()}, "
        f"Python {platform.python_version()}. Load average over the last five minutes: {os.getloadavg()[1]:.1f}."
    )


def report(results, options, strangers):
    """Print it all, and say whether Morrow met every target."""
    lines, passed = [["Measure", *results, "Morrow's target", "Met"], ["---"] * (len(results) + 3)], True
    for row in _rows(options):
        cells = {name: row.cell(figures) or ("not measured", False) for name, figures in results.items()}
        met = cells[Morrow.name][1]
        passed &= met
        lines.append([row.measure, *(text for text, _ in cells.values()), row.target, "yes" if met else "NO"])
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n")
    print(f"\n{hardware()}\n")
    for note in _method(options, len(results) * len(options.only), strangers):
        print(f"- {note}")
    for name, figures in results.items():
        for label, delays in (("alone", figures.delays), ("beside the long job", figures.delays_beside)):
            if delays:
                print(f"- {name}, {label}, in seconds: {', '.join(f'{delay:.2f}' for delay in delays)}.")
        for trouble in figures.troubles:
            print(f"- {name} could not be measured in {trouble}.")
    return passed
