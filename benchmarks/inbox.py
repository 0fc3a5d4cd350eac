"""What a large inbox costs on Dovecot: `python -m benchmarks.inbox [MAILS...]`.

Each look follows the arrival of five mails. Bytes are those that Morrow reads from the server, and memory is the peak
of what it allocates meanwhile. CPU is Morrow's own. The whole time includes Dovecot's, which grows with a Maildir.
"""

import imaplib
import os
import statistics
import sys
import time
import tracemalloc
from contextlib import contextmanager
from unittest.mock import patch

from agent.inboxes.new_mail import look
from agent.inboxes.query import Query, read_query
from agent.inboxes.search import search
from benchmarks.rig import isolate, own_redis, own_world
from benchmarks.table import report
from tests.support.inboxes import own_inbox
from tests.support.mail_servers import Dovecot

LOOKS = 5


def fill(inbox, count, now):
    """One mail every ten minutes, up to three days ago."""
    for part in ("cur", "new", "tmp"):
        inbox.dovecot.make_folder(inbox.maildir / part)
    for number in range(count):
        at = int(now.timestamp()) - 3 * 86400 - 600 * (count - number)
        raw = (
            f"From: p{number % 997}@example.net\r\nSubject: Mail {number}\r\nMessage-ID: <{number}@x>\r\n\r\nHello.\r\n"
        )
        file = inbox.maildir / "cur" / f"{at}.M{number}.old,S={len(raw)},W={len(raw)}:2,S"
        file.write_bytes(raw.encode())
        os.utime(file, (at, at))
    with inbox.client():  # Dovecot indexes it now, as a server in use would have long ago
        pass


@contextmanager
def metered():
    cost = {"bytes": 0}

    def counting(real):
        def read(*arguments):
            cost["bytes"] += len(data := real(*arguments))
            return data

        return read

    with patch.multiple(imaplib.IMAP4, read=counting(imaplib.IMAP4.read), readline=counting(imaplib.IMAP4.readline)):
        tracemalloc.start()
        began, cpu = time.perf_counter(), time.process_time()
        yield cost
        cost |= {"ms": round(1000 * (time.perf_counter() - began)), "KiB": tracemalloc.get_traced_memory()[1] // 1024}
        cost["CPU ms"] = round(1000 * (time.process_time() - cpu))
        tracemalloc.stop()


def measure(world, inbox):
    inboxes, costs = world.services.inboxes, {"what is new": []}

    def new(cursor):
        with inboxes["mine"].session() as session:
            return look(session, cursor, Query(), inboxes.is_automatic, world.now)

    cursor = new(None).cursor
    for round_ in range(LOOKS):
        for number in range(5):
            inbox.receive(f"New {round_} {number}")
        with metered() as cost:
            found = new(cursor)
        assert len(found.wanted) == 5
        cursor = found.cursor
        costs["what is new"].append(cost)
    for name, words in (("a search that every mail matches", "hello"), ("a search that none matches", "from:nobody")):
        with metered() as cost, inboxes["mine"].session() as session:
            search(session, read_query(words, world.now, world.settings.zone), inboxes.is_automatic)
        costs[name] = [cost]
    return {
        f"{name}, {unit}": statistics.median(cost[unit] for cost in each)
        for name, each in costs.items()
        for unit in ("bytes", "KiB", "CPU ms", "ms")
    }


def main():
    isolate()
    sizes, results = list(map(int, sys.argv[1:] or (10_000, 100_000))), []
    with own_redis() as redis, Dovecot(extra="maildir_very_dirty_syncs = yes") as dovecot:
        for count in sizes:
            with own_world(redis) as world, own_inbox(world, dovecot, timeout_seconds=300) as inbox:
                fill(inbox, count, world.now)
                results.append(measure(world, inbox))
    rows = []
    for name in results[0]:
        figures = [result[name] for result in results]
        must_be_flat = name.endswith("KiB") or name == "what is new, bytes"
        rows.append((name, *figures, max(figures) <= 1.25 * figures[0] if must_be_flat else None))
    sys.exit(report(("Mails", *(f"{count:,}" for count in sizes)), rows))


if __name__ == "__main__":
    main()
