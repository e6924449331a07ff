"""Two ways to send one request: through litellm, or straight to an OpenAI-compatible server.

litellm reaches every provider, at about 10 ms of CPU a request and seconds to
import. Neither transport retries.
"""

import copy
import json
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

import aiohttp

from turnsmith.errors import InputError
from turnsmith.models.secrets import public_url
from turnsmith.models.wire import compact
from turnsmith.schemas.base import Json
from turnsmith.schemas.recipe import ModelSettings

DIRECT_PREFIXES = {"openai": "OPENAI_API_KEY", "hosted_vllm": "HOSTED_VLLM_API_KEY"}


class Refusal(Exception):
    """A request that got no reply. Status 0 means that it never got an answer at all."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}


class Transport(ABC):
    def __init__(self, settings: ModelSettings, usual_key: str | None = None) -> None:
        self.settings, self.usual_key = settings, usual_key

    @cached_property
    def key(self) -> str | None:
        if not (name := self.settings.api_key_env):
            return self.usual_key
        if key := os.environ.get(name, "").strip():
            return key
        # Not quoted unless it looks like a name: people paste the key itself here.
        name = name if name.isupper() else "that it names"
        raise InputError(f"`api_key_env`: the variable {name} is not set. Put the key in it.")

    @abstractmethod
    async def send(self, body: dict[str, Json], endpoint: str) -> dict[str, Json]:
        """The reply in the chat-completions shape, or a `Refusal`. The body is left as it was."""

    async def preflight(self) -> None:
        """Raise `InputError` if no request could succeed. This makes no chat call."""
        for endpoint in self.settings.endpoints:
            await self._reach(endpoint)

    async def _reach(self, base: str) -> None:
        shown, options = public_url(base), self._options()
        if not base.startswith(("http://", "https://")):
            raise InputError(f"api_base '{shown}' should start with http:// or https://.")
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(8), trust_env=True) as http,
                http.get(f"{base.rstrip('/')}/models", **options) as response,
            ):
                status = response.status
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise InputError(
                f"cannot reach {shown} ({type(error).__name__}). "
                "Start the server, or correct `api_base`."
            ) from None
        if status == 401 and isinstance(self, Direct):
            raise InputError(f"{shown} refuses the key. {self.key_advice()}")

    def _options(self) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return {"headers": headers | {"Content-Type": "application/json"}, "allow_redirects": False}

    def key_advice(self) -> str:
        if self.settings.api_key_env:
            return f"Check the key in {self.settings.api_key_env}."
        return "Set the provider's key variable, or name another with `api_key_env`."

    async def close(self) -> None:  # noqa: B027 (most transports hold nothing)
        """Let go of connections."""


class Direct(Transport):
    http: aiohttp.ClientSession | None = None

    async def send(self, body: dict[str, Json], endpoint: str) -> dict[str, Json]:
        if self.http is None:
            self.http = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(self.settings.timeout),
                trust_env=any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ),
            )
        name = self.settings.model.split("/", 1)[-1]
        payload = {"model": name, **body, **body.get("extra_body", {})}
        payload.pop("extra_body", None)
        url = f"{endpoint.rstrip('/')}/chat/completions"
        try:
            async with self.http.post(url, data=compact(payload), **self._options()) as response:
                data = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Refusal(0, f"no answer ({type(error).__name__})") from None
        if response.status != 200:
            raise Refusal(response.status, data.decode(errors="replace"), response.headers)
        try:
            return dict(json.loads(data))
        except (ValueError, TypeError):
            raise Refusal(502, "the reply is not JSON") from None

    async def close(self) -> None:
        if self.http:
            await self.http.close()


class LiteLLM(Transport):
    async def send(self, body: dict[str, Json], endpoint: str) -> dict[str, Json]:
        litellm, settings, key = _litellm(), self.settings, self.key
        body = copy.deepcopy(body)  # litellm edits what it is given
        for optional in {"seed", "response_format"} - set(_supported(settings.model)):
            body.pop(optional, None)
        if "claude" in settings.model and "tools" in body:  # others cache prefixes unasked
            points: list[dict[str, Json]] = [{"role": "system"}, {"index": -1}]
            body["cache_control_injection_points"] = [{"location": "message"} | p for p in points]
        try:
            response = await litellm.acompletion(
                model=settings.model,
                api_base=endpoint or None,
                api_key=key,
                timeout=settings.timeout,
                num_retries=0,
                max_retries=0,
                **body,
            )
        except Exception as error:
            headers = getattr(error, "litellm_response_headers", None)
            status = getattr(error, "status_code", None) or 0
            # litellm gives this name to any string that is too long, even a call's id.
            words = str(error).replace("ContextWindowExceededError", "BadRequestError")
            raise Refusal(502 if status == 200 else status, words, headers) from None
        return dict(response.model_dump(warnings=False))

    async def preflight(self) -> None:
        litellm, model = _litellm(), self.settings.model
        try:
            litellm.get_llm_provider(model)
        except Exception:
            raise InputError(
                f"litellm knows no provider for '{model}'. Write PROVIDER/NAME; "
                f"for an OpenAI-compatible server, openai/{model}."
            ) from None
        base = next(iter(self.settings.endpoints), None)
        found = litellm.validate_environment(model, api_key=self.key, api_base=base)
        if not self.key and not found["keys_in_environment"] and found["missing_keys"]:
            raise InputError(
                f"{model} needs {' and '.join(found['missing_keys'])} in the environment. "
                "Set it, or name another variable with `api_key_env`."
            )
        await super().preflight()


def transport_for(settings: ModelSettings) -> Transport:
    prefix = settings.model.partition("/")[0] if "/" in settings.model else "openai"
    if not (settings.api_base and prefix in DIRECT_PREFIXES):
        return LiteLLM(settings)
    key = os.environ.get(DIRECT_PREFIXES[prefix], "").strip()
    return Direct(settings, key) if settings.client == "auto" else LiteLLM(settings, key or "none")


@cache
def _litellm() -> Any:
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # else the import calls out
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")  # and so does a request
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # else it reads .env
    warnings.filterwarnings("ignore", message=".*using the `ReadOnly` qualifier")  # its own types
    import litellm

    litellm.suppress_debug_info = True
    return litellm


@cache
def _supported(model: str) -> list[str]:
    return list(_litellm().get_supported_openai_params(model) or ())
