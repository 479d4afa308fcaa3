"""JSON at orjson's speed that gives back every value as it came.

orjson rounds big integers and long floats, and refuses NaN and lone surrogates, all of which
real files hold. The few lines with such values go through the standard library instead.
"""

import json
from typing import Any, Self

import orjson

from cppt_cli.records.limits import MAX_NESTING
from cppt_cli.records.problems import BadRecord

TOO_DEEP = f"the record is nested more than {MAX_NESTING} levels deep. Flatten or remove the field."
TOO_MANY_DIGITS = "an integer has thousands of digits. Put it in quotes."

# One pass that makes all digits alike, and all opening brackets, so plain searches find them.
_OUTLINE = bytes.maketrans(b"123456789.E{", b"0000000000e[")
_LONG_NUMBER = b"0" * 17
_TINY_NUMBER = b"0e-000"


class _SpelledFloat(float):
    """A float that is written back with the digits it was read from."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = str(spelling)
        return number


def _parse_float(spelling: str) -> float:
    number = float(spelling)
    return number if repr(number) == spelling else _SpelledFloat(spelling)


DECODER = json.JSONDecoder(parse_float=_parse_float, parse_constant=_SpelledFloat)


def loads(line: bytes) -> Any:
    outline = line.translate(_OUTLINE)
    if outline.find(_LONG_NUMBER) >= 0 or outline.find(_TINY_NUMBER) >= 0:
        value = _load_slowly(line)
    else:
        try:
            value = orjson.loads(line)
        except orjson.JSONDecodeError:
            value = _load_slowly(line)
    if len(line) > 2 * MAX_NESTING and outline.count(b"[") > MAX_NESTING:
        check_nesting(value)
    return value


def _load_slowly(line: bytes) -> Any:
    try:
        return DECODER.decode(line.decode("utf-8-sig", "surrogatepass"))
    except UnicodeDecodeError as error:
        raise BadRecord(not_utf8(error)) from None
    except RecursionError:
        raise BadRecord(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
        raise BadRecord(f"broken JSON ({cause}). Write one whole JSON object a line.") from None
    except ValueError:
        raise BadRecord(TOO_MANY_DIGITS) from None


def not_utf8(error: UnicodeDecodeError) -> str:
    return (
        f"byte 0x{error.object[error.start]:02x} is not UTF-8. Save the file as UTF-8, or name "
        "its encoding, as in `cppt convert --encoding cp1252`."
    )


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [v for item in containers for v in (item.values() if type(item) is dict else item)]
    raise BadRecord(TOO_DEEP)


def dump_line(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        return _dump_in_parts(value) + b"\n"


def _dump_in_parts(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        pass
    if isinstance(value, dict):
        pairs = [_dump_in_parts(str(k)) + b":" + _dump_in_parts(v) for k, v in value.items()]
        return b"{" + b",".join(pairs) + b"}"
    if isinstance(value, list | tuple):
        return b"[" + b",".join([_dump_in_parts(item) for item in value]) + b"]"
    return (value.spelling if isinstance(value, _SpelledFloat) else json.dumps(value)).encode()
