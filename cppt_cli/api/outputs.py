"""Records and errors as a Python program wants them."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from functools import partial, wraps
from typing import Any, cast

from cppt_cli.collector import collecting_rarely
from cppt_cli.errors import CpptError
from cppt_cli.models.settings import Settings
from cppt_cli.records.notes import KEY
from cppt_cli.records.record import Output
from cppt_cli.records.sentence import marks_spans
from cppt_cli.records.shapes.base import Json

_KEYWORDS = {
    **{field.name: f"Settings.{field.name}" for field in fields(Settings)},
    **{name: f"ReadOptions.{name}" for name in ("tag_names", "on_error")},
    **{name: name for name in ("device", "eps", "types")},
    "field": "ReadOptions.fields",
    "from": "source",
    "kind": "kinds",
    "limit": "limits",
    "no_distill": "Settings.distill=False",
}
_VALUES = "types|spans|paper|auto"
# Quotes hold the user's text, and backticks a whole command.
_FLAG = re.compile(rf'("[^"]*"|`[^`]*`)|(?<![\w/.-])--([a-z][a-z-]*)(?: ({_VALUES})\b| FILE| DIR)?')


def with_same_keys(outputs: Iterable[Output], blank: Json) -> Iterator[Json]:
    """`Dataset.from_list` keeps only the first record's keys. `blank` is a note on no mention."""
    for output in outputs:
        record, data = output.record, output.as_json()
        if data.get(KEY) and record.data.keys() <= data.keys() and output.data is not None:
            yield data
            continue
        lost = {key: None for key in record.data if key not in data and key != KEY}
        empty: Json = blank | {"spans": []} if marks_spans(record) and not record.mentions else {}
        yield data | lost | {KEY: data.get(KEY) or empty}


def naming_keywords[Function: Callable[..., Any]](function: Function) -> Function:
    """Its errors, also those of an iterator that it returns, name keywords in place of flags."""

    def later(results: Generator[Any]) -> Iterator[Any]:
        with _reworded(), closing(results):
            yield from iter(partial(collecting_rarely, results.__next__), None)

    @wraps(function)
    def reworded(*args: Any, **keywords: Any) -> Any:
        with _reworded():
            result = collecting_rarely(partial(function, *args, **keywords))
        return later(result) if isinstance(result, Generator) else result

    return cast(Function, reworded)


@contextmanager
def _reworded() -> Iterator[None]:
    try:
        yield
    except CpptError as error:
        error.args = (_FLAG.sub(_keyword, str(error)),)
        raise


def _keyword(found: re.Match[str]) -> str:
    quoted, flag, value = found.groups()
    if quoted:
        return quoted
    name = flag.replace("-", "_")
    return f'`{_KEYWORDS.get(name, name)}="{value}"`' if value else f"`{_KEYWORDS.get(name, name)}`"
