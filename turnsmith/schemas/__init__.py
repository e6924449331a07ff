"""The records that every other package speaks in. Start with `tasks`, then `trajectories`."""
