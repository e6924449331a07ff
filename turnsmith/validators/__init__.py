"""The verifier. It replays a conversation, then runs named checks on what really happened."""
