"""Keep a request within a small context, and notice a server that cuts one without saying so."""

from agent.core.settings.providers import PRESETS, ModelChoice
from agent.models.messages import Request
from agent.models.provider import ContextTooSmall, Response
from agent.models.tokens import likely_tokens

_MARGIN = 1.25  # over the estimate
_SHORTEST_ANSWER = 128
_WINDOW_STEP = 256  # a context's size is a multiple of this
_NEAR = 8
_TOO_SHORT_TO_JUDGE = 200


def fit(model: ModelChoice, request: Request) -> Request:
    """Where the owner has stated the context's size, ask for no more output than it has room for."""
    size = model.provider.context_tokens
    if size is None:
        return request
    needed = int(likely_tokens(request) * _MARGIN)
    if needed + _SHORTEST_ANSWER > size:
        setting = f"providers.{model.provider.name}.context_tokens"
        raise ContextTooSmall(f"The request has about {needed:,} tokens, and {setting} is {size:,}.")
    return request.model_copy(update={"max_tokens": min(request.max_tokens, size - needed)})


def check_read_whole(model: ModelChoice, request: Request, response: Response) -> None:
    """Ollama answers 200 to a prompt that it has cut, and llama.cpp drops the tools if a template has none."""
    preset = PRESETS.get(model.provider.preset)
    if response.usage is None or (preset and preset.key_variable):  # the hosted ones refuse instead
        return
    read, sent, size = response.usage.prompt, likely_tokens(request), response.context_tokens
    if size and (sent > size or read + _NEAR >= size):
        raise ContextTooSmall(f"The server cut the request, since the model's context has only {size:,} tokens.")
    # Some gateways make their counts up, so an unknown server is distrusted only at what looks like a context's size.
    at_a_window = read + _NEAR >= _WINDOW_STEP and (read + _NEAR) % _WINDOW_STEP <= 2 * _NEAR
    if sent > _TOO_SHORT_TO_JUDGE and read < sent * (0.6 if at_a_window else 0.4 if preset else 0):
        raise ContextTooSmall(
            f"The server read only {read:,} of about {sent:,} tokens: its context is small, or it dropped the tools."
        )
