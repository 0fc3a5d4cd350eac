"""Estimates of a request's size in tokens, without any model's tokenizer."""

import json
import re

from agent.models.messages import ModelMessage, Request, ToolResults

_BYTES_A_TOKEN = 2  # prose has about four, Chinese about three
_TOKENS_AN_IMAGE = 5000
_TOKENS_FOR_TOOL_USE = 600  # the instructions that a provider adds
_TOKENS_OF_FRAMING = 20
_TOKEN = re.compile(r"[A-Za-z]{1,12}|\d{1,3}|[^\x00-\x7f]{1,2}|[^\w\s]+")


def most_tokens(request: Request, body: object) -> int:
    """For a spending hold. `body` is the request as it is sent."""
    results = (each for message in request.messages if isinstance(message, ToolResults) for each in message.results)
    images = [len(image.base64) for result in results for image in result.images]
    size = len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) - sum(images)
    framing = _TOKENS_FOR_TOOL_USE if request.tools else _TOKENS_OF_FRAMING
    return framing + size // _BYTES_A_TOKEN + len(images) * _TOKENS_AN_IMAGE


def likely_tokens(request: Request) -> int:
    """Of its text. Most tokenizers give a little more."""
    texts = [request.system, *(f"{tool.name} {tool.description} {tool.parameters}" for tool in request.tools)]
    for message in request.messages:
        if isinstance(message, ToolResults):
            texts += [result.text for result in message.results]
        elif isinstance(message, ModelMessage):
            texts += [message.plain_text, *(f"{call.name} {call.arguments}" for call in message.calls)]
        else:
            texts.append(message.text)
    return sum(len(_TOKEN.findall(text)) for text in texts)
