"""Frozen dataclasses to and from Kaldi's `--name=value` configuration files."""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from spkprofile.errors import UserError
from spkprofile.text import read_lines

BOOLEANS = {"true": True, "t": True, "1": True, "": True, "false": False, "f": False, "0": False}


def option_name(field: str) -> str:
    return "--" + field.replace("_", "-")


def parse_value(text: str, kind: Any) -> Any:
    """`text` as a bool, int, float, str or tuple of one of these. Raises ValueError."""
    if get_origin(kind) is tuple:
        return tuple(parse_value(item, get_args(kind)[0]) for item in re.findall(r"[^,\s]+", text))
    try:
        value = BOOLEANS[text.lower()] if kind is bool else kind(text)
        if kind is float and math.isnan(value):
            raise ValueError
    except KeyError, ValueError:
        wanted = {bool: "true or false", int: "a whole number", float: "a number, such as 0.5"}
        raise ValueError(f"{text!r} is not {wanted[kind]}") from None
    return value


def format_value(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(format_value, value))
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else str(value)


def read_settings[Settings](defaults: Settings, path: Path | str) -> Settings:
    """`defaults` with the file's options applied. An option that is not a field is refused."""
    kinds = get_type_hints(type(defaults))
    values = {}
    for number, line in read_lines(path):
        try:
            for option in shlex.split(line, comments=True):
                name, _, text = option.partition("=")
                field = name.removeprefix("--").replace("-", "_").lower()
                if not name.startswith("--"):
                    raise ValueError(f"{line!r} is not of the form --name=value")
                if field not in kinds:
                    known = " ".join(map(option_name, kinds))
                    raise ValueError(f"{name} is not implemented. The options are: {known}")
                values[field] = parse_value(text, kinds[field])
        except ValueError as error:
            raise UserError(f"{path} line {number}: {error}") from None
    try:
        return replace(defaults, **values)  # type: ignore[type-var]
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def write_settings(path: Path, settings: Any) -> None:
    values = asdict(settings).items()
    lines = (f"{option_name(name)}={shlex.quote(format_value(value))}\n" for name, value in values)
    path.write_text("".join(lines), encoding="utf-8")


def from_json[Settings](kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """The inverse of `dataclasses.asdict` after a trip through JSON, which has no tuples."""
    if unknown := values.keys() - {field.name for field in fields(kind)}:  # type: ignore[arg-type]
        raise UserError(
            f"The model has settings that this release lacks: {', '.join(sorted(unknown))}."
            " Upgrade spkprofile, or export the model again."
        )
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()})


def require(holds: bool, rule: str) -> None:
    """For `__post_init__`: refuse settings that break `rule`."""
    if not holds:
        raise UserError(rule)


def require_positive(settings: Any, *names: str) -> None:
    for field in names:
        value = getattr(settings, field)
        least = min(value, default=0) if isinstance(value, tuple) else value
        require(least > 0, f"{option_name(field)} must be above 0, not {format_value(value)!r}")
