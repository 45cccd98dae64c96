"""Makes flags of typed options. The values are checked by the options themselves."""

import argparse
from collections.abc import Callable
from typing import Any, get_origin

from harness.errors import InputError
from harness.study.options import Options


def comma_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def add_flags(parser: argparse.ArgumentParser, kind: type[Options], title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    for key, (spelling, flag) in kind.flags().items():
        dest, field = f"{kind.__name__}.{key}", kind.model_fields[key]
        if flag.value:
            action = "append" if get_origin(field.annotation) is dict else "store"
            add(spelling, dest=dest, help=flag.help, action=action, metavar=flag.value)
        else:
            add(spelling, dest=dest, help=flag.help, action="store_const", const=not field.default)


def given(arguments: argparse.Namespace, kind: type[Options]) -> dict[str, Any]:
    """Return the value of each flag that was given, keyed by the option's name."""
    values = {}
    for key, (spelling, flag) in kind.flags().items():
        if (text := getattr(arguments, f"{kind.__name__}.{key}")) is not None:
            try:
                values[key] = (flag.parse or _parser_of(flag.value))(text)
            except ValueError:
                raise InputError(
                    f"{spelling} takes {flag.value}, and {text!r} is not that"
                ) from None
    return values


def _parser_of(shape: str) -> Callable[[Any], Any]:
    """Return the parser for a value that --help shows as N, a,b or, if repeatable, ID=TEXT."""
    if "=" in shape:
        parse = _parser_of(shape.partition("=")[2])
        return lambda pairs: {k: parse(v) for k, v in (pair.split("=", 1) for pair in pairs)}
    if "," in shape:
        return comma_list
    return int if shape == "N" else lambda text: text
