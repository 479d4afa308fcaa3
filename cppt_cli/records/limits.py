"""Sizes past which input is refused. They lie far above real use; docs/limits.md lists them."""

MAX_LINE_BYTES = 64 * 2**20
MAX_NESTING = 200
MAX_MENTIONS = 20_000
MAX_TYPES = 100_000
MAX_TYPE_LENGTH = 500
