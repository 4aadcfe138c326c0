"""The base of everything stored as JSON or TOML: cards, recipes and baselines."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hetgan_edge.errors import InputError


class Record(BaseModel):
    """An immutable set of checked fields. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, fields: Any, source: object) -> Self:
        """Check `fields`, read from `source`; the error names the first key at fault."""
        version = fields.get("format") if isinstance(fields, dict) else None
        current = cls.model_fields.get("format")
        if current and isinstance(version, int) and version > current.default:
            raise InputError(f"{source}: is in format {version}, which needs a newer hetgan-edge")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            # A misspelt key also shows up as a missing one; the spelling is the useful half.
            fault = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            key = ".".join(map(str, fault["loc"])) or cls.__name__.lower()
            unknown = fault["type"] == "extra_forbidden"
            message = f"unknown key {key!r}" if unknown else f"{key}: {fault['msg']}"
            raise InputError(f"{source}: {message}") from error
