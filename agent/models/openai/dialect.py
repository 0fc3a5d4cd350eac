"""Where compatible endpoints differ. Morrow starts from what it knows of a preset, and learns from refusals."""

import re
from dataclasses import dataclass, replace

_SMALLER_LIMITS = (8192, 4096, 2048)


@dataclass(frozen=True)
class Dialect:
    # Ollama ignores the newer name without a word, whereas OpenAI refuses the older one and says so.
    limit_name: str = "max_tokens"
    most_output: int | None = None
    no_reasoning: bool = False  # OpenAI's newer models take tools on this route only without it
    no_thinking: bool = False  # some Qwen models think only when they stream
    pads_reasoning: bool = False  # DeepSeek and Kimi want `reasoning_content` on every earlier reply
    pads_signatures: bool = False  # Gemini wants a signature on every earlier call
    sees_images: bool = True

    def adjusted(self, refusal: str, asked_tokens: int) -> "Dialect | None":
        """The dialect that this refusal asks for, or None if it asks for nothing new."""
        said = refusal.lower()
        smaller = next((limit for limit in _SMALLER_LIMITS if limit < asked_tokens), self.most_output)
        rules = (
            (r"use '?max_completion_tokens", replace(self, limit_name="max_completion_tokens")),
            (r"reasoning_effort", replace(self, no_reasoning=True)),
            (r"enable_thinking", replace(self, no_thinking=True)),
            (r"reasoning_content", replace(self, pads_reasoning=True)),
            (r"thought_signature", replace(self, pads_signatures=True)),
            (r"image|multimodal|vision", replace(self, sees_images=False)),
            (r"max_(completion_)?tokens|in the completion", replace(self, most_output=smaller)),
        )
        return next((dialect for words, dialect in rules if dialect != self and re.search(words, said)), None)


PRESET_DIALECTS = {
    "openai": Dialect(limit_name="max_completion_tokens"),
    "deepseek": Dialect(pads_reasoning=True),
    "kimi": Dialect(pads_reasoning=True),
    "gemini": Dialect(pads_signatures=True),
}
