"""The planner's turns of phrase, for each manner in the intent grid."""

from typing import NamedTuple


class Manner(NamedTuple):
    greetings: tuple[str, ...]
    bridges: tuple[str, ...]
    """What leads into a later request."""
    askings: tuple[str, ...]
    yeses: tuple[str, ...]


MANNERS = {
    "polite": Manner(
        ("Hello!", "Hi there.", "Good morning."),
        ("Thank you. ", "Thanks! One more thing: ", "Lovely. Also, "),
        ("could you please {}?", "please {}.", "would you {}, please?"),
        ("Yes, please.", "Yes, that's right. Thank you.", "Yes, please go ahead."),
    ),
    "terse": Manner(
        ("",),
        ("", "Next, ", "Also, "),
        ("{}.", "{}, please."),
        ("Yes.", "Yes, do it.", "Confirmed."),
    ),
    "casual": Manner(
        ("Hi!", "Hey.", "Hey there!", ""),
        ("Great. ", "Thanks. Also, ", "Nice. Oh, and "),
        ("can you {}?", "I need you to {}.", "could you {}?"),
        ("Yep, go ahead.", "Yes, go for it.", "Yeah, that's right."),
    ),
    "formal": Manner(
        ("Good afternoon.", "Hello.", ""),
        ("Thank you. In addition, ", "Noted. ", "I have a further request: "),
        ("I would like you to {}.", "kindly {}.", "please {}."),
        ("Yes, I confirm.", "Yes, please proceed.", "Yes, that is correct."),
    ),
}
PROPOSALS = (
    "I can {}. Shall I go ahead?",
    "I'm ready to {}. Do you confirm?",
    "Just to be sure: you'd like me to {}. Is that right?",
)
REPORTS = ("Done. I've {}.", "I've {}.", "All set: I've {}.")
FOLLOW_UPS = ("Let me know the {} afterwards.", "Then tell me the {}.")
