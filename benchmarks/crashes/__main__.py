import argparse
import os
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial

from benchmarks.crashes.inbox_stories import INBOX_STORIES
from benchmarks.crashes.servers import BUILT_IN, start_matrix, start_open_servers
from benchmarks.crashes.stories import STORIES
from benchmarks.crashes.trial import record, trial
from benchmarks.crashes.tripwire import FAULTS
from benchmarks.rig import isolate, own_redis

SERVERS = {
    "google": nullcontext,
    "open": start_open_servers,
    "builtin": partial(nullcontext, BUILT_IN),
    "matrix": start_matrix,
}


def run_share(kind, cases):
    isolate()
    with own_redis() as redis_server, SERVERS[kind]() as servers:
        return [(case, faults) for case in cases if (faults := trial(redis_server, *case, servers))]


def main():
    parser = argparse.ArgumentParser(description="Crash before and after every call, and lose every answer.")
    parser.add_argument("--quick", action="store_true", help="only the calls that change something")
    parser.add_argument("--story", choices=STORIES | INBOX_STORIES, action="append")
    parser.add_argument(
        "--servers",
        choices=SERVERS,
        default="google",
        help="open: Radicale, Dovecot and SMTP; builtin: that calendar; matrix: Synapse for Telegram",
    )
    parser.add_argument("--only", metavar="TEXT", action="append", help="only the calls with this in their name")
    parser.add_argument("--sample", type=int, metavar="N", help="only N trials, chosen with a fixed seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    stories = STORIES | INBOX_STORIES if options.servers == "open" else STORIES
    if not stories.keys() >= set(options.story or ()):
        parser.error("a story in the owner's inbox needs --servers open")
    isolate()
    with own_redis() as redis_server, SERVERS[options.servers]() as servers:
        steps = {story: record(redis_server, story, servers) for story in options.story or stories}
    cases = [
        (story, index, fault)
        for story, recorded in steps.items()
        for index, step in enumerate(recorded)
        for fault in FAULTS
        if (step.writes or not options.quick)
        and any(text in f"{step.service} {step.what}" for text in options.only or [""])
    ]
    if options.sample:
        cases = random.Random(1).sample(cases, min(options.sample, len(cases)))
    for story, recorded in steps.items():
        print(f"{story}: {dict(Counter(step.service for step in recorded))}", flush=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        shares = pool.map(
            partial(run_share, options.servers), [cases[job :: options.jobs] for job in range(options.jobs)]
        )
        failures = sorted((failure for share in shares for failure in share), key=lambda failure: failure[0])
    for (story, index, fault), faults in failures:
        print(f"{story}, {fault} {steps[story][index].what}: (expected, seen) {faults}")
    print(f"{len(cases)} trials, {len(failures)} with something lost or repeated")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
