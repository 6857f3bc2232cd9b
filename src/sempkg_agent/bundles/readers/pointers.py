"""JSON pointers (RFC 6901), which name a value of a JSON or YAML record."""

from collections.abc import Iterable


def pointer_to(keys: Iterable[str | int]) -> str:
    """`("limits", "mm/s", 0)` is `/limits/mm~1s/0`. The whole record is the empty pointer."""
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)


def keys_of(pointer: str) -> list[str]:
    """The keys in `pointer`. What stands before its first `/`, such as a record's number, is passed over."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
