"""Models whose errors name the key, and say what is allowed."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import pydantic

from handzoo.core.errors import HandzooError, unknown

KINDS = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "string": "text"}
LIMITS = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most"}


class Checked(pydantic.BaseModel):
    """A frozen model that converts no types and allows no unknown key."""

    model_config = pydantic.ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """Make a model of these values.

        Args:
            values: By key, as a config file has them.

        Returns:
            The model, with a default for each key that was left out.

        Raises:
            HandzooError: It names the first bad value.

        Example:
            >>> from handzoo.train.settings import PPOSettings
            >>> PPOSettings.check({"budget": 100_000}).clip_range
            0.2
        """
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
    def _table_keys(cls) -> Iterable[str]:
        """The keys that may be written where this model is a table of another."""
        return cls.model_fields

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> HandzooError:
        if error["type"] == "value_error":
            return HandzooError(str(error["ctx"]["error"]))
        *tables, key = [part for part in error["loc"] if isinstance(part, str)]
        model: Any = cls
        for table in tables:
            model = model.model_fields[table].annotation
        if error["type"] == "extra_forbidden":
            if place := cls._home_of(key, is_in_table=bool(tables)):
                return HandzooError(f"{key} belongs {place}.")
            if tables:
                return unknown(f"[{'.'.join(tables)}] key", key, model._table_keys())
            return unknown("key", key, model.model_fields)
        path = ".".join([*tables, key])
        if error["type"] == "missing":
            return HandzooError(f"{path} is missing.")
        allowed = _allowed(model.model_json_schema()["properties"][key])
        return HandzooError(f"{path} must be {allowed}, not {error['input']!r}.")


def _allowed(schema: Mapping[str, Any]) -> str:
    """A field's JSON schema in words."""
    if "anyOf" in schema:
        return _allowed(schema["anyOf"][0])
    if "enum" in schema:
        return f"one of {', '.join(map(repr, schema['enum']))}"
    if "description" in schema:
        return str(schema["description"])
    if "items" in schema:
        each = _allowed(schema["items"])
        return f"a list of {schema.get('minItems', 0)} to {schema['maxItems']} items, each {each}"
    kind = KINDS.get(schema.get("type", ""), "a table")
    bounds = [f"{words} {schema[limit]:,}" for limit, words in LIMITS.items() if limit in schema]
    return f"{kind} that is {' and '.join(bounds)}" if bounds else kind
