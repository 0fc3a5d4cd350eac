"""Files of any kind in the vault, as bytes."""

import os

from agent.core.errors import InputError
from agent.core.files import write_bytes
from agent.knowledge.folders import locked, resolve_inside
from agent.knowledge.names import is_text
from agent.knowledge.vault import Vault

LARGEST_FILE = 50 * 2**20


class VaultFiles:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def has(self, name: str) -> bool:
        return os.path.isfile(self._vault.root / self._vault.resolve(name))

    def read(self, name: str) -> tuple[bytes, bool]:
        """The content, and whether it may hold outside text."""
        path = self._vault.resolve(name)
        file = self._vault.root / path
        if not os.path.isfile(file):
            raise InputError(f"There is no file {path} in the vault.")
        if file.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than the limit of {LARGEST_FILE // 2**20} MiB.")
        content = file.read_bytes()
        return content, self._vault.is_exposed(path, content.decode("utf-8-sig", "replace") if is_text(path) else "")

    def add(self, name: str, content: bytes, *, exposed: bool) -> str:
        """Returns the path. It replaces nothing, and adding the same content again changes nothing."""
        path = resolve_inside(self._vault.root, name)
        file = self._vault.root / path
        if self._vault.is_record(path) or self._vault.steers_planner(path):
            raise InputError(f"{path} is one of Morrow's records or plans, and cannot be copied to. Use notes/.")
        if len(content) > LARGEST_FILE:
            raise InputError(f"A file in the vault holds {LARGEST_FILE // 2**20} MiB at most.")
        if path.lower().endswith(".md"):
            try:
                return self._vault.write(path, content.decode("utf-8-sig"), version=None, exposed=exposed).path
            except UnicodeDecodeError:
                raise InputError("A note must be UTF-8 text, and this file is not.") from None
        with locked(self._vault.root, "notes"):
            if os.path.lexists(file) and file.read_bytes() != content:
                raise InputError(f"{path} already exists in the vault. Choose another name.")
            if exposed:
                for mark in self._vault.outside_text_marks(path, content):
                    write_bytes(mark, b"")
            write_bytes(file, content)
        return path
