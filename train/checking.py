"""Models whose errors name the key, and say what is allowed."""

from collections.abc import Mapping
from typing import Any, Self

import pydantic

from handzoo.core.errors import HandzooError, unknown


class Checked(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """These values as a model, or a HandzooError that names the first bad one."""
        try:
            return cls.model_validate(dict(values))
        except pydantic.ValidationError as error:
            # A misspelt key is also a missing one, and the spelling is what needs to be said.
            first = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
            raise cls._explain(first) from None

    @classmethod
    def _home_of(cls, key: str, is_in_table: bool) -> str | None:
        """Where a key belongs, if it is a real one in the wrong place."""
        return None

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> HandzooError:
        if error["type"] == "value_error":
            return HandzooError(str(error["ctx"]["error"]))
        *tables, key = [part for part in error["loc"] if isinstance(part, str)]
        model: Any = cls
        for table in tables:
            model = model.model_fields[table].annotation
        prefix = "".join(f"{table}." for table in tables)
        if error["type"] == "extra_forbidden":
            if place := cls._home_of(key, is_in_table=bool(tables)):
                return HandzooError(f"{key} belongs {place}.")
            return unknown(f"[{'.'.join(tables)}] key" if tables else "key", key, model.model_fields)
        if error["type"] == "missing":
            return HandzooError(f"{prefix}{key} is missing.")
        allowed = _allowed(model.model_json_schema()["properties"][key])
        return HandzooError(f"{prefix}{key} must be {allowed}, not {error['input']!r}.")


def _allowed(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return _allowed(schema["anyOf"][0])
    if "enum" in schema:
        return f"one of {', '.join(map(repr, schema['enum']))}"
    if "description" in schema:
        return str(schema["description"])
    if "items" in schema:
        each = _allowed(schema["items"])
        return f"a list of {schema['minItems']} to {schema['maxItems']} items, each {each}"
    kinds = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "string": "text"}
    limits = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most"}
    bounds = " and ".join(f"{words} {schema[limit]:,}" for limit, words in limits.items() if limit in schema)
    return kinds.get(schema.get("type", ""), "a table") + (f" that is {bounds}" if bounds else "")
