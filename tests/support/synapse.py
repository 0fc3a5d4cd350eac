"""A real Synapse on loopback. `scripts/synapse.sh` installs it."""

import json
import secrets
import subprocess
from contextlib import suppress
from pathlib import Path

import requests

from tests.support.chat_apps import MatrixUser
from tests.support.redis_server import free_port
from tests.support.waiting import wait_for

PYTHON = Path(__file__).parents[2] / ".tools/synapse/bin/python"
PASSWORD = "a dummy password"


class Synapse:
    def __init__(self, folder):
        self._folder, port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{port}"
        fast = {"per_second": 1000, "burst_count": 1000}
        config = {
            "server_name": "example.org",
            "report_stats": False,
            "signing_key_path": "signing.key",
            "macaroon_secret_key": "dummy",
            "database": {"name": "sqlite3", "args": {"database": "synapse.db"}},
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            "listeners": [
                {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
            ],
            **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), fast),
            "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), fast),
            "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), fast),
            "rc_joins": {"local": fast},
        }
        (self._folder / "synapse.yaml").write_text(json.dumps(config))

    def __enter__(self):
        assert PYTHON.exists(), "Synapse is not installed. Run `make test-slow`, or `sh scripts/synapse.sh`."
        with (self._folder / "log").open("ab") as log:
            command = [PYTHON, "-I", "-m", "synapse.app.homeserver", "-c", "synapse.yaml"]
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        try:
            wait_for(self._answers, "Synapse to start", 170)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()[-3000:]
        with suppress(requests.RequestException):
            return requests.get(f"{self.url}/_matrix/client/versions", timeout=5).ok

    def new_user(self, name):
        account = {
            "username": f"{name}-{secrets.token_hex(4)}",
            "password": PASSWORD,
            "auth": {"type": "m.login.dummy"},
        }
        made = requests.post(f"{self.url}/_matrix/client/v3/register", json=account, timeout=60).json()
        return MatrixUser(self.url, made["user_id"], made["access_token"])

    def settings(self, morrow, owner):
        return {"homeserver": self.url, "user": morrow.id, "password": PASSWORD, "owner": owner.id}
