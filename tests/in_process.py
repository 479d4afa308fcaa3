"""Run the command line without starting a process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

from cppt_cli.cli.main import run


@dataclass
class Result:
    code: int
    out: bytes
    err: str

    @property
    def records(self) -> list:
        return [json.loads(line) for line in self.out.splitlines()]


def jsonl(*records) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def cppt(*args, stdin: bytes | str = b"") -> Result:
    source = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin))
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with patch("sys.stdin", source), redirect_stdout(out), redirect_stderr(err):
        code = run([str(arg) for arg in args])
    out.flush()
    return Result(code, out.buffer.getvalue(), err.getvalue())


def typed(mention: str, *labels: str, left: str = "We saw", **extra) -> dict:
    """A one-mention record."""
    return {
        "left_context_token": left.split(),
        "mention_span": mention,
        "right_context_token": ["."],
        "y_str": list(labels),
        **extra,
    }
