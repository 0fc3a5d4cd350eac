"""The `skills` toolset."""

from dataclasses import replace

from agent.clones.clone import Clone
from agent.clones.documents import document_result
from agent.clones.tool import Result, tool
from agent.core.channel import Attachment
from agent.documents.kinds import kind_of
from agent.knowledge.skills import Skills


class SkillTools:
    def __init__(self, skills: Skills) -> None:
        self._skills = skills

    @tool(reads="own")  # only the owner writes skills
    async def read_skill(self, clone: Clone, name: str, file: str = "SKILL.md") -> Result:
        """Load a skill that fits the job, or one of its files."""
        asset = Attachment(file, "", (self._skills.read_asset(name, file) if file.strip() else None) or b"")
        if asset.content and kind_of(asset) in ("pdf", "picture", "office", "zip"):  # a text template is given as it is
            return replace(await document_result(clone, asset), outside_text=False)
        return Result(self._skills.read(name, file), outside_text=False)
