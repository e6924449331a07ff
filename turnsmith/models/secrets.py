"""Keeps keys and passwords out of everything that is shown or published."""

import os
import re

from turnsmith.schemas.base import Json, leaves
from turnsmith.schemas.recipe import ModelSettings

_SECRET = re.compile(r"(?i)(key|secret|password|authorization|credentials?|token)$")


def public_url(url: str) -> str:
    """The address without a password or a query."""
    scheme, separator, rest = url.partition("?")[0].rpartition("://")
    return scheme + separator + rest.rpartition("@")[2]


def publishable(value: Json) -> Json:
    """A recipe's data without passwords in addresses, or values whose keys sound secret."""
    if isinstance(value, dict):
        return {
            key: "[hidden]" if _SECRET.search(key) and isinstance(item, str) else publishable(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return list(map(publishable, value))
    return public_url(value) if isinstance(value, str) and "://" in value else value


def redacted(text: str, settings: ModelSettings, key: str | None) -> str:
    """A provider's words without the secrets that it may have echoed. Cut them only afterwards."""
    keys = [value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET", name)]
    keys += [str(v) for at, v in leaves(settings.extra_body) if _SECRET.search(str(at[-1]))]
    for secret in (key or "", *keys):
        text = text.replace(secret, "[key]") if len(secret) > 7 else text
    for endpoint in settings.endpoints:
        text = text.replace(endpoint, public_url(endpoint))
    return text
