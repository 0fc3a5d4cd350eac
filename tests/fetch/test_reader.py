import pytest

from agent.core.errors import InputError
from agent.fetch.reader import read_url
from agent.sandbox import Sandbox

RSS = """<?xml version="1.0" encoding="{}"?><rss version="2.0"><channel><title>每日新闻</title>
<item><title>Pumps &amp; prices</title><link>https://news.example/1?a=1&amp;b=2</link>
<pubDate>Tue, 05 Jan 2027 01:00:00 GMT</pubDate><enclosure url="https://news.example/1.mp3" type="audio/mpeg"/>
<description><![CDATA[<p>Down <b>3%</b><span style="display:none">SECRET</span>]]></description></item>
<item><title>Second</title></item></channel></rss>"""
RSS_TEXT = (
    "# 每日新闻\n\nEntries: 2\n\n## Pumps & prices\nTue, 05 Jan 2027 01:00:00 GMT\nhttps://news.example/1?a=1&b=2\n"
    "https://news.example/1.mp3\nDown 3%\n\n## Second"
)


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture
def read(sandbox):
    def served(body, media_type="text/html; charset=utf-8", status=200):
        sandbox.pages["/pages/a"] = (status, body, {"Content-Type": media_type})
        return read_url(f"{sandbox.url}/pages/a", ["127.0.0.1"]).replace(sandbox.url, "")

    return served


def test_an_article_comes_first_and_nothing_visible_is_lost(read):
    page = (
        "<nav><a href='/'>Home</a></nav><main><h1>Pumps</h1><p>See <a href='b'>prices</a>."
        "<table><tr><th>Model<th>Price<tr><td>A 1<td>2 300</table></main><footer>Sold out</footer>"
    )
    assert read(page) == (
        "Pumps\n\nSee prices (/pages/b).\n\nModel | Price\nA 1 | 2 300\n\n[The rest of the page]\nHome (/)\nSold out"
    )


@pytest.mark.parametrize(
    "hidden",
    [
        "<p hidden>SECRET</p>",
        "<p style='display: none'>SECRET</p>",
        "<style>/* a */ h1, .x { display: none !important }</style><div class='a x'><p>SECRET</div>",
        "<style>@media print { a { color: red } } #x { visibility: hidden }</style><p id=x>SECRET</p>",
        "<p class=x>SECRET</p><style>@import 'a.css'; p.x{position:absolute;left:-9999px}</style>",
        "<p class=d-none>SECRET</p>",
        "<!-- SECRET --><script>SECRET</script><template>SECRET</template>",
        "\U000e0053\U000e0045\u200b",
    ],
)
def test_hidden_text_is_left_out(read, hidden):
    assert read(f"{hidden}<p>Shown") == "Shown"


@pytest.mark.parametrize(
    "shown",
    [
        "<style>.tab{display:none}.tab.on{display:block}</style><p class='tab on'>Shown",
        "<style>@media print{.x{display:none}}</style><p class=x>Shown",
        "<style media=print>.x{display:none}</style><p class=x>Shown",
        "<style>.menu .x, div.x, .x:hover {display:none}</style><p class=x>Shown",
        "<style>.x{opacity:0;transition:opacity 1s}</style><p class=x>Shown",
        "<p class='hidden md:block'>Shown",
        "<body class=hidden>Shown",
    ],
)
def test_text_that_a_reader_may_see_is_kept(read, shown):
    assert read(shown) == "Shown"


@pytest.mark.parametrize(
    ("body", "media_type"),
    [
        ("<meta charset=gb2312>朱镕基".encode("gbk"), "text/html"),
        ("朱镕基".encode("gbk"), "text/plain; charset=GB2312"),
        ("朱镕基".encode("utf-16"), "text/plain; charset=utf-8"),
        ("朱镕基".encode(), "text/html; charset=nonsense"),
        ("朱镕基<!--".encode() + b"\xff-->", "text/html; charset=utf-8"),
    ],
)
def test_a_page_is_decoded_as_a_browser_does_it(read, body, media_type):
    assert read(body, media_type) == "朱镕基"


@pytest.mark.parametrize("media_type", ["application/rss+xml", "text/xml", "text/html", "application/octet-stream"])
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_feed_gives_its_entries(read, media_type, encoding):
    assert read(RSS.format(encoding).encode(encoding), media_type) == RSS_TEXT


def test_an_atom_feed_gives_whole_entries_with_full_links(read):
    atom = (
        "<feed xmlns='http://www.w3.org/2005/Atom'><title>Log</title><entry><title>1 &lt; 2</title><link href='b'/>"
        "<updated>2027-01-05T01:00:00Z</updated><summary>Short</summary><content>Whole</content></entry></feed>"
    )
    assert read(atom, "application/atom+xml").endswith("## 1 < 2\n2027-01-05T01:00:00Z\n/pages/b\nWhole")


def test_a_broken_feed_says_so_and_other_xml_is_text(read):
    assert "not well-formed" in read(RSS.format("utf-8")[:-60], "text/xml")
    assert read("<stock>3</stock>", "text/xml") == "<stock>3</stock>"


def test_a_feed_that_names_a_file_does_not_open_it(read, tmp_path):
    (file := tmp_path / "feed.xml").write_text(RSS.format("utf-8"))
    assert read(str(file), "application/rss+xml") == str(file)


def test_json_keeps_its_numbers_and_loses_its_escapes(read):
    body = r'{"n": 1.10, "big": 1e400, "s": "\u4e2d\ud83d\ude00 \u0022 \\u4e2d", "u": "https:\/\/a.example\/b"}'
    wanted = r'{"n": 1.10, "big": 1e400, "s": "中😀 \" \\u4e2d", "u": "https://a.example/b"}'
    assert read(body, "application/json") == wanted


@pytest.mark.parametrize("media_type", ["application/pdf", "application/octet-stream", "text/html"])
def test_a_pdf_is_handed_over_whatever_its_type(sandbox, media_type):
    sandbox.pages["/pages/a"] = (200, b"%PDF-1.7", {"Content-Type": media_type})
    assert read_url(f"{sandbox.url}/pages/a", ["127.0.0.1"]).file.content == b"%PDF-1.7"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (("Sorry", "text/html", 503), "HTTP 503"),
        (("<div id=app></div><script>go()</script>",), "JavaScript"),
        ((b"\x89PNG", "image/png"), "image/png"),
        ((b"PK\3\4", "application/octet-stream"), "Only pages"),
        (("a" * 5_000_001,), "larger than 5,000,000"),
        (("<div>" * 600,), "nested"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_an_error_that_names_the_cause(read, answer, cause):
    with pytest.raises(InputError, match=cause):
        read(*answer)


def test_a_redirect_is_named_and_a_private_address_is_refused(sandbox):
    sandbox.pages |= {"/pages/old": (301, "", {"Location": "/pages/new"}), "/pages/new": "Here"}
    assert read_url(f"{sandbox.url}/pages/old", ["127.0.0.1"]) == f"[Redirected to {sandbox.url}/pages/new ]\nHere"
    sandbox.calls.clear()
    with pytest.raises(InputError, match="private address"):
        read_url(f"{sandbox.url}/pages/new", [])
    assert sandbox.calls == []
