"""Messages to and from the chat-completions shape, which every transport speaks."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import orjson

from turnsmith.models import text_protocol
from turnsmith.prompts import Prompts
from turnsmith.schemas.base import Json
from turnsmith.schemas.messages import Message, ToolCall, call_from_row, text_of
from turnsmith.schemas.recipe import ModelSettings
from turnsmith.schemas.tools import Tool

_THOUGHT = re.compile(r"(?s)<(think|thinking)>(.*?)(?:</\1>|\Z)")


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    schema: dict[str, Json] | None = None
    """The JSON Schema that the reply should follow."""


def request_body(prompt: Prompt, settings: ModelSettings, prompts: Prompts) -> dict[str, Json]:
    """Everything that shapes the reply, but for the model's name and the seed."""
    body: dict[str, Json] = {}
    messages = prompt.messages
    if prompt.tools and settings.tool_calling == "text":
        messages = text_protocol.as_text(messages, prompt.tools, prompts)
    elif prompt.tools:
        body["tools"] = [tool.spec() for tool in prompt.tools]
    body["messages"] = _wire_messages(messages)
    if prompt.schema:
        form = {"name": "reply", "schema": prompt.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": form}
    return body | settings.sampling()


def compact(value: Json, *, sort: bool = False) -> bytes:
    """JSON on one line. orjson is ten times faster, and refuses huge integers and broken text."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort else 0)
    except TypeError:
        return json.dumps(value).encode()


def _wire_messages(messages: Sequence[Message]) -> list[Json]:
    ids: dict[str | None, str] = {}
    wired = []
    for message in messages:
        item: dict[str, Json] = {"role": message.role, "content": message.content}
        if message.tool_calls:
            item["content"] = message.content or None
            item["tool_calls"] = [_wire_call(call, ids) for call in message.tool_calls]
            if message.reasoning_content:  # reasoning models resume their thought after a result
                item["reasoning_content"] = message.reasoning_content
        if message.thinking_blocks:
            item["thinking_blocks"] = list(message.thinking_blocks)
        if message.role == "tool":
            item["tool_call_id"] = ids[message.tool_call_id]
        wired.append(item)
    return wired


def _wire_call(call: ToolCall, ids: dict[str | None, str]) -> Json:
    theirs, name, arguments = _mended(call.provider_id or "", call.name, call.arguments)
    ids[call.id] = theirs if theirs and theirs not in ids.values() else call.id
    function = {"name": name, "arguments": arguments}
    return {"id": ids[call.id], "type": "function", "function": function}


@lru_cache(maxsize=16384)  # every request of an episode holds all of its earlier calls
def _mended(theirs: str, name: str, arguments: str) -> tuple[str, str, str]:
    """A malformed call is mended enough that the provider will read it as history."""
    fits = re.fullmatch(r"[\w:.-]{1,40}", theirs) or "__thought__" in theirs  # Gemini's signature
    readable = ToolCall(name=name, arguments=arguments).decoded() is not None
    return (
        theirs if fits else "",
        re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unknown",
        arguments if readable else json.dumps({"malformed": arguments}),
    )


def first_choice(response: dict[str, Json]) -> dict[str, Json] | None:
    """What is worth keeping of a response. None if it is not a chat completion."""
    try:
        choice = response["choices"][0]
        message = {key: value for key, value in choice["message"].items() if value}
        for call in message.get("tool_calls", ()):
            (call.get("function") or call).get("name")
    except (LookupError, TypeError, AttributeError):
        return None
    finish = choice.get("finish_reason")
    return {"message": message, "finish": finish, "usage": response.get("usage")}


def reply_message(given: dict[str, Json], prompt: Prompt) -> Message:
    """The assistant's message, with its reasoning set apart from its words."""
    content = text_of(given.get("content"))
    content = text_protocol.shielded(content) if prompt.tools else content
    if "</think>" in content and "<think>" not in content:  # the chat template opened it
        content = f"<think>{content}"
    thoughts = [text_of(given.get("reasoning_content") or given.get("reasoning"))]
    thoughts += [found[2] for found in _THOUGHT.finditer(content)]
    content = _THOUGHT.sub("", content)
    calls: list[ToolCall] = []
    if prompt.tools:
        native = map(call_from_row, given.get("tool_calls") or ())
        content, written = text_protocol.read_calls(content)
        calls = [c.but(id="", provider_id=c.id or None) for c in native] or written
    return Message(
        role="assistant",
        content=content.strip(),
        tool_calls=tuple(calls),
        reasoning_content="\n".join(filter(None, map(str.strip, thoughts))) or None,
        thinking_blocks=tuple(given.get("thinking_blocks") or ()),
    )


def reply_object(text: str) -> dict[str, Json] | None:
    """The first JSON object in a reply, whatever prose or fences surround it."""
    for opening in list(re.finditer(r"\{", text))[:20]:
        try:
            return dict(json.JSONDecoder(strict=False).raw_decode(text, opening.start())[0])
        except (ValueError, RecursionError):
            continue
    return None
