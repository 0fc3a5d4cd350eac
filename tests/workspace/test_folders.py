import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from agent.core.attachments import safe_name
from agent.core.errors import InputError
from agent.workspace.folders import Workspaces

THREAD = SimpleNamespace(thread=SimpleNamespace(key="thread"))


@pytest.fixture
def workspaces(tmp_path):
    return Workspaces(tmp_path / "workspaces", 2**20, 5)


@pytest.fixture
def workspace(workspaces):
    workspace = workspaces.of(THREAD)
    workspace.write("out/a.txt", b"one", exposed=False)
    return workspace


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("费用 2026 (final).xlsx", "费用 2026 (final).xlsx"),
        ("../../.env", "env"),
        ("C:\\Users\\ann\\Report.docx", "Report.docx"),
        ("-rf $(x);.sh", "rf _(x)_.sh"),
        ("invoice\u202efdp.exe\n", "invoicefdp.exe"),
        ("Re\u0301sume\u0301.pdf", "Résumé.pdf"),
        ("..", "unnamed"),
        ("长" * 300 + ".pdf", "长" * 65 + ".pdf"),
    ],
)
def test_a_name_is_made_safe_and_stays_recognisable(name, safe):
    assert safe_name(name) == safe


def test_files_are_found_again_in_the_same_thread_only(workspaces, workspace):
    assert [(file.path, file.size) for file in workspaces.of(THREAD).files()] == [("out/a.txt", 3)]
    assert workspaces.of(THREAD).read("./out/a.txt") == b"one"
    assert workspaces.of(SimpleNamespace(thread=None, root="task:1")).files() == []


def test_attachments_of_one_name_are_both_kept_once_and_expose_the_workspace(workspace):
    assert not workspace.is_exposed
    paths = [workspace.add_attachment("a.csv", content) for content in (b"1", b"2", b"1", b"2")]
    assert (paths, workspace.is_exposed) == (["a.csv", "a-2.csv"] * 2, True)


@pytest.mark.parametrize("path", ["link", "folder/secret", "pipe", "hard", "../lock", "/secret", "out", "", "a\0"])
def test_no_link_pipe_or_outside_path_is_read(workspace, tmp_path, path):
    (tmp_path / "secret").write_text("secret")
    (workspace.folder / "link").symlink_to(tmp_path / "secret")
    (workspace.folder / "folder").symlink_to(tmp_path)
    os.mkfifo(workspace.folder / "pipe")
    os.link(tmp_path / "secret", workspace.folder / "hard")
    with pytest.raises(InputError):
        workspace.read(path)


def test_a_write_never_goes_through_a_link(workspace, tmp_path):
    (tmp_path / "secret").write_text("secret")
    (workspace.folder / "link").symlink_to(tmp_path / "secret")
    (workspace.folder / "folder").symlink_to(tmp_path)
    workspace.write("link", b"new", exposed=False)
    with pytest.raises(InputError):
        workspace.write("folder/secret", b"new", exposed=False)
    assert (tmp_path / "secret").read_text() == "secret"


def test_a_full_workspace_refuses_and_keeps_what_it_has(workspace):
    with pytest.raises(InputError, match="1 MiB and 5 files"):
        workspace.write("big", bytes(2**20), exposed=False)
    assert [file.path for file in workspace.files()] == ["out/a.txt"]


def test_an_unused_workspace_is_removed_even_with_a_locked_folder(workspaces, workspace):
    (workspace.folder / "out").chmod(0)
    workspaces.prune(datetime.now(UTC) - timedelta(days=1))
    assert workspace.root.exists()
    workspaces.prune(datetime.now(UTC) + timedelta(days=1))
    assert not workspace.root.exists()


def test_old_files_go_from_a_workspace_that_is_still_in_use(workspaces, workspace):
    workspace.write("new.txt", b"two", exposed=False)
    os.utime(workspace.folder / "out/a.txt", (0, 0))
    workspaces.prune(datetime.now(UTC) - timedelta(days=1))
    assert [file.path for file in workspace.files()] == ["new.txt"]
