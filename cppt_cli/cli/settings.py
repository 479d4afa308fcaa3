"""`[tool.cppt]` in pyproject.toml: a default for any option of the command, by the same name."""

import os
import tomllib
from pathlib import Path
from typing import Any

import click

from cppt_cli.errors import InputError
from cppt_cli.records.problems import did_you_mean, shown


def _load_defaults(context: click.Context, option: click.Parameter, given: str | None) -> None:
    path = Path(given) if given else _nearest_pyproject()
    if path is None:
        return
    # A parameter's longest spelling is its long option, or an argument's name.
    parameters = {max(p.opts, key=len).lstrip("-"): p for p in context.command.params}
    context.default_map = {}
    for key, value in _read_table(path, required=given is not None).items():
        parameter = parameters.get(key.replace("_", "-"))
        if parameter is None or parameter is option:
            hint = did_you_mean(key, parameters) or " Use the name of an option."
            raise InputError(f"{path}: [tool.cppt] has no setting {shown(key)}.{hint}")
        context.default_map[str(parameter.name)] = _as_arguments(value, parameter, path.parent)


def _nearest_pyproject() -> Path | None:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (candidate := folder / "pyproject.toml").is_file():
            return Path(os.path.relpath(candidate))
    return None


def _read_table(path: Path, required: bool) -> dict[str, Any]:
    try:
        tools = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool")
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8 ({error}). Mend the file.") from None
    table = tools.get("cppt") if isinstance(tools, dict) else None
    if isinstance(table, dict) or (table is None and not required):
        return table or {}
    raise InputError(f"{path}: no [tool.cppt] table. Put the settings under that heading.")


def _as_arguments(value: Any, parameter: click.Parameter, folder: Path) -> Any:
    """The value as it would be typed, so that the option's own checks apply."""

    def typed(item: Any) -> str:
        text = ",".join(map(str, item)) if isinstance(item, list) else str(item)
        names_a_file = "|FILE" in (parameter.metavar or "") and "," not in text
        is_path = isinstance(parameter.type, click.Path) or names_a_file
        return str(folder / text) if is_path else text

    if isinstance(value, dict):
        value = [f"{name}={item}" for name, item in value.items()]
    if parameter.multiple or parameter.nargs == -1:
        return [typed(item) for item in (value if isinstance(value, list) else [value])]
    return typed(value)


settings_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False),
    is_eager=True,
    expose_value=False,
    callback=_load_defaults,
    help="Read [tool.cppt] from this file, not from the nearest pyproject.toml.",
)
