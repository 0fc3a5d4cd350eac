"""What a large inbox costs on Dovecot: `python -m benchmarks.inbox [--maildir] [MAILS...]`.

Each look follows the arrival of five mails. Bytes are those that Morrow reads from the server, and memory is the peak
of what it allocates meanwhile. CPU is Morrow's own. The whole time includes Dovecot's. That is flat with
its mdbox format. With --maildir it grows: Dovecot takes longer to open a large Maildir after a delivery.
"""

import argparse
import imaplib
import statistics
import sys
import time
import tracemalloc
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

from imapclient import IMAPClient

from agent.inboxes.new_mail import look
from agent.inboxes.query import Query, read_query
from agent.inboxes.search import search
from benchmarks.rig import isolate, own_redis, own_world
from benchmarks.table import report
from tests.support.inboxes import own_inbox
from tests.support.mail_servers import HOST, Dovecot

LOOKS = 9
MAIL = "From: p{0}@example.net\r\nSubject: Mail {1}\r\nMessage-ID: <{1}@x>\r\n\r\nHello.\r\n"
MDBOX, MAILDIR = "mail_location = mdbox:~/mdbox", "maildir_very_dirty_syncs = yes"


def deliver(inbox, numbers, arrival):
    """Over IMAP, which works with any of Dovecot's formats."""
    with IMAPClient(HOST, inbox.dovecot.port, ssl=False) as client:
        client.login(inbox.address, inbox.dovecot.password)
        for first in range(0, len(numbers), 1000):
            batch = numbers[first : first + 1000]
            client.multiappend(
                "INBOX", [{"msg": MAIL.format(each % 997, each), "date": arrival(each)} for each in batch]
            )


def fill(inbox, count, now):
    """One mail every ten minutes, up to three days ago."""
    deliver(inbox, range(count), lambda number: now - timedelta(days=3, minutes=10 * (count - number)))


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


def measure(world, inbox, count):
    inboxes, costs = world.services.inboxes, {"what is new": []}

    def new(cursor):
        with inboxes["mine"].session() as session:
            return look(session, cursor, Query(), inboxes.is_automatic, world.now)

    cursor = new(None).cursor
    for first in range(count, count + 5 * LOOKS, 5):
        deliver(inbox, range(first, first + 5), lambda number: world.now)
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maildir", action="store_true")
    parser.add_argument("mails", type=int, nargs="*", default=[10_000, 100_000])
    arguments = parser.parse_args()
    isolate()
    sizes, results = arguments.mails, []
    with own_redis() as redis, Dovecot(extra=MAILDIR if arguments.maildir else MDBOX) as dovecot:
        for count in sizes:
            with own_world(redis) as world, own_inbox(world, dovecot, timeout_seconds=300) as inbox:
                fill(inbox, count, world.now)
                results.append(measure(world, inbox, count))
    rows = []
    for name in results[0]:
        figures = [result[name] for result in results]
        must_be_flat = name.endswith("KiB") or name == "what is new, bytes"
        must_be_flat |= name == "what is new, ms" and not arguments.maildir
        rows.append((name, *figures, max(figures) <= 1.25 * figures[0] if must_be_flat else None))
    sys.exit(report(("Mails", *(f"{count:,}" for count in sizes)), rows))


if __name__ == "__main__":
    main()
