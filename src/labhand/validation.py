"""Typed settings that refuse what they do not know, with messages for the person who wrote them."""

import difflib
from collections.abc import Iterable, Mapping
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
            first = error.errors(include_url=False)[0]
            where = ".".join(map(str, first["loc"]))
            message = first["msg"].removeprefix("Value error, ")
            if isinstance(first["input"], str | int | float):
                message += f" (got {first['input']!r:.60})"
            raise InputError(": ".join(filter(None, [source, where, message]))) from None
