"""Kinds of utterance that rules and roles must tell apart. These know English only."""

import re

_YES = re.compile(
    r"(?i)\b(yes|yeah|yep|yup|(?<!you )(?<!make )sure|confirm(ed)?|proceed|go ahead|go for it"
    r"|(ok|okay|correct)(?!\?)|do it|please (do(?! not)|cancel|change|process|update|use|return"
    r"|send|make(?! sure))|agreed?|approved?|absolutely(?! not)|that's right|sounds good"
    r"|that works|let's do)\b"
)
_NO = re.compile(
    r"(?i)^\W*(no|nope|wait|stop|hold on)\b(?! problem| worries)|\bnot (sure|ok|okay|correct|yet)\b"
    r"|(n't|\bnot|\bcannot) (want to )?(proceed|confirm|go ahead|do (it|that)|agree|approve)"
    r"|\b(before (i|you)|can you|could you) (confirm|proceed)|\bnever ?mind\b"
)
_OFFER = re.compile(
    r"(?i)[^.?!\n]*\b(any(thing)? (else|other|more|further)|what else|something else|further)\b"
    r"[^.?!\n]*[.?!]?"
)
_QUESTION = re.compile(
    r"(?i)[?\uff1f]|\b(please (confirm|provide|tell|reply|let me know)|to (confirm|proceed))\b"
    r"|\b(reply|say|type)\W+(with\W+)?yes\b|\bif you confirm\b"
)


def consents(text: str) -> bool:
    text = text.replace("\u2019", "'")
    return bool(_YES.search(text)) and not _NO.search(text)


def asks(text: str) -> bool:
    """Whether an agent waits for an answer. "Anything else?" does not count."""
    return bool(_QUESTION.search(_OFFER.sub("", text) if len(text) < 4000 else text))
