"""Reading back the JSONL reports that cppt's commands write."""

from collections.abc import Callable, Iterator
from typing import Any

from cppt_cli.errors import InputError
from cppt_cli.records.exact_json import loads
from cppt_cli.records.problems import BadRecord
from cppt_cli.records.source import lines_of, open_input


def read_report[Entry](
    path: str, parse: Callable[[Any], Entry | None], expected: str
) -> Iterator[Entry]:
    """What `parse` makes of each line, unless None. `expected` ends the error for a wrong one."""
    with open_input(path) as stream:
        for number, line in enumerate(lines_of(stream), 1):
            try:
                entry = None if line.isspace() else parse(loads(line))
            except BadRecord, AttributeError, LookupError, TypeError, ValueError:
                raise InputError(f"{path}:{number}: this is not {expected}") from None
            if entry is not None:
                yield entry
