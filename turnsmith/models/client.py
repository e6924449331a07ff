"""A model as the roles see it: ask, and get a usable reply or a named fault."""

import re
import time
from collections.abc import Callable
from hashlib import sha256
from typing import TypeVar

from turnsmith.errors import ProviderFault, Unbought
from turnsmith.models.lanes import Lane
from turnsmith.models.prices import price_of, usage_of
from turnsmith.models.purse import Amounts, Purse, amounts
from turnsmith.models.retries import wait_after
from turnsmith.models.tab import Tab
from turnsmith.models.transports import Refusal, transport_for
from turnsmith.models.wire import Prompt, compact, first_choice, reply_message, request_body
from turnsmith.prompts import Prompts
from turnsmith.schemas.base import Json
from turnsmith.schemas.messages import Message
from turnsmith.schemas.recipe import ModelSettings
from turnsmith.schemas.trajectories import Usage

Reply = TypeVar("Reply")

BYTES_PER_TOKEN = 4
"""What is usual. A reservation allows for twice as many tokens."""


class Model:
    def __init__(self, settings: ModelSettings, prompts: Prompts, lane: Lane, purse: Purse) -> None:
        self.settings, self.prompts, self.lane, self.purse = settings, prompts, lane, purse
        self.transport, self.price = transport_for(settings), price_of(settings)
        self.takes_schemas = True
        self.longest = 1024
        """The most tokens in any reply so far, which stands in for a missing `max_tokens`."""

    async def ask(self, prompt: Prompt, tab: Tab, read: Callable[[Message], Reply | None]) -> Reply:
        """What `read` makes of the reply. An empty, cut-off or unreadable one is asked for again,
        with another seed and the same messages."""
        body = request_body(prompt, self.settings, self.prompts)
        problem = ""
        for attempt in range(self.settings.retries + 1):
            seed = int(sha256(compact([tab.owner, attempt])).hexdigest()[:7], 16)
            reply = await self._reply(body | {"seed": seed}, tab)
            message = reply_message(reply["message"], prompt)
            if reply["finish"] == "length":
                problem = "was cut off; raise `max_tokens`"
            elif reply["finish"] == "content_filter":
                problem = "was filtered"
            elif not message.content and not message.tool_calls:
                problem = "was empty"
            elif reply["message"].get("tool_calls") and not prompt.tools:
                problem = "called a tool, and none was offered"
            elif (result := read(message)) is None:
                problem = f"could not be read: {message.content[:120]!r}"
            else:
                return result
        raise ProviderFault(f"{self.settings.model}: every reply {problem}")

    async def _reply(self, body: dict[str, Json], tab: Tab) -> dict[str, Json]:
        """From the journal, or else bought and put there."""
        request = compact([self.settings.model, tab.owner, body], sort=True)
        key = sha256(request).hexdigest()[:32]
        if reply := tab.journal.get(key):
            self.purse.spend.reused += 1
        else:
            reply = await self._buy(body, len(request) // BYTES_PER_TOKEN, tab)
            tab.journal.put(key, reply)
        tab.usage += usage_of(reply["usage"], self.price)
        tab.due += 1
        return dict(reply)

    async def _buy(self, body: dict[str, Json], tokens: int, tab: Tab) -> dict[str, Json]:
        """One reply, through any passing faults."""
        failures = 0
        while tab.buying and not self.purse.closed:
            if not self.takes_schemas:
                body.pop("response_format", None)
            await self.lane.enter(tab.due)
            try:
                return await self._send(body, tokens, tab)
            except Refusal as refusal:
                schema = refusal.status == 400 and "response_format" in body
                if schema and re.search("response_format|json_schema", str(refusal)):
                    self.takes_schemas, wait = False, 0.0  # the prompts ask for JSON in words too
                else:
                    wait, failures = wait_after(refusal, failures, self.transport), failures + 1
            finally:
                self.lane.leave()
            await self.purse.rest(wait)
        raise Unbought("the run may not buy this reply")

    async def _send(self, body: dict[str, Json], tokens: int, tab: Tab) -> dict[str, Json]:
        """One request, within the rates and the budget."""
        lane, purse = self.lane, self.purse
        reserved = cost = self._ceiling(tokens)  # a request that is cut short may still be billed
        await purse.reserve(reserved)
        try:
            await lane.pace(tokens)
            await tab.journal.room()
            reply = await self._exchange(body)
            usage = usage_of(reply["usage"], self.price)
            purse.spend.bought += usage
            if usage.prompt_tokens:
                cost, self.longest = _cost(usage), max(self.longest, usage.completion_tokens)
                lane.charge(0, cost["tokens"] - tokens)
            return reply
        except Refusal as refusal:
            purse.spend.failed += 1
            cost = amounts(1, 0, 0) if refusal.status not in (0, 408) else cost
            raise
        finally:
            purse.settle(reserved, cost)

    async def _exchange(self, body: dict[str, Json]) -> dict[str, Json]:
        lane, sent = self.lane, time.monotonic()
        endpoint = lane.endpoint(body["seed"])
        lane.loads[endpoint] += 1
        try:
            reply = first_choice(await self.transport.send(body, endpoint))
            if reply is None:
                raise Refusal(502, "the reply holds no message")
        except Refusal as refusal:
            if refusal.status == 429:
                lane.throttled(sent)
            elif refusal.status == 0 or refusal.status >= 500:
                lane.failed(endpoint)
            raise
        finally:
            lane.loads[endpoint] -= 1
        lane.answered()
        return reply

    def _ceiling(self, tokens: int) -> Amounts:
        """The most that a request should cost."""
        if not self.purse.allowed:
            return {}
        completion = self.settings.max_tokens or self.longest
        return _cost(self.usage(2 * tokens + 1, completion))

    def usage(self, prompt: int, completion: int) -> Usage:
        """What a call of this size would take."""
        return usage_of({"prompt_tokens": prompt, "completion_tokens": completion}, self.price)


def _cost(usage: Usage) -> Amounts:
    return amounts(usage.calls, usage.prompt_tokens + usage.completion_tokens, usage.dollars)
