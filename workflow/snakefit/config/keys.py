"""What config keys are made of. One definition gives a key's validation, default, schema and reference."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, le=1e300)]
Penalty = Annotated[float, Meta(ge=0, le=1e300)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=1, le=10**12)]


def about(description: str, default: str | None = None) -> Meta:
    """A key's description, and its default in words where the value itself would not say it."""
    return Meta(description=description, extra={"default": default})


class Keys(Struct, frozen=True, forbid_unknown_fields=True):
    pass
