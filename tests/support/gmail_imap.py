"""Gmail's IMAP, as far as Morrow uses it: a folder is a label, and All Mail holds every mail outside Trash and Spam.

Written from Google's description of its IMAP extensions. A command that it does not know is an error.
"""

import re
import socketserver
import threading
from dataclasses import dataclass, field
from email import message_from_bytes
from itertools import count

from agent.sandbox.message import compose

ALL_MAIL = "[Gmail]/All Mail"
FOLDERS = {  # each with its attribute and its label
    "INBOX": ("", "\\Inbox"),
    ALL_MAIL: ("\\All", ""),
    "[Gmail]/Drafts": ("\\Drafts", "\\Draft"),
    "[Gmail]/Sent Mail": ("\\Sent", "\\Sent"),
    "[Gmail]/Bin": ("\\Trash", "\\Trash"),
    "Receipts": ("", "Receipts"),
}
_WORD = re.compile(r'"((?:\\.|[^"\\])*)"|([^\s()]+)')


@dataclass
class Message:
    id: int
    thread: int
    raw: bytes
    date: str
    labels: set
    flags: set = field(default_factory=set)

    def header(self, name):
        return str(message_from_bytes(self.raw)[name] or "")


class GmailImap(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, clock):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.clock, self.messages, self.uids, self._numbers = clock, [], {}, count(1)
        self.address = "ann.owner@gmail.com"
        url = f"imap://127.0.0.1:{self.server_address[1]}"
        self.settings = {"address": self.address, "imap_url": url, "password": "an-app-password"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def receive(self, subject, sender="bo@example.net", labels=("\\Inbox",), thread=None):
        headers = {"From": sender, "To": self.address, "Subject": subject, "Message-ID": f"<{len(self.messages)}@x>"}
        return self.add(compose(headers, f"About {subject}.", None, ()), labels, thread)

    def add(self, raw, labels, thread=None):
        number = 10**18 + len(self.messages)
        self.messages.append(
            Message(number, thread or number, raw, f"{self.clock():%d-%b-%Y %H:%M:%S %z}", set(labels))
        )
        return self.messages[-1]

    def folder(self, name):
        """By UID. A mail that comes back to a folder gets a new one."""
        label, found = FOLDERS[name][1], {}
        for message in self.messages:
            if (label in message.labels or not label) and (label == "\\Trash" or "\\Trash" not in message.labels):
                found[self.uids.setdefault((name, message.id), next(self._numbers))] = message
            else:
                self.uids.pop((name, message.id), None)
        return dict(sorted(found.items()))


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.say("* OK Gimap ready")
        for line in self.rfile:
            tag, *words = (re.sub(r"\\(.)", r"\1", quoted) or atom for quoted, atom in _WORD.findall(line.decode()))
            command = "_".join(words[:2] if words[0] == "UID" else words[:1]).lower()
            try:
                getattr(self, command)(*words[command.count("_") + 1 :])
                self.say(f"{tag} OK [{'READ-ONLY' if command == 'examine' else 'READ-WRITE'}] Success")
            except (AttributeError, KeyError, AssertionError):
                self.say(f"{tag} BAD Could not parse command")

    def say(self, line):
        self.wfile.write((line if isinstance(line, bytes) else line.encode()) + b"\r\n")

    def capability(self):
        self.say("* CAPABILITY IMAP4rev1 UIDPLUS MOVE X-GM-EXT-1")

    def login(self, user, password):
        assert password == self.server.settings["password"]

    def noop(self):
        pass

    def status(self, name, item):
        self.say(f'* STATUS "{name}" (UIDNEXT 1)')

    def list(self, *pattern):
        self.say('* LIST (\\Noselect) "/" "[Gmail]"')
        for name, (attribute, _) in FOLDERS.items():
            self.say(f'* LIST ({attribute}) "/" "{name}"')

    def select(self, name, writable=True):
        self.name, self.writable = name, writable
        self.say(f"* {len(self.server.folder(name))} EXISTS\r\n* OK [UIDVALIDITY 7] UIDs valid.")

    def examine(self, name):
        self.select(name, writable=False)

    def append(self, name, *words):
        self.say("+ go ahead")
        self.server.add(self.rfile.read(int(words[-1].strip("{}"))), [FOLDERS[name][1]])
        self.rfile.readline()

    def chosen(self, uids):
        return [(uid, message) for uid, message in self.server.folder(self.name).items() if _in_set(uid, uids)]

    def uid_search(self, *criteria):
        def holds(words, position, uid, message):
            word = words.pop(0)
            if word in ("OR", "NOT"):
                answers = [holds(words, position, uid, message) for _ in range(2 if word == "OR" else 1)]
                return any(answers) == (word == "OR")
            if word[0].isdigit():
                return _in_set(position, word)
            return {
                "UNDELETED": lambda: True,
                "SINCE": lambda: bool(words.pop(0)),
                "UID": lambda: _in_set(uid, words.pop(0)),
                "TEXT": lambda: words.pop(0).lower().encode() in message.raw.lower(),
                "HEADER": lambda: message.header(words.pop(0)).find(words.pop(0)) >= 0,
                "X-GM-MSGID": lambda: int(words.pop(0)) == message.id,
                "X-GM-THRID": lambda: int(words.pop(0)) == message.thread,
                "X-GM-LABELS": lambda: words.pop(0) in message.labels,
            }[word]()

        found = []
        for position, (uid, message) in enumerate(self.server.folder(self.name).items(), 1):
            words, matches = [*criteria], True
            while words:
                matches &= holds(words, position, uid, message)
            found += [str(uid)] * matches
        self.say(" ".join(["* SEARCH", *found]))

    def uid_fetch(self, uids, *items):
        assert not any(item.startswith("BODY[") for item in items)
        for position, (uid, message) in enumerate(self.chosen(uids), 1):
            shown = message.labels - {FOLDERS[self.name][1]}  # Gmail leaves the open folder's own label out
            labels = " ".join('"{}"'.format(label.replace("\\", "\\\\")) for label in shown)
            line = (
                f'* {position} FETCH (UID {uid} INTERNALDATE "{message.date}" RFC822.SIZE {len(message.raw)} '
                f"FLAGS ({' '.join(message.flags)}) X-GM-LABELS ({labels}) X-GM-MSGID {message.id} "
                f"X-GM-THRID {message.thread}"
            ).encode()
            for section in re.findall(r"BODY\.PEEK\[(\w*)\]", " ".join(items)):
                content = message.raw.partition(b"\r\n\r\n")[0] + b"\r\n\r\n" if section else message.raw
                line += f" BODY[{section}]<0> {{{len(content)}}}\r\n".encode() + content
            self.say(line + b")")

    def uid_store(self, uids, item, *values):
        assert self.writable and "\\Deleted" not in values
        for _, message in self.chosen(uids):
            target = message.labels if "X-GM-LABELS" in item else message.flags
            if item[0] == "+":
                target.update(values)
            else:
                target.difference_update(set(values) - {FOLDERS[self.name][1]})

    def uid_move(self, uids, name):
        assert self.writable
        for _, message in self.chosen(uids):
            message.labels = (message.labels - {FOLDERS[self.name][1]}) | {FOLDERS[name][1]}


def _in_set(number, spans):
    return any(int(span.split(":")[0]) <= number <= int(span.split(":")[-1]) for span in spans.split(","))
