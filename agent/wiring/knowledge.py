"""The vault, the memory, the skills and the workspaces."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.errors import Outage
from agent.text.strings import escape_markdown
from agent.wiring.accounts import AccountParts

if TYPE_CHECKING:
    from agent.knowledge.meaning import Meaning
    from agent.knowledge.memory import Memory
    from agent.knowledge.projects import Projects
    from agent.knowledge.records import Records
    from agent.knowledge.rules import Rules
    from agent.knowledge.skills import Skills
    from agent.knowledge.vault import Vault
    from agent.knowledge.vault_files import VaultFiles
    from agent.text.catalog import Reason
    from agent.workspace.code import CodeRunner
    from agent.workspace.folders import Workspaces


class KnowledgeParts(AccountParts):
    @cached_property
    def vault(self) -> Vault:
        from agent.knowledge.vault import Vault

        return Vault(self.settings.home / "vault")

    @cached_property
    def rules(self) -> Rules:
        from agent.knowledge.rules import Rules

        return Rules(self.vault)

    @cached_property
    def projects(self) -> Projects:
        from agent.knowledge.projects import Projects

        return Projects(self.vault, self.settings)

    @cached_property
    def vault_files(self) -> VaultFiles:
        from agent.knowledge.vault_files import VaultFiles

        return VaultFiles(self.vault)

    @cached_property
    def records(self) -> Records:
        from agent.knowledge.records import Records

        return Records(self.settings.home / "vault", self.settings.home_zone)

    @cached_property
    def memory(self) -> Memory:
        from agent.knowledge.memory import Memory

        return Memory(self.settings.home / "memory.db", self._meaning() if self.settings.memory.embedder else None)

    def _meaning(self) -> Meaning:
        from agent.knowledge.meaning import Meaning

        settings = self.settings
        if not settings.memory.uses_provider:
            return Meaning(settings.memory.embedder, settings.memory.min_similarity)
        from agent.models.embeddings import ProviderEmbeddings

        def tell_owner(cause: Reason) -> None:
            text = settings.translate("knowledge.keywords_only", cause=escape_markdown(settings.translate(cause)))
            with suppress(Outage):  # `morrow memory` works without Redis
                self.notices.tell("embedder", text, quiet_for=timedelta(days=7))

        embeddings = ProviderEmbeddings(settings.resolve_model(settings.memory.embedder), self.redact)
        return Meaning(embeddings, settings.memory.min_similarity, tell_owner)

    @cached_property
    def skills(self) -> Skills:
        from agent.knowledge.skills import Skills

        settings, parts = self.settings, {part for each in self.settings.accounts.values() for part in each.parts}
        has_appointments = bool(settings.google.read_calendars or parts & {"caldav", "ics"})
        return Skills(settings.home / "skills", has_inbox="imap" in parts, has_appointments=has_appointments)

    @cached_property
    def workspaces(self) -> Workspaces:
        from agent.workspace.folders import Workspaces

        limits = self.code_runner.limits
        return Workspaces(self.settings.home / "workspaces", limits.disk, limits.files)

    @cached_property
    def code_runner(self) -> CodeRunner:
        from agent.workspace.code import CodeRunner

        return CodeRunner(self.settings.home, self.settings.workspace, zone=self.settings.zone.key)
