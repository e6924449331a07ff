"""Kinds of utterance that rules and roles must tell apart. These know English only."""

import re

_YES = re.compile(
    r"(?i)\b(yes|yeah|yep|yup|sure|ok|okay|confirm(ed)?|correct|proceed|go ahead|go for it|do it"
    r"|please (do|cancel|change|process|update|use|make|return|send)|agreed?|approved?|absolutely|that's right|sounds good|that works|let's do)\b"
)
_NO = re.compile(
    r"(?i)^\W*(no|nope|wait|stop|hold on)\b(?! problem| worries)|\bnot (sure|ok|okay|correct|yet)\b"
    r"|\b(don't|do not|cannot|can't|won't) (proceed|confirm|go ahead|do (it|that)|agree|approve)"
    r"|\b(before (i|you)|can you|could you) (confirm|proceed)"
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
