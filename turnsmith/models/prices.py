"""What replies cost. An unknown price is unknown, and never zero."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from turnsmith.schemas.base import Json
from turnsmith.schemas.recipe import ModelSettings, Price
from turnsmith.schemas.trajectories import Usage

_FIELDS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}


def price_of(settings: ModelSettings) -> Price | None:
    """The recipe's price, else the one in litellm's bundled list."""
    if settings.price:
        return settings.price
    provider, _, name = settings.model.partition("/")
    listed = _listed().get(settings.model) or _listed().get(name) or {}
    if settings.model not in _listed() and provider not in listed.get("litellm_provider", ""):
        return None
    if not listed.get(_FIELDS["input"]) or not listed.get(_FIELDS["output"]):
        return None
    return Price(**{ours: listed[key] * 1e6 for ours, key in _FIELDS.items() if listed.get(key)})


@cache
def _listed() -> dict[str, Json]:
    """Read from its file, since importing litellm takes seconds."""
    spec = find_spec("litellm")
    path = Path((spec and spec.origin) or ".").with_name(
        "model_prices_and_context_window_backup.json"
    )
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def usage_of(given: Json, price: Price | None) -> Usage:
    """One reply's usage. Its prompt tokens include those read from the cache and written to it."""
    prompt, completion = _count(given, "prompt_tokens"), _count(given, "completion_tokens")
    dollars = None
    if price and prompt:
        cached = _count(given.get("prompt_tokens_details"), "cached_tokens")
        written = _count(given, "cache_creation_input_tokens")
        rates = [price.input if r is None else r for r in (price.cached_input, price.cache_write)]
        fresh = (prompt - cached - written) * price.input
        dollars = (fresh + cached * rates[0] + written * rates[1] + completion * price.output) / 1e6
    return Usage(calls=1, prompt_tokens=prompt, completion_tokens=completion, dollars=dollars)


def _count(counts: Json, name: str) -> int:
    found = counts.get(name) if isinstance(counts, dict) else None
    return found if isinstance(found, int) else 0
