import gzip
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from agent.agenda.directives import Check
from agent.core.errors import InputError
from agent.fetch import download
from agent.fetch.connection import is_public
from agent.fetch.download import MAX_BYTES, MAX_REDIRECTS, MAX_URL
from agent.fetch.verify import MAX_TEXT, Verdict, check_page
from agent.text.html import MAX_DEPTH


def resolve(host, port, **_):
    if not host.endswith(".test"):
        raise socket.gaierror
    return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]


def look(*arguments):
    """The verdict, with its evidence in English."""
    verdict = check_page(*arguments)
    return replace(verdict, evidence=verdict.evidence.words("en"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        answer = self.server.pages[self.path]
        with suppress(OSError):
            if callable(answer):
                return answer(self.wfile)
            status, headers, body = answer
            self.send_response(status)
            for name, value in {"Content-Type": "text/html", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.seen = {}, []
        self.url = f"http://shop.test:{self.server_port}"

    def serve(self, body="", status=200, path="/", headers=None):
        self.pages[path] = (status, headers or {}, body.encode() if isinstance(body, str) else body)

    def redirect(self, path, to):
        self.serve(status=302, path=path, headers={"Location": to})

    def look(self, path="/", allowed=("shop.test",), **tests):
        return look(Check(self.url + path, **tests), allowed, resolve)


@contextmanager
def running(site):
    threading.Thread(target=site.serve_forever, args=(0.005,), daemon=True).start()
    with site:
        yield site
        site.shutdown()


@pytest.fixture
def site():
    with running(Site()) as site:
        yield site


@pytest.mark.parametrize(
    ("body", "tests", "holds"),
    [
        ("<p>Bidding is\n <b>OP</b>EN&nbsp;now", {"contains": "open now"}, True),
        ("<p>Closed", {"contains": "Open"}, False),
        ("<p>Closed", {"lacks": "Open"}, True),
        ("<p>Open, but sold out", {"contains": "Open", "lacks": "Sold out"}, False),
        ("<p>It’s <a href='/a'>on</a> sale", {"contains": "it's on sale"}, True),
        ("<p>报名\n已开放", {"contains": "报名已开放"}, True),
        ("<p>to pen", {"contains": "open"}, False),
        (
            "<title>Open</title><script>Open</script><i hidden>Open</i><a href='/open'>Shut</a>",
            {"contains": "Open"},
            False,
        ),
        ("<div style='font-size:0'><b style='font-size:14px;color:#fff'>Open</b></div>", {"contains": "Open"}, True),
        ("<form><input type=password><input type=submit value=Bid></form>", {"contains": "Bid"}, True),
        ("<title>Shop</title><noscript>Enable scripts</noscript><div id=app></div>", {"lacks": "Closed"}, None),
        ("<!doctype html><html><head><meta charset=utf-8></head><body hidden>Open</body>", {"contains": "Open"}, None),
        ("", {"lacks": "Closed"}, None),
        ("", {}, True),
    ],
)
def test_only_visible_text_is_tested(site, body, tests, holds):
    site.serve(body)
    assert site.look(**tests).holds is holds


@pytest.mark.parametrize(("status", "holds"), [(404, False), (410, False), *((s, None) for s in (401, 403, 429, 503))])
@pytest.mark.parametrize("tests", [{}, {"lacks": "Closed"}])
def test_a_page_that_is_gone_is_false_and_one_that_fails_is_untested(site, status, holds, tests):
    site.serve("Sorry", status)
    found = site.look(**tests)
    assert found.holds is holds
    assert str(status) in found.evidence


def test_the_text_has_the_links_and_the_evidence_has_nothing_from_the_page(site):
    site.serve("<h1>Lot\u202e 7</h1><p>Open: <a href='bid'>bid here</a>")
    assert site.look(contains="Open") == Verdict(
        True, 'the page contains "Open"', f"Lot 7\nOpen: bid here ({site.url}/bid)"
    )


@pytest.mark.parametrize(("kind", "meta"), [("text/html; charset=GBK", ""), ("text/html", "<meta charset=gbk>")])
def test_a_page_in_gbk_is_read(site, kind, meta):
    site.serve(f"{meta}<p>报名已开放".encode("gbk"), headers={"Content-Type": kind})
    assert site.look(contains="已开放").holds is True


def test_json_is_text_and_a_picture_is_not(site):
    site.serve('{"state": "<open>"}', headers={"Content-Type": "application/json"})
    assert site.look(contains="<open>").holds is True
    site.serve(b"PNG", headers={"Content-Type": "image/png"})
    assert (site.look().holds, site.look(lacks="Closed").holds) == (True, None)


@pytest.mark.parametrize(("to", "body"), [("/users/sign_in?next=/", "Hello"), ("/gate", "Hello<input type=password>")])
def test_a_redirect_to_a_login_cannot_be_tested(site, to, body):
    site.redirect("/", to)
    site.serve(body, path=to)
    assert site.look(lacks="Closed") == Verdict(None, "the page redirects to a login")


def test_redirects_are_followed_up_to_the_limit(site):
    site.serve("Open", path="/0")
    for hop in range(1, MAX_REDIRECTS + 2):
        site.redirect(f"/{hop}", f"/{hop - 1}")
    assert site.look(f"/{MAX_REDIRECTS}").holds is True
    assert site.look(f"/{MAX_REDIRECTS + 1}") == Verdict(None, "the page redirects more than 5 times")


@pytest.mark.parametrize("to", ["mailto:a@b.c", "http://[", "/" + "a" * MAX_URL], ids=["scheme", "broken", "long"])
def test_a_redirect_to_no_usable_address_cannot_be_tested(site, to):
    site.redirect("/", to)
    assert site.look().holds is None
    assert len(site.seen) == 1


@pytest.mark.parametrize(("extra", "holds"), [(0, True), (1, None)])
def test_size_is_limited_after_decompression(site, extra, holds):
    site.serve(gzip.compress(b"Open".rjust(MAX_BYTES + extra)), headers={"Content-Encoding": "gzip"})
    assert site.look(contains="Open").holds is holds


def test_a_long_page_is_tested_whole_and_shown_in_part(site):
    site.serve("a" * (MAX_TEXT - 3) + "Open")
    found = site.look(contains="Open")
    assert (found.holds, len(found.text)) == (True, MAX_TEXT)
    assert found.text.endswith("left out.]")


def test_a_page_nested_past_the_limit_cannot_be_tested(site):
    site.serve("Hello" + "<div>" * (MAX_DEPTH + 1) + "Closed")
    assert site.look(lacks="Closed").holds is None


def test_half_a_page_cannot_be_tested(site):
    site.serve("Hello", headers={"Content-Length": "500"})
    assert site.look(lacks="Closed").holds is None


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\nHello"])
def test_a_slow_drip_ends_at_the_time_limit(site, monkeypatch, opening):
    monkeypatch.setattr(download, "MAX_SECONDS", 0.2)
    finished = threading.Event()

    def drip(stream):
        stream.write(opening)
        while not finished.wait(0.02):
            stream.write(b"a")

    site.pages["/"] = drip
    found = site.look(lacks="Closed")
    finished.set()
    assert found == Verdict(None, "the page took more than 0.2 seconds")


def test_a_resolver_that_hangs_or_fails_cannot_be_tested(monkeypatch):
    check = Check("http://shop.invalid/")
    assert look(check, [], resolve) == Verdict(None, "the page's host name cannot be resolved")
    monkeypatch.setattr(download, "MAX_SECONDS", 0.05)
    finished = threading.Event()
    found = look(check, [], lambda *_, **__: finished.wait())
    finished.set()
    assert found == Verdict(None, "the page took more than 0.05 seconds")


def test_a_refused_connection_cannot_be_tested():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert look(Check(f"http://shop.test:{deaf.getsockname()[1]}"), ["shop.test"], resolve).holds is None


@pytest.mark.parametrize("host", ["shop.test", "127.0.0.1", "[::ffff:127.0.0.1]"])
@pytest.mark.parametrize("allowed", [[], ["other.test", "shop.test:1"]])
def test_a_private_address_is_refused_before_any_request(site, host, allowed):
    with pytest.raises(InputError, match=r"verify\.private_hosts"):
        look(Check(f"http://{host}:{site.server_port}/"), allowed, resolve)
    assert site.seen == []


@pytest.mark.parametrize("entry", ["Shop.test", "127.0.0.1", "shop.test:{}", "127.0.0.1:{}"])
def test_a_private_host_is_allowed_by_name_address_or_port(site, entry):
    site.serve("Open")
    assert site.look(allowed=[entry.format(site.server_port)]).holds is True


def test_a_redirect_is_checked_too(site):
    site.redirect("/", f"http://inner.test:{site.server_port}/inner")
    with pytest.raises(InputError, match=r"verify\.private_hosts"):
        site.look()
    assert [path for path, _ in site.seen] == ["/"]


def test_a_name_is_resolved_once_so_it_cannot_change_after_the_check(site):
    site.serve("Open")
    answers = [resolve("shop.test", site.server_port)]
    assert look(Check(site.url), ["127.0.0.1"], lambda *_, **__: answers.pop()).holds is True
    assert site.seen[0][1]["Host"] == f"shop.test:{site.server_port}"


def test_only_global_addresses_are_public():
    private = (
        "10.1.2.3 100.64.0.7 169.254.0.7 0.0.0.0 224.0.0.7 ::1 fe80::7 fd00::7 fec0::7 64:ff9b::a01:203 2002:a01:203::"
    )
    public = ["93.184.216.34", "2606:2800::7", "64:ff9b::5db8:d822"]
    assert [address for address in private.split() + public if is_public(ip_address(address))] == public


def test_the_environment_adds_no_proxy_or_password(site, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine shop.test login bo password dummy")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{site.server_port}")
    site.serve("Open")
    site.look()
    assert [(path, headers["Authorization"]) for path, headers in site.seen] == [("/", None)]


def test_the_certificate_is_verified_against_the_name(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=shop.test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("shop.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "site.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    site = Site()
    site.socket = context.wrap_socket(site.socket, server_side=True)
    site.serve("Open")

    def visit(host):
        return look(Check(f"https://{host}:{site.server_port}/", "Open"), ["127.0.0.1"], resolve)

    invalid = Verdict(None, "the page's certificate is not valid")
    with running(site):
        assert visit("shop.test") == invalid
        monkeypatch.setenv("SSL_CERT_FILE", str(path))
        assert visit("shop.test").holds is True
        assert visit("other.test") == invalid


def test_the_evidence_is_given_in_the_owners_language(site):
    site.serve("Open")
    verdict = check_page(Check(site.url, "Open", "Sold"), ["shop.test"], resolve)
    assert verdict.evidence.words("zh") == "网页上有“Open”，且没有“Sold”"


def test_a_network_can_be_allowed_and_a_fake_ip_names_its_fix(site):
    site.serve("Open")
    assert site.look(allowed=["127.0.0.0/30"]).holds is True
    with pytest.raises(InputError, match="private address"):
        site.look(allowed=["127.0.0.8/30", "not/a-network"])
    with pytest.raises(InputError, match=r"fake-IP.*198.18.0.0/15"):  # refused before any socket is opened
        look(Check(site.url), [], lambda *_, **__: [(0, 0, 0, "", ("198.18.0.7", 80))])
