"""What to do about a request that got no reply: stop the run, end the episode, or wait."""

import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from turnsmith.errors import ContextOverflow, InputError, ProviderFault
from turnsmith.models.secrets import redacted
from turnsmith.models.transports import Refusal, Transport

LONGEST_WAIT = 3600
"""A provider that asks for more seconds than this ends the episode."""

_OVERFLOW = re.compile(
    r"(?i)context[ _]?(length|window|size)|(prompt|input) is too long|too many (input )?tokens"
    r"|input token count|maximum model length"
)
_NO_CREDIT = re.compile(r"(?i)insufficient_quota|credit balance is too low")


def wait_after(refusal: Refusal, failures: int, transport: Transport) -> float:
    """Seconds to wait before the next try, unless there is to be none. `failures` came before."""
    settings, status = transport.settings, refusal.status
    text = f"{settings.model}: " + (f"HTTP {status}: " if status else "")
    text += " ".join(redacted(str(refusal), settings, transport.key).split())[:300]
    if status in (401, 403):
        raise InputError(f"{text}\n{transport.key_advice()}")
    if status == 404:
        raise InputError(f"{text}\nCheck the model's name, and that `api_base` ends in /v1.")
    if status == 402 or _NO_CREDIT.search(str(refusal)):
        raise InputError(f"{text}\nAdd credit to the account, and run again.")
    if status != 429 and _OVERFLOW.search(str(refusal)):
        raise ContextOverflow(text)
    asked, passing = retry_after(refusal.headers), status in (0, 408, 409, 429) or status >= 500
    if not passing or failures >= settings.retries or (asked or 0) > LONGEST_WAIT:
        raise ProviderFault(text)
    if asked is not None:
        return asked + random.uniform(0.01, 0.25) * (failures + 1)
    first = 2 if status == 429 else 0.5  # a quota takes longer to come back than a server
    return random.uniform(0.5, 1) * min(first * 2.0 ** min(failures, 8), 60)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the provider asks for, in seconds, as a date or in milliseconds."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        date = parsedate_to_datetime(headers["retry-after"])
        return max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    return None
