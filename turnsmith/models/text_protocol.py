"""Tool calling for models that have none of their own: Hermes-style tags in plain text."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from turnsmith.prompts import Prompts
from turnsmith.schemas.base import Json, encodable
from turnsmith.schemas.messages import Message, ToolCall
from turnsmith.schemas.tools import Tool

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"


def as_text(messages: Sequence[Message], tools: Sequence[Tool], prompts: Prompts) -> list[Message]:
    """The conversation with only system, user and assistant text in it."""
    listed = [_tagless(json.dumps(tool.spec()["function"], ensure_ascii=False)) for tool in tools]
    system = [m.content for m in messages if m.role == "system"]
    guide = prompts.render("text_tools", tools=listed)
    result = [Message(role="system", content="\n\n".join([*system, guide]))]
    for before, message in zip([None, *messages], messages, strict=False):
        if message.role == "tool":
            shown = message.content.replace("</tool_response>", "<\\/tool_response>")
            text = f"<tool_response>\n{shown}\n</tool_response>"
            if before and before.role == "tool":
                text = f"{result.pop().content}\n{text}"
            result.append(Message(role="user", content=text))
        elif message.role != "system":
            text = "\n".join(filter(None, [message.content, *map(_written, message.tool_calls)]))
            result.append(message.but(content=text, tool_calls=()))
    return result


def _written(call: ToolCall) -> str:
    name, arguments = json.dumps(call.name), _tagless(call.arguments)
    return f'{_OPEN}{{"name": {name}, "arguments": {arguments}}}{_CLOSE}'


def _tagless(json_text: str) -> str:
    return json_text.replace("</", "<\\/")


def shielded(content: str) -> str:
    """The reply with each `<` inside a call's JSON escaped, so that no argument reads as a tag."""
    done, rest = "", content
    while opening := re.search(rf"{_OPEN}\s*", rest):
        start = end = opening.end()
        with suppress(ValueError, RecursionError):
            end = json.JSONDecoder().raw_decode(rest, start)[1]
        done, rest = done + rest[:start] + rest[start:end].replace("<", "\\u003c"), rest[end:]
    return done + rest


def read_calls(content: str) -> tuple[str, list[ToolCall]]:
    """The words before the first call, and the calls. An imagined result is dropped."""
    words, found, rest = content.partition(_OPEN)
    calls: list[ToolCall] = []
    while found:
        rest = rest.lstrip()
        try:
            value, end = json.JSONDecoder().raw_decode(rest)
            calls += map(_call, value if isinstance(value, list) else [value])
        except (ValueError, RecursionError):
            broken = rest.partition(_CLOSE)[0]
            name, end = re.search(r"""name["']?\s*:\s*["']([^"']+)""", broken), len(broken)
            calls.append(ToolCall(name=name[1] if name else "unknown", arguments=broken or "?"))
        between, found, rest = rest[end:].partition(_OPEN)
        if "<tool_response>" in between:
            break
    return words, calls


def _call(value: Json) -> ToolCall:
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        return ToolCall(name="unknown", arguments=json.dumps(value))
    arguments = value.get("arguments", value.get("parameters")) or {}
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall(name=encodable(value["name"]), arguments=encodable(arguments))
