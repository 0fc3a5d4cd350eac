import json
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from google.oauth2.credentials import Credentials

from agent.core.errors import InputError, SignedOut
from agent.google.auth import SCOPES, SignIn, granted_scopes


@pytest.fixture
def client_file(sandbox, tmp_path):
    file = tmp_path / "client_secret.json"
    file.write_text(json.dumps(sandbox.client_secrets()), encoding="utf-8-sig")
    return file


@pytest.fixture
def sign_in(client_file, settings):
    return SignIn(client_file, settings.google.token_url)


def consent(sign_in):
    """The address that the browser ends on."""
    return requests.get(sign_in.url, allow_redirects=False, timeout=30).headers["Location"]


def test_the_consent_address_asks_for_a_lasting_sign_in_with_pkce(sign_in):
    query = dict(parse_qsl(urlsplit(sign_in.url).query))
    assert (query["prompt"], query["access_type"], query["code_challenge_method"]) == ("consent", "offline", "S256")
    assert query["scope"].split() == list(SCOPES)


def test_signing_in_again_mends_a_running_session(sandbox, settings, session, gmail, calendar, sign_in):
    sandbox.revoke()
    with pytest.raises(SignedOut):
        granted_scopes(session)
    settings.token_file.chmod(0o644)
    sign_in.finish(consent(sign_in), settings.token_file)
    assert (gmail.address(), calendar.writers(sandbox.calendar_id)[-1]) == (sandbox.account, sandbox.owner)
    assert granted_scopes(session) == set(SCOPES)
    assert settings.token_file.stat().st_mode & 0o777 == 0o600
    assert Credentials.from_authorized_user_file(settings.token_file).valid


@pytest.mark.parametrize(
    "typed",
    [
        lambda url: f' "{url}"\r\n',
        lambda url: f"“{url}”",
        lambda url: f"<{url}>",
        lambda url: f"{url[:60]}\n  {url[60:]}",
        lambda url: url.removeprefix("http://"),
        lambda url: url.replace("?", r"\?").replace("&", r"\&").replace("=", r"\="),
    ],
)
def test_the_address_is_understood_as_people_paste_it(sign_in, tmp_path, typed):
    sign_in.finish(typed(consent(sign_in)), tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text())["scopes"] == list(SCOPES)


def test_each_slip_names_its_fix_keeps_the_old_token_and_can_be_tried_again(sandbox, settings, client_file, sign_in):
    before = settings.token_file.read_text()

    def refused(pasted, fix):
        with pytest.raises(InputError, match=fix):
            sign_in.finish(pasted, settings.token_file)
        assert settings.token_file.read_text() == before

    refused(sign_in.url, "consent page")
    refused("", "whole address")
    refused("4/only-the-code", "whole address")
    refused("x" * 10_000, "longer than")
    refused(consent(SignIn(client_file, settings.google.token_url)), "another sign-in")
    sandbox.oauth.denied = True
    refused(consent(sign_in), "denied")
    sandbox.oauth.denied, sandbox.oauth.withheld = False, {"gmail.modify"}
    refused(used := consent(sign_in), "use Gmail.*tick every box")
    refused(used, "works once")
    sandbox.oauth.withheld = set()
    sandbox.fail("oauth.token", 401, "deleted_client", times=1)
    refused(consent(sign_in), "Desktop app")
    sign_in.finish(consent(sign_in), settings.token_file)
    assert settings.token_file.read_text() != before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"web": {"client_id": "a", "client_secret": "b"}}', "Web application.*Desktop"),
        ('{"type": "service_account"}', "service account"),
        ('{"installed": {"client_id": "a"}}', "with its secret"),
        ('{"installed": {"client_id": "a", "client_secret": "b", "auth_uri": "nowhere"}}', "not an OAuth client"),
        ("<html>", "not an OAuth client"),
        ("[]", "not an OAuth client"),
    ],
)
def test_the_wrong_client_file_is_named(client_file, content, cause):
    client_file.write_text(content)
    with pytest.raises(InputError, match=cause):
        SignIn(client_file)
