"""Documents as a clone reads them, through the child process."""

from dataclasses import replace

import pytest

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.documents import child
from agent.documents.reader import read_document
from agent.sandbox import call, calls, steps
from agent.text.catalog import reason
from tests.documents.files import pdf, sample, saved, scan, workbook


def results(world, *replies, attachments=()):
    world.claude.script = steps(*replies)
    world.gmail.deliver("Read it.", attachments=attachments)
    world.tick()
    return world.claude.requests[-1]


def pictures_in(request):
    return str(request.body).count("image/jpeg")


def test_attachments_are_read_and_a_hostile_one_costs_one_error(world):
    files = {"a.docx": sample("contract.docx"), "b.HEIC": sample("photo.heic"), "c.pdf": b"%PDF-1.7"}
    request = results(world, calls(*(("read_file", {"path": name}) for name in files)), attachments=files.items())
    assert "90 days of notice" in request.results[0]
    assert "damaged" in request.results[2]
    assert (pictures_in(request), world.outcomes()) == (1, ["done"])


def test_a_document_in_the_vault_is_read_as_outside_text_and_its_notes_survive_an_excerpt(world):
    (world.home / "vault/notes").mkdir(parents=True, exist_ok=True)
    (world.home / "vault/notes/a.xlsx").write_bytes(saved(workbook(["=1+B2"], ["b"]).save))
    request = results(world, call("read_file", path="notes/a.xlsx", lines="1"))
    assert "Sheet!A1 =1+B2" in request.results[0]
    assert world.runs()[-1].grant.exposed


def test_a_fetched_scan_is_shown(world):
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    world.sandbox.pages["/pages/a"] = (200, scan(3), {"Content-Type": "application/octet-stream"})
    request = results(world, call("fetch_page", url=f"{world.sandbox.url}/pages/a", part="2-3"))
    assert ("pages 2-3" in request.results[0], pictures_in(request)) == (True, 2)


def test_documents_are_read_where_code_cannot_be_confined(monkeypatch):
    monkeypatch.setattr(child, "confinement_problem", lambda: reason("workspace.needs_linux"))
    assert read_document(Attachment("a", "", pdf("One"))).text == "[PDF page 1]\nOne"


@pytest.mark.parametrize(("limit", "cause"), [({"seconds": 0.01}, "seconds"), ({"memory": 20 * 2**20}, "memory")])
def test_a_parser_that_passes_a_limit_is_stopped(monkeypatch, limit, cause):
    monkeypatch.setattr(child, "LIMITS", replace(child.LIMITS, **limit))
    with pytest.raises(InputError, match=cause):
        read_document(Attachment("a", "", sample("photo.heic")))
