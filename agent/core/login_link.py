"""The page's address, and a link that logs in once. It is signed with `web.token`, so making one stores nothing."""

import hmac
import secrets
from datetime import datetime, timedelta

from agent.core.settings import Settings, Web

LINK_LASTS = timedelta(hours=1)


def page_address(web: Web) -> str:
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(web.host, web.host)
    return f"http://[{host}]:{web.port}" if ":" in host else f"http://{host}:{web.port}"


def login_link(settings: Settings, now: datetime) -> str:
    claim = f"{int((now + LINK_LASTS).timestamp())}-{secrets.token_hex(4)}"
    return f"{page_address(settings.web)}/login?once={claim}-{_signature(claim, settings.web.token)}"


def is_valid_code(code: str, token: str, now: datetime) -> bool:
    """Whether this token signed the link's code, and it has not expired. The web app knows if it was used."""
    claim, _, signature = code.rpartition("-")
    is_signed = hmac.compare_digest(signature.encode(), _signature(claim, token).encode())
    return is_signed and now.timestamp() < int(claim.partition("-")[0])


def _signature(claim: str, token: str) -> str:
    return hmac.new(token.encode(), f"morrow login link {claim}".encode(), "sha256").hexdigest()[:32]
