"""Words second: the planner's sentences, and the check that any wording of a request must pass."""
