"""The difference between two states."""

from collections.abc import Collection, Iterator

from turnsmith.schemas.base import Json, Location
from turnsmith.schemas.tools import Change


def without(value: Json, names: Collection[str]) -> Json:
    """The value less every field with one of these names."""
    if names and isinstance(value, dict):
        return {key: without(item, names) for key, item in value.items() if key not in names}
    if names and isinstance(value, list):
        return [without(item, names) for item in value]
    return value


def differences(
    old: Json, new: Json, volatile: Collection[str] = (), at: Location = ()
) -> Iterator[Change]:
    """What turns `old` into `new`. Parts that the two share cost nothing to compare."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in [key for key, item in new.items() if old.get(key, ...) is not item]:
            if key in volatile:
                continue
            if key in old:
                yield from differences(old[key], new[key], volatile, (*at, key))
            else:
                yield Change(op="add", path=(*at, key), value=without(new[key], volatile))
        for key in sorted(old.keys() - new.keys() - set(volatile)):
            yield Change(op="remove", path=(*at, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_differences(old, new, volatile, at)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield Change(op="set", path=at, value=without(new, volatile))


def _list_differences(
    old: list[Json], new: list[Json], volatile: Collection[str], at: Location
) -> Iterator[Change]:
    """Index by index while the old elements stand in their places, else by membership."""
    moved = [i for i, item in enumerate(old[: len(new)]) if item is not new[i] and item != new[i]]
    arrivals = [new[i] for i in moved] + new[len(old) :]
    if len(new) >= len(old) and not any(old[i] in arrivals for i in moved):
        for index in moved:
            yield from differences(old[index], new[index], volatile, (*at, index))
        added, removed = new[len(old) :], list[Json]()
    else:
        added, removed = list(new), []
        for item in old:
            if item in added:
                added.remove(item)
            else:
                removed.append(item)
        if not added and not removed:
            yield Change(op="set", path=at, value=without(new, volatile))
    yield from (Change(op="remove", path=(*at, -1), value=without(v, volatile)) for v in removed)
    yield from (Change(op="add", path=(*at, -1), value=without(v, volatile)) for v in added)
