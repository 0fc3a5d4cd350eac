import re
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from agent.admin import terminal
from agent.admin.messengers.checks import messenger_checks
from agent.cli.main import app
from agent.core.errors import InputError, Outage
from agent.core.home import settings_from
from agent.sandbox import steps


def connect(world, on_code=lambda code: None, token=None, wait=60):
    server = world.sandbox.telegram

    def read_the_terminal(*lines):
        if code := re.search(r"this code: (\w+)", lines[0]):
            on_code(code[1])

    arguments = ["connect", "telegram", "--api-url", server.settings()["api_url"], "--wait", wait]
    with patch.object(terminal, "show", read_the_terminal):
        CliRunner().invoke(app, arguments, input=f"{token or server.token}\n", catch_exceptions=False)


def doctor(world):
    return [finding.level for finding in messenger_checks(world.settings, 30)["telegram"]()]


def test_whoever_sends_the_code_in_private_is_the_owner_and_the_code_is_not_answered(new_world):
    world, server = new_world, new_world.sandbox.telegram
    (world.home / "morrow.toml").write_text(
        f'model.base_url = "{world.sandbox.url}"\nredis.url = "{world.redis.url}"\n'
    )
    world.claude.script, server.webhook = steps("Hello."), "https://example.org/old"

    def send(code):
        server.write("AAAAAAAA", sender=666)
        server.write(code, sender=666, chat={"id": -5, "type": "group"})
        server.write(f"/start {code}", sender=42)
        server.write("Are you there?", sender=42)

    connect(world, send)
    world.restart()
    assert (world.settings.telegram.owner, world.settings.owner_channel) == (42, "telegram")
    assert server.token not in (world.home / "morrow.toml").read_text()
    world.boot()
    assert [(each.chat, each.text[:19]) for each in server.sent] == [(42, "This chat is paired"), (42, "Hello.")]
    assert doctor(world) == ["ok"]
    server.webhook = "https://example.org/new"
    assert doctor(world)[0] == "fault"
    server.blocked = True
    with pytest.raises(Outage, match="blocked"):
        doctor(world)


@pytest.mark.parametrize(("token", "cause"), [("1:wrong", "token is refused"), (None, "did not come")])
def test_a_pairing_that_fails_changes_nothing(new_world, token, cause):
    files = [new_world.home / "morrow.toml", new_world.home / ".env"]
    before = [file.read_text() for file in files]
    with pytest.raises(InputError, match=cause):
        connect(new_world, token=token, wait=1)
    assert [file.read_text() for file in files] == before


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ({"telegram": {"token": "1:a", "owner": "@olive"}}, "numeric user id"),
        ({"telegram": {"token": "Use this token: 1:secret", "owner": 5}}, "only the token"),
        ({"matrix": {"homeserver": "https://example.org", "user": "morrow", "owner": "olive"}}, "whole Matrix id"),
        ({"owner": {"channel": "matrix"}}, "morrow connect matrix"),
        ({"voice": {"model": "whisper-1"}}, "OpenAI-compatible"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, written, advice):
    with pytest.raises(InputError, match=advice) as error:
        settings_from(tmp_path, written, {})
    assert "secret" not in str(error.value)
