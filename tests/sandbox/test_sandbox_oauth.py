import pytest
import requests
from google.auth.exceptions import RefreshError
from google_auth_oauthlib.flow import InstalledAppFlow
from oauthlib.oauth2 import InvalidGrantError

EVENTS = "https://www.googleapis.com/auth/calendar.events"


@pytest.fixture
def flow(sandbox, monkeypatch):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    return InstalledAppFlow.from_client_config(sandbox.client_secrets(), [EVENTS], redirect_uri="http://localhost:1/")


def consent(flow, **options):
    return requests.get(flow.authorization_url(**options)[0], allow_redirects=False, timeout=30).headers["Location"]


def test_a_sign_in_grants_only_its_scopes_and_its_code_works_once(sandbox, flow, connect, refusal):
    redirect = consent(flow, prompt="consent")
    assert flow.fetch_token(authorization_response=redirect)["refresh_token"]
    calendar = connect("calendar", "v3", flow.credentials)
    assert calendar.events().list(calendarId=sandbox.calendar_id).execute()["items"] == []
    assert refusal(calendar.calendarList().list()) == 403
    with pytest.raises(InvalidGrantError):
        flow.fetch_token(authorization_response=redirect)


def test_no_refresh_token_comes_without_asking_for_consent(flow):
    assert "refresh_token" not in flow.fetch_token(authorization_response=consent(flow))


def test_a_wrong_code_verifier_is_refused(flow):
    with pytest.raises(InvalidGrantError):
        flow.fetch_token(authorization_response=consent(flow), code_verifier="x" * 50)


def test_an_expired_token_is_refreshed_and_a_revoked_one_is_not(sandbox, connect):
    profile = connect("gmail", "v1").users().getProfile(userId="me")
    sandbox.oauth.expire()
    profile.execute()
    assert [(made.name, made.status) for made in sandbox.calls[:2]] == [("gmail.getProfile", 401), ("oauth.token", 200)]
    sandbox.revoke()
    with pytest.raises(RefreshError, match="invalid_grant"):
        profile.execute()
    sandbox.renew()
    assert profile.execute()["emailAddress"] == sandbox.account
