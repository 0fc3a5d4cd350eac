"""URLs in what one exposed run wrote and a later one is given. Only those that the writer was shown count as shown."""

from agent.clones.conversation import Conversation
from agent.clones.gate import shown_in
from agent.core.run import stable_key
from agent.policy.exposure import urls_in
from agent.store.flags import Flags

_MOST = 100  # of one text


class ShownUrls:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags

    def record(self, written: object, conversation: Conversation) -> None:
        for url in sorted(urls_in(written) & urls_in(shown_in(conversation)))[:_MOST]:
            self._flags.set(_flag(url))

    def among(self, text: str) -> list[str]:
        return [url for url in sorted(urls_in(text))[:_MOST] if self._flags.get(_flag(url))]


def _flag(url: str) -> str:
    return f"shown-url:{stable_key(url)}"
