"""Each limit that refuses, with input just past it. Limits that only shorten text are left to the tests."""

import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from agent.agenda import directives, sanitiser, writer
from agent.channels.mail import compose, dmarc, parse
from agent.core.errors import InputError
from agent.documents import document
from agent.documents.reader import read_document
from agent.fetch import download, verify
from agent.knowledge import folders, memory, skills, vault
from agent.promises import finder
from agent.text import html
from agent.web import phone_reports

NOW = datetime(2027, 1, 5, tzinfo=UTC)
HEAD = b"From: owner@example.com\n"


def mail(body=b"Hello", head=b""):
    return partial(parse.parse_mail, HEAD + head + b"\n" + body)


def multipart(count):
    return mail(b"--b\n\nx\n" * count + b"--b--\n", b"Content-Type: multipart/mixed; boundary=b\n")


def nested(depth):
    levels = b"".join(b"Content-Type: multipart/mixed; boundary=b%d_\n\n--b%d_\n" % (n, n) for n in range(depth))
    return mail(head=levels)


def checked(results):
    parsed = mail(head=f"Authentication-Results: mx.google.com; dmarc=pass header.from=example.com{results}\n".encode())
    head = parsed()
    return lambda: doubt.words("en") if (doubt := dmarc.check_dmarc(head, [dmarc.GMAIL])) else ""


def attached(name, content):
    attachment = parse.Attachment(name=name, content_type="application/octet-stream", content=content)
    return partial(read_document, attachment)


@contextmanager
def served(body):
    """A page on loopback. With no body, it redirects for ever."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if body else 302)
            self.send_header("Location", f"{self.path}x")
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def look_at(body, path=""):
    with served(body) as url:
        return verify.check_page(directives.Check(url + path, contains="Open"), ["127.0.0.1"]).evidence.words("en")


def saved(path, text):
    """In the working folder, which is the trial's own."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path.cwd()


def skill(text):
    return partial(skills.Skills(saved("a/SKILL.md", text)).read, "a")


def composed(body):
    return compose.compose(key="k", sender="a@example.com", to=["b@example.com"], subject="s", body=body, thread=None)


def remember(text):
    return memory.Memory(Path("memory.db")).add(text, source="", now=NOW)


def refusal(action):
    try:
        return str(action())
    except InputError as error:
        return str(error)


def text_for(function, *arguments):
    return lambda n: partial(function, "x" * n, *arguments)


# By name: the limit, words that its refusal holds, and a function from a size to the action that must be refused.
EDGES = {
    "description": (sanitiser.MAX_DESCRIPTION, "limit is", text_for(sanitiser.sanitise)),
    "HTML depth": (html.MAX_DEPTH, "nested", lambda n: partial(html.read_html, "<div>" * (n + 1))),
    "directive": (
        directives.MAX_VALUE,
        "longer than",
        lambda n: partial(directives.read_directives, "only if: " + "x" * n),
    ),
    "text with promises": (finder.MAX_TEXT, "limit is", text_for(finder.find_promise, NOW, UTC)),
    "written title": (writer.LONGEST_TITLE, "at most", text_for(writer.check_wording, "")),
    "written description": (writer.LONGEST_DESCRIPTION, "at most", text_for(partial(writer.check_wording, "Title"))),
    "page bytes": (download.MAX_BYTES, "larger than", lambda n: partial(look_at, b"x" * n)),
    "page redirects": (download.MAX_REDIRECTS, "redirects more", lambda n: partial(look_at, b"")),
    "page address": (download.MAX_URL, "address of more", text_for(partial(look_at, b"Open"))),
    "mail bytes": (parse.MAX_BYTES, "mail is larger", lambda n: mail(b"x" * (n - len(HEAD) - 1))),
    "mail lines": (parse.MAX_LINES, "lines", lambda n: mail(b"\n" * (n - 2))),
    "mail parts": (parse.MAX_PARTS, "parts", multipart),
    "mail nesting": (parse.MAX_NESTING, "nested", nested),
    "mail headers": (parse.MAX_HEAD, "headers are larger", lambda n: mail(head=b"X: abc\r\n" * (n // 8))),
    "one header": (parse.MAX_HEADER, "headers is longer", lambda n: mail(head=b"X: " + b"x" * n + b"\n")),
    "content header": (parse.MAX_CONTENT_HEADER, "is longer", lambda n: mail(head=b"Content-Type: %s\n" % (b";" * n))),
    "mail text": (parse.MAX_TEXT, "text is longer", lambda n: mail(b"x" * n)),
    "mail tags": (html.MAX_TAGS, "tags", lambda n: partial(html.html_to_text, "<br>" * n)),
    "sender check": (dmarc.MAX_RESULTS, "cannot be read", lambda n: checked(f" ({'x' * n})")),
    "sender comments": (dmarc.MAX_COMMENTS, "cannot be read", lambda n: checked(" (x)" * n)),
    "attached text": (document.LONGEST_TEXT, "text is longer", lambda n: attached("a.txt", b"x" * n)),
    "document bytes": (document.LARGEST_FILE, "larger than", lambda n: attached("a.pdf", b"%PDF-".ljust(n))),
    "sent body": (compose.MAX_BODY, "longer than", text_for(composed)),
    "recipients": (
        compose.MAX_RECIPIENTS,
        "at most",
        lambda n: partial(compose.read_addresses, [f"a{each}@example.com" for each in range(n)]),
    ),
    "memory": (memory.TEXT_LIMIT, "at most", text_for(remember)),
    "note": (vault.NOTE_LIMIT, "larger than", lambda n: partial(vault.Vault(saved("a.md", "x" * n)).read, "a.md")),
    "path depth": (
        folders.DEPTH_LIMIT,
        "too long",
        lambda n: partial(folders.resolve_inside, Path.cwd(), "/".join("a" * n)),
    ),
    "skill": (skills.FILE_LIMIT, "larger than", lambda n: skill("x" * n)),
    "front matter": (skills.FRONT_MATTER_LIMIT, "front matter", lambda n: skill(f"---\n{'x' * n}\n---\n")),
    "phone text": (
        phone_reports.LONGEST_TEXT,
        "at most",
        lambda n: partial(phone_reports.read_report, b'{"place": "%s"}' % (b"x" * n), NOW),
    ),
}
