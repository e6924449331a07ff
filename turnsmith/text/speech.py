"""Kinds of utterance that rules and roles must tell apart. These know English only."""

import re
from functools import lru_cache

_YES = re.compile(
    r"(?i)\b(yes|yeah|yep|yup|(?<!you )(?<!make )sure|confirm(ed)?|proceed|go ahead|go for it"
    r"|(ok|okay|correct)(?!\?)|do it|please (do(?! not)|cancel|change|process|update|use|return"
    r"|send|make(?! sure))|agreed?|approved?|absolutely(?! not)|that's right|sounds good"
    r"|that works|let's do)\b|^\W*y\W*$"
)
_NO = re.compile(
    r"(?i)^\W*(no|nope|wait|stop|hold on)\b(?! problem| worries)"
    r"|(\bnot|n't) (the |quite |entirely )?(sure|ok|okay|correct|yet)\b"
    r"|(n't|\bnot|\bcannot) (want to )?(proceed|confirm|go ahead|do (it|that)|agree|approve)"
    r"|\b(before (i|you)|can you|could you) (confirm|proceed)(?! (once|when|after))|\bnever ?mind\b"
)
_OFFER = re.compile(
    r"(?i)(?<![^.?!\n])[^.?!\n]*"  # tried from anywhere in a sentence, it takes quadratic time
    r"\b(any(thing)? (else|other|more|further)|what else|something else|further)\b"
    r"[^.?!\n]*[.?!]?"
)
_QUESTION = re.compile(
    r"(?i)[?\uff1f]|\b(please (confirm|provide|tell|reply|let me know)|to (confirm|proceed))\b"
    r"|\b(reply|say|type)\W+(with\W+)?yes\b|\bif you confirm\b"
)
_PERMISSION = re.compile(
    r"(?i)\b(confirm\w*|proceed|go ahead|continue|yes|sure|ok|okay|(al)?right|correct|agree|approve"
    r"|(shall|should|can|may) (i|we)|(would you|you'd) like|(do )?you (still )?(want|wish)|want me"
    r"|ready|sounds? good|looks? good|work for you)\b"
)


def consents(text: str) -> bool:
    text = text.replace("\u2019", "'")
    return bool(_YES.search(text)) and not _NO.search(text)


@lru_cache(maxsize=256)
def asks(text: str) -> bool:
    """Whether an agent waits for an answer. "Anything else?" does not count."""
    return bool(_QUESTION.search(_OFFER.sub("", text) if len(text) < 4000 else text))


def asks_leave(text: str) -> bool:
    """Whether an agent waits for permission to act, and not for just any answer."""
    return asks(text) and bool(_PERMISSION.search(text))
