"""The operations behind the commands and the Python API. torch loads only when one needs it."""
