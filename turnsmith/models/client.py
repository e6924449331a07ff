"""A model as the roles see it: ask, and get a usable reply or a named fault."""

import asyncio
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from turnsmith.errors import ContextOverflow, InputError, ProviderFault
from turnsmith.models.secrets import redacted
from turnsmith.models.transports import Refusal, listed_prices, transport_for
from turnsmith.models.wire import Prompt, reply_message, request_body
from turnsmith.prompts import Prompts
from turnsmith.schemas.base import Json, digest, leaves
from turnsmith.schemas.messages import Message
from turnsmith.schemas.recipe import ModelSettings
from turnsmith.schemas.trajectories import Usage

Reply = TypeVar("Reply")

_OVERFLOW = re.compile(
    r"(?i)context[ _]?(length|window|size)|(prompt|input) is too long|too many (input )?tokens"
    r"|input token count|maximum model length"
)


@dataclass
class Tab:
    """Who is asking, and what they have run up."""

    owner: tuple[str | int, ...]
    """The recipe's seed, the task and the rollout. Sampling seeds follow from it."""
    usage: Usage = field(default_factory=Usage)


class Model:
    def __init__(self, settings: ModelSettings, prompts: Prompts, *, workers: int = 1) -> None:
        self.settings, self.prompts = settings, prompts
        self.transport = transport_for(settings)
        self.slots = asyncio.Semaphore(max(settings.concurrency // workers, 1))
        self.takes_schemas = True

    async def ask(self, prompt: Prompt, tab: Tab, read: Callable[[Message], Reply | None]) -> Reply:
        """What `read` makes of the reply. An empty, cut-off or unreadable one is asked for again,
        with another seed and the same messages."""
        body = request_body(prompt, self.settings, self.prompts)
        problem = ""
        for attempt in range(self.settings.retries + 1):
            seed = int(digest(tab.owner, attempt, length=7), 16)
            given, finish = await self._complete(body | {"seed": seed}, tab)
            message = reply_message(given, prompt)
            if finish in ("length", "content_filter"):
                problem = (
                    "was cut off; raise `max_tokens`" if finish == "length" else "was filtered"
                )
            elif not message.content and not message.tool_calls:
                problem = "was empty"
            elif given.get("tool_calls") and not prompt.tools:
                problem = "called a tool, and none was offered"
            elif (reply := read(message)) is None:
                problem = f"could not be read: {message.content[:120]!r}"
            else:
                return reply
        raise ProviderFault(f"{self.settings.model}: every reply {problem}")

    async def _complete(self, body: dict[str, Json], tab: Tab) -> tuple[dict[str, Json], str]:
        """One reply's message and finish reason, through any passing faults."""
        failures = 0
        while True:
            if not self.takes_schemas:
                body.pop("response_format", None)
            try:
                async with self.slots:
                    response = await self.transport.send(body)
                tab.usage += self._usage(response.get("usage"))
                return _first_choice(response)
            except Refusal as refusal:
                if refusal.status == 400 and re.search("response_format|json_schema", str(refusal)):
                    self.takes_schemas, retry = False, "response_format" in body
                    if retry:  # the prompts ask for JSON in words too
                        continue
                self._raise_unless_passing(refusal, failures)
            failures += 1
            await asyncio.sleep(random.uniform(0.5, 1) * min(0.25 * 2**failures, 30))

    def _raise_unless_passing(self, refusal: Refusal, failures: int) -> None:
        text = f"{self.settings.model}: HTTP {refusal.status}: " if refusal.status else ""
        text += " ".join(redacted(str(refusal), self.settings, self.transport.key).split())[:300]
        if refusal.status in (401, 403):
            raise InputError(f"{text}\n{self.transport.key_advice()}")
        if refusal.status == 404:
            raise InputError(f"{text}\nCheck the model's name, and that `api_base` ends in /v1.")
        if refusal.status != 429 and _OVERFLOW.search(str(refusal)):
            raise ContextOverflow(text)
        passing = refusal.status in (0, 408, 409, 429) or refusal.status >= 500
        if not passing or failures >= self.settings.retries:
            raise ProviderFault(text)

    def _usage(self, given: Json) -> Usage:
        counts = {at: n for at, n in leaves(given) if isinstance(n, int)}
        prompt, completion = (counts.get((f"{n}_tokens",), 0) for n in ("prompt", "completion"))
        cached = counts.get(("prompt_tokens_details", "cached_tokens"), 0)
        prices = None if self.settings.api_base else listed_prices(self.settings.model)
        dollars = None
        if prices and prompt:
            dollars = (prompt - cached) * prices[0] + cached * prices[1] + completion * prices[2]
        return Usage(calls=1, prompt_tokens=prompt, completion_tokens=completion, dollars=dollars)


def _first_choice(response: dict[str, Json]) -> tuple[dict[str, Json], str]:
    try:
        choice = response["choices"][0]
        Message.from_row({"role": "assistant", "tool_calls": choice["message"].get("tool_calls")})
        return choice["message"], choice.get("finish_reason") or ""
    except (LookupError, TypeError, AttributeError):
        raise Refusal(502, f"the reply holds no message: {response}") from None
