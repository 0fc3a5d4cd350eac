"""The `skills` toolset."""

from agent.clones.clone import Clone
from agent.clones.tool import Result, tool
from agent.knowledge.skills import Skills


class SkillTools:
    def __init__(self, skills: Skills) -> None:
        self._skills = skills

    @tool(reads="own")  # only the owner writes skills
    def read_skill(self, clone: Clone, name: str, file: str = "SKILL.md") -> Result:
        """Load a skill that fits the job, or one of its files."""
        return Result(self._skills.read(name, file), outside_text=False)
