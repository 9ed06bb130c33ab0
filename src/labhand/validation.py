"""Typed settings that refuse what they do not know, with messages for the person who wrote them."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from labhand.errors import InputError


def suggest(name: str, known: Iterable[str]) -> str:
    spellings = {option.lower(): option for option in known}
    close = difflib.get_close_matches(name.lower(), spellings, n=1)
    if close:
        return f"did you mean {spellings[close[0]]!r}?"
    return f"choose from: {', '.join(spellings.values()) or '(none)'}"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"{key!r} is unknown; {suggest(str(key), cls.model_fields)}")
        return values

    @classmethod
    def checked(cls, values: object, source: str) -> Self:
        """Validate `values`; `source` tells the user where they came from."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise explained(error, source) from None


def explained(error: ValidationError, source: str) -> InputError:
    first = error.errors(include_url=False)[0]
    message, found = first["msg"].removeprefix("Value error, "), first["input"]
    if isinstance(found, str | int | float):
        message += f" (got {found!r:.60})"
    elif first["type"] == "missing" and isinstance(found, Mapping):
        for close in difflib.get_close_matches(str(first["loc"][-1]), list(map(str, found)), n=1, cutoff=0.8):
            message += f"; is {close!r} meant for it?"
    return InputError(": ".join(filter(None, [source, ".".join(map(str, first["loc"])), message])))


def refuse_slips(keys: Collection[object], known: Collection[str], source: object) -> None:
    """For other programs' files, whose unknown keys are let be: a misspelt option would be missed without a word."""
    for key in (str(key) for key in keys if key not in known):
        close = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.85)
        if close and close[0] not in keys:
            raise InputError(f"{source}: {key!r} is unknown; did you mean {close[0]!r}?")
