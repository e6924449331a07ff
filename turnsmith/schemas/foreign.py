"""Other projects' tasks, in the shape of our task file."""

from turnsmith.schemas.base import Json


def task_data(data: Json) -> Json:
    """A τ²-bench task rewritten as one of ours. Anything else is returned as it is."""
    if not isinstance(data, dict) or "evaluation_criteria" not in data:
        return data
    criteria = data["evaluation_criteria"] or {}
    brief = (data.get("user_scenario") or {}).get("instructions") or ""
    if isinstance(brief, dict):
        parts = ("known_info", "reason_for_call", "unknown_info", "task_instructions")
        brief = " ".join(brief.get(part) or "" for part in parts).strip()
    calls = [
        # Its gold calls include the wrong guesses that its users are scripted to make.
        {"name": action["name"], "arguments": action["arguments"], "fails": None}
        for action in criteria.get("actions") or ()
    ]
    turn = {"user": brief, "calls": calls, "say": criteria.get("communicate_info") or ()}
    return {"id": data.get("id"), "turns": [turn]}
