"""Typed options. A field is a key of a suite and of `harness.run`, and with a `Flag` a flag too."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from harness.errors import InputError, unknown


@dataclass(frozen=True)
class Flag:
    """`value` is what --help calls the value, and is empty for a switch."""

    value: str
    help: str
    name: str = ""  # if it is not the field's
    parse: Callable[[str], Any] | None = None  # if the field's type does not say how


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    @classmethod
    def of(cls, given: Mapping[str, Any] | None, where: str = "") -> Self:
        """Validate these options, leaving out any that is None."""
        try:
            return cls.model_validate({k: v for k, v in (given or {}).items() if v is not None})
        except ValidationError as error:
            raise _explained(error, where) from None

    @classmethod
    def flags(cls) -> dict[str, tuple[str, Flag]]:
        """Return each option's flag and its spelling, keyed by the option's name."""
        return {
            key: (f"--{flag.name or key.replace('_', '-')}", flag)
            for key, field in cls.model_fields.items()
            for flag in field.metadata
            if isinstance(flag, Flag)
        }

    @property
    def named(self) -> dict[str, Any]:
        """What was given, as opposed to what is a default."""
        return {key: value for key, value in self if key in self.model_fields_set}

    def as_flags(self) -> list[str]:
        words = []
        for key, (spelling, flag) in self.flags().items():
            if (value := getattr(self, key)) is not None and key in self.named:
                text = ",".join(value) if isinstance(value, list) else str(value)
                words += [spelling, text] if flag.value else [spelling]
        return words

    def updated(self, changes: Mapping[str, Any], where: str = "") -> Self:
        return self.of(self.named | dict(changes), where)

    @model_validator(mode="before")
    @classmethod
    def _require_known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return given


def _explained(error: ValidationError, where: str) -> InputError:
    problem = error.errors()[0]
    if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
        return InputError(f"{where}{cause}")
    key = ".".join(map(str, problem["loc"]))
    advice = problem["msg"].removeprefix("Value error, ")
    return InputError(f"{where}{key} is {problem['input']!r}. {advice[0].upper()}{advice[1:]}")
